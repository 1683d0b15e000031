// Symptoms: the lowest bit of a 64-bit integer that was a float is wrong, and so is the number of
// bits in a word that was an 8- or 16-bit integer.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_converted_floats(Module& module) {
  const auto wanted = [&](const Instruction& in) { return is_float_to_wide(module, in); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    m.replace(in, conceal(m, b.op(in.op, in.type, in.operands)));
  });
}

void hide_counted_extensions(Module& module) {
  const auto extends = [&](const Instruction& in) {
    return (in.op == spv::OpUConvert || in.op == spv::OpSConvert) &&
           is_narrow(module, module.type_of(in[0]));
  };
  const auto counts = [](const Instruction& in) { return in.op == spv::OpBitCount; };
  conceal_operands(module, counts, follow_values(module, extends));
}

}  // namespace crosskern::spirv
