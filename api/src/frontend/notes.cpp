#include "frontend/notes.hpp"

#include <algorithm>
#include <charconv>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

std::uint64_t to_number(std::string_view digits) {
  std::uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

// The bits of each number in a constant, in order.
std::optional<std::string> flatten(const Module& module, Id id) {
  const Instruction* constant = module.find(id);
  if (constant == nullptr) return std::nullopt;
  switch (constant->op) {
    case spv::OpConstantTrue: return " 1";
    case spv::OpConstantFalse: return " 0";
    case spv::OpConstant: {
      const std::uint64_t high = constant->operands.size() > 1 ? (*constant)[1] : 0;
      return fmt::format(" {}", high << 32U | (*constant)[0]);
    }
    case spv::OpConstantComposite: {
      std::string text;
      for (const Id part : constant->operands) {
        const auto numbers = flatten(module, part);
        if (!numbers) return std::nullopt;
        text += *numbers;
      }
      return text;
    }
    default: return std::nullopt;
  }
}

Value unflatten(const Member& member, std::span<const std::string_view>& numbers) {
  if (numbers.empty()) {
    support::fail(Errc::invalid_shader, "the note on a uniform's initializer is damaged");
  }
  if (member.shape == Member::Shape::scalar) {
    const std::uint64_t bits = to_number(numbers[0]);
    numbers = numbers.subspan(1);
    return support::load_number(member.scalar, reinterpret_cast<const std::byte*>(&bits));
  }
  Value::List parts;
  for (std::uint32_t i = 0; i < std::max(member.count, 1U); ++i) {
    for (const Member& part : member.members) parts.push_back(unflatten(part, numbers));
  }
  return parts;
}

}  // namespace

void number_undeclared_bindings(Module& module) {
  std::vector<Id> undeclared;
  std::uint32_t next = 0;
  for (const Instruction& global : module.globals()) {
    if (!module.decoration(global.result, spv::DecorationDescriptorSet)) continue;
    const std::uint32_t shifted =
        module.decoration(global.result, spv::DecorationBinding).value_or(0);
    next = std::max(next, shifted);
    if (shifted == 0) {
      undeclared.push_back(global.result);
    } else {
      module.decorate(global.result, spv::DecorationBinding, {shifted - 1});
    }
  }
  for (const Id id : undeclared) {
    module.decorate(id, spv::DecorationBinding, {next++});
    module.notes.push_back(fmt::format("undeclared {}", id));
  }
}

std::set<Id> undeclared_bindings(const Module& module) {
  std::set<Id> ids;
  for (const std::string& note : module.notes) {
    const auto words = support::split(note, ' ');
    if (words.size() == 2 && words[0] == "undeclared")
      ids.insert(static_cast<Id>(to_number(words[1])));
  }
  return ids;
}

void note_initializers(Module& module, const Module& probe, const std::set<std::string>& names) {
  std::map<std::string, Id> values;
  const auto record = [&](Id variable, Id value) {
    if (probe.find(variable) != nullptr) values.try_emplace(probe.name_of(variable), value);
  };
  for (const Instruction& global : probe.globals()) {
    if (global.op == spv::OpVariable && global.operands.size() > 1)
      record(global.result, global[1]);
  }
  probe.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpStore) record(in[0], in[1]);
  });
  for (const std::string& name : names) {
    const auto numbers = flatten(probe, values[name]);
    if (!numbers) {
      support::fail(Errc::invalid_shader, "{}: the initializer of uniform '{}' is not a constant",
                    module.name, name);
    }
    module.notes.push_back("initializer " + name + *numbers);
  }
}

void read_initializers(const Module& module, Member& block) {
  for (const std::string& note : module.notes) {
    const auto words = support::split(note, ' ');
    if (words.size() < 3 || words[0] != "initializer") continue;
    const auto member = std::ranges::find(block.members, words[1], &Member::name);
    auto numbers = std::span(words).subspan(2);
    if (member != block.members.end()) member->initializer = unflatten(*member, numbers);
  }
}

}  // namespace crosskern::detail
