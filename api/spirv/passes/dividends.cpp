// Symptoms: an unsigned division takes a byte or a short that was extended with its sign for a
// small number. Or it takes `x & mask` for at most the greatest x, although x may be negative.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_dividends(Module& module) {
  const auto divides = [&](const Instruction& in) {
    return (in.op == spv::OpUDiv || in.op == spv::OpUMod) &&
           module.scalar_type(in.type).op == spv::OpTypeInt && module.width(in.type) == 32;
  };
  const auto extends_sign = [&](const Instruction& in) {
    return in.op == spv::OpBitFieldSExtract || in.op == spv::OpSConvert ||
           (in.op == spv::OpImageRead && is_signed(module, in.type));
  };
  // An operation such as `| 0` may vanish before the fault strikes, so any passes the sign on. A
  // division by a constant becomes other operations.
  conceal_operands(
      module, [&](const Instruction& in) { return divides(in) && module.find(in[1]) == nullptr; },
      follow_values(module, extends_sign, [](const Instruction&) { return true; }));
  module.renew_ids();

  const std::set<Id> differences = follow_values(module, [](const Instruction& in) {
    return in.op == spv::OpISub || in.op == spv::OpSNegate;
  });
  const auto masks_difference = [&](const Instruction& in) {
    return in.op == spv::OpBitwiseAnd &&
           (differences.contains(in[0]) || differences.contains(in[1]));
  };
  conceal_operands(module, divides, follow_values(module, masks_difference));
}

}  // namespace crosskern::spirv
