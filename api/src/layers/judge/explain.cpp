// Leads from one output back through the lines and values that made it.
#include <fmt/format.h>

#include <cstring>
#include <ranges>

#include "layers/device_state.hpp"
#include "layers/judge/probe.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"

namespace crosskern::detail {
namespace {

using reference::Judged;
using reference::Verdict;
using TraceStep = reference::Trace::Step;

// Printing for more lanes than this, one by one, makes too large a shader.
constexpr std::size_t most_named_lanes = 8;

/// A number that a dispatch has written.
struct Output {
  const Judgement* judgement = nullptr;
  std::size_t input = 0;
  const Judged* number = nullptr;

  [[nodiscard]] const Input& resource() const { return judgement->replay->inputs[input]; }
  [[nodiscard]] std::string name() const {
    const auto element = name_element(*judgement->replay, resource(), number->offset);
    return element ? element->name
                   : fmt::format("byte {} of {}", number->offset, resource().region.storage->label);
  }
};

template <class Judgements, class Wanted>
std::optional<Output> find_output(const Judgements& judgements, const Wanted& wanted) {
  for (const Judgement& judgement : judgements) {
    for (std::size_t i = 0; i < judgement.numbers.size(); ++i) {
      for (const Judged& number : judgement.numbers[i]) {
        if (const Output output{&judgement, i, &number}; wanted(output)) return output;
      }
    }
  }
  return std::nullopt;
}

bool is_undefined(const Output& output) {
  const Result& result = *output.judgement->result;
  const spirv::Place store = result.decoded->program.ops[output.number->write.op].source->place;
  return output.number->verdict == Verdict::undecided &&
         std::ranges::any_of(result.outcome.faults, [&](const reference::Fault& fault) {
           return !fault.is_harmless && (fault.other == store || fault.place == store);
         });
}

std::optional<Output> choose(const std::vector<Judgement>& all, const std::string& element,
                             const std::optional<Position>& suspect) {
  const auto is_named = [&](const Output& output) {
    if (element.empty()) return true;
    if (!element.starts_with(output.resource().region.storage->label)) return false;
    const std::string name = output.name();
    return name == element ||
           (name.starts_with(element) && std::strchr("[.(", name[element.size()]) != nullptr);
  };
  const auto is_wrong = [&](const Output& output) {
    return (output.number->verdict == Verdict::contradicted || is_undefined(output)) &&
           is_named(output);
  };
  const auto is_suspect = [&](const Output& output) {
    const Region& region = output.resource().region;
    return suspect && suspect->second == region.offset + output.number->offset &&
           suspect->first == region.storage->label && is_named(output);
  };
  const bool is_one = element.find_first_of("[.(") != std::string::npos;
  auto output = is_one ? std::nullopt : find_output(all, is_wrong);
  if (!output) output = find_output(std::views::reverse(all), is_suspect);
  if (!output) output = find_output(std::views::reverse(all), is_named);
  if (output || element.empty()) return output;
  const auto example = find_output(std::views::reverse(all), [](const Output&) { return true; });
  support::fail(Errc::invalid_argument, "no group that the reference ran writes '{}'{}", element,
                example ? "; an element is named like '" + example->name() + "'" : "");
}

std::string describe(const Judged& number) {
  const std::string range = spell_range(number.number, number.bits, number.low, number.high);
  if (!number.write) return "contradicted: the shader does not write it";
  if (number.verdict == Verdict::undecided) {
    return fmt::format("undecided: {}", (number.doubt & reference::by_order) != 0
                                            ? "it depends on the order in which invocations run"
                                            : "more than one result is legal, or it is undefined");
  }
  return fmt::format("{}: the shader {} {}",
                     number.verdict == Verdict::confirmed ? "confirmed" : "contradicted",
                     number.low < number.high ? "allows" : "gives", range);
}

bool allows(const TraceStep& step, std::uint64_t bits) {
  const reference::Cell& cell = step.value;
  const double own = reference::value_of(cell.bits, step.number);
  const double value = reference::value_of(bits, step.number);
  if (cell.doubt != 0 || bits == cell.bits) return true;
  if (!step.number.is_real()) return false;
  const double flushed = reference::Rules::of(step.number).smallest;
  return !std::isfinite(own) ||
         (value >= own - cell.below - flushed && value <= own + cell.above + flushed);
}

/// The part of one dispatch in an output.
class Chapter {
 public:
  explicit Chapter(const Output& output)
      : judgement_(*output.judgement),
        program_(judgement_.result->decoded->program),
        group_(judgement_.result->outcome.groups_run[output.number->group]) {
    reference::Job job = judgement_.job;
    job.traced_group = group_;
    job.budget = reference::unlimited;
    traced_ = run(*judgement_.replay, judgement_.result->decoded, job);
    history_ =
        trace().history(trace().writer(traced_->memories[output.input], output.number->offset));
  }

  [[nodiscard]] bool is_cut() const { return trace().is_cut; }

  [[nodiscard]] std::vector<Contribution> lines() const {
    std::vector<Contribution> lines;
    std::map<spirv::Place, std::pair<std::size_t, bool>>
        seen;  // The index, and whether it shows a store.
    for (const std::uint32_t index : history_) {
      const TraceStep& step = trace().steps[index];
      const bool is_store =
          step.kind == TraceStep::Kind::stored || step.kind == TraceStep::Kind::branch;
      const auto [entry, is_new] =
          seen.try_emplace(program_.ops[step.op].source->place, lines.size(), false);
      if (is_new) lines.emplace_back();
      auto& [at, shows_store] = entry->second;
      const std::uint64_t count = lines[at].count + (is_store ? 1 : 0);
      if (is_store || !shows_store) lines[at] = contribution(step);
      lines[at].count = count;
      shows_store = shows_store || is_store;
    }
    return lines;
  }

  /// Looks at all that the history's invocations did, as a wrong branch is in no history.
  std::optional<Contribution> departure(DeviceState& device) const {
    std::set<reference::Lane> lanes;
    for (const std::uint32_t index : history_) lanes.insert(trace().steps[index].lane);
    const Probed probed = probe(device, judgement_, group_,
                                lanes.size() <= most_named_lanes ? lanes : decltype(lanes){});
    // A number that is decided on a path in doubt need not be the one that the device met there.
    std::set<reference::Lane> in_doubt;
    for (const TraceStep& step :
         std::span(trace().steps).first(history_.empty() ? 0 : history_.back() + 1)) {
      if (step.kind == TraceStep::Kind::branch && step.value.doubt != 0) in_doubt.insert(step.lane);
      const auto found = probed.find({step.op, step.lane});
      if (step.kind == TraceStep::Kind::computed || step.kind == TraceStep::Kind::read ||
          found == probed.end() || step.visit >= found->second.size() ||
          in_doubt.contains(step.lane) || !lanes.contains(step.lane)) {
        continue;
      }
      const std::uint64_t bits = found->second[step.visit].at(step.component);
      if (allows(step, bits)) continue;
      Contribution first = contribution(step);
      first.on_device = to_text(step.number, bits);
      return first;
    }
    return std::nullopt;
  }

  /// The number that it read and that an earlier dispatch wrote: a wrong one, or else the first.
  [[nodiscard]] std::optional<Output> source(std::span<const Judgement> earlier) const {
    std::optional<Output> first;
    for (const std::uint32_t index : history_) {
      const TraceStep& step = trace().steps[index];
      if (step.kind != TraceStep::Kind::read || step.value.origin != 0) continue;
      for (std::size_t i = 0; i < judgement_.replay->inputs.size(); ++i) {
        if (&traced_->memories[i] != step.memory) continue;
        const Region& region = judgement_.replay->inputs[i].region;
        const auto output = last_writer(earlier, region.storage.get(), region.offset + step.offset);
        if (output && output->number->verdict == Verdict::contradicted) return output;
        if (!first) first = output;
      }
    }
    return first;
  }

 private:
  [[nodiscard]] const reference::Trace& trace() const { return *traced_->outcome.trace; }

  static std::optional<Output> last_writer(std::span<const Judgement> all, const Storage* storage,
                                           std::uint64_t offset) {
    for (const Judgement& judgement : std::views::reverse(all)) {
      for (std::size_t i = 0; i < judgement.numbers.size(); ++i) {
        const Region& region = judgement.replay->inputs[i].region;
        const auto& numbers = judgement.numbers[i];
        const auto found =
            std::ranges::lower_bound(numbers, offset - region.offset, {}, &Judged::offset);
        if (region.storage.get() == storage && found != numbers.end() &&
            found->offset == offset - region.offset && found->write)
          return {{&judgement, i, &*found}};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Contribution contribution(const TraceStep& step) const {
    const reference::Op& op = program_.ops[step.op];
    const reference::Cell& cell = step.value;
    Contribution line{.step = judgement_.replay->name.text,
                      .file = program_.module.file_of(op.source->place),
                      .line = op.source->place.line,
                      .group = group_,
                      .invocation = program_.invocation(step.lane),
                      .count = 1,
                      .variable = op.name,
                      .value = to_text(step.number, cell.bits)};
    if (step.kind == TraceStep::Kind::branch) line.variable = "the condition";
    if (step.kind == TraceStep::Kind::computed) line.variable.clear();
    if (op.source->op == spv::OpReturnValue) line.variable = "the result";
    if (step.kind == TraceStep::Kind::stored && op.in.back().count > 1)
      line.variable += fmt::format(", number {}", step.component);
    for (std::size_t i = 0; i < judgement_.replay->inputs.size(); ++i) {
      if (&traced_->memories[i] != step.memory) continue;
      if (const auto element =
              name_element(*judgement_.replay, judgement_.replay->inputs[i], step.offset))
        line.variable = element->name;
    }
    const double value = reference::value_of(cell.bits, step.number);
    if (cell.doubt != 0) {
      line.range = reference::is_undefined(cell.doubt) ? "undefined" : "undecided";
    } else if (cell.has_range()) {
      line.range = spell_range(step.number, cell.bits, value - cell.below, value + cell.above);
    }
    return line;
  }

  const Judgement& judgement_;
  const reference::Program& program_;
  reference::Triple group_;
  std::shared_ptr<const Result> traced_;
  std::vector<std::uint32_t> history_;
};

}  // namespace

std::optional<Explanation> explain(const Device& device, const std::string& element,
                                   const std::optional<Position>& suspect) {
  DeviceState& state = *Handles::state(device);
  const std::vector<Judgement>& all = state.judge->kept();
  std::optional<Output> output = choose(all, element, suspect);
  if (!output) return std::nullopt;
  const Output& chosen = *output;
  Explanation explanation{
      .element = chosen.name(),
      .value = spell_number(chosen.number->number, chosen.judgement->outputs[chosen.input],
                            chosen.number->offset),
      .verdict = describe(*chosen.number)};
  while (output && output->number->write) {
    const Chapter chapter(*output);
    const std::vector<Contribution> lines = chapter.lines();
    explanation.lines.insert(explanation.lines.begin(), lines.begin(), lines.end());
    if (chapter.is_cut())
      explanation.notices.emplace_back("the group ran for longer than a trace can hold");
    if (output->number->verdict == Verdict::contradicted && !lines.empty()) {
      auto departure = chapter.departure(state);
      if (!departure) {
        explanation.notices.emplace_back(
            "with its values printed, the device departs nowhere before the output: the fault is "
            "in "
            "the last line, or printing hides it");
        departure = lines.back();
        departure->on_device =
            spell_number(output->number->number, output->judgement->outputs[output->input],
                         output->number->offset);
      }
      explanation.departure = departure;
    }
    output = chapter.source({all.data(), output->judgement});
  }
  return explanation;
}

}  // namespace crosskern::detail
