// The code that a whole group runs together: main(), barriers, and what they order.
#include <fmt/format.h>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

/// Nothing in the statement depends on another invocation, so one can run after the other.
GroupStatement by_each(Statement statement) {
  return {std::move(statement.text), [run = std::move(statement.run)](Machine& machine) {
            for (machine.local = 0; machine.local < machine.privates.size(); ++machine.local)
              run(machine);
          }};
}

GroupStatement in_order(std::vector<GroupStatement> parts) {
  std::string text;
  for (GroupStatement& part : parts) text += std::exchange(part.text, {});
  return {std::move(text), [parts = std::move(parts)](Machine& machine) {
            for (const GroupStatement& part : parts) part.run(machine);
          }};
}

}  // namespace

/// Each invocation writes its element of an array, and after a barrier reads those of the others.
GroupStatement Generator::exchange() {
  const Type* type = any_type();
  if (type->cells > 6) type = any_plain_type();
  const bool is_shared = random_.percent(75);
  Place all;
  if (is_shared) {
    all = new_variable(types_.array(type, group_size_), fresh_name("s"), Place::memory, false);
    declarations_ += fmt::format("shared {} {};\n", all.type->name, all.text);
  } else {
    all = add_block("coherent buffer", {types_.array(type, invocations())}, true)[0];
  }
  const GroupStatement barrier{is_shared ? "barrier();\n" : "memoryBarrierBuffer();\nbarrier();\n"};
  spend(20);
  const Place own = element_of(all, is_shared ? local_id() : global_id());
  std::vector<GroupStatement> parts{by_each(assign(own, storable(type, 2)))};
  const auto with = [&](const Place& place) {
    const auto at = static_cast<std::ptrdiff_t>(scope_.size());
    scope_.insert(scope_.end(), 3, place);
    parts.push_back(by_each(statements(random_.between(1, 2), 2)));
    scope_.erase(scope_.begin() + at, scope_.begin() + at + 3);
  };
  if (random_.percent(50)) with(own);
  parts.push_back(barrier);

  all.kind = Place::read_only;
  const unsigned size = group_size_;
  const unsigned step = random_.between(1, size);
  const std::string next = fmt::format("(gl_LocalInvocationIndex + {}u) % {}u", step, size);
  const Place other = element_of(
      all,
      {types_.plain(u32), is_shared ? next : fmt::format("gl_WorkGroupID.x * {}u + {}", size, next),
       [=](Machine& machine) {
         return Cells{(is_shared ? 0 : machine.group * size) + (machine.local + step) % size};
       }});
  // A value that is read before the next barrier, and used after it.
  parts.push_back(by_each(declare(type, value_of(other))));
  const Place kept = scope_.back();
  if (random_.percent(60)) with(other);
  parts.push_back(barrier);
  if (random_.percent(50)) {
    parts.push_back(by_each(assign(own, storable(type, 1))));
    parts.push_back(barrier);
  }
  parts.push_back(by_each(note(value_of(kept))));
  return in_order(std::move(parts));
}

GroupStatement Generator::shared_tally() {
  const Type* type = types_.plain(random_.pick({i32, u32}));
  const Place total = new_variable(type, fresh_name("s"), Place::read_only, false);
  declarations_ += fmt::format("shared {} {};\n", type->name, total.text);
  spend(20);
  Statement start = assign(total, literal(type));
  start.text.insert(0, "if (gl_LocalInvocationIndex == 0u) ");
  const GroupStatement barrier{"barrier();\n"};
  const Restore tallies(tallies_, {new_tally(total)});
  return in_order({by_each(start), barrier, by_each(add_to_tally()), by_each(statements(2, 2)),
                   barrier, by_each(note(value_of(total))), barrier});
}

/// Barriers in a loop, a branch or a function that the whole group takes alike.
GroupStatement Generator::uniform_flow(unsigned depth) {
  const Restore scope(scope_);
  const Restore context(context_);
  const unsigned draw = random_.below(3);
  if (draw == 0) {
    scope_.resize(globals_);
    GroupStatement body = group_statements(2, depth);
    const std::string name = fresh_name("f");
    function_text_ += fmt::format("void {}() {{\n{}}}\n", name, body.text);
    return {name + "();\n", std::move(body.run)};
  }
  if (draw == 1) {
    GroupStatement body = group_statements(2, depth);
    return {"if (gl_WorkGroupID.x != 1u) {\n" + body.text + "}\n",
            [run = std::move(body.run)](Machine& machine) {
              if (machine.group != 1) run(machine);
            }};
  }
  context_.repeats *= 3;
  const Place round = new_variable(types_.plain(u32), fresh_name("i"), Place::read_only, false);
  scope_.push_back(round);
  GroupStatement body = group_statements(2, depth);
  return {fmt::format("for (uint {0} = 0u; {0} < 2u + gl_WorkGroupID.x % 2u; ++{0}) {{\n{1}}}\n",
                      round.text, body.text),
          [variable = round.variable, run = std::move(body.run)](Machine& machine) {
            Cell& count = machine[variable][0];
            for (count = 0; count < 2 + machine.group % 2; ++count) run(machine);
          }};
}

GroupStatement Generator::group_statements(unsigned count, unsigned depth) {
  std::vector<GroupStatement> parts;
  while (parts.size() < count && (parts.empty() || size_ < size_limit_)) {
    const unsigned draw = random_.below(100);
    if (features_.barriers && draw < 25) {
      parts.push_back(exchange());
    } else if (features_.barriers && features_.atomics && draw < 35) {
      parts.push_back(shared_tally());
    } else if (features_.barriers && depth != 0 && draw < 50) {
      parts.push_back(uniform_flow(depth - 1));
    } else {
      parts.push_back(by_each(statement(4)));
    }
  }
  return in_order(std::move(parts));
}

GroupStatement Generator::main_function() {
  globals_ = scope_.size();
  size_ = work_ = 0;
  size_limit_ = random_.between(120, 260);
  std::vector<GroupStatement> parts{by_each(sequence(prologue_))};
  if (features_.barriers) parts.push_back(exchange());
  if (features_.subgroups) parts.push_back(by_each(subgroup_results()));
  for (std::size_t left = pictures_.size(); left != 0; --left)
    parts.push_back(by_each(picture_statement()));
  for (std::size_t i = functions_.size(); i-- != 0;) {
    if (functions_[i].is_called) continue;
    Maybe made = call(functions_[i], 2);
    if (!made) continue;
    parts.push_back(
        by_each(made->type != nullptr ? note(std::move(*made)) : discarded(std::move(*made))));
  }
  size_limit_ = std::max(size_limit_, size_ + 60);
  parts.push_back(group_statements(12, 1));

  // No barrier follows, so an invocation may leave early.
  std::vector<Statement> last;
  for (const Place& place : scope_) {
    if (place.kind == Place::writable ||
        (place.kind == Place::memory && place.text.starts_with('s')))
      last.push_back(note(value_of(place)));
  }
  context_.may_return = context_.is_main = true;
  size_limit_ = size_ + 25;
  last.push_back(block(3));
  last.push_back(assign(result_, value_of(hash_)));
  parts.push_back(by_each(sequence(std::move(last))));
  return in_order(std::move(parts));
}

}  // namespace crosskern::conformance::generate
