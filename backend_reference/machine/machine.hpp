// Runs one work group at a time, with its invocations side by side.
//
// Each operation runs for all the lanes that are at its block. The first block in the function's
// order that has lanes waiting runs next, so lanes meet again as early as they can.
#pragma once

#include <functional>

#include "backend_reference/machine/loops.hpp"
#include "backend_reference/machine/paths.hpp"
#include "backend_reference/machine/switches.hpp"
#include "backend_reference/memory/workspace.hpp"

namespace crosskern::reference {

/// A value's Cells.
struct Rows {
  Cell* first;
  std::uint32_t step;  ///< 0 for a single number, which so serves for each of a vector's.
  Lane mask;           ///< 0 for a constant.

  Cell& operator()(std::uint32_t component, Lane lane) const {
    return first[std::size_t{component} * step + (lane & mask)];
  }
};

struct GroupResult {
  std::vector<Fault> faults;
  Changes changes;
  std::uint64_t instructions = 0;
  std::optional<Halt::Cause> halt;
  std::shared_ptr<const Trace> trace;
};

class Machine {
 public:
  /// `groups` are those that have been committed.
  Machine(const Program& code, const Job& work, const std::vector<Object>& all_objects,
          const std::vector<Triple>& groups);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  /// `number` counts the groups before it. Past `limit` instructions the group is given up, but
  /// with `seeks_hang` one lane first goes on alone, to see whether its loop runs away.
  GroupResult run(Triple group, std::uint32_t number, std::uint64_t limit, bool seeks_hang);

  // For operations.
  Rows rows(const Value& value) {
    const std::uint32_t step = value.count == 1 ? 0 : 1;
    if (value.is_constant) return {constants_ + value.slot, step, 0};
    return {cells_.data() + std::size_t{value.slot} * lanes_, step * lanes_, 0xffff};
  }
  [[nodiscard]] const Object& object(const Cell& pointer) const {
    return objects[pointer.bits >> object_shift];
  }
  [[nodiscard]] Stamp stamp(const Op& op, Lane lane, bool writes) const {
    return {op.index, memory.order.now(), lane, writes, op.is_volatile};
  }
  void add_doubt(const Value& value, Lane lane, Doubt doubt);
  /// Workspace::open(), for each element if the object is an array of resources.
  void open(const Object& object, const Root& part, Lane lane, Doubt doubt, double strays);
  void call(std::uint32_t function);
  void barrier(const Op& op);
  /// The blocks that the running function was called from, outermost first.
  [[nodiscard]] const std::vector<std::uint32_t>& callers() const { return callers_; }
  /// Whether a device may run these active lanes apart.
  [[nodiscard]] bool may_part(std::span<const Lane> lanes) const;

  const Program& program;
  const Job& job;
  const std::vector<Object>& objects;
  std::vector<Lane> active;  ///< In rising order.
  Faults faults;
  Workspace memory;
  Paths paths;
  std::unique_ptr<Tracer> tracer;
  std::uint64_t instructions = 0;  ///< Of this group.
  std::vector<std::uint64_t> block_counts;
  std::vector<std::uint64_t> edge_counts;

 private:
  friend void fold(Program& program, const Op& op);

  void set_built_ins(Triple group);
  void run_block(const Block& block);
  void observe(const Op& op);
  void find_non_finite(const Op& op);
  void arrive(std::uint32_t block);
  void branch(std::uint32_t index, std::vector<std::uint32_t>& ready);
  void send(std::uint32_t from, std::uint32_t edge, std::vector<Lane>& lanes,
            std::vector<std::uint32_t>& ready);

  std::uint32_t lanes_;
  Cell* constants_;
  std::vector<Cell> cells_;
  Loops loops_;
  Switches switches_;
  std::vector<std::vector<Lane>> waiting_;  ///< At each block.
  std::vector<std::vector<std::uint32_t>>
      ready_;                               ///< Each function's blocks with lanes, as a heap.
  std::vector<std::vector<Lane>> entered_;  ///< The lanes that called each function.
  std::vector<std::vector<Lane>> by_edge_;
  std::vector<const Op*> returned_;  ///< Where each lane last left a function.
  std::vector<std::uint32_t> callers_;
  std::uint32_t block_ = 0;
  std::uint64_t limit_ = 0;
  bool seeks_hang_ = false;
  std::optional<Lane> alone_;
};

/// Runs an operation on constants, whose result is a constant.
void fold(Program& program, const Op& op);

/// Calls `compute(lane, operand...)` for each number of each active lane, to give the result's.
template <std::size_t Operands, class Compute>
void for_each_number(Machine& m, const Op& op, const Compute& compute) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    const Rows out = m.rows(op.result);
    [[maybe_unused]] const std::array<Rows, Operands> in{m.rows(op.in[I])...};
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      for (const Lane lane : m.active) out(i, lane) = compute(lane, in[I](i, lane)...);
    }
  }
  (std::make_index_sequence<Operands>{});
}

/// Calls `visit(lanes, doubt)` with the active lanes of each subgroup. On a device, other lanes may
/// be active if `doubt` is not 0.
void for_each_subgroup(Machine& m, const std::function<void(std::span<const Lane>, Doubt)>& visit);

}  // namespace crosskern::reference
