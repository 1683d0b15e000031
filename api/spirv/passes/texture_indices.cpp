// Symptom: llvmpipe 22 builds its code for a texture that a constant picks from the wrong unit once
// the shader picks any by a variable.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_texture_indices(Module& module) {
  const auto picks_texture = [&](const Instruction& in) {
    return is_access_chain(in.op) && in.operands.size() == 2 &&
           module.storage(in[0]) == spv::StorageClassUniformConstant;
  };
  std::set<Id> varying;
  module.for_each_instruction([&](const Instruction& in) {
    if (picks_texture(in) && !module.integer(in[1])) varying.insert(in[0]);
  });
  const auto wanted = [&](const Instruction& in) {
    return picks_texture(in) && varying.contains(in[0]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id type = module.type_of(in[1]);
    const Id zero = b.op(spv::OpSelect, type,
                         {b.opaque_truth(), module.splat(type, 0), module.splat(type, 1)});
    b.define(in.result, in.op, in.type, {in[0], b.op(spv::OpBitwiseXor, type, {in[1], zero})});
  });
}

}  // namespace crosskern::spirv
