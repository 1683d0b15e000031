// Cooperative matrices. Element e, counted row by row, lies with lane e % n of the subgroup's n.
//
// A device spreads them in its own way. So an element that is taken out is undecided until it is
// put back, and a matrix that is not wholly in range is undefined in all its elements.
#include "backend_reference/operations/access.hpp"
#include "backend_reference/program/decoder.hpp"
#include "spirv/newer.hpp"

namespace crosskern::reference {
namespace {

namespace newer = spirv::newer;
using Lanes = std::span<const Lane>;

constexpr std::uint32_t column_major = 1;
constexpr std::uint32_t saturating = 16;  // After four bits that say which matrices are signed.

// Returns whether all lanes of the subgroup are there.
bool require_all(Machine& m, const Op& op, Lanes lanes) {
  const std::uint32_t holders = std::min(m.program.subgroup_size, m.program.lanes());
  if (lanes.size() == holders) return true;
  if (Fault* fault = m.faults.add(Finding::Kind::absent_lane, op, nullptr, lanes[0])) {
    fault->text = "a cooperative matrix needs all " + std::to_string(holders) +
                  " lanes of its subgroup, but " + std::to_string(lanes.size()) + " are active";
  }
  for (const Lane lane : lanes) {
    for (std::uint32_t i = 0; i < op.result.count; ++i) m.rows(op.result)(i, lane) = {0, by_range};
  }
  return false;
}

// Its words are the rows, the columns, the order, and the bytes that the pointer's stride counts.
void transfer(Machine& m, const Op& op) {
  const bool writes = op.result.count == 0;
  const Value& matrix = writes ? op.in[2] : op.result;
  const Number number = matrix.number;
  const std::uint64_t rows = op.words[0];
  const std::uint64_t columns = op.words[1];
  for_each_subgroup(m, [&](Lanes lanes, Doubt doubt) {
    if (!require_all(m, op, lanes)) return;
    for (std::size_t k = 0; k < lanes.size(); ++k) {
      const Cell& stride = m.rows(op.in[1])(0, lanes[k]);
      const auto place = [&](std::uint64_t element) {
        std::array at{element / columns, element % columns};
        if (op.words[2] == column_major) std::swap(at[0], at[1]);
        return at[0] * stride.bits * op.words[3] + at[1] * number.bytes();
      };
      Cell pointer = m.rows(op.in[0])(0, lanes[k]);
      if (pointer.terms != points_outside)
        pointer.doubt = join(pointer.doubt, join(stride.doubt, doubt));
      Access access(m, op, lanes[k], pointer, place(rows * columns - 1) + number.bytes(), writes);
      access.stamp().by_subgroup = true;
      for (std::uint32_t i = 0; i < matrix.count; ++i) {
        const std::uint64_t element = i * lanes.size() + k;
        Cell& cell = m.rows(matrix)(i, lanes[k]);
        if (element >= rows * columns) continue;
        if (writes) {
          access.store(i, place(element), number, cell);
        } else {
          cell = access.load(place(element), number);
        }
      }
    }
  });
}

Cell sum_of_integers(const Op& op,
                     const std::function<const Cell&(std::size_t, std::uint32_t)>& at) {
  const auto value = [&](std::size_t operand, const Cell& cell) {
    const bool is_signed = (op.words[3] >> operand & 1U) != 0;
    return is_signed ? op.in[operand].number.with_sign(cell.bits)
                     : static_cast<std::int64_t>(cell.bits);
  };
  Doubt doubt = at(2, 0).doubt;
  auto sum = static_cast<std::uint64_t>(value(2, at(2, 0)));
  for (std::uint32_t k = 0; k < op.words[2]; ++k) {
    sum += static_cast<std::uint64_t>(value(0, at(0, k))) *
           static_cast<std::uint64_t>(value(1, at(1, k)));
    doubt = join(doubt, join(at(0, k).doubt, at(1, k).doubt));
  }
  const Number number = op.result.number;
  if ((op.words[3] & saturating) != 0) {
    const bool is_signed = (op.words[3] & 8U) != 0;
    const auto top = static_cast<std::int64_t>(number.mask() >> int{is_signed});
    sum = static_cast<std::uint64_t>(
        std::clamp(static_cast<std::int64_t>(sum), is_signed ? -top - 1 : 0, top));
  }
  return {sum & number.mask(), doubt};
}

// Its words are the result's rows and columns, the length of the sums, and the flags. Vulkan leaves
// the order and the inner precision open; this takes that precision to be at least the result's.
void multiply_add(Machine& m, const Op& op) {
  const std::uint32_t columns = op.words[1];
  const std::uint32_t depth = op.words[2];
  std::array<std::vector<Real>, 3> reals;
  for_each_subgroup(m, [&](Lanes lanes, Doubt doubt) {
    if (!require_all(m, op, lanes)) return;
    const auto holders = static_cast<std::uint32_t>(lanes.size());
    const auto element = [&](const Value& matrix, std::uint32_t index) -> Cell& {
      return m.rows(matrix)(index / holders, lanes[index % holders]);
    };
    for (std::size_t k = 0; op.rules != nullptr && k < 3; ++k) {
      reals[k].clear();
      const Rules& own = m.program.rules_for(op.in[k].number);
      for (std::uint32_t i = 0; i < op.in[k].count * holders; ++i)
        reals[k].push_back(convert(Real(element(op.in[k], i), own), *op.rules));
    }
    for (std::uint32_t i = 0; i < op.words[0] * columns; ++i) {
      const auto index = [&](std::size_t operand, std::uint32_t k) {
        return operand == 0   ? i / columns * depth + k
               : operand == 1 ? k * columns + i % columns
                              : i;
      };
      Cell& out = element(op.result, i);
      if (op.rules == nullptr) {
        out = sum_of_integers(op, [&](std::size_t operand, std::uint32_t k) -> const Cell& {
          return element(op.in[operand], index(operand, k));
        });
      } else {
        Real sum = reals[2][i];
        for (std::uint32_t k = 0; k < depth; ++k)
          sum = sum + reals[0][index(0, k)] * reals[1][index(1, k)];
        out = sum.cell();
      }
      out.doubt |= doubt;
    }
  });
}

void take_out(Machine& m, const Op& op) {
  for (const Lane lane : m.active) m.add_doubt(op.result, lane, by_layout);
}

// What was made of an element is taken to go back to the same one. Anything else must be the same
// in all lanes.
void put_back(Machine& m, const Op& op) {
  const Rows in = m.rows(op.in[0]);
  for_each_subgroup(m, [&](Lanes lanes, Doubt) {
    const bool is_uniform = std::ranges::all_of(
        lanes, [&](Lane lane) { return in(0, lane).bits == in(0, lanes[0]).bits; });
    for (const Lane lane : lanes) {
      Cell cell = in(0, lane);
      cell.doubt = (cell.doubt & by_layout) != 0 ? cell.doubt & ~by_layout
                                                 : cell.doubt | (is_uniform ? 0 : by_range);
      m.rows(op.result)(0, lane) = cell;
    }
  });
}

void decode_transfer(Decoder& d, const Instruction& in) {
  const bool writes = in.op == newer::op_matrix_store;
  const Layout& matrix = writes ? d.shape_of(in[1]) : d.shape(in.type);
  const std::size_t order = writes ? 2 : 1;
  const Pointer pointer = d.pointer(in[0]);
  std::vector operands{reach(d, in, in[0]), in.operands.size() > order + 1 ? d.value(in[order + 1])
                                                                           : d.constant({{}}, u32)};
  if (writes) operands.push_back(d.value(in[1]));
  Op& op = d.emit(in, transfer, operands, Op::Role::other);
  op.words = {matrix.rows, matrix.columns, static_cast<std::uint32_t>(d.bits(in[order])),
              pointer.layout->size};
  op.name = pointer.name;
  op.cost = matrix.cells * (writes ? 12 : 3);
  op.meets_others = true;
  if (writes) op.targets = {pointer.root};
}

}  // namespace

void mark_matrix_element(Decoder& d, const Instruction& in) {
  d.emit_into(in, take_out, d.value(in.result), {});
}

Value emit_matrix_element(Decoder& d, const Instruction& in, Value element) {
  return d.emit_into(in, put_back, d.reserve({.number = element.number}), {element}).result;
}

bool decode_cooperative_matrix(Decoder& d, const Instruction& in) {
  if (in.op == newer::op_matrix_load || in.op == newer::op_matrix_store) {
    decode_transfer(d, in);
  } else if (in.op == newer::op_matrix_multiply_add) {
    const Layout& result = d.shape(in.type);
    const std::uint32_t depth = d.shape_of(in[0]).columns;
    Op& op = d.emit(in, multiply_add, {d.value(in[0]), d.value(in[1]), d.value(in[2])},
                    Op::Role::across);
    op.words = {result.rows, result.columns, depth, in.operands.size() > 3 ? in[3] : 0};
    op.rules = d.rules(in, result.number);
    op.cost *= 4 * depth;
    op.meets_others = true;
  } else if (in.op == newer::op_matrix_length) {
    d.define(in.result, {{d.shape(in[0]).count}}, u32);
  } else {
    return false;
  }
  d.program.uses_subgroups = true;
  return true;
}

}  // namespace crosskern::reference
