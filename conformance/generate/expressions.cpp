// Chooses among the kinds of expression, and makes those that every type has.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

Cell largest_bound(const std::vector<Expression>& operands) {
  Cell bound = 1;
  for (const Expression& operand : operands) bound = std::max(bound, operand.bound);
  return bound;
}

Cell same(Cell a, Cell, Cell) { return a; }

}  // namespace

Expression Generator::expression(const Type* type, unsigned depth) {
  spend(1 + type->cells / 3);
  if (depth == 0 || size_ > size_limit_ + size_limit_ / 4) return leaf(type, 0);
  const unsigned below = depth - 1;
  const auto is_it = [type](const Type& other) { return &other == type; };
  const Number number = type->number;
  const bool is_integer = type->is_plain() && number.is_integer();
  // GLSL allows only operators on specialization constants.
  if (readable_ == Place::specialization) {
    if (random_.percent(15)) return choice(type, below);
    if (random_.percent(15))
      return convert(expression(types_.plain(any_number(Number::sint | Number::uint)), below),
                     number);
    return number == boolean ? condition(type, below) : operation(type, below);
  }
  const bool runs = readable_ != Place::constant;
  for (;;) {
    Maybe made;
    const unsigned draw = random_.below(100);
    if (draw < 14) {
      made = leaf(type, depth);
    } else if (draw < 50) {
      if (type->is_plain())
        made = number == boolean ? condition(type, below) : operation(type, below);
    } else if (draw < 57) {
      if (type->is_plain()) {
        const Number from = random_.percent(10) ? boolean : any_number();
        made = convert(expression(types_.plain(from, type->cells), below), number);
      }
    } else if (draw < 62) {
      if (type->shape != Type::scalar) made = constructor(type, below);
    } else if (draw < 66) {
      made = choice(type, below);
    } else if (draw < 69) {
      made = extraction(type, below);
    } else if (draw < 76) {
      if (runs) made = any_call(type, below);
    } else if (draw < 81) {
      if (runs) made = side_effect(is_it, below);
    } else if (draw < 83) {
      const Restore constant(readable_, Place::constant);
      if (runs) made = expression(type, depth);
    } else if (draw < 93) {
      if (number.kind == Number::real) {
        made = linear_algebra(type, below);
      } else if (must_fold_) {
        continue;
      } else if (is_integer && draw < 86) {
        made = bit_function(type, below);
      } else if (is_integer && draw < 89) {
        made = repacking(type, below);
      } else if (is_integer && runs && features_.dot_products) {
        made = dot_product(type, below);
      }
    } else if (draw < 96) {
      if (runs && features_.atomics) made = own_atomic(type, below);
    } else if (runs && features_.images && is_integer) {
      made = convert(image_read(type->cells, below), number);
    }
    if (made) return std::move(*made);
  }
}

Expression Generator::storable(const Type* type, unsigned depth) {
  return bounded(expression(type, depth), stored_bound);
}

Expression Generator::pure(const Type* type, unsigned depth) {
  const Restore barred(barred_);
  barred_.reads.set();
  return storable(type, depth);
}

std::vector<Expression> Generator::operands(const std::vector<const Type*>& types, unsigned depth) {
  const Restore barred(barred_);
  std::vector<Expression> made;
  for (const Type* type : types) {
    // A sum of four products of such operands is still exact.
    const Cell limit = type->number.bits == 16 ? 22 : 1000;
    const unsigned own_depth = random_.percent(30) ? depth / 2 : depth;
    made.push_back(unordered([&] { return bounded(expression(type, own_depth), limit); }));
  }
  return made;
}

Expression Generator::literal(const Type* type) {
  Cells cells = random_cells(*type);
  return {type, glsl_literal(*type, cells), [cells](Machine&) { return cells; }};
}

Expression Generator::built_in_input() {
  if (random_.percent(60)) return random_.percent(50) ? global_id() : local_id();
  const Type* type = types_.plain(u32);
  if (random_.percent(50))
    return {type, "gl_WorkGroupID.x", [](Machine& machine) { return Cells{machine.group}; }};
  return {type, "gl_NumWorkGroups.x", [count = groups_](Machine&) { return Cells{count}; }};
}

Expression Generator::leaf(const Type* type, unsigned depth) {
  const bool runs = readable_ > Place::specialization;
  if (random_.percent(runs ? 12 : 45)) return literal(type);
  if (runs && type->shape == Type::scalar && random_.percent(6))
    return convert(built_in_input(), type->number);
  if (!type->is_plain() || !random_.percent(15)) {
    const auto is_it = [type](const Type& other) { return &other == type; };
    if (auto place = find_place(is_it, Access::read, depth)) return value_of(std::move(*place));
  }
  const auto converts = [&](const Type& other) {
    return other.is_plain() && other.cells == type->cells &&
           (readable_ != Place::specialization || other.number.kind != Number::real);
  };
  if (type->is_plain()) {
    if (auto place = find_place(converts, Access::read, depth))
      return convert(value_of(std::move(*place)), type->number);
  }
  return literal(type);
}

Expression Generator::convert(Expression from, Number to) {
  const Number number = from.type->number;
  if (number == to) return from;
  const Type* type = types_.plain(to, from.type->cells);
  if (number.kind == Number::real) {
    const Cell limit = to.bits == 8 ? 127 : to.bits == 16 ? 2048 : Cell{1} << 24U;
    from = bounded(std::move(from), limit);
    const Cell bound = from.bound;
    if (to.kind != Number::uint)
      return componentwise(type, "$T($0)", {std::move(from)}, same, bound);
    return componentwise(type, "$T(abs($0))", {std::move(from)},
                         [](Cell a, Cell, Cell) { return a < 0 ? -a : a; });
  }
  if (to == boolean && random_.percent(85))
    return componentwise(type, "$T($0 & #0(1))", {std::move(from)},
                         [](Cell a, Cell, Cell) { return a & 1; });
  if (to.kind != Number::real || number == boolean)
    return componentwise(type, "$T($0)", {std::move(from)}, same);
  if (number.kind == Number::sint && random_.percent(50)) {
    return componentwise(type, "$T(($0 & #0(15)) - #0(8))", {std::move(from)},
                         [](Cell a, Cell, Cell) { return (a & 15) - 8; });
  }
  return componentwise(type, "$T($0 & #0(7))", {std::move(from)},
                       [](Cell a, Cell, Cell) { return a & 7; });
}

Expression Generator::constructor(const Type* type, unsigned depth) {
  std::vector<const Type*> parts = type->parts;
  if (type->shape == Type::vector) {
    if (random_.percent(25)) {
      std::vector<Expression> one = operands({parts[0]}, depth);
      const Cell bound = one[0].bound;
      return componentwise(type, "$T($0)", std::move(one), same, bound);
    }
    parts.clear();
    for (unsigned left = type->cells; left != 0; left -= parts.back()->cells)
      parts.push_back(
          types_.plain(type->number, random_.between(1, std::min(left, type->cells - 1))));
  }
  std::vector<Expression> made = operands(parts, parts.size() > 2 ? depth / 2 : depth);
  std::string pattern = "$T(";
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (type->shape != Type::vector) made[i] = bounded(std::move(made[i]), stored_bound);
    pattern += fmt::format("${}{}", i, i + 1 == made.size() ? ")" : ", ");
  }
  const Cell bound = largest_bound(made);
  const auto join = [](const std::vector<Cells>& values) {
    Cells all;
    for (const Cells& value : values) all.insert(all.end(), value.begin(), value.end());
    return all;
  };
  return combine(type, pattern, std::move(made), join, bound);
}

Expression Generator::choice(const Type* type, unsigned depth) {
  if (readable_ > Place::specialization && random_.percent(15)) {
    const auto any = [](const Type&) { return true; };
    if (Maybe first = side_effect(any, depth)) {
      Expression second = expression(type, depth);
      const Cell bound = second.bound;
      return combine(
          type, "($0, $1)", {std::move(*first), std::move(second)},
          [](const std::vector<Cells>& values) { return values[1]; }, bound);
    }
  }
  spend(2);
  std::vector<Expression> parts{expression(types_.plain(boolean), depth), expression(type, depth),
                                expression(type, depth / 2)};
  std::string text = spell("($0 ? $1 : $2)", *type, parts);
  const Cell bound = std::max(parts[1].bound, parts[2].bound);
  return {type, std::move(text),
          [parts = std::move(parts)](Machine& machine) {
            return parts[parts[0].evaluate(machine)[0] != 0 ? 1 : 2].evaluate(machine);
          },
          bound};
}

/// A part of a value that is no variable, such as `f(x).m1` or `(a + b)[i]`.
Generator::Maybe Generator::extraction(const Type* type, unsigned depth) {
  std::vector<std::pair<const Type*, unsigned>> wholes;
  for (const Type* whole : favourites_) {
    for (unsigned i = 0; i < whole->count(); ++i) {
      if (whole->parts[i] == type) wholes.emplace_back(whole, i);
    }
  }
  if (type->shape == Type::scalar)
    wholes.emplace_back(types_.plain(type->number, random_.between(2, 4)), 0);
  if (wholes.empty()) return std::nullopt;
  const auto [whole, member] = random_.pick(wholes);
  const Restore barred(barred_);
  std::vector<Expression> parts{unordered([&, of = whole] { return expression(of, depth); })};
  if (whole->shape != Type::structure) parts.push_back(index_below(whole->count(), depth / 2));
  const std::string pattern = parts.size() == 1 ? fmt::format("$0.m{}", member) : "$0[$1]";
  const Cell bound = parts[0].bound;
  const auto extract = [type, start = whole->start_of(member)](const std::vector<Cells>& values) {
    const auto first =
        values[0].begin() + (values.size() == 1 ? start : values[1][0] * type->cells);
    return Cells(first, first + type->cells);
  };
  return combine(type, pattern, std::move(parts), extract, bound);
}

/// An assignment, an increment or a decrement.
Generator::Maybe Generator::side_effect(const Wanted& wanted, unsigned depth) {
  const Restore barred(barred_);
  const Effects before = std::exchange(seen_, {});
  std::optional<Place> target = find_place(wanted, Access::write, depth);
  // The right side may read the target, but touches nothing else that finding it has written.
  Effects beside = seen_;
  seen_.add(before);
  if (!target) return std::nullopt;
  beside.writes.reset(target->variable.id);
  barred_.add(beside);
  const Type* type = target->type;
  const bool is_integer = type->is_plain() && type->number.is_integer();
  if (is_integer && random_.percent(25)) {
    const bool is_prefix = random_.percent(40);
    const int step = random_.percent(60) ? 1 : -1;
    const std::string sign = step == 1 ? "++" : "--";
    return Expression{type, "(" + (is_prefix ? sign + target->text : target->text + sign) + ")",
                      [=, locate = target->locate](Machine& machine) {
                        const Addresses addresses = locate(machine);
                        const Cells before = load(addresses);
                        for (Cell* cell : addresses)
                          *cell = type->number.wrap(static_cast<std::uint64_t>(*cell) +
                                                    static_cast<std::uint64_t>(step));
                        return is_prefix ? load(addresses) : before;
                      }};
  }
  if (is_integer && random_.percent(45)) return compound_assignment(std::move(*target), depth);
  Expression value = storable(type, depth);
  return Expression{type, "(" + target->text + " = " + value.text + ")",
                    [locate = target->locate, value = std::move(value.evaluate)](Machine& machine) {
                      const Addresses addresses = locate(machine);
                      Cells cells = value(machine);
                      store(addresses, cells);
                      return cells;
                    }};
}

}  // namespace crosskern::conformance::generate
