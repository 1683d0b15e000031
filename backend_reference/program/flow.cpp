#include "backend_reference/program/flow.hpp"

#include <set>

namespace crosskern::reference {
namespace {

// `arguments` is null in the function where the search began, whose parameters stay as they are.
void add_effects(const Program& program, std::uint32_t index, const std::vector<Root>* arguments,
                 Effects& effects);

void add_function(const Program& program, std::uint32_t function,
                  const std::vector<Root>& arguments, Effects& effects) {
  for (std::uint32_t block = program.functions[function].first_block;
       block < program.blocks.size() && program.blocks[block].function == function; ++block) {
    add_effects(program, block, &arguments, effects);
  }
}

void add_effects(const Program& program, std::uint32_t index, const std::vector<Root>* arguments,
                 Effects& effects) {
  const Block& block = program.blocks[index];
  effects.repeats = effects.repeats || block.loop_end != 0;
  for (std::uint32_t i = block.first_op; i < block.last_op; ++i) {
    const Op& op = program.ops[i];
    if (op.result.lasts) effects.values.push_back(op.result);
    std::vector<Root> roots = op.targets;
    for (Root& root : roots) {
      if (root.parameter && arguments != nullptr) root = arguments->at(*root.parameter);
    }
    if (op.source->op == spv::OpFunctionCall && !op.words.empty()) {
      add_function(program, op.words[0], roots, effects);
      continue;
    }
    for (const Root& root : roots) effects.targets.push_back({root, op.cost});
  }
}

}  // namespace

Region region_after(const Program& program, std::uint32_t block) {
  const std::uint32_t exit = program.exit_of(program.blocks[block].function);
  Region region;
  std::set<std::uint32_t> inside;
  std::set<std::uint32_t> frontier;
  const auto follow = [&](const Block& from) {
    if (from.targets.empty() && program.ops[from.last_op].source->op != spv::OpUnreachable)
      frontier.insert(exit);
    for (const std::uint32_t target : from.targets) {
      if (!inside.contains(target)) frontier.insert(target);
    }
  };
  follow(program.blocks[block]);
  while (frontier.size() > 1) {
    const std::uint32_t next = frontier.extract(frontier.begin()).value();
    inside.insert(next);
    add_effects(program, next, nullptr, region.effects);
    follow(program.blocks[next]);
  }
  region.join = frontier.empty() ? exit : *frontier.begin();
  // What the branch's own block gives to phis counts on some paths only.
  const Block& start = program.blocks[block];
  for (std::uint32_t i = start.first_op; i < start.last_op; ++i) {
    if (program.ops[i].source == program.ops[start.last_op].source)
      region.effects.values.push_back(program.ops[i].result);
  }
  return region;
}

Effects effects_of_entry(const Program& program) {
  Effects effects;
  add_function(program, program.entry, {}, effects);
  return effects;
}

}  // namespace crosskern::reference
