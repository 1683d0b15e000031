// Pointers and images cannot pass through a variable or a phi, and a combined image must be used in
// the block that makes it. Passes that split blocks and add exits would part them from their uses.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

bool is_pointer_or_image(const Module& module, const Instruction& in) {
  if (in.op == spv::OpLoad) return module.storage(in[0]) == spv::StorageClassUniformConstant;
  if (in.op == spv::OpCopyObject) return !module.is_plain_data(in.type);
  return is_access_chain(in.op) || in.op == spv::OpSampledImage || in.op == spv::OpImage ||
         in.op == spv::OpImageTexelPointer;
}

void sink_pointers_and_images(Module& module) {
  std::map<Id, Instruction> sunk;
  const auto with_own_operands = [&](const auto& self, Builder& b, Instruction in) -> Instruction {
    for (const std::uint16_t at : in.ids) {
      if (!sunk.contains(in[at])) continue;
      const Instruction original = self(self, b, sunk.at(in[at]));
      const bool is_non_uniform =
          module.decoration(original.result, spv::DecorationNonUniform).has_value();
      const bool is_mere_copy = original.op == spv::OpCopyObject && !is_non_uniform;
      in.operands[at] =
          is_mere_copy ? original[0] : b.op(original.op, original.type, original.operands);
      if (is_non_uniform) module.decorate(in[at], spv::DecorationNonUniform);
    }
    return in;
  };
  std::set<Id> staying;  // Variable pointers that reach a phi.
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpPhi) staying.insert(in.operands.begin(), in.operands.end());
  });
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    if (is_pointer_or_image(module, in) && !staying.contains(in.result))
      return sunk.emplace(in.result, in).second;
    b.keep(with_own_operands(with_own_operands, b, in));
    return true;
  });
}

}  // namespace crosskern::spirv
