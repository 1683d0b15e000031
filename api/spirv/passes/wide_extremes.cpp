// Symptoms: a compiler that merges nested minima and maxima crashes on 64-bit integers. Another
// aborts where it makes one of a comparison and a choice, and a barrier follows.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void select_wide_extremes(Module& module) {
  const Id glsl = module.import_of("GLSL.std.450");
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpExtInst || in[0] != glsl || in[1] < GLSLstd450FMin ||
        in[1] > GLSLstd450SClamp)
      return false;
    const Instruction& scalar = module.scalar_type(in.type);
    return scalar.op == spv::OpTypeInt && scalar[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    // The set lists float, unsigned and signed in that order, for min, max and clamp.
    const bool is_signed = (in[1] - GLSLstd450FMin) % 3 == 2;
    const std::uint32_t which = (in[1] - GLSLstd450FMin) / 3;
    const auto pick = [&](bool larger, Id x, Id y) {
      const Id less = b.op(is_signed ? spv::OpSLessThan : spv::OpULessThan,
                           module.shaped_like(in.type, module.bool_type()), {x, y});
      return b.op(spv::OpSelect, in.type,
                  {less, b.cast(in.type, larger ? y : x), b.cast(in.type, larger ? x : y)});
    };
    const Id first = pick(which != 0, in[2], in[3]);
    b.define(in.result, spv::OpCopyObject, in.type,
             {which == 2 ? pick(false, first, in[4]) : first});
  });
}

void select_by_words(Module& module) {
  if (!has_instruction(module,
                       [](const Instruction& in) { return in.op == spv::OpControlBarrier; }))
    return;
  const auto compares = [&](const Instruction& in) {
    return in.op >= spv::OpUGreaterThan && in.op <= spv::OpSLessThanEqual &&
           module.width(module.type_of(in[0])) == 64;
  };
  const std::set<Id> comparisons = follow_values(module, compares, [](const Instruction& in) {
    return is_copy(in) || in.op == spv::OpLogicalNot;
  });
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpSelect && module.width(in.type) == 64 && !is_real(module, in.type) &&
           comparisons.contains(in[0]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id pair = module.intern(spv::OpTypeVector, 0, {module.uint_type(), 2});
    const Words conditions = m.components(in[0]);
    const Words others = m.components(in[2]);
    Words parts = m.components(in[1]);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Id both = m.compose(Words(2, conditions[std::min(i, conditions.size() - 1)]));
      const Id words = m.select(both, b.convert(pair, parts[i]), b.convert(pair, others[i]));
      parts[i] = b.convert(m.type(parts[i]), words);
    }
    m.replace(in, m.compose(parts));
  });
}

}  // namespace crosskern::spirv
