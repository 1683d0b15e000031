// SPV_KHR_integer_dot_product: each component is extended to the result's width, and the products
// are summed there. The forms with an accumulator saturate in that last sum alone.
#include "emulate/passes.hpp"
#include "spirv/math.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Words;

// A scalar holds four bytes.
Words factors(Math& m, Id type, Id value, bool is_signed) {
  Words parts = m.components(value);
  if (parts.size() == 1) {
    const Id word = m.b.cast(m.module.integers_like(m.type(value), 32, is_signed), value);
    parts.clear();
    for (std::uint32_t first = 0; first < 32; first += 8) {
      parts.push_back(m.b.op(is_signed ? spv::OpBitFieldSExtract : spv::OpBitFieldUExtract,
                             m.type(word),
                             {word, m.module.uint_constant(first), m.module.uint_constant(8)}));
    }
  }
  for (Id& part : parts) part = m.resize(type, part, is_signed);
  return parts;
}

Id add_saturating(Math& m, Id left, Id right, bool is_signed) {
  const Id sum = m.op(spv::OpIAdd, left, right);
  const Id ones = m.b.op(spv::OpNot, m.type(sum), {m.module.splat(m.type(sum), 0)});
  if (!is_signed) return m.select(m.test(spv::OpULessThan, sum, left), ones, sum);
  const Id largest = m.with(spv::OpShiftRightLogical, ones, 1);
  const Id limit = m.select(m.test_with(spv::OpSLessThan, left, 0),
                            m.b.op(spv::OpNot, m.type(sum), {largest}), largest);
  // A sum has overflowed if its sign is that of neither term.
  const Id changed = m.op(spv::OpBitwiseAnd, m.op(spv::OpBitwiseXor, left, sum),
                          m.op(spv::OpBitwiseXor, right, sum));
  return m.select(m.test_with(spv::OpSLessThan, changed, 0), limit, sum);
}

void expand(Math& m, const Instruction& in) {
  const bool first_is_signed = in.op != spv::OpUDot && in.op != spv::OpUDotAccSat;
  const bool second_is_signed = in.op == spv::OpSDot || in.op == spv::OpSDotAccSat;
  const Words left = factors(m, in.type, in[0], first_is_signed);
  const Words right = factors(m, in.type, in[1], second_is_signed);
  Id sum = m.op(spv::OpIMul, left[0], right[0]);
  for (std::size_t i = 1; i < left.size(); ++i)
    sum = m.op(spv::OpIAdd, sum, m.op(spv::OpIMul, left[i], right[i]));
  m.replace(in, in.op >= spv::OpSDotAccSat ? add_saturating(m, sum, in[2], first_is_signed) : sum);
}

}  // namespace

void expand_dot_products(spirv::Module& module) {
  const auto wanted = [](const Instruction& in) {
    return in.op >= spv::OpSDot && in.op <= spv::OpSUDotAccSat;
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    Math math(module, b);
    expand(math, in);
  });
}

}  // namespace crosskern::gl
