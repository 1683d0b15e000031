// Operators and built-in functions that work on each component, and conditions.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

using Bits = std::uint64_t;
using N = Number;
using C = Cell;

constexpr unsigned integers = N::sint | N::uint;
constexpr unsigned numbers = integers | N::real;

constexpr Bits bits(C a) { return static_cast<Bits>(a); }
constexpr C cell(Bits a) { return static_cast<C>(a); }

C add(N, C a, C b, C) { return cell(bits(a) + bits(b)); }
C subtract(N, C a, C b, C) { return cell(bits(a) - bits(b)); }
C multiply(N, C a, C b, C) { return cell(bits(a) * bits(b)); }
C divide(N n, C a, C b) { return n.kind == N::uint ? cell(bits(a) / bits(b)) : a / b; }
C shift_left(N n, C a, C b, C) { return cell(bits(a) << (bits(b) & (n.bits - 1))); }
C shift_right(N n, C a, C b, C) {
  const Bits count = bits(b) & (n.bits - 1);
  return n.kind == N::uint ? cell(bits(a) >> count) : a >> count;
}
C least(N n, C a, C b, C) { return n.less(b, a) ? b : a; }
C most(N n, C a, C b, C) { return n.less(a, b) ? b : a; }

C sum(C a, C b, C) { return a + b; }
C product(C a, C b, C) { return a * b; }
C larger(C a, C b, C) { return std::max(a, b); }
C first(C a, C, C) { return a; }

/// Those of the form `($0 op right)` come first, since they make compound assignments too.
constexpr std::size_t assignable = 14;
/// Then come the other operators, the functions that glslang folds, and the rest.
constexpr std::size_t operators = 20;
constexpr std::size_t foldable = 25;

// clang-format off
constexpr Operation operations[] = {
  {"($0 + $1)", numbers, "TS", add, sum},
  {"($0 + $1)", numbers, "TT", add, sum},
  {"($0 - $1)", numbers, "TS", subtract, sum},
  {"($0 * $1)", numbers, "TS", multiply, product},
  {"($0 ^ $1)", integers, "TS", [](N, C a, C b, C) { return a ^ b; }},
  {"($0 ^ $1)", integers, "TT", [](N, C a, C b, C) { return a ^ b; }},
  {"($0 & $1)", integers, "TS", [](N, C a, C b, C) { return a & b; }},
  {"($0 | $1)", integers, "TS", [](N, C a, C b, C) { return a | b; }},
  {"($0 << ($1 & #1($W)))", integers, "Tn", shift_left},
  {"($0 >> ($1 & #1($W)))", integers, "Tn", shift_right},
  {"($0 / ($1 | $S(1)))", N::uint, "TS", [](N n, C a, C b, C) { return divide(n, a, b | 1); }},
  {"($0 % ($1 | $S(1)))", N::uint, "TS", [](N, C a, C b, C) { return cell(bits(a) % bits(b | 1)); }},
  {"($0 / (($1 & $S(15)) + $S(1)))", integers, "TS", [](N n, C a, C b, C) { return divide(n, a, (b & 15) + 1); }},
  {"($0 / (($1 & $S(-3)) | $S(1)))", N::sint, "TS", [](N n, C a, C b, C) { return divide(n, a, (b & -3) | 1); }},
  {"(($0 & $S(127)) % (($1 & $S(15)) + $S(1)))", N::sint, "TS", [](N, C a, C b, C) { return (a & 127) % ((b & 15) + 1); }},
  {"($0 - $1)", numbers, "ST", subtract, sum},
  {"($0 * $1 + $2)", numbers, "TST", [](N, C a, C b, C c) { return cell(bits(a) * bits(b) + bits(c)); },
   [](C a, C b, C c) { return a * b + c; }},
  {"(-$0)", numbers, "T", [](N, C a, C, C) { return cell(0 - bits(a)); }, first},
  {"(~$0)", integers, "T", [](N, C a, C, C) { return ~a; }},
  {"($0 % $S(7))", N::uint, "T", [](N, C a, C, C) { return cell(bits(a) % 7); }},
  {"min($0, $1)", numbers, "TS", least, larger},
  {"max($0, $1)", numbers, "TS", most, larger},
  {"clamp($0, $S(2), $S(100))", integers, "T", [](N n, C a, C, C) { return least(n, most(n, a, 2, 0), 100, 0); }},
  {"abs($0)", N::sint | N::real, "T", [](N, C a, C, C) { return a < 0 ? cell(0 - bits(a)) : a; }, first},
  {"sign($0)", N::sint | N::real, "T", [](N, C a, C, C) { return std::clamp<C>(a, -1, 1); }, first},
  {"mix($0, $1, $2)", numbers, "TTb", [](N, C a, C b, C c) { return c != 0 ? b : a; }, larger},
  {"fma($0, $1, $2)", N::real, "TTT", [](N, C a, C b, C c) { return a * b + c; },
   [](C a, C b, C c) { return a * b + c; }},
  {"step($0, $1)", N::real, "ST", [](N, C a, C b, C) { return C{b >= a}; }, larger},
  {"floor($0 * $S(0.25))", N::real, "T", [](N, C a, C, C) { return a >> 2; }, first},
  {"ceil($0 * $S(0.25))", N::real, "T", [](N, C a, C, C) { return (a + 3) >> 2; }, first},
  {"trunc($0 * $S(0.5))", N::real, "T", [](N, C a, C, C) { return a / 2; }, first},
  {"roundEven($0 * $S(0.5))", N::real, "T", [](N, C a, C, C) { return (a >> 1) + C{(a & 3) == 3}; }, first},
  {"(fract($0 * $S(0.25)) * $S(4))", N::real, "T", [](N, C a, C, C) { return a & 3; }, [](C, C, C) { return C{3}; }},
  {"ldexp($0, $1 & 3)", N::real, "TI", [](N, C a, C b, C) { return a * (C{1} << (b & 3)); },
   [](C a, C, C) { return a * 8; }},
};
// clang-format on

struct Relation {
  const char* sign;
  const char* function;
  bool if_less;
  bool if_equal;
  bool if_greater;

  [[nodiscard]] bool holds(Number number, Cell a, Cell b) const {
    return a == b ? if_equal : number.less(a, b) ? if_less : if_greater;
  }
};

constexpr Relation relations[] = {
    {"<", "lessThan", true, false, false},    {"<=", "lessThanEqual", true, true, false},
    {">", "greaterThan", false, false, true}, {">=", "greaterThanEqual", false, true, true},
    {"==", "equal", false, true, false},      {"!=", "notEqual", true, false, true}};

}  // namespace

const Type* Generator::operand_type(char letter, const Type* result) {
  const unsigned count =
      (letter == 'S' || letter == 'n') && random_.percent(35) ? 1 : result->cells;
  if (letter == 'n') return types_.plain(any_number(integers), count);
  return types_.plain(letter == 'b' ? boolean : letter == 'I' ? i32 : result->number, count);
}

Expression Generator::operation(const Type* type, unsigned depth) {
  const Number number = type->number;
  const std::size_t rows = readable_ == Place::specialization ? operators
                           : must_fold_                       ? foldable
                                                              : std::size(operations);
  std::size_t row = random_.below(rows);
  while ((operations[row].kinds & number.kind) == 0) row = random_.below(rows);
  const Operation& chosen = operations[row];
  std::vector<const Type*> types;
  for (const char letter : chosen.operands) types.push_back(operand_type(letter, type));
  std::vector<Expression> made = operands(types, depth);
  const auto bound_of = [&](std::size_t i) { return i < made.size() ? made[i].bound : 0; };
  const Cell bound = number.kind == Number::real
                         ? chosen.bound(bound_of(0), bound_of(1), bound_of(2))
                         : stored_bound;
  // Where a function has no 8-bit form, GLSL takes a wider one.
  const bool may_widen = row >= operators && number.bits == 8;
  return componentwise(
      type, may_widen ? fmt::format("$T({})", chosen.pattern) : chosen.pattern, std::move(made),
      [number, compute = chosen.compute](C a, C b, C c) { return compute(number, a, b, c); },
      bound);
}

Expression Generator::compound_assignment(Place target, unsigned depth) {
  const Type* type = target.type;
  std::size_t row = random_.below(assignable);
  while ((operations[row].kinds & type->number.kind) == 0) row = random_.below(assignable);
  const Operation& chosen = operations[row];
  std::string pattern = chosen.pattern;
  pattern.insert(pattern.find(' ', std::string_view("($0 ").size()), "=");
  std::vector<Expression> sides{value_of(target),
                                expression(operand_type(chosen.operands[1], type), depth)};
  return {type, spell(pattern, *type, sides),
          [type, compute = chosen.compute, locate = std::move(target.locate),
           right = sides[1].evaluate](Machine& machine) {
            const Addresses addresses = locate(machine);
            const Cells b = right(machine);
            for (std::size_t i = 0; i < addresses.size(); ++i) {
              const Cell result = compute(type->number, *addresses[i], b[i % b.size()], 0);
              *addresses[i] = type->number.wrap(bits(result));
            }
            return load(addresses);
          }};
}

Expression Generator::condition(const Type* type, unsigned depth) {
  const bool is_scalar = type->shape == Type::scalar;
  const bool only_operators = readable_ == Place::specialization;
  const unsigned draw = random_.below(only_operators ? 80 : 100);
  if (draw < 6) {
    return componentwise(type, is_scalar ? "(!$0)" : "not($0)", operands({type}, depth),
                         [](C a, C, C) { return 1 - a; });
  }
  if (!is_scalar || draw < 45) {
    const Number number = any_number(only_operators ? integers : numbers);
    const Type* compared = types_.plain(number, type->cells);
    const Relation& relation = relations[random_.below(random_.percent(70) ? 4 : 6)];
    return componentwise(type,
                         is_scalar ? fmt::format("($0 {} $1)", relation.sign)
                                   : fmt::format("{}($0, $1)", relation.function),
                         operands({compared, compared}, depth),
                         [=](C a, C b, C) { return C{relation.holds(number, a, b)}; });
  }
  if (draw < 60) {
    const Cell mask = random_.pick({1, 2, 3, 4, 6});
    return componentwise(type, fmt::format("(($0 & #0({})) == #0(0))", mask),
                         operands({types_.plain(any_number(integers))}, depth),
                         [=](C a, C, C) { return C{(a & mask) == 0}; });
  }
  if (draw < 63) {
    return componentwise(type, "($0 ^^ $1)", operands({type, type}, depth),
                         [](C a, C b, C) { return a ^ b; });
  }
  if (draw < 80) {
    const bool is_or = random_.percent(50);
    std::vector<Expression> sides{expression(type, depth), expression(type, depth)};
    std::string text = spell(is_or ? "($0 || $1)" : "($0 && $1)", *type, sides);
    return {type, std::move(text), [is_or, sides = std::move(sides)](Machine& machine) {
              const Cells left = sides[0].evaluate(machine);
              return (left[0] != 0) == is_or ? left : sides[1].evaluate(machine);
            }};
  }
  const bool is_positive = random_.percent(50);
  if (draw < 88) {
    return combine(
        type, is_positive ? "any($0)" : "all($0)",
        operands({types_.plain(boolean, random_.between(2, 4))}, depth),
        [=](const std::vector<Cells>& values) {
          return Cells{is_positive ? std::ranges::max(values[0]) : std::ranges::min(values[0])};
        });
  }
  const Type* compared = any_type();
  spend(compared->cells);
  return combine(type, is_positive ? "($0 == $1)" : "($0 != $1)",
                 operands({compared, compared}, depth / 2), [=](const std::vector<Cells>& values) {
                   return Cells{(values[0] == values[1]) == is_positive};
                 });
}

}  // namespace crosskern::conformance::generate
