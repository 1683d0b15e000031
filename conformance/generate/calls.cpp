// Functions and their calls.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

/// The most nodes that one call may evaluate, with the loops around it.
constexpr unsigned most_work = 1500;

}  // namespace

void Generator::add_function() {
  Function function{.name = fresh_name("f"), .result = random_.percent(20) ? nullptr : any_type()};
  if (function.result != nullptr && random_.percent(40)) function.result = types_.plain(u32);
  const auto first_own = static_cast<unsigned>(first_privates_.size());
  const Restore scope(scope_);
  const Restore context(context_, {.may_return = true, .result = function.result});
  const Restore limit(size_limit_, random_.between(15, 70));
  seen_ = {};
  size_ = work_ = 0;

  std::vector<std::string> declared;
  for (unsigned left = random_.between(0, 4); left != 0; --left) {
    const auto direction =
        random_.pick({Function::in, Function::in, Function::out, Function::inout});
    // Each caller must find a variable for it.
    const Type* type = any_type();
    if (direction != Function::in) {
      type = find_place([](const Type&) { return true; }, Access::write, 0)->type;
      seen_ = {};
    }
    const bool is_const = direction == Function::in && random_.percent(20);
    Place place =
        new_variable(type, fresh_name("p"), is_const ? Place::read_only : Place::writable);
    const char* words[] = {"", "out ", "inout "};
    declared.push_back(
        fmt::format("{}{} {}", is_const ? "const " : words[direction], type->name, place.text));
    function.parameters.emplace_back(direction, std::move(place));
  }
  for (const auto& [direction, place] : function.parameters) {
    if (direction != Function::out) scope_.push_back(place);
  }
  std::vector<Statement> body;
  for (const auto& [direction, place] : function.parameters) {
    if (direction != Function::out) continue;
    body.push_back(assign(place, storable(place.type, 1)));
    scope_.push_back(place);
  }
  body.push_back(statements(random_.between(1, 4), 3));
  if (function.result != nullptr) body.push_back(return_statement());
  function.body = sequence(std::move(body));

  function_text_ +=
      fmt::format("{} {}({}) {{\n{}}}\n", function.result ? function.result->name : "void",
                  function.name, fmt::join(declared, ", "), function.body.text);
  function.body.run = [run = std::make_shared<decltype(Statement::run)>(std::move(
                           function.body.run))](Machine& machine) { return (*run)(machine); };
  for (unsigned id = first_own; id < first_privates_.size(); ++id)
    seen_.reads[id] = seen_.writes[id] = false;
  function.effects = seen_;
  function.size = size_;
  function.work = work_;
  functions_.push_back(std::move(function));
}

/// Arguments are evaluated from left to right, so they may have any side effects. Only the order of
/// copying out is open, so no two such arguments are parts of one variable.
Generator::Maybe Generator::call(Function& function, unsigned depth) {
  if (function.effects.conflicts(barred_)) return std::nullopt;
  struct Argument {
    Variable parameter;
    Function::Direction direction;
    Evaluate value;
    std::function<Addresses(Machine&)> locate;
  };
  std::vector<Argument> arguments;
  std::vector<std::string> texts;
  std::bitset<Effects::most_variables> copied_to;
  for (const auto& [direction, parameter] : function.parameters) {
    const auto is_it = [type = parameter.type](const Type& other) { return &other == type; };
    if (direction == Function::in) {
      Maybe value = random_.percent(25) ? side_effect(is_it, depth) : std::nullopt;
      if (!value) value = storable(parameter.type, depth);
      texts.push_back(value->text);
      arguments.push_back({parameter.variable, direction, std::move(value->evaluate)});
      continue;
    }
    const Restore barred(barred_);
    barred_.reads |= copied_to;
    std::optional<Place> place = find_place(is_it, Access::write, depth);
    if (!place) return std::nullopt;
    copied_to.set(place->variable.id);
    texts.push_back(place->text);
    arguments.push_back({parameter.variable, direction, {}, std::move(place->locate)});
  }
  seen_.add(function.effects);
  size_ += function.size;
  work_ += function.work * context_.repeats;
  function.is_called = true;
  return Expression{
      function.result, fmt::format("{}({})", function.name, fmt::join(texts, ", ")),
      [arguments = std::move(arguments), body = function.body.run](Machine& machine) {
        std::vector<Addresses> targets;
        std::vector<Cells> values;
        for (const Argument& argument : arguments) {
          targets.push_back(argument.locate ? argument.locate(machine) : Addresses{});
          values.push_back(argument.locate ? load(targets.back()) : argument.value(machine));
        }
        for (std::size_t i = 0; i < values.size(); ++i) machine[arguments[i].parameter] = values[i];
        body(machine);
        for (std::size_t i = 0; i < values.size(); ++i)
          store(targets[i], machine[arguments[i].parameter]);
        return machine.returned;
      }};
}

/// Without a `result`, any function will do.
Generator::Maybe Generator::any_call(const Type* result, unsigned depth) {
  std::vector<Function*> fitting;
  for (Function& function : functions_) {
    const Type* own = function.result;
    const bool fits =
        result == nullptr || own == result ||
        (own != nullptr && own->is_plain() && result->is_plain() && own->cells == result->cells);
    if (fits && size_ + function.size <= size_limit_ + 30 &&
        function.work * context_.repeats <= most_work)
      fitting.insert(fitting.end(), function.is_called ? 1 : 3, &function);
  }
  if (fitting.empty()) return std::nullopt;
  Maybe made = call(*random_.pick(fitting), depth);
  if (!made || result == nullptr || made->type == result) return made;
  return convert(std::move(*made), result->number);
}

void Generator::declare_note(const Type& type) {
  if (!declared_helpers_.insert("note " + type.name).second) return;
  for (const Type* part : type.parts) declare_note(*part);
  std::string body;
  if (type.shape == Type::array || type.shape == Type::matrix) {
    body = "for (int i = 0; i < x.length(); ++i) note(x[i]);";
  } else if (type.shape != Type::scalar) {
    for (unsigned i = 0; i < type.count(); ++i) {
      body += i == 0 ? "" : " ";
      body += type.shape == Type::vector ? fmt::format("note(x.{});", "xyzw"[i])
                                         : fmt::format("note(x.m{});", i);
    }
  } else if (type.number.kind == Number::real) {
    body = "hash = hash * 31u + uint(int(x));";
  } else if (type.number.bits == 64) {
    body = "hash = (hash * 31u + uint(x)) * 31u + uint(x >> 32);";
  } else {
    body = "hash = hash * 31u + uint(x);";
  }
  helpers_ += fmt::format("void note({} x) {{ {} }}\n", type.name, body);
}

/// Mixes a value into the invocation's hash, so that the path that it takes shows in its result.
Statement Generator::note(Expression value) {
  declare_note(*value.type);
  spend(value.type->cells);
  seen_.writes.set(hash_.variable.id);
  return {"note(" + value.text + ");\n", [hash = hash_.variable, numbers = value.type->numbers(),
                                          evaluate = std::move(value.evaluate)](Machine& machine) {
            const Cells cells = evaluate(machine);
            Cell& sum = machine[hash][0];
            const auto mix = [&](Cell cell) {
              sum = (sum * 31 + (cell & UINT32_MAX)) & UINT32_MAX;
            };
            for (std::size_t i = 0; i < cells.size(); ++i) {
              mix(cells[i]);
              if (numbers[i].is_integer() && numbers[i].bits == 64) mix(cells[i] >> 32);
            }
            return Flow::next;
          }};
}

}  // namespace crosskern::conformance::generate
