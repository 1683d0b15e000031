// Symptom: a sampled texel that is converted to a dvec4 keeps the bits of its floats.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void widen_floats_one_by_one(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpFConvert && module[in.type].op == spv::OpTypeVector &&
           module.width(in.type) == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Instruction& doubles = module[in.type];
    const Id given = module.scalar_type(module.type_of(in[0])).result;
    Words parts;
    for (std::uint32_t i = 0; i < doubles[1]; ++i) {
      parts.push_back(
          b.op(spv::OpFConvert, doubles[0], {b.op(spv::OpCompositeExtract, given, {in[0], i})}));
    }
    b.define(in.result, spv::OpCompositeConstruct, in.type, parts);
  });
}

}  // namespace crosskern::spirv
