// Atomics: with a result on an invocation's own numbers, and without one on those of all.
#include <fmt/format.h>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

struct Atomic {
  const char* name;  ///< After `atomic` or `subgroup`.
  Cell (*compute)(Number number, Cell old, Cell given);
};

/// All but the last give the same result in any order.
constexpr Atomic atomics[] = {
    {"Add",
     [](Number n, Cell a, Cell b) {
       return n.wrap(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
     }},
    {"Xor", [](Number, Cell a, Cell b) { return a ^ b; }},
    {"Min", [](Number n, Cell a, Cell b) { return n.less(b, a) ? b : a; }},
    {"Max", [](Number n, Cell a, Cell b) { return n.less(a, b) ? b : a; }},
    {"And", [](Number, Cell a, Cell b) { return a & b; }},
    {"Or", [](Number, Cell a, Cell b) { return a | b; }},
    {"Exchange", [](Number, Cell, Cell b) { return b; }}};

}  // namespace

Generator::Maybe Generator::own_atomic(const Type* type, unsigned depth) {
  const Number number = type->number;
  if (type->shape != Type::scalar || !number.is_integer() || number.bits != 32) return std::nullopt;
  const Restore barred(barred_);
  const auto is_it = [type](const Type& other) { return &other == type; };
  std::optional<Place> target = unordered([&] { return find_place(is_it, Access::atomic, depth); });
  if (!target) return std::nullopt;
  spend(6);
  const bool compares = random_.percent(15);
  const Atomic& atomic = random_.pick(atomics);
  const std::vector<Expression> given = operands(std::vector(compares ? 2 : 1, type), depth);
  return Expression{type,
                    fmt::format("atomic{}({}, {})", compares ? "CompSwap" : atomic.name,
                                target->text, spell(compares ? "$0, $1" : "$0", *type, given)),
                    [=, locate = target->locate](Machine& machine) {
                      Cell& cell = *locate(machine)[0];
                      const Cell first = given[0].evaluate(machine)[0];
                      if (!compares)
                        return Cells{std::exchange(cell, atomic.compute(number, cell, first))};
                      const Cell second = given[1].evaluate(machine)[0];
                      return Cells{std::exchange(cell, cell == first ? second : cell)};
                    }};
}

Generator::Tally Generator::new_tally(Place place) {
  const bool adds = place.type->number.kind == Number::real || random_.percent(35);
  return {std::move(place), adds ? 0 : random_.below(std::size(atomics) - 1)};
}

/// With subgroups, one invocation may add what its whole subgroup has. The tally is the same.
Statement Generator::add_to_tally() {
  const Tally tally = random_.pick(tallies_);
  const Type* type = tally.place.type;
  const Atomic& atomic = atomics[tally.operation];
  spend(6);
  seen_.writes.set(tally.place.variable.id);
  Expression value = storable(type, 2);
  std::string text = fmt::format("atomic{}({}, {});\n", atomic.name, tally.place.text, value.text);
  if (features_.subgroups && random_.percent(60)) {
    extensions_.insert("GL_KHR_shader_subgroup_arithmetic");
    text = fmt::format(
        "{0} {1} = {2};\n{1} = subgroup{3}({1});\nif (subgroupElect()) atomic{3}({4}, {1});\n",
        type->name, fresh_name("r"), value.text, atomic.name, tally.place.text);
  }
  return {text,
          [=, locate = tally.place.locate, value = std::move(value.evaluate)](Machine& machine) {
            const Cell given = value(machine)[0];
            Cell& cell = *locate(machine)[0];
            cell = atomic.compute(type->number, cell, given);
            return Flow::next;
          }};
}

}  // namespace crosskern::conformance::generate
