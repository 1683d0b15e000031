// Symptom: the number of bits in a word that was an 8- or 16-bit integer is wrong.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_counted_extensions(Module& module) {
  const auto extends = [&](const Instruction& in) {
    return (in.op == spv::OpUConvert || in.op == spv::OpSConvert) &&
           is_narrow(module, module.type_of(in[0]));
  };
  const auto counts = [](const Instruction& in) { return in.op == spv::OpBitCount; };
  conceal_operands(module, counts, follow_values(module, extends));
}

}  // namespace crosskern::spirv
