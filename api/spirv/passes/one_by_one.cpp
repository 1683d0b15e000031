// Operations that drivers get right on single numbers, and wrong on vectors.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

// Every operand of a `wanted` instruction is a vector like its result.
void split_vectors(Module& module, const Test& wanted) {
  const auto has_vectors = [&](const Instruction& in) {
    return wanted(in) && module[in.type].op == spv::OpTypeVector;
  };
  Builder::replace_each(module, has_vectors, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Instruction vector = module[in.type];
    std::vector<Words> operands(vector[1]);
    for (const Id operand : in.operands) {
      const Words numbers = m.components(operand);
      for (std::size_t i = 0; i < numbers.size(); ++i) operands[i].push_back(numbers[i]);
    }
    Words results;
    for (const Words& each : operands) results.push_back(b.op(in.op, vector[0], each));
    b.define(in.result, spv::OpCompositeConstruct, in.type, results);
  });
}

}  // namespace

// Symptom: a sampled texel that is converted to a dvec4 keeps the bits of its floats.
void widen_floats_one_by_one(Module& module) {
  split_vectors(module, [&](const Instruction& in) {
    return in.op == spv::OpFConvert && module.width(in.type) == 64 &&
           !module.is_storage_only(module.type_of(in[0]));
  });
}

// Symptom: not() of a swizzled comparison becomes the opposite comparison, without the swizzle.
void negate_bools_one_by_one(Module& module) {
  split_vectors(module, [](const Instruction& in) { return in.op == spv::OpLogicalNot; });
}

// Symptom: a vector of quotients is dropped where it becomes a part of a longer vector.
void divide_one_by_one(Module& module) {
  split_vectors(module, [](const Instruction& in) {
    return in.op >= spv::OpUDiv && in.op <= spv::OpSMod && in.op != spv::OpFDiv;
  });
}

}  // namespace crosskern::spirv
