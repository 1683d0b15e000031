#include "emulate/emulation.hpp"

#include <algorithm>

#include "backend/quirks.hpp"
#include "bitcasts.hpp"
#include "emulate/passes.hpp"
#include "spirv/newer.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;
using spirv::Instruction;
using spirv::Module;

using Capabilities = std::initializer_list<std::uint32_t>;

constexpr Capabilities storage8{CapabilityStorageBuffer8BitAccess,
                                CapabilityUniformAndStorageBuffer8BitAccess,
                                CapabilityStoragePushConstant8};
constexpr Capabilities storage16{CapabilityStorageBuffer16BitAccess,
                                 CapabilityUniformAndStorageBuffer16BitAccess,
                                 CapabilityStoragePushConstant16};
constexpr Capabilities dot_products{CapabilityDotProduct, CapabilityDotProductInputAll,
                                    CapabilityDotProductInput4x8Bit,
                                    CapabilityDotProductInput4x8BitPacked};
constexpr Capabilities nonuniform_indexing{CapabilityShaderNonUniform,
                                           CapabilityUniformBufferArrayNonUniformIndexing,
                                           CapabilitySampledImageArrayNonUniformIndexing,
                                           CapabilityStorageBufferArrayNonUniformIndexing,
                                           CapabilityStorageImageArrayNonUniformIndexing,
                                           CapabilityUniformTexelBufferArrayNonUniformIndexing,
                                           CapabilityStorageTexelBufferArrayNonUniformIndexing};
constexpr Capabilities rounding_modes{CapabilityRoundingModeRTE, CapabilityRoundingModeRTZ};

bool declares(const Module& module, Capabilities capabilities) {
  return std::ranges::any_of(
      capabilities, [&](std::uint32_t each) { return module.capabilities.contains(each); });
}

}  // namespace

bool has_float_mode(const Module& module, ExecutionMode mode, std::uint32_t width) {
  return std::ranges::any_of(
      module.modes, [&](const Instruction& each) { return each[1] == mode && each[2] == width; });
}

void offer_emulations(backend::Traits& traits) {
  const auto offer = [&](Capabilities capabilities) {
    for (const std::uint32_t each : capabilities) {
      if (traits.capabilities.insert(each).second) traits.emulated_capabilities.insert(each);
    }
  };
  offer({CapabilityFloat16, CapabilityInt8, CapabilityInt16});
  offer(storage8);
  offer(storage16);
  offer(dot_products);
  offer(rounding_modes);
  offer(nonuniform_indexing);
  offer({CapabilityVariablePointers, CapabilityVariablePointersStorageBuffer,
         CapabilityWorkgroupMemoryExplicitLayoutKHR,
         CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR,
         CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR, CapabilityVulkanMemoryModel,
         CapabilityVulkanMemoryModelDeviceScope});
  // Every OpenGL 4.5 driver that is known rounds floats and doubles to nearest.
  traits.float_controls = {{ExecutionModeRoundingModeRTE, 16},
                           {ExecutionModeRoundingModeRTE, 32},
                           {ExecutionModeRoundingModeRTE, 64},
                           {ExecutionModeRoundingModeRTZ, 16},
                           {ExecutionModeRoundingModeRTZ, 32}};
  for (const Feature feature : {Feature::scalar_layout, Feature::float_controls}) {
    traits.info.features.insert(feature);
    traits.info.emulated.insert(feature);
  }
  if (traits.info.subgroup_size == 0 ||
      !traits.capabilities.contains(CapabilityGroupNonUniformBallot)) {
    return;
  }
  offer({CapabilityGroupNonUniform, CapabilityGroupNonUniformArithmetic,
         CapabilityGroupNonUniformShuffle, CapabilityGroupNonUniformShuffleRelative,
         CapabilityGroupNonUniformClustered, CapabilityGroupNonUniformQuad,
         CapabilityGroupNonUniformRotateKHR});
  offer({spirv::newer::cooperative_matrix});
  // A kernel can then ask for the one size that there is.
  traits.offer(traits.info.min_subgroup_size == traits.info.max_subgroup_size,
               Feature::subgroup_size_control);
}

void emulate_narrow_types(backend::Traits& traits) {
  traits.emulated_capabilities.insert({CapabilityFloat16, CapabilityInt8, CapabilityInt16});
}

std::vector<spirv::Pass> emulation_passes(const Module& module, const backend::Traits& traits,
                                          std::span<const backend::Slot> slots, Emulated& done) {
  const auto note = [&](bool is_used, Feature feature) {
    if (is_used) done.features.insert(feature);
    return is_used;
  };
  const bool widens = lacks_narrow_types(module, traits);
  note(widens && declares(module, {CapabilityFloat16}), Feature::float16);
  note(widens && declares(module, {CapabilityInt8}), Feature::int8);
  note(widens && declares(module, {CapabilityInt16}), Feature::int16);
  note(widens && declares(module, storage8), Feature::storage8);
  note(widens && declares(module, storage16), Feature::storage16);
  const WordsOptions options{widens, !has_quirk(traits.info, backend::Quirk::loop_cap),
                             traits.info.limits, slots};
  return {
      {"emulate_matrices", [&](Module& each) { emulate_matrices(each, traits.info.subgroup_size); },
       note(declares(module, {spirv::newer::cooperative_matrix}), Feature::cooperative_matrix)},
      {"lower_memory_model", lower_memory_model,
       note(module.memory_model[1] == MemoryModelVulkan, Feature::memory_model)},
      {"pick_descriptors_by_constants", spirv::pick_descriptors_by_constants,
       note(declares(module, nonuniform_indexing), Feature::nonuniform_indexing)},
      {"expand_dot_products", expand_dot_products,
       note(declares(module, dot_products), Feature::integer_dot_product)},
      {"widen_subgroup_operands", widen_subgroup_operands},
      {"emulate_subgroups", [&](Module& each) { emulate_subgroups(each, traits, done); }},
      {"store_as_words", [&, options](Module& each) { store_as_words(each, options, done); }},
      {"regroup_bitcasts", regroup_bitcasts},
      {"widen_small_integers", spirv::widen_small_integers, widens},
      {"apply_rounding_modes", apply_rounding_modes,
       note(declares(module, rounding_modes), Feature::float_controls)},
      {"widen_narrow_types", widen_narrow_types, widens},
      {"drop_rounding_decorations", drop_rounding_decorations},
  };
}

}  // namespace crosskern::gl
