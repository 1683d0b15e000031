// Operations that only copy numbers: composites, shuffles and selections.
#include "backend_reference/machine/machine.hpp"
#include "backend_reference/program/decoder.hpp"
#include "spirv/newer.hpp"

namespace crosskern::reference {
namespace {

using Role = Op::Role;

void select(Machine& m, const Op& op) {
  for_each_number<3>(m, op, [&](Lane, const Cell& condition, const Cell& yes, const Cell& no) {
    const Cell& other = condition.bits != 0 ? no : yes;
    Cell chosen = condition.bits != 0 ? yes : no;
    if (condition.doubt == 0) return chosen;
    Doubt doubt = condition.doubt;
    // Between two numbers, a condition that is only undecided leaves a range.
    if (op.words[0] != 0 && doubt == by_range && !is_undefined(chosen.doubt)) {
      const Rules& rules = m.program.rules_for(op.result.number);
      return either(Real(chosen, rules), Real(other, rules)).cell();
    }
    if (chosen.bits == other.bits && !other.has_range()) doubt = as_undecided(other.doubt);
    chosen.doubt = join(chosen.doubt, doubt);
    return chosen;
  });
}

Doubt check_index(Machine& m, const Op& op, Lane lane, const Value& index, bool is_write) {
  const Cell& cell = m.rows(index)(0, lane);
  if (is_undefined(cell.doubt)) m.faults.use(op, lane, cell.doubt, "is used as an index");
  if (cell.bits < op.in[0].count) return as_undecided(cell.doubt);
  const Doubt outside =
      m.faults.outside(op, lane, index.number.with_sign(cell.bits), op.in[0].count);
  m.faults.access_outside(op, lane, outside, is_write ? "write to" : "read of", !is_write);
  return is_write ? by_range : outside;
}

void extract_dynamic(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    const std::uint64_t index = m.rows(op.in[1])(0, lane).bits;
    Cell cell;
    if (index < op.in[0].count) cell = m.rows(op.in[0])(static_cast<std::uint32_t>(index), lane);
    cell.doubt = join(cell.doubt, check_index(m, op, lane, op.in[1], false));
    m.rows(op.result)(0, lane) = cell;
  }
}

void insert_dynamic(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    const std::uint64_t index = m.rows(op.in[2])(0, lane).bits;
    for (std::uint32_t i = 0; i < op.result.count; ++i)
      m.rows(op.result)(i, lane) =
          i == index ? m.rows(op.in[1])(0, lane) : m.rows(op.in[0])(i, lane);
    m.add_doubt(op.result, lane, check_index(m, op, lane, op.in[2], true));
  }
}

// The part of a composite that the literal indices from operand `first` on lead to.
Value part_of(Decoder& d, const Instruction& in, Id composite, std::size_t first) {
  const Layout* layout = &d.shape_of(composite);
  std::uint32_t offset = 0;
  for (std::size_t i = first; i < in.operands.size(); ++i) {
    const bool is_list = layout->shape == Layout::Shape::list;
    if (is_list && in[i] >= layout->count) d.refuse(in, "a constant index that is out of range");
    const Layout::Part& part = layout->parts.at(is_list ? 0 : in[i]);
    offset += is_list ? in[i] * layout->stride : part.offset;
    layout = part.layout;
  }
  return d.value(composite).part(offset, layout->cells);
}

std::vector<Value> shuffled(Decoder& d, const Instruction& in) {
  const Value a = d.value(in[0]);
  const Value b = d.value(in[1]);
  std::vector<Value> parts;
  for (const std::uint32_t index : std::span(in.operands).subspan(2)) {
    if (index >= a.count + b.count) {
      parts.push_back(d.constant({{.doubt = never_set}}, a.number));
    } else {
      parts.push_back(index < a.count ? a.part(index, 1) : b.part(index - a.count, 1));
    }
  }
  return parts;
}

std::vector<Value> transposed(Decoder& d, const Instruction& in) {
  const std::uint32_t rows = d.shape(in.type).count;
  const Value matrix = d.value(in[0]);
  std::vector<Value> parts;
  for (std::uint32_t row = 0; row < rows; ++row) {
    for (std::uint32_t at = row; at < matrix.count; at += rows) parts.push_back(matrix.part(at, 1));
  }
  return parts;
}

std::optional<std::vector<Value>> parts_of(Decoder& d, const Instruction& in) {
  switch (static_cast<std::uint32_t>(in.op)) {
    case spv::OpCopyObject:
    case spv::OpCopyLogical:
    case spv::OpExpectKHR: return {{d.value(in[0])}};
    case spv::OpImage: return {{d.value(in[0]).part(0, 1)}};
    case spv::OpSampledImage: return d.operands(in);
    case spv::OpCompositeConstruct:
    case spv::OpConstantComposite:
    case spv::OpSpecConstantComposite:
      if (d.shape(in.type).rows == 0) return d.operands(in);
      [[fallthrough]];
    case spirv::newer::op_constant_replicate:
    case spirv::newer::op_spec_constant_replicate:
    case spirv::newer::op_construct_replicate:
      return std::vector(d.shape(in.type).cells / d.value(in[0]).count, d.value(in[0]));
    case spv::OpCompositeExtract: return {{part_of(d, in, in[0], 1)}};
    case spv::OpCompositeInsert: {
      const Value all = d.value(in[1]);
      const Value old = part_of(d, in, in[1], 2);
      const std::uint32_t after = old.slot - all.slot + old.count;
      const bool is_element = d.shape(in.type).rows != 0;
      const Value given = is_element ? emit_matrix_element(d, in, d.value(in[0])) : d.value(in[0]);
      return {{all.part(0, old.slot - all.slot), given, all.part(after, all.count - after)}};
    }
    case spv::OpVectorShuffle: return shuffled(d, in);
    case spv::OpTranspose: return transposed(d, in);
    default: return std::nullopt;
  }
}

}  // namespace

void concatenate(Machine& m, const Op& op) {
  const Rows out = m.rows(op.result);
  std::uint32_t at = 0;
  for (const Value& part : op.in) {
    const Rows in = m.rows(part);
    for (std::uint32_t i = 0; i < part.count; ++i, ++at) {
      for (const Lane lane : m.active) out(at, lane) = in(i, lane);
    }
  }
}

void forget(Machine& m, const Op& op) {
  for_each_number<0>(m, op, [](Lane) { return Cell{.doubt = never_set}; });
}

bool decode_move(Decoder& d, const Instruction& in) {
  if (auto parts = parts_of(d, in)) {
    const Op& op = d.emit(in, concatenate, std::move(*parts), Role::other);
    if ((op.result.number.kind == Number::Kind::handle || d.is_address(in.result)) &&
        in.op != spv::OpCompositeExtract && !in.operands.empty())
      d.describe(in.result, d.pointer(in[0]));
    if (in.op == spv::OpCompositeExtract && d.shape_of(in[0]).rows != 0) mark_matrix_element(d, in);
  } else if (in.op == spv::OpSelect) {
    const Layout& type = d.shape(in.type);
    const bool has_floats = d.module.scalar_type(in.type).op == spv::OpTypeFloat && type.rows == 0;
    d.emit(in, select, d.operands(in), Role::by_number).words = {has_floats ? 1U : 0U};
  } else if (in.op == spv::OpVectorExtractDynamic) {
    d.emit(in, extract_dynamic, d.operands(in), Role::whole).name = "vector";
  } else if (in.op == spv::OpVectorInsertDynamic) {
    d.emit(in, insert_dynamic, d.operands(in), Role::whole).name = "vector";
  } else {
    return false;
  }
  return true;
}

}  // namespace crosskern::reference
