// Symptom: a compiler takes the operand of a vote or a broadcast for an integer, and aborts if the
// instruction that made it gave a float. A cast alone would be no instruction.
#include "spirv/math.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void pass_floats_as_bits(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    if (in.op < spv::OpGroupNonUniformAllEqual || in.op > spv::OpGroupNonUniformBroadcastFirst)
      return false;
    return is_real(module, module.type_of(in[1]));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    if (m.width(in[1]) == 16) module.capabilities.insert(spv::CapabilityInt16);
    if (m.width(in[1]) == 64) module.capabilities.insert(spv::CapabilityInt64);
    Instruction changed = in;
    changed.operands[1] = b.cast(m.type(in[1]), b.opaque(m.bits(in[1])));
    b.keep(changed);
  });
}

}  // namespace crosskern::spirv
