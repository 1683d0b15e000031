// How each value of one work group came about.
#pragma once

#include <map>

#include "backend_reference/memory/memory.hpp"
#include "backend_reference/program/program.hpp"

namespace crosskern::reference {

struct Trace {
  struct Step {
    enum class Kind : std::uint8_t { computed, read, stored, branch };

    Kind kind = Kind::computed;
    Lane lane = 0;
    Number number;
    std::uint32_t op = 0;
    std::uint32_t component = 0;
    std::uint32_t visit = 0;  ///< How often the lane had run this operation before.
    Cell value;
    std::uint32_t first_parent = 0;
    std::uint32_t parent_count = 0;
    const Memory* memory = nullptr;  ///< Of an access to a buffer or an image, with `offset`.
    std::uint64_t offset = 0;
  };

  [[nodiscard]] std::span<const std::uint32_t> parents_of(const Step& step) const {
    return std::span(parents).subspan(step.first_parent, step.parent_count);
  }
  /// The last store to this byte, or 0.
  [[nodiscard]] std::uint32_t writer(const Memory& memory, std::uint64_t offset) const;
  /// A step and all that it depends on, in the order that they ran.
  [[nodiscard]] std::vector<std::uint32_t> history(std::uint32_t step) const;

  std::vector<Step> steps{1};  ///< A Cell's origin is an index in these. 0 stands for none.
  std::vector<std::uint32_t> parents;
  bool is_cut = false;  ///< The group ran for longer than a trace can hold.
};

/// Writes a Trace while a Machine runs.
class Tracer {
 public:
  explicit Tracer(Machine& machine);

  /// Gives the results of an operation their origins.
  void after(const Op& op);
  /// Returns the origin of a number that is read from memory or stored there.
  std::uint32_t access(Trace::Step step, std::uint32_t pointer);
  /// Returns the origin of what an atomic makes of the `old` number.
  std::uint32_t combined(const Op& op, Lane lane, const Cell& old, const Cell& next, Number number);
  void branch(const Op& op, Lane lane, const Cell& selector, std::uint32_t join);
  /// The lane has come to this block, or to the end of a function.
  void arrive(Lane lane, std::uint32_t block);

  std::shared_ptr<Trace> trace = std::make_shared<Trace>();

 private:
  std::uint32_t add(Trace::Step step);
  void add_parents(const Op& op, std::uint32_t component, Lane lane);

  Machine& m_;
  std::vector<std::uint32_t> parents_;  ///< Of the step to be added.
  /// For each lane, the branches that it is inside of: their joins and their steps.
  std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> branches_;
  std::map<std::pair<std::uint32_t, Lane>, std::uint32_t> visits_;
};

}  // namespace crosskern::reference
