// Finds the operation through which an output depends on the size of a subgroup.
#include <fmt/format.h>

#include <ranges>

#include "layers/judge/judge.hpp"

namespace crosskern::detail {
namespace {

using reference::Judged;
using reference::Op;
using reference::Verdict;

struct Difference {
  std::size_t input = 0;
  Judged number;  ///< As the first run has it.
};

// The first number that the first run writes and that the second cannot have too.
std::optional<Difference> first_difference(const Replay& replay, const Result& first,
                                           const Result& second) {
  for (std::size_t i = 0; i < replay.inputs.size(); ++i) {
    if (!replay.inputs[i].is_written) continue;
    const std::vector<Judged> theirs = judge(second.memories[i], first.bytes[i], second.outcome);
    for (const Judged& own : judge(first.memories[i], second.bytes[i], first.outcome)) {
      if (own.verdict != Verdict::contradicted || !own.write) continue;
      const auto other = std::ranges::lower_bound(theirs, own.offset, {}, &Judged::offset);
      if (other == theirs.end() || other->offset != own.offset ||
          other->verdict != Verdict::contradicted)
        continue;
      if (!(own.low < own.high) || own.high < other->low || other->high < own.low)
        return {{i, own}};
    }
  }
  return std::nullopt;
}

bool reads_subgroup_input(const reference::Program& program, const Op& op) {
  return std::ranges::any_of(program.built_ins, [&](const auto& input) {
    return reference::is_of_subgroups(input.first) && !op.in.empty() && !op.in[0].is_constant &&
           op.in[0].slot - input.second.slot < input.second.count;
  });
}

// The last subgroup operation in the output's history, or else the shader's first use of subgroups.
const Op& culprit(const Replay& replay, reference::Job job, const Result& result,
                  const Difference& difference) {
  const reference::Program& program = result.decoded->program;
  job.traced_group = result.outcome.groups_run[difference.number.group];
  const auto traced = run(replay, result.decoded, job);
  if (const auto& trace = traced->outcome.trace) {
    const std::vector<std::uint32_t> history =
        trace->history(trace->writer(traced->memories[difference.input], difference.number.offset));
    for (const std::uint32_t step : std::views::reverse(history)) {
      if (const Op& op = program.ops[trace->steps[step].op]; op.role == Op::Role::across) return op;
    }
  }
  const auto first = std::ranges::find_if(program.ops, [&](const Op& op) {
    return op.role == Op::Role::across || reads_subgroup_input(program, op);
  });
  return first != program.ops.end() ? *first : program.ops[difference.number.write.op];
}

}  // namespace

std::optional<reference::Fault> find_width_dependence(const Replay& replay,
                                                      const reference::Job& job,
                                                      const Result& first, const Result& second) {
  for (const auto& [a, b] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    const auto difference = first_difference(replay, *a, *b);
    if (!difference) continue;
    const Judged& number = difference->number;
    const Input& input = replay.inputs[difference->input];
    const reference::Program& program = a->decoded->program;
    const auto element = name_element(replay, input, number.offset);
    return {
        {.kind = Finding::Kind::subgroup_size,
         .place = culprit(replay, job, *a, *difference).source->place,
         .other = program.ops[number.write.op].source->place,
         .variable = input.region.storage->label,
         .text = fmt::format(
             "a result depends on the size of a subgroup: {} is {} with {} lanes, and {} with {}",
             element ? element->name : input.region.storage->label,
             to_text(number.number, number.bits), program.subgroup_size,
             spell_number(number.number, b->bytes[difference->input], number.offset),
             b->decoded->program.subgroup_size),
         .group = a->outcome.groups_run[number.group],
         .invocation = program.invocation(number.write.lane)}};
  }
  return std::nullopt;
}

}  // namespace crosskern::detail
