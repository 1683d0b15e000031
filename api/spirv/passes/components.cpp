// Symptoms: a variable index into a vector of bools is rejected, and one into ivec3(x) crashes a
// compiler. With a swizzle or 64-bit integers nearby, it picks the wrong component.
#include "spirv/math.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

void select_component(Math m, const Instruction& in) {
  const Words parts = m.components(in[0]);
  Id chosen = parts[0];
  for (std::uint32_t i = 1; i < parts.size(); ++i) chosen = m.pick(in[1], i, parts[i], chosen);
  m.replace(in, chosen);
}

}  // namespace

void select_indexed_bools(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpVectorExtractDynamic && module[in.type].op == spv::OpTypeBool;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    select_component({module, b}, in);
  });
}

void select_components(Module& module) {
  const auto wanted = [](const Instruction& in) { return in.op == spv::OpVectorExtractDynamic; };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    select_component({module, b}, in);
  });
}

}  // namespace crosskern::spirv
