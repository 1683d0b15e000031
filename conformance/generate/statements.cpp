// Statements that each invocation runs by itself.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

/// The most times that the loops of one function run a statement.
constexpr unsigned most_repeats = 24;

bool holds(const Evaluate& condition, Machine& machine) { return condition(machine)[0] != 0; }

/// The text of a condition or selector, with one pair of brackets.
std::string bracketed(const Expression& expression) {
  const std::string& text = expression.text;
  return text.starts_with('(') && text.ends_with(')') ? text : "(" + text + ")";
}

Statement only_if(Expression condition, Statement then, Statement otherwise = {}) {
  std::string text = "if " + bracketed(condition) + " {\n" + then.text;
  if (!otherwise.text.empty()) text += "} else {\n" + otherwise.text;
  return {text + "}\n", [condition = std::move(condition.evaluate), then = std::move(then.run),
                         otherwise = std::move(otherwise.run)](Machine& machine) {
            return holds(condition, machine) ? then(machine) : otherwise(machine);
          }};
}

}  // namespace

Statement Generator::statement(unsigned depth) {
  const auto any = [](const Type&) { return true; };
  const bool may_nest = depth != 0 && size_ < size_limit_;
  for (;;) {
    const unsigned draw = random_.below(141);
    const unsigned tall = random_.between(1, 3);
    if (draw < 22) {
      if (Maybe made = side_effect(any, tall)) return discarded(std::move(*made));
    } else if (draw < 36) {
      return note(expression(random_.percent(80) ? any_plain_type() : any_type(), tall));
    } else if (draw < 46) {
      const Type* type = any_type();
      return declare(type, storable(type, tall));
    } else if (draw < 56) {
      Maybe made = any_call(nullptr, 2);
      if (!made) continue;
      return made->type != nullptr && random_.percent(75) ? note(std::move(*made))
                                                          : discarded(std::move(*made));
    } else if (draw < 67) {
      if (may_nest) return branch(depth - 1);
    } else if (draw < 76) {
      if (may_nest) return switch_statement(depth - 1);
    } else if (draw < 87) {
      if (may_nest && context_.repeats * 2 <= most_repeats) return loop(depth - 1);
    } else if (draw < 99) {
      if (std::optional<Statement> made = jump())
        return only_if(expression(types_.plain(boolean), 2), std::move(*made));
    } else if (draw < 101) {
      if (std::optional<Statement> made = extended_arithmetic()) return std::move(*made);
    } else if (draw < 108) {
      if (!tallies_.empty()) return add_to_tally();
    } else if (draw < 114) {
      if (features_.images) return image_write();
    } else if (draw < 128) {
      const bool is_picture = draw < 121;
      if (!(is_picture ? features_.pictures : features_.inexact)) continue;
      seen_.writes.set(result_.variable.id);  // Two calls that store there must have an order.
      return is_picture ? picture_statement() : inexact_statement();
    } else if (draw < 132) {
      if (may_nest) return array_moves();
    } else if (features_.subgroups) {
      return subgroup_identity();
    }
  }
}

Statement Generator::statements(unsigned count, unsigned depth) {
  std::vector<Statement> made;
  while (made.size() < count && (made.empty() || size_ < size_limit_))
    made.push_back(statement(depth));
  return sequence(std::move(made));
}

/// Its variables end with it, so what became of them is noted first.
Statement Generator::block(unsigned depth) {
  const std::size_t outer = scope_.size();
  std::vector<Statement> made{statements(random_.between(1, 3), depth)};
  for (; scope_.size() > outer; scope_.pop_back()) {
    if (random_.percent(70)) made.push_back(note(value_of(scope_.back())));
  }
  return sequence(std::move(made));
}

Statement Generator::declare(const Type* type, Expression value, Place::Kind kind) {
  scope_.push_back(new_variable(type, fresh_name("v"), kind));
  Statement made = assign(scope_.back(), std::move(value));
  made.text.insert(0, type->name + " ");
  return made;
}

Statement Generator::branch(unsigned depth) {
  spend(2);
  Expression condition = expression(types_.plain(boolean), random_.between(1, 3));
  Statement then = block(depth);
  if (random_.percent(15)) {
    if (std::optional<Statement> last = jump())
      then = sequence({std::move(then), std::move(*last)});
  }
  return only_if(std::move(condition), std::move(then),
                 random_.percent(45) ? block(depth) : Statement{});
}

Statement Generator::switch_statement(unsigned depth) {
  static constexpr Cell default_label = -1;
  Expression selector = index_below(random_.between(3, 5), 2);
  const Restore context(context_);
  context_.may_break = true;
  Cells labels{0, 1, 2, 3, default_label};
  random_.shuffle(labels);
  labels.resize(random_.between(1, 4));
  std::string text = "switch " + bracketed(selector) + " {\n";
  std::vector<Statement> bodies;
  for (const Cell label : labels) {
    spend(2);
    text += label == default_label ? "default:"
                                   : "case " + glsl_literal(*selector.type, {&label, 1}) + ":";
    if (label != labels.back() && random_.percent(15)) {
      text += '\n';
      bodies.emplace_back();
      continue;
    }
    std::vector<Statement> body{block(depth)};
    if (random_.percent(15)) {
      body.push_back(*jump());
    } else if (random_.percent(65)) {
      body.push_back({"break;\n", [](Machine&) { return Flow::broke; }});
    }
    bodies.push_back(sequence(std::move(body)));
    text += " {\n" + std::exchange(bodies.back().text, {}) + "}\n";
  }
  return {text + "}\n", [labels, bodies = std::move(bodies),
                         selector = std::move(selector.evaluate)](Machine& machine) {
            auto start = std::ranges::find(labels, selector(machine)[0]);
            if (start == labels.end()) start = std::ranges::find(labels, default_label);
            for (auto i = static_cast<std::size_t>(start - labels.begin()); i < bodies.size();
                 ++i) {
              const Flow flow = bodies[i].run(machine);
              if (flow != Flow::next) return flow == Flow::broke ? Flow::next : flow;
            }
            return Flow::next;
          }};
}

Statement Generator::loop(unsigned depth) {
  enum Form : std::uint8_t { counting, testing_first, testing_last, breaking };
  const Form form = random_.pick({counting, counting, testing_first, testing_last, breaking});
  const unsigned most = random_.between(2, std::min(4U, most_repeats / context_.repeats));
  const Restore scope(scope_);
  const Restore context(context_);
  context_.may_break = context_.may_continue = true;
  context_.repeats *= most;
  spend(6);

  const Type* type = types_.plain(random_.percent(75) ? random_.pick({i32, u32})
                                                      : any_number(Number::sint | Number::uint));
  const Place counter = new_variable(type, fresh_name("i"), Place::read_only);
  // The limit is worked out anew for each round, side effects and all.
  const Cell fixed = most;
  Expression limit = random_.percent(50) ? Expression{type, glsl_literal(*type, {&fixed, 1}),
                                                      [=](Machine&) { return Cells{fixed}; }}
                                         : convert(index_below(most + 1, 1), type->number);
  scope_.push_back(counter);
  Maybe also = random_.percent(15) ? expression(types_.plain(boolean), 1) : Maybe();
  Maybe step = form == counting && random_.percent(20)
                   ? side_effect([](const Type& other) { return other.is_plain(); }, 1)
                   : Maybe();
  Statement body = block(depth);

  const std::string& i = counter.text;
  const std::string start = fmt::format("{0} {1} = {0}(0);", type->name, i);
  const std::string test = fmt::format("{}{} < {}{}", i, form == counting ? "" : "++", limit.text,
                                       also ? " && " + also->text : "");
  const std::string texts[] = {
      fmt::format("for ({} {}; ++{}{}) {{\n{}}}\n", start, test, i, step ? ", " + step->text : "",
                  body.text),
      fmt::format("{}\nwhile ({}) {{\n{}}}\n", start, test, body.text),
      fmt::format("{}\ndo {{\n{}}} while ({});\n", start, body.text, test),
      fmt::format("{}\nwhile (true) {{\nif (!({})) break;\n{}}}\n", start, test, body.text)};
  return {texts[form],
          [=, variable = counter.variable, body = std::move(body.run)](Machine& machine) {
            Cell& count = machine[variable][0];
            const auto goes_on = [&] {
              const Cell now = form == counting ? count : count++;
              return now < limit.evaluate(machine)[0] && (!also || holds(also->evaluate, machine));
            };
            count = 0;
            for (bool is_first = true; (is_first && form == testing_last) || goes_on();
                 is_first = false) {
              const Flow flow = body(machine);
              if (flow == Flow::returned) return flow;
              if (flow == Flow::broke) break;
              if (form == counting) ++count;
              if (step) step->evaluate(machine);
            }
            return Flow::next;
          }};
}

/// Two arrays that are copied and then changed, as the rows of a recurrence are.
Statement Generator::array_moves() {
  const Type* element = any_type();
  if (element->cells > 4) element = any_plain_type();
  const unsigned count = random_.between(2, 4);
  const Type* type = types_.array(element, count);
  const Restore scope(scope_);
  spend(3 * type->cells);
  std::vector<Statement> made;
  for (unsigned i = 0; i < 3; ++i)
    made.push_back(declare(type, i < 2 ? storable(type, 1) : value_of(scope_.back())));
  const std::vector<Place> arrays(scope_.end() - 3, scope_.end());

  // The same statement, as a loop over the elements.
  const auto by_elements = [&](Statement whole, const std::string& line) {
    whole.text = fmt::format("for (int i = 0; i < {}; ++i) {};\n", count, line);
    return whole;
  };
  const auto copy = [&](const Place& to, const Place& from) {
    Statement whole = assign(to, value_of(from));
    if (random_.percent(65)) return whole;
    return by_elements(std::move(whole), fmt::format("{}[i] = {}[i]", to.text, from.text));
  };
  for (unsigned moves = random_.between(1, 3); moves > 0; --moves) {
    const unsigned first = random_.below(2);
    const Place& a = arrays[first];
    const Place& b = arrays[1 - first];
    std::vector<Statement> move;
    if (random_.percent(50)) {
      move = {copy(arrays[2], a), copy(a, b), copy(b, arrays[2])};
    } else {
      move.push_back(copy(a, b));
      const auto word = types_.plain(u32);
      Expression index = componentwise(word, fmt::format("($0 % {}u)", count), {pure(word, 1)},
                                       [=](Cell at, Cell, Cell) { return at % count; });
      move.push_back(assign(element_of(b, std::move(index)), literal(element)));
    }
    Statement all = sequence(std::move(move));
    made.push_back(random_.percent(50)
                       ? only_if(expression(types_.plain(boolean), 1), std::move(all))
                       : std::move(all));
  }
  for (const Place& array : {arrays[0], arrays[1]})
    made.push_back(by_elements(note(value_of(array)), "note(" + array.text + "[i])"));
  Statement whole = sequence(std::move(made));
  whole.text = "{\n" + whole.text + "}\n";
  return whole;
}

std::optional<Statement> Generator::jump() {
  if (context_.may_continue && random_.percent(45))
    return Statement{"continue;\n", [](Machine&) { return Flow::continued; }};
  if (context_.may_break && (!context_.may_return || random_.percent(60)))
    return Statement{"break;\n", [](Machine&) { return Flow::broke; }};
  if (!context_.may_return) return std::nullopt;
  return return_statement();
}

Statement Generator::return_statement() {
  spend(2);
  if (context_.result == nullptr) {
    const Statement leave{"return;\n", [](Machine&) { return Flow::returned; }};
    return context_.is_main ? sequence({assign(result_, value_of(hash_)), leave}) : leave;
  }
  Expression value = storable(context_.result, 2);
  return {"return " + value.text + ";\n", [value = std::move(value.evaluate)](Machine& machine) {
            machine.returned = value(machine);
            return Flow::returned;
          }};
}

}  // namespace crosskern::conformance::generate
