// Functions on the bits of integers: counts, fields, packing, carries and dot products.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

using Bits = std::uint64_t;

/// The same bits, lowest first, as numbers of another width.
Cells repack(const Cells& cells, Number from, const Type& to) {
  Bits all = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) all |= from.stored(cells[i]) << (i * from.bits);
  Cells result;
  for (unsigned i = 0; i < to.cells; ++i)
    result.push_back(to.number.wrap(all >> (i * to.number.bits)));
  return result;
}

Cell reversed(Cell a, Cell, Cell) {
  Cell result = 0;
  for (int i = 0; i < 32; ++i) result |= (a >> i & 1) << (31 - i);
  return result;
}

}  // namespace

Generator::Maybe Generator::bit_function(const Type* type, unsigned depth) {
  const Number number = type->number;
  const unsigned draw = random_.below(number.bits == 32 ? 6 : 3);
  if (draw < 3) {
    Number from = any_number(Number::sint | Number::uint);
    // A narrow integer may be widened first, and that would add to the count of a negative one.
    if (draw == 0 && from.bits < 32) from.kind = Number::uint;
    const char* patterns[] = {"$T(bitCount($0))", "$T(findLSB($0))", "$T(findMSB($0))"};
    return componentwise(type, patterns[draw], operands({types_.plain(from, type->cells)}, depth),
                         [=](Cell a, Cell, Cell) -> Cell {
                           if (draw == 0) return std::popcount(from.stored(a));
                           if (draw == 1) return a == 0 ? -1 : std::countr_zero(from.stored(a));
                           return 63 - std::countl_zero(from.stored(from.less(a, 0) ? ~a : a));
                         });
  }
  if (draw == 3)
    return componentwise(type, "bitfieldReverse($0)", operands({type}, depth), reversed);
  const Type* offset = types_.plain(i32);
  const unsigned width = random_.between(0, 17);
  if (draw == 4) {
    return componentwise(type, fmt::format("bitfieldExtract($0, $1 & 15, {})", width),
                         operands({type, offset}, depth), [=](Cell a, Cell b, Cell) {
                           const Number field{number.kind, width};
                           return width == 0 ? 0 : field.wrap(static_cast<Bits>(a >> (b & 15)));
                         });
  }
  return componentwise(type, fmt::format("bitfieldInsert($0, $1, $2 & 15, {})", width),
                       operands({type, type, offset}, depth), [=](Cell a, Cell b, Cell c) {
                         const Cell mask = ((Cell{1} << width) - 1) << (c & 15);
                         return (a & ~mask) | (b << (c & 15) & mask);
                       });
}

Generator::Maybe Generator::repacking(const Type* type, unsigned depth) {
  const Number to = type->number;
  const Number from{to.kind, any_number().bits};
  const unsigned total = to.bits * type->cells;
  const auto same_bits = [](Number source, const Type* result) {
    return [=](const std::vector<Cells>& values) { return repack(values[0], source, *result); };
  };
  if (const Number real{Number::real, to.bits}; has(real) && random_.percent(35)) {
    // The operand is never zero, whose sign a device may lose.
    const char* sign = to.kind == Number::sint ? "Int" : "Uint";
    const std::string name =
        to.bits == 32
            ? fmt::format("floatBitsTo{}", sign)
            : fmt::format("{}BitsTo{}{}", to.bits == 16 ? "float16" : "double", sign, to.bits);
    return componentwise(
        type, name + "($0 * #0(2) + #0(1))", operands({types_.plain(real, type->cells)}, depth),
        [=](Cell a, Cell, Cell) { return static_cast<Cell>(real.stored(a * 2 + 1)); });
  }
  if (type == types_.plain(u32) && has(f32) && random_.percent(30)) {
    const Number half{Number::real, 16};
    const Number source = has(half) && random_.percent(70) ? half : f32;
    return combine(
        type, fmt::format("pack{}2x16($0 * #0(2) + #0(1))", source == f32 ? "Half" : "Float"),
        operands({types_.plain(source, 2)}, depth), [=](const std::vector<Cells>& values) {
          return repack({values[0][0] * 2 + 1, values[0][1] * 2 + 1}, half, *type);
        });
  }
  if (!has(from) || from == to) return std::nullopt;
  if (type->cells == 1 && total > from.bits && total <= 4 * from.bits) {
    return combine(type, fmt::format("pack{}($0)", total),
                   operands({types_.plain(from, total / from.bits)}, depth), same_bits(from, type));
  }
  if (total != from.bits) return std::nullopt;
  return combine(type, fmt::format("unpack{}($0)", to.bits), operands({types_.plain(from)}, depth),
                 same_bits(from, type));
}

Generator::Maybe Generator::dot_product(const Type* type, unsigned depth) {
  if (type->cells != 1 || type->number.bits != 32) return std::nullopt;
  extensions_.insert("GL_EXT_integer_dot_product");
  const bool is_packed = random_.percent(50);
  const unsigned bits = is_packed ? 8 : std::min(any_number(Number::uint).bits, 32U);
  const unsigned count = is_packed ? 4 : random_.between(2, 4);
  // A signed result has at least one signed operand.
  Number sides[] = {{type->number.kind, bits}, {type->number.kind, bits}};
  if (random_.percent(40)) sides[random_.below(2)].kind = Number::uint;
  // Only the last addition saturates, so the products must not overflow.
  const bool saturates = bits == 8 && random_.percent(40);
  std::vector<const Type*> types;
  for (const Number side : sides)
    types.push_back(is_packed ? types_.plain({side.kind, 32}) : types_.plain(side, count));
  if (saturates) types.push_back(type);
  const std::string pattern = fmt::format("dot{}{}EXT($0, $1{})", is_packed ? "Packed4x8" : "",
                                          saturates ? "AccSat" : "", saturates ? ", $2" : "");
  return combine(type, pattern, operands(types, depth), [=](const std::vector<Cells>& values) {
    const auto at = [&](unsigned side, unsigned i) {
      return static_cast<Bits>(is_packed
                                   ? sides[side].wrap(static_cast<Bits>(values[side][0] >> (8 * i)))
                                   : values[side][i]);
    };
    Bits sum = 0;
    for (unsigned i = 0; i < count; ++i) sum += at(0, i) * at(1, i);
    if (!saturates) return Cells{type->number.wrap(sum)};
    const Cell exact = static_cast<Cell>(sum) + values[2][0];
    return Cells{type->number == i32 ? std::clamp<Cell>(exact, INT32_MIN, INT32_MAX)
                                     : std::min<Cell>(exact, UINT32_MAX)};
  });
}

/// The built-in functions that have an `out` parameter.
std::optional<Statement> Generator::extended_arithmetic() {
  const unsigned draw = random_.below(4);
  const Type* type = types_.plain(draw == 3 ? i32 : u32, random_.pick({1U, 1U, 2U, 3U}));
  const Restore barred(barred_);
  const auto is_it = [type](const Type& other) { return &other == type; };
  std::optional<Place> high = unordered([&] { return find_place(is_it, Access::write, 1); });
  if (!high) return std::nullopt;
  std::vector<Expression> made = operands({type, type}, 2);
  const Place low = new_variable(type, fresh_name("v"), Place::writable);
  const char* names[] = {"uaddCarry", "usubBorrow", "umulExtended", "imulExtended"};
  const std::string start =
      fmt::format("{}({}, {}, {}", names[draw], made[0].text, made[1].text, high->text);
  const std::string text = draw < 2
                               ? fmt::format("{} {} = {});\n", type->name, low.text, start)
                               : fmt::format("{0} {1};\n{2}, {1});\n", type->name, low.text, start);
  scope_.push_back(low);
  return Statement{text, [=, locate = high->locate](Machine& machine) {
                     const Cells a = made[0].evaluate(machine);
                     const Cells b = made[1].evaluate(machine);
                     const Addresses upper = locate(machine);
                     for (std::size_t i = 0; i < a.size(); ++i) {
                       const auto x = static_cast<Bits>(a[i]);
                       const auto y = static_cast<Bits>(b[i]);
                       const Bits wide = draw == 0 ? x + y : draw == 1 ? x - y : x * y;
                       machine[low.variable][i] = type->number.wrap(wide);
                       *upper[i] = type->number.wrap(wide >> (draw == 1 ? 63U : 32U));
                     }
                     return Flow::next;
                   }};
}

}  // namespace crosskern::conformance::generate
