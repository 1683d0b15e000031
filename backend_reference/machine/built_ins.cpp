// The inputs of each invocation. Subgroups are runs of consecutive invocations.
#include "backend_reference/machine/machine.hpp"

namespace crosskern::reference {
namespace {

// One word of the mask of the lanes from `begin` up to `end`.
std::uint32_t lane_mask(std::uint32_t word, std::uint32_t begin, std::uint32_t end) {
  const auto below = [&](std::uint32_t lane) {
    const std::uint32_t bits = std::clamp(lane, 32 * word, 32 * word + 32) - 32 * word;
    return static_cast<std::uint32_t>((std::uint64_t{1} << bits) - 1);
  };
  return below(end) & ~below(begin);
}

std::uint32_t input(const Machine& m, spv::BuiltIn built_in, Triple group, Lane lane,
                    std::uint32_t axis) {
  const std::uint32_t width = m.program.subgroup_size;
  const std::uint32_t place = lane % width;
  switch (built_in) {
    case spv::BuiltInNumWorkgroups: return m.job.groups[axis];
    case spv::BuiltInWorkgroupSize: return m.program.group_size[axis];
    case spv::BuiltInWorkgroupId: return group[axis];
    case spv::BuiltInLocalInvocationId: return m.program.invocation(lane)[axis];
    case spv::BuiltInGlobalInvocationId:
      return group[axis] * m.program.group_size[axis] + m.program.invocation(lane)[axis];
    case spv::BuiltInLocalInvocationIndex: return lane;
    case spv::BuiltInSubgroupSize: return width;
    case spv::BuiltInNumSubgroups: return (m.program.lanes() + width - 1) / width;
    case spv::BuiltInSubgroupId: return lane / width;
    case spv::BuiltInSubgroupLocalInvocationId: return place;
    case spv::BuiltInSubgroupEqMask: return lane_mask(axis, place, place + 1);
    case spv::BuiltInSubgroupGeMask: return lane_mask(axis, place, width);
    case spv::BuiltInSubgroupGtMask: return lane_mask(axis, place + 1, width);
    case spv::BuiltInSubgroupLeMask: return lane_mask(axis, 0, place + 1);
    case spv::BuiltInSubgroupLtMask: return lane_mask(axis, 0, place);
    default: return 0;  // DeviceIndex is the only other that a compute shader may read.
  }
}

}  // namespace

void Machine::set_built_ins(Triple group) {
  for (const auto& [built_in, value] : program.built_ins) {
    const Rows out = rows(value);
    const Doubt doubt = is_of_subgroups(built_in) && !job.knows_subgroups ? by_range : 0;
    for (std::uint32_t axis = 0; axis < value.count; ++axis) {
      for (const Lane lane : active)
        out(axis, lane) = {input(*this, built_in, group, lane, axis), doubt};
    }
  }
}

}  // namespace crosskern::reference
