// Symptom: on a CPU without AVX-512, doubles are rounded by code that is meant for floats. It takes
// any number above 2^24 for whole, and breaks ties toward zero. floor() and ceil() are right.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

Id toward_zero(Math& m, Id x) {
  return m.select(m.test(spv::OpFOrdLessThan, x, m.real(m.type(x), 0)), m.glsl(GLSLstd450Ceil, {x}),
                  m.glsl(GLSLstd450Floor, {x}));
}

Id nearest_even(Math& m, Id x) {
  const Id half = m.real(m.type(x), 0.5);
  const Id below = m.glsl(GLSLstd450Floor, {x});
  const Id above = m.glsl(GLSLstd450Ceil, {x});
  const Id halved = m.op(spv::OpFMul, below, half);
  const Id even =
      m.select(m.test(spv::OpFOrdEqual, m.glsl(GLSLstd450Floor, {halved}), halved), below, above);
  const Id rest = m.op(spv::OpFSub, x, below);
  return m.select(m.test(spv::OpFOrdEqual, rest, half), even,
                  m.select(m.test(spv::OpFOrdGreaterThan, rest, half), above, below));
}

void split(Math& m, const Instruction& in) {
  const Id x = in[2];
  const Id whole = toward_zero(m, x);
  // The driver's own fraction is right for a whole number, and has the sign of a zero.
  const Id pair = m.module.add(spv::OpTypeStruct, 0, {m.type(x), m.type(x)});
  const Id zero =
      m.b.op(spv::OpCompositeExtract, m.type(x), {m.b.glsl(GLSLstd450ModfStruct, pair, {x}), 0});
  const Id fraction =
      m.select(m.test(spv::OpFOrdEqual, x, whole), zero, m.op(spv::OpFSub, x, whole));
  if (in[1] == GLSLstd450ModfStruct)
    return m.b.define(in.result, spv::OpCompositeConstruct, in.type, {fraction, whole});
  m.b.store(in[3], whole);
  m.replace(in, fraction);
}

bool rounds_doubles(const Module& module, const Instruction& in) {
  const auto are_doubles = [&](Id value) { return module.width(module.type_of(value)) == 64; };
  if (in.op == spv::OpFRem || in.op == spv::OpConvertFToS) return are_doubles(in[0]);
  return is_glsl(module, in,
                 {GLSLstd450Trunc, GLSLstd450Round, GLSLstd450RoundEven, GLSLstd450Modf,
                  GLSLstd450ModfStruct}) &&
         are_doubles(in[2]);
}

}  // namespace

void round_doubles_by_floor(Module& module) {
  const auto wanted = [&](const Instruction& in) { return rounds_doubles(module, in); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    if (in.op == spv::OpConvertFToS) {
      // The compiler takes double(int(x)) for trunc(x).
      b.define(in.result, in.op, in.type, {toward_zero(m, in[0])});
    } else if (in.op == spv::OpFRem) {
      const Id times = toward_zero(m, m.op(spv::OpFDiv, in[0], in[1]));
      m.replace(in, m.op(spv::OpFSub, in[0], m.op(spv::OpFMul, in[1], times)));
    } else if (in[1] == GLSLstd450Modf || in[1] == GLSLstd450ModfStruct) {
      split(m, in);
    } else {
      m.replace(in, in[1] == GLSLstd450Trunc ? toward_zero(m, in[2]) : nearest_even(m, in[2]));
    }
  });
}

}  // namespace crosskern::spirv
