// Reads and writes through a pointer, with all checks. Loads, stores, atomics and cooperative
// matrices share this.
#pragma once

#include "backend_reference/machine/machine.hpp"

namespace crosskern::reference {

/// In a pointer's `terms`: it is out of range, and its doubt says how.
inline constexpr std::uint16_t points_outside = 1;

/// One lane's access to the memory from a pointer on.
class Access {
 public:
  /// Reports a pointer that is undefined, or from which `size` bytes are not in range.
  Access(Machine& machine, const Op& op, Lane lane, const Cell& pointer, std::uint64_t size,
         bool writes)
      : m_(machine),
        op_(op),
        object_(machine.object(pointer)),
        offset_(pointer.bits & offset_mask),
        origin_(pointer.origin),
        stamp_(machine.stamp(op, lane, writes)) {
    if (pointer.doubt != 0 || offset_ + size > object_.descriptor.size) examine(pointer, size);
  }

  [[nodiscard]] bool is_valid() const { return is_valid_; }
  [[nodiscard]] const Object& object() const { return object_; }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  Stamp& stamp() { return stamp_; }

  Cell load(std::uint64_t at, Number number) {
    if (!is_valid_) return {.doubt = doubt_};
    Cell cell = object_.kind == Variable::Kind::local
                    ? local(at)
                    : m_.memory.load(object_, offset_ + at, number, stamp_);
    if (is_never_set(cell.doubt)) cell.doubt = Faults::unset(op_, cell.doubt);
    cell.doubt |= doubt_;
    if (m_.tracer) cell.origin = trace(Trace::Step::Kind::read, 0, at, number, cell);
    return cell;
  }
  /// `component` counts the numbers that the operation stores.
  void store(std::uint32_t component, std::uint64_t at, Number number, Cell cell);

 private:
  void examine(const Cell& pointer, std::uint64_t size);
  Cell& local(std::uint64_t at) {
    return m_.rows(object_.variable->cells)(static_cast<std::uint32_t>(offset_ + at), stamp_.lane);
  }
  std::uint32_t trace(Trace::Step::Kind kind, std::uint32_t component, std::uint64_t at,
                      Number number, const Cell& cell);

  Machine& m_;
  const Op& op_;
  const Object& object_;
  std::uint64_t offset_;
  std::uint32_t origin_;
  Stamp stamp_;
  Doubt doubt_ = 0;
  bool is_valid_ = true;
};

// A volatile access synchronizes as an atomic does. These follow its load and its store.
void acquire(Machine& m, Access& access, const Value& result);
void release(Machine& m, Access& access, std::span<const Layout::Leaf> leaves);

}  // namespace crosskern::reference
