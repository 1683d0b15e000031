// Tells a loop that runs away from one that is only long.
//
// An invocation that has used half of its budget of iterations is watched. If at the end of the
// budget its loop is counting toward an exit that it will reach, it may go on.
#pragma once

#include <map>
#include <optional>

#include "backend_reference/memory/memory.hpp"
#include "backend_reference/program/program.hpp"

namespace crosskern::reference {

class Loops {
 public:
  Loops(Machine& machine, std::uint64_t budget);

  void begin_group();
  [[nodiscard]] bool is_watching() const { return watched_.has_value(); }
  /// Notes the operands of a comparison.
  void after(const Op& op);
  /// The lanes go back to a loop's header. Throws Halt if the loop runs away, and returns true if
  /// it has only used up the budget.
  bool repeat(std::uint32_t header, std::span<const Lane> lanes);

 private:
  [[nodiscard]] bool counts_to_an_exit(std::uint32_t header);
  void examine(std::uint32_t header);

  Machine& m_;
  std::uint64_t budget_;
  std::vector<std::uint64_t> iterations_;
  std::optional<Lane> watched_;
  std::map<std::uint32_t, std::uint64_t> laps_;  ///< By header, while watching.
  /// By comparison: the difference of its operands the last time and the time before.
  std::map<std::uint32_t, std::array<double, 2>> gaps_;
};

}  // namespace crosskern::reference
