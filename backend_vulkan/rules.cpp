#include "rules.hpp"

#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/tools.hpp"
#include "support/fail.hpp"
#include "support/limits.hpp"

namespace crosskern::vulkan {
namespace {

using spirv::Instruction;
using spirv::Packing;
using support::fail;

class Inspector {
 public:
  Inspector(const Rules& rules, const DeviceInfo& info, spirv::Module& module)
      : rules_(rules), info_(info), module_(module), start_(module.entry().head.place) {}

  // VUID-VkComputePipelineCreateInfo-layout-01687
  void descriptors(std::span<const backend::Slot> slots) const {
    std::uint64_t count = 0;
    for (const backend::Slot& slot : slots) count += slot.count;
    require_at_most(count, "resources", rules_.most_descriptors);
  }

  // VUID-VkPipelineShaderStageCreateInfo-pNext-02756, -module-08987 and -module-10169
  void work_group(std::uint32_t required_size) const {
    const Instruction& size = *std::ranges::find(module_.modes, spv::ExecutionModeLocalSize,
                                                 [](const Instruction& mode) { return mode[1]; });
    if (required_size != 0) {
      require_at_most(
          std::uint64_t{size[2]} * size[3] * size[4],
          fmt::format("invocations in a work group with subgroups of {}", required_size),
          std::uint64_t{required_size} * rules_.most_subgroups);
    }
    const std::uint32_t unforced =
        module_.version >= spirv::version_1_6 ? info_.max_subgroup_size : info_.subgroup_size;
    const std::uint32_t width = required_size != 0 ? required_size : unforced;
    if (uses_matrices(module_) && size[2] % width != 0) {
      fail(Errc::unsupported,
           "{}: cooperative matrices need a multiple of the subgroup size {} along x, not {}",
           module_.name, width, size[2]);
    }
  }

  // VUID-RuntimeSpirv-denormBehaviorIndependence-06289 to -roundingModeIndependence-06292
  void float_modes() const {
    require_same(rules_.denormals, spv::ExecutionModeDenormPreserve,
                 spv::ExecutionModeDenormFlushToZero, "denormal");
    require_same(rules_.rounding, spv::ExecutionModeRoundingModeRTE,
                 spv::ExecutionModeRoundingModeRTZ, "rounding");
  }

  // "Standard Buffer Layout". The core has refused what needs scalar_layout.
  void block_layout(const Instruction& variable) const {
    if (variable.op != spv::OpVariable) return;
    const bool uniform = variable[0] == spv::StorageClassUniform && !rules_.std430_uniform_blocks;
    const bool shared = variable[0] == spv::StorageClassWorkgroup && !rules_.scalar_shared_blocks;
    const spirv::Id type = module_.without_arrays(module_.pointee(variable.result));
    if (!(uniform || shared) || !module_.decoration(type, spv::DecorationBlock)) return;
    const Member block = spirv::describe_type(module_, type);
    if (spirv::packing_fault(block, Packing::std140) &&
        (uniform || spirv::packing_fault(block, Packing::std430))) {
      refuse(spirv::first_use(module_, variable.result),
             uniform ? "uniform blocks that are not std140" : "shared blocks in scalar layout");
    }
  }

  // VUID-RuntimeSpirv-None-06278, -06279 and -06284 to -06286. RADV, for one, adds floats in
  // buffers but not in images.
  void atomic(const Instruction& in) const {
    if (!spirv::is_atomic(in.op)) return;
    const Instruction& type = module_[module_.pointee(in[0])];
    const spv::StorageClass storage = module_.storage(in[0]);
    const auto [memory, where] =
        storage == spv::StorageClassWorkgroup ? std::pair(AtomicMemory::shared, "shared memory")
        : storage == spv::StorageClassImage   ? std::pair(AtomicMemory::image, "images")
                                              : std::pair(AtomicMemory::buffer, "buffers");
    if (type.op != spv::OpTypeFloat) {
      if (type[0] == 64 && !rules_.int64_atomics.contains(memory))
        refuse(in.place, fmt::format("int64_atomics in {}", where));
      return;
    }
    const FloatAtomic kind = in.op == spv::OpAtomicFAddEXT ? FloatAtomic::add
                             : in.op == spv::OpAtomicFMinEXT || in.op == spv::OpAtomicFMaxEXT
                                 ? FloatAtomic::min_max
                                 : FloatAtomic::exchange;
    if (rules_.float_atomics.contains({memory, type[0], kind})) return;
    constexpr std::array kinds{"loads, stores and exchanges", "sums", "minima and maxima"};
    refuse(in.place, fmt::format("atomic {} of {}-bit floats in {}",
                                 kinds.at(static_cast<std::size_t>(kind)), type[0], where));
  }

  // VUID-RuntimeSpirv-None-06275 and -shaderSubgroupRotateClustered-09566
  void subgroup_operation(const Instruction& in) const {
    const bool broadcasts =
        in.op == spv::OpGroupNonUniformBroadcast || in.op == spv::OpGroupNonUniformQuadBroadcast;
    if (broadcasts && !rules_.dynamic_broadcast && !module_.integer(in[2]))
      refuse(in.place, "a broadcast from a lane that is no constant");
    const bool rotates = in.op == spv::OpGroupNonUniformRotateKHR;
    if (rotates && in.operands.size() > 3 && !rules_.clustered_rotate)
      refuse(in.place, "subgroup_rotate within clusters");
    if (rules_.subgroup_extended_types || !(rotates || (in.op >= spv::OpGroupNonUniformElect &&
                                                        in.op <= spv::OpGroupNonUniformQuadSwap)))
      return;
    const Instruction& number = module_.scalar_type(
        in.op == spv::OpGroupNonUniformAllEqual ? module_.type_of(in[1]) : in.type);
    if ((number.op == spv::OpTypeInt && number[0] != 32) ||
        (number.op == spv::OpTypeFloat && number[0] == 16)) {
      refuse(in.place, "subgroup operations on " + spirv::type_name(module_, number.result));
    }
  }

  void matrix_operation(const Instruction& in) const {
    if (const auto missing = missing_matrix(rules_.products, module_, in))
      refuse(in.place, *missing);
  }

 private:
  void require_same(Independence independence, spv::ExecutionMode one, spv::ExecutionMode other,
                    std::string_view what) const {
    std::set<std::uint32_t> tied;
    for (const Instruction& mode : module_.modes) {
      if ((mode[1] == one || mode[1] == other) &&
          (independence == Independence::none ||
           (independence == Independence::only_32_bits && mode[2] != 32))) {
        tied.insert(mode[1]);
      }
    }
    if (tied.size() > 1) refuse(start_, fmt::format("a {} mode for each width of float", what));
  }

  void require_at_most(std::uint64_t value, std::string_view what, std::uint64_t limit) const {
    support::require_at_most(module_.name, what, value, limit, info_);
  }

  [[noreturn]] void refuse(spirv::Place place, std::string_view what) const {
    fail(Errc::unsupported, "{}: needs {}, which {} (vulkan) lacks", module_.locate(place), what,
         info_.name);
  }

  const Rules& rules_;
  const DeviceInfo& info_;
  const spirv::Module& module_;
  spirv::Place start_;
};

}  // namespace

std::uint32_t required_subgroup_size(const Rules& rules, const DeviceInfo& info,
                                     const backend::KernelDescription& description,
                                     const spirv::Module& module) {
  const bool uses_subgroups = module.capabilities.contains(spv::CapabilityGroupNonUniform) ||
                              module.capabilities.contains(spv::CapabilitySubgroupBallotKHR);
  if (description.subgroup_size != 0 || description.full_subgroups || !uses_subgroups ||
      module.version >= spirv::version_1_6 || info.min_subgroup_size == info.max_subgroup_size) {
    return description.subgroup_size;
  }
  // VUID-VkPipelineShaderStageCreateInfo-pNext-02756
  const bool always_fits =
      std::uint64_t{rules.most_subgroups} * info.subgroup_size >= info.limits.group_invocations;
  return always_fits ? info.subgroup_size : 0;
}

void require_rules(const Rules& rules, const DeviceInfo& info,
                   const backend::KernelDescription& description, spirv::Module& module) {
  const Inspector inspect(rules, info, module);
  module.for_each_instruction([&](const Instruction& in) {
    inspect.atomic(in);
    inspect.subgroup_operation(in);
    inspect.matrix_operation(in);
  });
  for (const Instruction& global : module.globals()) inspect.block_layout(global);
  inspect.float_modes();
  inspect.work_group(description.subgroup_size);
  inspect.descriptors(description.slots);
}

}  // namespace crosskern::vulkan
