// Symptoms: where a shader uses one word of a vector of over 16 bytes, a compiler loads it with an
// instruction that the GPU does not have. The work then never ends. And such a vector of push
// constants can be read as zero.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

bool has_long_vector(const Module& module, Id id) {
  return holds(module, id, [&](const Instruction& type) {
    return type.op == spv::OpTypeVector && type[1] > 2 && size_of(scalar_of(module[type[0]])) == 8;
  });
}

// Arithmetic on a double needs both of its words.
bool may_use_single_words(const Module& module) {
  const auto takes_words = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450UnpackDouble2x32}) ||
           (in.op == spv::OpBitcast && is_real(module, module.type_of(in[0])) &&
            module.width(module.type_of(in[0])) == 64);
  };
  return module.capabilities.contains(spv::CapabilityInt64) || has_instruction(module, takes_words);
}

// The alignment of the whole does not hold for its parts.
Words flags_for_parts(const Instruction& load) {
  Words flags(load.operands.begin() + 1, load.operands.end());
  if (!flags.empty() && (flags[0] & spv::MemoryAccessAlignedMask) != 0) {
    flags[0] ^= spv::MemoryAccessAlignedMask;
    flags.erase(flags.begin() + 1);
  }
  return flags;
}

Id load_by_parts(Module& module, Builder& b, Id pointer, const Words& flags) {
  const Instruction type = module[module.pointee(pointer)];
  if (!has_long_vector(module, type.result)) {
    Words operands{pointer};
    operands.insert(operands.end(), flags.begin(), flags.end());
    return b.op(spv::OpLoad, type.result, operands);
  }
  Words parts = part_types(module, type.result);
  for (std::uint32_t i = 0; i < parts.size(); ++i) {
    const Id to_part = module.pointer_type(module.storage(pointer), parts[i]);
    const Id part = b.op(spv::OpAccessChain, to_part, {pointer, module.uint_constant(i)});
    if (module.decoration(pointer, spv::DecorationNonUniform))
      module.decorate(part, spv::DecorationNonUniform);
    parts[i] = load_by_parts(module, b, part, flags);
  }
  return b.op(spv::OpCompositeConstruct, type.result, parts);
}

void split_loads(Module& module, const std::set<spv::StorageClass>& sources) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpLoad && has_long_vector(module, in.type) && !is_long(module, in.type) &&
           sources.contains(module.storage(in[0]));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math(module, b).replace(in, load_by_parts(module, b, in[0], flags_for_parts(in)));
  });
}

}  // namespace

void split_wide_loads(Module& module) {
  if (may_use_single_words(module))
    split_loads(module, {spv::StorageClassStorageBuffer, spv::StorageClassUniform});
}

void split_wide_constants(Module& module) { split_loads(module, {spv::StorageClassPushConstant}); }

}  // namespace crosskern::spirv
