// Vulkan's memory model says at each access whether others must see it. GLSL can only say so of a
// whole variable, with `coherent` and `volatile`, and those promise at least as much.
#include <algorithm>

#include "emulate/passes.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

const std::uint32_t own_semantics =
    spv::MemorySemanticsOutputMemoryMask | spv::MemorySemanticsMakeAvailableMask |
    spv::MemorySemanticsMakeVisibleMask | spv::MemorySemanticsVolatileMask;
const std::uint32_t texel_scopes =
    spv::ImageOperandsMakeTexelAvailableMask | spv::ImageOperandsMakeTexelVisibleMask;
const std::uint32_t own_image_operands =
    texel_scopes | spv::ImageOperandsNonPrivateTexelMask | spv::ImageOperandsVolatileTexelMask;

// The scope at that operand, and the `count` semantics after it.
void lower_semantics(Module& module, Instruction& in, std::size_t scope, std::size_t count) {
  if (module.integer(in[scope]) == spv::ScopeQueueFamily)
    in.operands[scope] = module.uint_constant(spv::ScopeDevice);
  for (Id& semantics : std::span(in.operands).subspan(scope + 1, count)) {
    const auto bits = static_cast<std::uint32_t>(module.integer(semantics).value_or(0));
    semantics = module.uint_constant(bits & ~own_semantics);
  }
}

// These two return whether the access was volatile.
bool lower_memory_operands(Instruction& in, std::size_t first) {
  const bool is_volatile =
      in.operands.size() > first && (in[first] & spv::MemoryAccessVolatileMask) != 0;
  in.operands.resize(first);
  return is_volatile;
}

bool lower_image_operands(Instruction& in, std::size_t at) {
  if (in.operands.size() <= at) return false;
  const std::uint32_t mask = std::exchange(in.operands[at], in[at] & ~own_image_operands);
  if ((mask & texel_scopes) != 0) in.operands.pop_back();
  return (mask & spv::ImageOperandsVolatileTexelMask) != 0;
}

bool lower(Module& module, Instruction& in) {
  if (spirv::is_atomic(in.op))
    lower_semantics(module, in, 1, in.op == spv::OpAtomicCompareExchange ? 2 : 1);
  switch (in.op) {
    case spv::OpControlBarrier: lower_semantics(module, in, 1, 1); return false;
    case spv::OpMemoryBarrier: lower_semantics(module, in, 0, 1); return false;
    case spv::OpLoad: return lower_memory_operands(in, 1);
    case spv::OpStore:
    case spv::OpCopyMemory: return lower_memory_operands(in, 2);
    case spv::OpImageRead:
    case spv::OpImageFetch: return lower_image_operands(in, 2);
    case spv::OpImageWrite: return lower_image_operands(in, 3);
    default: return false;
  }
}

}  // namespace

void lower_memory_model(Module& module) {
  bool is_volatile = false;
  module.edit_each_instruction(
      [&](Instruction& in) { is_volatile = lower(module, in) || is_volatile; });
  for (const Instruction& variable : module.globals()) {
    if (variable.op != spv::OpVariable) continue;
    const Instruction& type = module[module.without_arrays(module.pointee(variable.result))];
    const bool is_storage_image = type.op == spv::OpTypeImage && type[5] == 2;
    if (variable[0] != spv::StorageClassStorageBuffer && !is_storage_image &&
        !module.decoration(type.result, spv::DecorationBufferBlock)) {
      continue;
    }
    module.decorate(variable.result, spv::DecorationCoherent);
    if (is_volatile) module.decorate(variable.result, spv::DecorationVolatile);
  }
  module.memory_model[1] = spv::MemoryModelGLSL450;
  module.capabilities.erase(spv::CapabilityVulkanMemoryModel);
  module.capabilities.erase(spv::CapabilityVulkanMemoryModelDeviceScope);
}

}  // namespace crosskern::gl
