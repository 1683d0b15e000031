// Symptom: subgroupAllEqual() of a vector compares only its first component.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void vote_on_each_component(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpGroupNonUniformAllEqual &&
           module[module.type_of(in[1])].op == spv::OpTypeVector;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Instruction& vector = module[module.type_of(in[1])];
    Id all = 0;
    for (std::uint32_t i = 0; i < vector[1]; ++i) {
      const Id vote =
          b.op(in.op, in.type, {in[0], b.op(spv::OpCompositeExtract, vector[0], {in[1], i})});
      all = i == 0 ? vote : b.op(spv::OpLogicalAnd, in.type, {all, vote});
    }
    b.define(in.result, spv::OpCopyObject, in.type, {all});
  });
}

}  // namespace crosskern::spirv
