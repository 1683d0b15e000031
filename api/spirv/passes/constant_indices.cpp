// Symptom: a specialization constant can put an index out of range in code that it also turns off,
// as in `if (N > 32) sum += s[32]`. Once frozen, compilers reject that index.
#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_constant_overruns(Module& module) {
  const auto overruns = [&](const Instruction& in) {
    std::vector<std::size_t> found;
    if (!is_access_chain(in.op)) return found;
    Id type = module.pointee(in[0]);
    for (std::size_t i = 1; i < in.operands.size(); ++i) {
      const Instruction& whole = module[type];
      const auto index = module.integer(in[i]);
      const bool is_struct = whole.op == spv::OpTypeStruct;
      std::optional<std::int64_t> length;
      if (whole.op == spv::OpTypeArray) length = module.integer(whole[1]);
      if (whole.op == spv::OpTypeVector || whole.op == spv::OpTypeMatrix) length = whole[1];
      if (index && !is_struct && (*index < 0 || *index >= length.value_or(0x7fffffff)))
        found.push_back(i);
      type = element_type(module, type, in[i]);
    }
    return found;
  };
  const auto wanted = [&](const Instruction& in) { return !overruns(in).empty(); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Instruction changed = in;
    for (const std::size_t i : overruns(in)) {
      changed.operands[i] =
          b.load(module.add_variable(module.type_of(in[i]), spv::StorageClassPrivate, in[i]));
    }
    b.keep(changed);
  });
}

// Symptom: a driver works out an index by itself, in code that may never run, and rejects it. It
// may even take an unsized array to end at the largest index that is spelled out.
void hide_variable_indices(Module& module) {
  const auto wanted = [](const Instruction& in) {
    return is_access_chain(in.op) || in.op == spv::OpVectorExtractDynamic ||
           in.op == spv::OpVectorInsertDynamic;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Words operands = in.operands;
    for (Id& index : std::span(operands).subspan(in.op == spv::OpVectorInsertDynamic ? 2 : 1)) {
      if (!module.integer(index)) index = b.opaque(index);
    }
    b.define(in.result, in.op, in.type, operands);
  });
}

}  // namespace crosskern::spirv
