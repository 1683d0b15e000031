// The nodes that take no random choice.
#include <algorithm>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

const std::string& component_name(const Type& type) {
  return type.shape == Type::scalar ? type.name : component_name(*type.parts[0]);
}

}  // namespace

std::string spell(std::string_view pattern, const Type& result,
                  const std::vector<Expression>& operands) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char mark = pattern[at];
    if (mark != '$' && mark != '@' && mark != '#') {
      text += mark;
      continue;
    }
    const char which = pattern[++at];
    if (which == 'T' || which == 'S') {
      text += which == 'T' ? result.name : component_name(result);
    } else if (which == 'W') {
      text += std::to_string(result.number.bits - 1);
    } else {
      const Expression& operand = operands.at(static_cast<std::size_t>(which - '0'));
      text += mark == '$'   ? operand.text
              : mark == '@' ? operand.type->name
                            : component_name(*operand.type);
    }
  }
  return text;
}

Expression combine(const Type* type, std::string_view pattern, std::vector<Expression> operands,
                   Compute compute, Cell bound) {
  std::string text = spell(pattern, *type, operands);
  std::vector<Evaluate> children;
  for (Expression& operand : operands) children.push_back(std::move(operand.evaluate));
  return {type, std::move(text),
          [children = std::move(children), compute = std::move(compute)](Machine& machine) {
            std::vector<Cells> values;
            values.reserve(children.size());
            for (const Evaluate& child : children) values.push_back(child(machine));
            return compute(values);
          },
          bound};
}

Expression componentwise(const Type* type, std::string_view pattern,
                         std::vector<Expression> operands,
                         const std::function<Cell(Cell, Cell, Cell)>& compute, Cell bound) {
  const auto each = [=](const std::vector<Cells>& values) {
    Cells result(type->cells);
    for (std::size_t i = 0; i < result.size(); ++i) {
      const auto at = [&](std::size_t n) {
        return n < values.size() ? values[n][i % values[n].size()] : 0;
      };
      result[i] = type->number.wrap(static_cast<std::uint64_t>(compute(at(0), at(1), at(2))));
    }
    return result;
  };
  return combine(type, pattern, std::move(operands), each, bound);
}

Expression value_of(Place place) {
  return {place.type, std::move(place.text),
          [locate = std::move(place.locate)](Machine& machine) { return load(locate(machine)); }};
}

Statement assign(Place target, Expression value) {
  return {target.text + " = " + value.text + ";\n",
          [locate = std::move(target.locate), value = std::move(value.evaluate)](Machine& machine) {
            const Addresses addresses = locate(machine);
            store(addresses, value(machine));
            return Flow::next;
          }};
}

Statement sequence(std::vector<Statement> statements) {
  std::string text;
  for (Statement& statement : statements) text += std::exchange(statement.text, {});
  return {std::move(text), [statements = std::move(statements)](Machine& machine) {
            for (const Statement& statement : statements) {
              if (const Flow flow = statement.run(machine); flow != Flow::next) return flow;
            }
            return Flow::next;
          }};
}

Statement discarded(Expression expression) {
  std::string& text = expression.text;
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  return {text + ";\n", [evaluate = std::move(expression.evaluate)](Machine& machine) {
            evaluate(machine);
            return Flow::next;
          }};
}

}  // namespace crosskern::conformance::generate
