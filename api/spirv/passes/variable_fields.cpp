// Symptom: where the invocations of a subgroup take different fields of the same word, a compiler
// gives them all the field of the first.
#include "spirv/math.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

// The place of the offset. The count follows it.
std::size_t offset_operand(const Instruction& in) { return in.op == spv::OpBitFieldInsert ? 2 : 1; }

Id field_by_shifts(Math& m, const Instruction& in) {
  const Id word = m.bits(in[0]);
  const Id type = m.type(word);
  const auto spread = [&](Id number) {
    const Id one = m.resize(m.module.scalar_type(type).result, number, false);
    return m.module[type].op == spv::OpTypeVector ? m.compose(Words(m.module[type][1], one)) : one;
  };
  const Id offset = spread(in[offset_operand(in)]);
  const Id count = spread(in[offset_operand(in) + 1]);
  const Id spare = m.op(spv::OpISub, m.module.splat(type, m.width(word)), count);
  // An empty field is shifted by the whole width, which gives no certain value.
  const Id is_empty = m.test_with(spv::OpIEqual, count, 0);
  if (in.op == spv::OpBitFieldInsert) {
    const Id ones = m.op(spv::OpShiftRightLogical, m.module.splat(type, -1), spare);
    const Id mask = m.op(spv::OpShiftLeftLogical, ones, offset);
    const Id moved = m.op(spv::OpShiftLeftLogical, m.bits(in[1]), offset);
    const Id changes = m.op(spv::OpBitwiseAnd, m.op(spv::OpBitwiseXor, word, moved), mask);
    return m.select(is_empty, word, m.op(spv::OpBitwiseXor, word, changes));
  }
  const Id at_top = m.op(spv::OpShiftLeftLogical, word, m.op(spv::OpISub, spare, offset));
  const spv::Op down =
      in.op == spv::OpBitFieldSExtract ? spv::OpShiftRightArithmetic : spv::OpShiftRightLogical;
  return m.select(is_empty, m.module.splat(type, 0), m.op(down, at_top, spare));
}

}  // namespace

void expand_variable_fields(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op >= spv::OpBitFieldInsert && in.op <= spv::OpBitFieldUExtract &&
           (!module.integer(in[offset_operand(in)]) || !module.integer(in[offset_operand(in) + 1]));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    m.replace(in, b.cast(in.type, field_by_shifts(m, in)));
  });
}

}  // namespace crosskern::spirv
