// Which invocations a device may keep apart inside a switch: those with different selectors, even
// where they run the same case. SPV_KHR_maximal_reconvergence leaves that open too.
#pragma once

#include <map>

#include "backend_reference/memory/memory.hpp"
#include "backend_reference/program/program.hpp"

namespace crosskern::reference {

class Switches {
 public:
  explicit Switches(const Program& program) : program_(program) {}

  /// The lane leaves a switch's header with this selector.
  void enter(std::uint32_t header, Lane lane, std::uint64_t selector);
  /// Whether the lanes, which are all at this block, may be apart on a device.
  [[nodiscard]] bool may_part(std::uint32_t block, std::span<const Lane> lanes) const;

 private:
  const Program& program_;
  std::map<std::uint32_t, std::vector<std::uint64_t>> selectors_;  ///< By header and lane.
};

}  // namespace crosskern::reference
