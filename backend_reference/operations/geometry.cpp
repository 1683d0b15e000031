// Operations on whole vectors and matrices of floats. Each follows the formula that Vulkan says its
// precision is inherited from.
#include <spirv/unified1/GLSL.std.450.h>

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/numbers/functions.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

using Numbers = std::span<const Real>;
/// Writes the result, given the operands and the number of rows of the first.
using Formula = void (*)(std::span<Real> out, std::span<const Numbers> in, std::uint32_t rows);

void product(std::span<Real> out, std::span<const Numbers> in, std::uint32_t rows) {
  const std::size_t inner = in[0].size() / rows;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const auto term = [&](std::size_t k) {
      return in[0][k * rows + i % rows] * in[1][i / rows * inner + k];
    };
    out[i] = term(0);
    for (std::size_t k = 1; k < inner; ++k) out[i] = out[i] + term(k);
  }
}

Real length_of(Numbers vector) {
  // One number's length may be taken as its absolute value, or through its square.
  const Real root = sqrt(squared_length(vector));
  return vector.size() == 1 ? either(abs(vector[0]), root) : root;
}

void length(std::span<Real> out, std::span<const Numbers> in, std::uint32_t /*rows*/) {
  out[0] = length_of(in[0]);
}

void distance(std::span<Real> out, std::span<const Numbers> in, std::uint32_t rows) {
  std::array<Real, 4> difference;
  for (std::size_t i = 0; i < rows; ++i) difference.at(i) = in[0][i] - in[1][i];
  out[0] = length_of(std::span(difference).first(rows));
}

void cross(std::span<Real> out, std::span<const Numbers> in, std::uint32_t /*rows*/) {
  for (std::size_t i = 0; i < 3; ++i)
    out[i] = in[0][(i + 1) % 3] * in[1][(i + 2) % 3] - in[1][(i + 1) % 3] * in[0][(i + 2) % 3];
}

void normalize(std::span<Real> out, std::span<const Numbers> in, std::uint32_t /*rows*/) {
  const Real squared = squared_length(in[0]);
  const Real scale = inverse_sqrt(squared);
  for (std::size_t i = 0; i < out.size(); ++i) {
    // Drivers also divide by the length, as GLSL writes it.
    out[i] = either(in[0][i] / sqrt(squared), in[0][i] * scale);
  }
}

void face_forward(std::span<Real> out, std::span<const Numbers> in, std::uint32_t /*rows*/) {
  const Truth faces = less(dot(in[2], in[1]), Real(0, *in[0][0].rules));
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = choose(faces, in[0][i], -in[0][i]);
}

void reflect(std::span<Real> out, std::span<const Numbers> in, std::uint32_t /*rows*/) {
  const Real twice = dot(in[1], in[0]) * 2;
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = in[0][i] - twice * in[1][i];
}

void refract(std::span<Real> out, std::span<const Numbers> in, std::uint32_t /*rows*/) {
  const Real zero(0, *in[0][0].rules);
  const Real eta = convert(in[2][0], *zero.rules);
  const Real cosine = dot(in[1], in[0]);
  const Real k = 1 - square(eta) * (1 - square(cosine));
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = choose(less(k, zero), zero, eta * in[0][i] - (eta * cosine + sqrt(k)) * in[1][i]);
}

// Vulkan sets no precision for this and the next. A driver may expand along any row.
Real any_determinant(Numbers matrix, std::uint32_t side) {
  Real result = determinant(matrix, side);
  for (std::uint32_t row = 0; side > 2 && row < side; ++row) {
    Real sum(0, *result.rules);
    for (std::uint32_t column = 0; column < side; ++column)
      sum = sum + matrix[column * side + row] * cofactor(matrix, side, column, row);
    result = either(result, sum);
  }
  return result;
}

void determinant_of(std::span<Real> out, std::span<const Numbers> in, std::uint32_t rows) {
  out[0] = any_determinant(in[0], rows);
}

void inverse(std::span<Real> out, std::span<const Numbers> in, std::uint32_t rows) {
  const Real whole = any_determinant(in[0], rows);
  for (std::uint32_t i = 0; i < out.size(); ++i)
    out[i] = cofactor(in[0], rows, i % rows, i / rows) / whole;
}

Formula formula_for(std::uint32_t code) {
  switch (code) {
    case spv::OpDot:
    case spv::OpVectorTimesMatrix:
    case spv::OpMatrixTimesVector:
    case spv::OpMatrixTimesMatrix:
    case spv::OpOuterProduct: return product;
    case glsl + GLSLstd450Length: return length;
    case glsl + GLSLstd450Distance: return distance;
    case glsl + GLSLstd450Cross: return cross;
    case glsl + GLSLstd450Normalize: return normalize;
    case glsl + GLSLstd450FaceForward: return face_forward;
    case glsl + GLSLstd450Reflect: return reflect;
    case glsl + GLSLstd450Refract: return refract;
    case glsl + GLSLstd450Determinant: return determinant_of;
    case glsl + GLSLstd450MatrixInverse: return inverse;
    default: return nullptr;
  }
}

// What GLSL leaves undefined, or what divides zero by zero.
const char* why_undefined(std::uint32_t code, Numbers operand, std::uint32_t rows) {
  if (code == glsl + GLSLstd450MatrixInverse && determinant(operand, rows).value == 0)
    return "inverse() of a singular matrix is undefined";
  const auto is_zero = [](const Real& each) { return each.value == 0; };
  if (code == glsl + GLSLstd450Normalize && std::ranges::all_of(operand, is_zero))
    return "normalize() of a zero vector is undefined";
  return nullptr;
}

void evaluate(Machine& m, const Op& op) {
  const Formula formula = formula_for(op.words[0]);
  std::array<std::array<Real, 16>, 3> numbers;
  std::array<Numbers, 3> in;
  std::array<Real, 16> out;
  for (const Lane lane : m.active) {
    for (std::size_t k = 0; k < op.in.size(); ++k) {
      const Rules& rules = m.program.rules_for(op.in[k].number);
      const Rows rows = m.rows(op.in[k]);
      for (std::uint32_t i = 0; i < op.in[k].count; ++i) numbers[k].at(i) = {rows(i, lane), rules};
      in[k] = std::span(numbers[k]).first(op.in[k].count);
    }
    formula(std::span(out).first(op.result.count), in, op.words[1]);
    const char* cause = why_undefined(op.words[0], in[0], op.words[1]);
    const Doubt doubt =
        cause == nullptr || is_undefined(out[0].doubt)
            ? 0
            : m.faults.undefined(op, lane, Finding::Kind::outside_domain, cause, {});
    for (std::uint32_t i = 0; i < op.result.count; ++i)
      m.rows(op.result)(i, lane) = with_doubt(out[i], doubt).cell();
  }
}

}  // namespace

bool decode_geometry(Decoder& d, const Instruction& in) {
  const std::uint32_t code = code_of(d.module, in);
  if (formula_for(code) == nullptr) return false;
  const Layout& first = d.shape_of(in[in.op == spv::OpExtInst ? 2 : 0]);
  const bool is_matrix = first.cells > first.count && first.count != 0;
  std::uint32_t rows = is_matrix ? first.cells / first.count : first.cells;
  if (code == spv::OpDot || code == spv::OpVectorTimesMatrix) rows = 1;
  Op& op = d.emit(in, evaluate, d.operands(in), Op::Role::whole);
  op.rules = d.rules(in, op.result.number);
  op.words = {code, rows};
  op.cost *= 6 * std::min(first.cells, 4U);
  return true;
}

}  // namespace crosskern::reference
