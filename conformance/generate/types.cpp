#include "conformance/generate/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace crosskern::conformance::generate {
namespace {

std::string scalar_name(Number number) {
  if (number.kind == Number::boolean) return "bool";
  if (number == Number{Number::real, 64}) return "double";
  const char* stem = number.kind == Number::real   ? "float"
                     : number.kind == Number::sint ? "int"
                                                   : "uint";
  return number.bits == 32 ? stem : fmt::format("{}{}_t", stem, number.bits);
}

/// What comes before `vec` or `mat`.
std::string prefix(Number number) {
  if (number.kind == Number::boolean) return "b";
  if (number == f32) return "";
  if (number == Number{Number::real, 64}) return "d";
  const char* letter = number.kind == Number::real ? "f" : number.kind == Number::sint ? "i" : "u";
  return number.bits == 32 ? letter : fmt::format("{}{}", letter, number.bits);
}

std::string glsl_number(const Type& type, Cell cell) {
  const auto [kind, bits] = type.number;
  if (kind == Number::boolean) return cell != 0 ? "true" : "false";
  if (kind == Number::uint && bits >= 32)
    return fmt::format("{}u{}", static_cast<std::uint64_t>(cell), bits == 64 ? "l" : "");
  if (kind != Number::real && bits < 32) return fmt::format("{}({})", type.name, cell);
  const char* suffix = bits == 64 ? "l" : "";
  if (kind == Number::real) {
    suffix = bits == 16 ? ".0hf" : bits == 64 ? ".0lf" : ".0";
  } else if (cell == type.number.wrap(std::uint64_t{1} << (bits - 1))) {
    return fmt::format("({}{} - 1)", cell + 1, suffix);  // Its magnitude is no number of the type.
  }
  return cell < 0 ? fmt::format("({}{})", cell, suffix) : fmt::format("{}{}", cell, suffix);
}

template <class Spell>
std::string join_parts(const Type& type, std::span<const Cell> cells, Spell spell) {
  std::string text;
  for (unsigned i = 0; i < type.count(); ++i)
    text += (i == 0 ? "" : ", ") + spell(*type.parts[i], cells.subspan(type.start_of(i)));
  return text;
}

}  // namespace

Cell Number::wrap(std::uint64_t result) const {
  if (kind == boolean) return result != 0 ? 1 : 0;
  if (kind == real) return static_cast<Cell>(result);
  const unsigned spare = 64 - bits;
  return kind == sint ? static_cast<Cell>(result << spare) >> spare
                      : static_cast<Cell>(result << spare >> spare);
}

bool Number::less(Cell a, Cell b) const {
  return kind == uint ? static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b) : a < b;
}

std::uint64_t Number::stored(Cell cell) const {
  if (kind != real || cell == 0)
    return static_cast<std::uint64_t>(Number{uint, bits}.wrap(static_cast<std::uint64_t>(cell)));
  if (bits == 64) return std::bit_cast<std::uint64_t>(static_cast<double>(cell));
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(cell));
  if (bits == 32) return single;
  constexpr std::uint32_t between_biases = (127U - 15U) << 23U;
  return (single >> 31U << 15U) | (((single & 0x7fffffffU) - between_biases) >> 13U);
}

unsigned Type::start_of(unsigned part) const {
  if (shape != structure) return part * parts[0]->cells;
  unsigned start = 0;
  for (unsigned i = 0; i < part; ++i) start += parts[i]->cells;
  return start;
}

std::vector<Number> Type::numbers() const {
  if (shape == scalar) return {number};
  std::vector<Number> all;
  for (const Type* part : parts) {
    for (const Number each : part->numbers()) all.push_back(each);
  }
  return all;
}

const Type* Types::keep(Type type) {
  if (!type.parts.empty()) type.cells = type.start_of(type.count());
  const std::string name = type.name;
  return &types_.try_emplace(name, std::move(type)).first->second;
}

const Type* Types::plain(Number number, unsigned count) {
  if (count == 1) return keep({Type::scalar, scalar_name(number), number});
  return keep({Type::vector, fmt::format("{}vec{}", prefix(number), count), number,
               std::vector(count, plain(number))});
}

const Type* Types::matrix(Number number, unsigned columns, unsigned rows) {
  return keep({Type::matrix, fmt::format("{}mat{}x{}", prefix(number), columns, rows), number,
               std::vector(columns, plain(number, rows))});
}

const Type* Types::array(const Type* element, unsigned count) {
  std::string name = element->name;
  name.insert(std::min(name.find('['), name.size()), fmt::format("[{}]", count));
  return keep({Type::array, name, {}, std::vector(count, element)});
}

const Type* Types::structure(const std::string& name, std::vector<const Type*> members) {
  return keep({Type::structure, name, {}, std::move(members)});
}

std::string glsl_literal(const Type& type, std::span<const Cell> cells) {
  if (type.shape == Type::scalar) return glsl_number(type, cells[0]);
  return fmt::format("{}({})", type.name, join_parts(type, cells, glsl_literal));
}

std::string toml_literal(const Type& type, std::span<const Cell> cells) {
  if (type.shape != Type::scalar) return "[" + join_parts(type, cells, toml_literal) + "]";
  if (type.number.kind == Number::boolean) return cells[0] != 0 ? "true" : "false";
  if (type.number.kind == Number::uint && cells[0] < 0)
    return fmt::format("\"{:#x}\"", static_cast<std::uint64_t>(cells[0]));
  return std::to_string(cells[0]);
}

const char* Layout::name() const {
  return rules == std140 ? "std140" : rules == std430 ? "std430" : "scalar";
}

unsigned Layout::alignment(const Type& type) const {
  const unsigned bytes = type.number.bits / 8;
  const auto of_vector = [&](unsigned count) {
    return rules == scalar ? bytes : bytes * std::bit_ceil(count);
  };
  if (type.is_plain()) return of_vector(type.cells);
  unsigned most = rules == std140 ? 16 : 1;
  if (type.shape == Type::matrix && row_major) return std::max(most, of_vector(type.count()));
  for (const Type* part : type.parts) most = std::max(most, alignment(*part));
  return most;
}

unsigned Layout::place(const Type& type, unsigned offset, std::vector<unsigned>& offsets) const {
  const unsigned bytes = type.number.bits / 8;
  if (type.is_plain()) {
    for (unsigned i = 0; i < type.cells; ++i) offsets.push_back(offset + i * bytes);
    return offset + type.cells * bytes;
  }
  const unsigned own = alignment(type);
  if (type.shape == Type::matrix && row_major) {
    const unsigned rows = type.parts[0]->cells;
    const unsigned stride = round_up(type.count() * bytes, own);
    for (unsigned i = 0; i < type.cells; ++i)
      offsets.push_back(offset + i % rows * stride + i / rows * bytes);
    return offset + rows * stride;
  }
  for (const Type* part : type.parts) {
    const unsigned step = type.shape == Type::structure ? alignment(*part) : own;
    offset = place(*part, round_up(offset, step), offsets);
  }
  return rules == scalar ? offset : round_up(offset, own);
}

}  // namespace crosskern::conformance::generate
