#include "program/requirements.hpp"

#include <algorithm>

#include "frontend/glsl.hpp"
#include "spirv/layout.hpp"
#include "spirv/newer.hpp"
#include "spirv/tools.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

using spirv::Instruction;
using spirv::Module;
using support::fail;
namespace newer = spirv::newer;

// A device has a feature if it has the first capability. The others only name it in messages.
const std::vector<std::pair<Feature, std::vector<std::uint32_t>>>& feature_capabilities() {
  using namespace spv;
  static const std::vector<std::pair<Feature, std::vector<std::uint32_t>>> table{
      {Feature::float16, {CapabilityFloat16}},
      {Feature::float64, {CapabilityFloat64}},
      {Feature::bfloat16,
       {newer::bfloat16_type, newer::bfloat16_dot_product, newer::bfloat16_matrices}},
      {Feature::int8, {CapabilityInt8}},
      {Feature::int16, {CapabilityInt16}},
      {Feature::int64, {CapabilityInt64}},
      {Feature::storage8,
       {CapabilityStorageBuffer8BitAccess, CapabilityUniformAndStorageBuffer8BitAccess,
        CapabilityStoragePushConstant8}},
      {Feature::storage16,
       {CapabilityStorageBuffer16BitAccess, CapabilityUniformAndStorageBuffer16BitAccess,
        CapabilityStoragePushConstant16}},
      {Feature::int64_atomics, {CapabilityInt64Atomics}},
      {Feature::float_atomics, {CapabilityAtomicFloat32AddEXT}},
      {Feature::float_atomic_min_max, {CapabilityAtomicFloat32MinMaxEXT}},
      {Feature::subgroup_basic, {CapabilityGroupNonUniform}},
      {Feature::subgroup_vote, {CapabilityGroupNonUniformVote, CapabilitySubgroupVoteKHR}},
      {Feature::subgroup_ballot, {CapabilityGroupNonUniformBallot, CapabilitySubgroupBallotKHR}},
      {Feature::subgroup_arithmetic, {CapabilityGroupNonUniformArithmetic}},
      {Feature::subgroup_shuffle,
       {CapabilityGroupNonUniformShuffle, CapabilityGroupNonUniformShuffleRelative}},
      {Feature::subgroup_clustered, {CapabilityGroupNonUniformClustered}},
      {Feature::subgroup_quad, {CapabilityGroupNonUniformQuad}},
      {Feature::subgroup_rotate, {CapabilityGroupNonUniformRotateKHR}},
      {Feature::cooperative_matrix, {newer::cooperative_matrix}},
      {Feature::cooperative_matrix2,
       {newer::matrix_tensor_addressing, newer::tensor_addressing, newer::matrix_reductions,
        newer::matrix_conversions, newer::matrix_per_element, newer::matrix_block_loads}},
      {Feature::integer_dot_product,
       {CapabilityDotProduct, CapabilityDotProductInputAll, CapabilityDotProductInput4x8Bit,
        CapabilityDotProductInput4x8BitPacked}},
      {Feature::formatless_read, {CapabilityStorageImageReadWithoutFormat}},
      {Feature::nonuniform_indexing,
       {CapabilityStorageBufferArrayNonUniformIndexing, CapabilityShaderNonUniform,
        CapabilitySampledImageArrayNonUniformIndexing,
        CapabilityStorageImageArrayNonUniformIndexing,
        CapabilityUniformBufferArrayNonUniformIndexing,
        CapabilityUniformTexelBufferArrayNonUniformIndexing,
        CapabilityStorageTexelBufferArrayNonUniformIndexing}},
      {Feature::shared_memory_blocks, {CapabilityWorkgroupMemoryExplicitLayoutKHR}},
      {Feature::variable_pointers,
       {CapabilityVariablePointers, CapabilityVariablePointersStorageBuffer}},
      {Feature::memory_model,
       {CapabilityVulkanMemoryModel, CapabilityVulkanMemoryModelDeviceScope}},
      {Feature::float_controls,
       {CapabilitySignedZeroInfNanPreserve, CapabilityDenormPreserve, CapabilityDenormFlushToZero,
        CapabilityRoundingModeRTE, CapabilityRoundingModeRTZ}},
      {Feature::derivatives,
       {CapabilityComputeDerivativeGroupQuadsNV, CapabilityComputeDerivativeGroupLinearNV}},
  };
  return table;
}

[[noreturn]] void refuse(const Module& module, spirv::Place place, std::string_view what,
                         const DeviceInfo& info) {
  fail(Errc::unsupported, "{}: needs {}, which {} lacks", module.locate(place), what,
       device_label(info));
}

[[noreturn]] void refuse_as_ours(const Module& module, spirv::Place place, std::string_view what) {
  fail(Errc::unsupported, "{}: needs {}, which crosskern lacks", module.locate(place), what);
}

std::string describe_capability(std::uint32_t capability) {
  std::string spelled = "SPIR-V capability " + spirv::capability_name(capability);
  for (const auto& [feature, capabilities] : feature_capabilities()) {
    if (std::ranges::count(capabilities, capability) > 0)
      return fmt::format("{} ({})", name(feature), spelled);
  }
  return spelled;
}

bool is_known(std::uint32_t capability) {
  return std::ranges::any_of(feature_capabilities(), [&](const auto& row) {
    return std::ranges::count(row.second, capability) > 0;
  });
}

[[noreturn]] void refuse_capability(const Module& module, spirv::Place place,
                                    std::uint32_t capability, const backend::Traits& traits) {
  const std::string what = describe_capability(capability);
  if (!traits.absent_capabilities.contains(capability) && !is_known(capability))
    refuse_as_ours(module, place, what);
  refuse(module, place, what, traits.info);
}

// An execution mode has no line, so a refusal names the first that it applies to: one that gives a
// float of that width, or else any.
spirv::Place first_line(const Module& module, std::uint32_t float_width = 0) {
  spirv::Place any;
  spirv::Place with_float;
  module.for_each_instruction([&](const Instruction& in) {
    if (any.line == 0) any = in.place;
    if (with_float.line != 0 || in.type == 0) return;
    const Instruction& scalar = module.scalar_type(in.type);
    if (scalar.op == spv::OpTypeFloat && scalar[0] == float_width) with_float = in.place;
  });
  return with_float.line != 0 ? with_float : any;
}

void require_float_controls(const Module& module, const backend::Traits& traits) {
  static const std::map<std::uint32_t, std::string_view> controls{
      {spv::ExecutionModeDenormPreserve, "DenormPreserve"},
      {spv::ExecutionModeDenormFlushToZero, "DenormFlushToZero"},
      {spv::ExecutionModeSignedZeroInfNanPreserve, "SignedZeroInfNanPreserve"},
      {spv::ExecutionModeRoundingModeRTE, "RoundingModeRTE"},
      {spv::ExecutionModeRoundingModeRTZ, "RoundingModeRTZ"}};
  for (const Instruction& mode : module.modes) {
    if (!controls.contains(mode[1]) || traits.float_controls.contains({mode[1], mode[2]})) continue;
    refuse(module, first_line(module, mode[2]),
           fmt::format("float_controls ({} for {}-bit floats)", controls.at(mode[1]), mode[2]),
           traits.info);
  }
}

// The validator knows what each capability covers: without it, the first use is a violation.
void require_capabilities(Module& module, const backend::Traits& traits) {
  std::vector<std::uint32_t> missing;
  std::ranges::copy_if(module.capabilities, std::back_inserter(missing), [&](std::uint32_t each) {
    return !traits.capabilities.contains(each) && !traits.partial_capabilities.contains(each);
  });
  std::optional<std::uint32_t> without_line;
  for (const std::uint32_t capability : missing) {
    module.capabilities.erase(capability);
    auto violation = spirv::find_violation(module);
    // Older validators do not tie shared blocks to their capability.
    const auto shared_block =
        std::ranges::find_if(module.globals(), [&](const Instruction& global) {
          return capability == spv::CapabilityWorkgroupMemoryExplicitLayoutKHR &&
                 global.op == spv::OpVariable && global[0] == spv::StorageClassWorkgroup &&
                 module.decoration(module.without_arrays(module.pointee(global.result)),
                                   spv::DecorationBlock);
        });
    if (shared_block != module.globals().end()) {
      refuse_capability(module, spirv::first_use(module, shared_block->result), capability, traits);
    }
    // A module that has the second capability is valid without the first, but still uses it.
    const bool is_implied = capability == spv::CapabilityInt8 &&
                            module.capabilities.contains(spv::CapabilityDotProductInput4x8Bit) &&
                            traits.capabilities.contains(spv::CapabilityDotProductInput4x8Bit);
    if (!violation && is_known(capability) && !is_implied) continue;
    spirv::Place place = violation ? violation->place : spirv::Place{};
    // For what a decoration or the memory model needs, name the first line that it applies to.
    module.for_each_instruction([&](const Instruction& in) {
      if (place.line == 0 && module.decoration(in.result, spv::DecorationNonUniform))
        place = in.place;
    });
    if (place.line != 0) refuse_capability(module, place, capability, traits);
    module.capabilities.insert(capability);
    without_line = without_line.value_or(capability);
  }
  if (without_line) refuse_capability(module, first_line(module), *without_line, traits);
}

// What needs no capability of its own, or shares one with something else.
std::optional<Feature> feature_for(const Module& module, const Instruction& in) {
  if ((in.op >= spv::OpDPdx && in.op <= spv::OpFwidthCoarse) ||
      in.op == spv::OpImageSampleImplicitLod || in.op == spv::OpImageSampleProjImplicitLod ||
      in.op == spv::OpImageSampleDrefImplicitLod ||
      in.op == spv::OpImageSampleProjDrefImplicitLod || in.op == spv::OpImageQueryLod) {
    return Feature::derivatives;
  }
  if (in.op == spv::OpReadClockKHR) {
    return module.integer(in[0]) == spv::ScopeDevice ? Feature::device_clock
                                                     : Feature::subgroup_clock;
  }
  return std::nullopt;
}

// glslang declares no capability for a variable index into an array of resources.
std::optional<spv::Capability> indexing_for(const Module& module, const Instruction& in) {
  if (in.op != spv::OpAccessChain || in.operands.size() < 2 ||
      !module.decoration(in[0], spv::DecorationBinding) || module.integer(in[1]))
    return std::nullopt;
  const spirv::Id array = module.pointee(in[0]);
  const Instruction& element = module[module.without_arrays(array)];
  if (element.result == array) return std::nullopt;
  if (element.op == spv::OpTypeStruct) {
    return module.storage(in[0]) == spv::StorageClassUniform &&
                   module.decoration(element.result, spv::DecorationBlock)
               ? spv::CapabilityUniformBufferArrayDynamicIndexing
               : spv::CapabilityStorageBufferArrayDynamicIndexing;
  }
  return element.op == spv::OpTypeImage && element[5] == 2
             ? spv::CapabilityStorageImageArrayDynamicIndexing
             : spv::CapabilitySampledImageArrayDynamicIndexing;
}

}  // namespace

DeviceInfo complete_info(const backend::Traits& traits) {
  DeviceInfo info = traits.info;
  for (const auto& [feature, capabilities] : feature_capabilities()) {
    if (traits.capabilities.contains(capabilities[0])) info.features.insert(feature);
    if (traits.emulated_capabilities.contains(capabilities[0])) info.emulated.insert(feature);
  }
  // The core makes up for these on every backend.
  const auto emulate = [&](Feature feature) {
    if (info.features.insert(feature).second) info.emulated.insert(feature);
  };
  emulate(Feature::buffer_addresses);
  if (info.features.contains(Feature::int16)) emulate(Feature::bfloat16);
  if (!compiles_bfloat16()) {
    info.features.erase(Feature::bfloat16);
    info.emulated.erase(Feature::bfloat16);
  }
  if (!compiles_cooperative_matrices()) {
    info.features.erase(Feature::cooperative_matrix);
    info.features.erase(Feature::cooperative_matrix2);
    info.matrix_shapes.clear();
  }
  return info;
}

void require_features(Module& module, const backend::Traits& traits) {
  const DeviceInfo info = complete_info(traits);
  const auto require = [&](Feature feature, spirv::Place place) {
    if (!info.features.contains(feature)) refuse(module, place, name(feature), info);
  };
  const bool has_derivative_groups = std::ranges::any_of(module.modes, [](const Instruction& mode) {
    return mode[1] == spv::ExecutionModeDerivativeGroupQuadsNV ||
           mode[1] == spv::ExecutionModeDerivativeGroupLinearNV;
  });
  const spirv::Place start = first_line(module);
  for (const Instruction& mode : module.modes) {
    if (mode[1] == spv::ExecutionModeSubgroupUniformControlFlowKHR)
      require(Feature::subgroup_uniform_control_flow, start);
    if (mode[1] == newer::mode_maximally_reconverges)
      require(Feature::maximal_reconvergence, start);
  }
  module.for_each_instruction([&](const Instruction& in) {
    if (const auto feature = feature_for(module, in)) require(*feature, in.place);
    if (feature_for(module, in) == Feature::derivatives && !has_derivative_groups) {
      fail(Errc::unsupported,
           "{}: a derivative needs a derivative_group layout, which the shader lacks",
           module.locate(in.place));
    }
    if (const auto needed = indexing_for(module, in);
        needed && traits.withheld_capabilities.contains(*needed))
      refuse_capability(module, in.place, *needed, traits);
    if (in.op == spv::OpExtInst && module.imports.at(in[0]) != "GLSL.std.450") {
      refuse_as_ours(module, in.place, module.imports.at(in[0]));
    }
  });
  require_float_controls(module, traits);
  require_capabilities(module, traits);
  if (module.version > traits.spirv_version) {
    refuse(module, {}, fmt::format("SPIR-V 1.{}", (module.version >> 8U) & 255U), info);
  }
}

void require_limits(const std::string& name, const Reflection& reflection, const DeviceInfo& info) {
  const Interface& interface = reflection.interface;
  const Limits& limits = info.limits;
  std::uint64_t invocations = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    support::require_at_most(name, fmt::format("invocations along {} in a work group", "xyz"[axis]),
                             interface.group_size[axis], limits.group_size[axis], info);
    invocations *= interface.group_size[axis];
  }
  support::require_at_most(name, "invocations in a work group", invocations,
                           limits.group_invocations, info);
  support::require_at_most(name, "bytes of shared memory", interface.shared_memory,
                           limits.shared_memory, info);

  const auto require_layout = [&](const Member& block, const std::string& place) {
    const auto fault = spirv::packing_fault(block, spirv::Packing::std430);
    if (fault && spirv::packing_fault(block, spirv::Packing::std140) &&
        !info.features.contains(Feature::scalar_layout)) {
      fail(Errc::unsupported, "{}: needs scalar_layout, which {} lacks: {}", place,
           device_label(info), *fault);
    }
  };
  if (reflection.push_variable != 0) {
    support::require_at_most(name, "bytes of push constants", interface.push_constants->size,
                             limits.push_constants, info);
    require_layout(*interface.push_constants, reflection.push_place);
  }
  for (std::size_t i = 0; i < interface.resources.size(); ++i) {
    const Resource& resource = interface.resources[i];
    const ResourceDetails& details = reflection.details[i];
    if (!resource.used) continue;
    if (!details.unbindable.empty()) {
      fail(Errc::unsupported, "{}: '{}' is {}, which crosskern cannot bind", details.place,
           resource.name, details.unbindable);
    }
    for (const auto& [block, instance] : resource.declarations) {
      if (block.used) require_layout(block, details.place);
    }
    if (resource.kind == ResourceKind::uniform_buffer) {
      support::require_at_most(name, fmt::format("bytes in uniform block '{}'", resource.name),
                               resource.block.size, limits.uniform_range, info);
    }
  }
}

void require_slots(const std::string& name, std::span<const backend::Slot> slots,
                   const DeviceInfo& info) {
  const auto count = [&](std::initializer_list<ResourceKind> kinds) {
    std::uint64_t total = 0;
    for (const backend::Slot& slot : slots)
      total += std::ranges::count(kinds, slot.kind) * slot.count;
    return total;
  };
  using enum ResourceKind;
  const Limits& limits = info.limits;
  support::require_at_most(name, "storage buffers", count({storage_buffer}), limits.storage_buffers,
                           info);
  support::require_at_most(name, "uniform buffers", count({uniform_buffer}), limits.uniform_buffers,
                           info);
  support::require_at_most(name, "storage images", count({storage_image, storage_texel_buffer}),
                           limits.storage_images, info);
  support::require_at_most(name, "sampled images",
                           count({sampled_image, texture, sampled_texel_buffer}),
                           limits.sampled_images, info);
  support::require_at_most(name, "samplers", count({sampled_image, sampler}), limits.sampled_images,
                           info);
}

}  // namespace crosskern::detail
