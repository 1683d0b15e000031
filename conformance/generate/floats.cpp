// Floats. Those in the tree are whole and small, so that no operation rounds. The others are only
// text, and their results go to a buffer that the reference judges.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

/// `left` has `rows` rows, and `right` has `inner`.
Cells multiply(const Cells& left, const Cells& right, unsigned rows, unsigned inner) {
  Cells result(right.size() / inner * rows);
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (unsigned k = 0; k < inner; ++k)
      result[i] += left[k * rows + i % rows] * right[i / rows * inner + k];
  }
  return result;
}

Cell wrapped(Cell a, Cell, Cell) { return (a & 15) - 8; }

struct Inexact {
  const char* pattern;
  bool has_double = true;
};

/// Each takes operands from -2 to 2, stays in its domain, and gives such a number again.
constexpr Inexact inexact_functions[] = {
    {"(($0 + $1) * $S(0.5))"},
    {"(($0 - $1) * $S(0.4))"},
    {"($0 * $1 * $S(0.5))"},
    {"($0 / (abs($1) + $S(1)))"},
    {"fma($0, $T(0.3), $1 * $S(0.6))"},
    {"sqrt(abs($0) + $S(0.25))"},
    {"inversesqrt(abs($0) + $S(0.5))"},
    {"mix($0, $1, $S(0.3))"},
    {"min($0, $1)"},
    {"clamp($0, $S(-0.7), $S(1.1))"},
    {"smoothstep($S(-2), $S(2), $0)"},
    {"normalize($0 + $S(3))"},
    {"$T(length($0 + $S(3)) * $S(0.2))"},
    {"$T(dot($0, $1) * $S(0.125))"},
    {"sin($0)", false},
    {"cos($0)", false},
    {"tanh($0)", false},
    {"atan($0)", false},
    {"asin($0 * $S(0.4))", false},
    {"(exp($0) * $S(0.25))", false},
    {"(exp2($0) * $S(0.5))", false},
    {"log(abs($0) + $S(0.5))", false},
    {"log2(abs($0) + $S(0.5))", false},
    {"(pow(abs($0) * $S(0.5) + $S(1), $1) * $S(0.5))", false},
};

}  // namespace

Expression Generator::bounded(Expression value, Cell limit) {
  const Type* type = value.type;
  if (type->number.kind != Number::real || value.bound <= limit) return value;
  spend(type->cells);
  if (type->shape == Type::matrix) {
    if (declared_helpers_.insert("wrap " + type->name).second) {
      helpers_ += fmt::format(
          "{0} wrap({0} m) {{\nfor (int c = 0; c < {1}; ++c) m[c] = {2}((ivec{3}(m[c]) & 15) - "
          "8);\n"
          "return m;\n}}\n",
          type->name, type->count(), type->parts[0]->name, type->parts[0]->cells);
    }
    return componentwise(type, "wrap($0)", {std::move(value)}, wrapped);
  }
  if (random_.percent(30)) {
    return componentwise(type, "clamp($0, $S(-8), $S(8))", {std::move(value)},
                         [](Cell a, Cell, Cell) { return std::clamp<Cell>(a, -8, 8); });
  }
  return componentwise(type,
                       fmt::format("$T(({}($0) & 15) - 8)", types_.plain(i32, type->cells)->name),
                       {std::move(value)}, wrapped);
}

Generator::Maybe Generator::linear_algebra(const Type* type, unsigned depth) {
  const Number number = type->number;
  const unsigned inner = random_.between(2, 4);
  const auto product = [&](const char* pattern, const Type* left, const Type* right, unsigned rows,
                           unsigned terms) {
    spend(type->cells * terms / 2);
    std::vector<Expression> made = operands({left, right}, depth);
    const Cell bound = made[0].bound * made[1].bound * terms;
    return combine(
        type, pattern, std::move(made),
        [=](const std::vector<Cells>& values) {
          return multiply(values[0], values[1], rows, terms);
        },
        bound);
  };
  const Type* line = types_.plain(number, inner);
  if (type->shape == Type::scalar) return product("dot($0, $1)", line, line, 1, inner);
  if (!features_.matrices) return std::nullopt;
  if (type->shape == Type::vector) {
    const unsigned size = type->cells;
    return random_.percent(50)
               ? product("($0 * $1)", types_.matrix(number, inner, size), line, size, inner)
               : product("($0 * $1)", line, types_.matrix(number, size, inner), 1, inner);
  }
  const unsigned columns = type->count();
  const unsigned rows = type->parts[0]->cells;
  // A constant expression cannot call the function that makes a matrix's numbers small again.
  const unsigned draw = random_.between(must_fold_ ? 1 : 0, readable_ == Place::constant ? 2 : 7);
  if (draw < 3) {
    const char* patterns[] = {"transpose($0)", "$T($0)", "$T($0)"};
    const Type* from = draw == 0   ? types_.matrix(number, rows, columns)
                       : draw == 1 ? types_.matrix(number, inner, random_.between(2, 4))
                                   : types_.plain(number);
    return combine(type, patterns[draw], {storable(from, depth)},
                   [=](const std::vector<Cells>& values) {
                     Cells result;
                     for (unsigned i = 0; i < columns * rows; ++i) {
                       const unsigned c = i / rows;
                       const unsigned r = i % rows;
                       if (draw == 0) {
                         result.push_back(values[0][r * columns + c]);
                       } else if (draw == 1 && c < from->count() && r < from->parts[0]->cells) {
                         result.push_back(values[0][from->start_of(c) + r]);
                       } else {
                         result.push_back(c != r ? 0 : draw == 1 ? 1 : values[0][0]);
                       }
                     }
                     return result;
                   });
  }
  if (draw == 3) {
    return product("($0 * $1)", types_.matrix(number, inner, rows),
                   types_.matrix(number, columns, inner), rows, inner);
  }
  if (draw == 4)
    return product("outerProduct($0, $1)", type->parts[0], types_.plain(number, columns), rows, 1);
  std::vector<Expression> made = operands({type, draw == 5 ? types_.plain(number) : type}, depth);
  if (draw == 7) {
    const Cell bound = made[0].bound + made[1].bound;
    return componentwise(
        type, "($0 - $1)", std::move(made), [](Cell a, Cell b, Cell) { return a - b; }, bound);
  }
  const Cell bound = made[0].bound * made[1].bound;
  return componentwise(
      type, draw == 5 ? "($0 * $1)" : "matrixCompMult($0, $1)", std::move(made),
      [](Cell a, Cell b, Cell) { return a * b; }, bound);
}

std::string Generator::inexact_text(const Type* type, unsigned depth) {
  spend(3 * type->cells);
  if (depth == 0) {
    if (features_.pictures && random_.percent(25)) return type->name + "(" + picture_read() + ")";
    if (random_.percent(25)) {
      const Expression whole = pure(types_.plain(i32, type->cells), 1);
      // A device may regroup a product, and two such factors in halves would then underflow.
      const Type* wide = type->number.bits == 16 ? types_.plain(f32, type->cells) : type;
      return type->name + spell("($T($0 % 30000) * $S(0.0000625))", *wide,
                                {{whole.type, "(" + whole.text + " & 0xffffff)"}});
    }
    return spell("($0 * $S(0.23))", *type, {pure(type, 1)});
  }
  if (random_.percent(15))
    return type->name + "(" +
           inexact_text(types_.plain(any_number(Number::real), type->cells), depth - 1) + ")";
  Inexact chosen = random_.pick(inexact_functions);
  while (type->number.bits == 64 && !chosen.has_double) chosen = random_.pick(inexact_functions);
  std::vector<Expression> made{{type, inexact_text(type, depth - 1)}};
  if (std::string_view(chosen.pattern).find("$1") != std::string_view::npos)
    made.push_back({type, inexact_text(type, depth / 2)});
  return spell(chosen.pattern, *type, made);
}

Statement Generator::inexact_statement() {
  const Number number = any_number(Number::real);
  const Type* type = types_.plain(number, random_.pick({1U, 1U, 2U, 3U}));
  return {leave_to_reference(*type, inexact_text(type, random_.between(1, 3)), false)};
}

/// Stores each component in an element of its own, in a buffer that has no expected values.
std::string Generator::leave_to_reference(const Type& type, const std::string& value,
                                          bool is_of_subgroup) {
  spend(2 * type.cells);
  const std::string name = fresh_name("r");
  const bool is_real = type.number.kind == Number::real;
  unsigned& used = is_of_subgroup ? subgroup_results_ : inexact_results_;
  std::string text = fmt::format("{} {} = {};\n", type.name, name, value);
  for (unsigned i = 0; i < type.cells; ++i) {
    std::string part = type.cells == 1 ? name : fmt::format("{}.{}", name, "xyzw"[i]);
    if (!is_real && type.number.bits == 64) part = fmt::format("{0} ^ ({0} >> 32)", part);
    // A scan starts from an infinity, which no integer holds.
    if (is_real && is_of_subgroup) part = fmt::format("int(clamp(float({}), -999.0, 999.0))", part);
    text += fmt::format("{}[{}u + id] = {}({});\n", is_of_subgroup ? "lanes" : "floats",
                        used++ * invocations(), is_of_subgroup ? "uint" : "float", part);
  }
  return text;
}

}  // namespace crosskern::conformance::generate
