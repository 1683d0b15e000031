#include "layers/judge/judge.hpp"

#include <fmt/format.h>

#include <cstring>

#include "frontend/shader_state.hpp"
#include "layers/judge/knowledge.hpp"
#include "layers/judge/tally.hpp"
#include "program/requirements.hpp"
#include "record/program.hpp"
#include "support/handles.hpp"

namespace crosskern::detail {
namespace {

using Kind = Finding::Kind;
using reference::Judged;
using reference::Verdict;

constexpr std::size_t most_decoded = 64;
// Fetching and copying this many bytes of input takes about as long as one instruction.
constexpr std::uint64_t bytes_per_instruction = 8;

// Vulkan does not say which invocations form a subgroup. Drivers take consecutive ones, but some
// start afresh with each row, and some choose the width for each kernel.
bool forms_plain_subgroups(const DeviceInfo& info, const StandIn* stand_in, const Program& kernel,
                           std::uint32_t width) {
  if (info.backend == Backend::reference && stand_in == nullptr) return true;
  const auto [x, y, z] = kernel.reflection().interface.group_size;
  const bool is_fixed =
      kernel.options().subgroup_size != 0 ||
      (stand_in != nullptr
           ? stand_in->subgroup_size != 0
           : kernel.options().full_subgroups ||
                 (info.subgroup_size != 0 && info.min_subgroup_size == info.max_subgroup_size));
  return is_fixed && (y * z == 1 || x % width == 0);
}

bool uses_address_at(const spirv::Module& module, const std::string& place) {
  bool found = false;
  module.for_each_instruction([&](const spirv::Instruction& in) {
    const bool accesses = in.op == spv::OpLoad || in.op == spv::OpStore || spirv::is_atomic(in.op);
    found = found || (accesses && module.storage(in[0]) == spv::StorageClassPhysicalStorageBuffer &&
                      module.locate(in.place) == place);
  });
  return found;
}

// A resource that only dead code reads is not bound once the optimizer has removed that code.
// Nor is a buffer that only dead code reaches. A bad read that matters is found where it is used,
// unless that use is dead too, as a branch with no effect is. Then its line has lost the read.
bool is_in_removed_code(const reference::Fault& fault, const Program& kernel) {
  const ShaderState& shader = *Handles::state(kernel.shader());
  if (!shader.unoptimized || fault.kind != Kind::out_of_range) return false;
  if (fault.reads_bad_address) return true;
  if (std::ranges::all_of(kernel.reflection().interface.resources, &Resource::used)) return false;
  if (!fault.bound.empty()) return std::ranges::count(fault.bound, 0) != 0;
  const std::string place = shader.unoptimized->locate(fault.place);
  return uses_address_at(*shader.unoptimized, place) && !uses_address_at(shader.module, place);
}

}  // namespace

bool Judge::needs_each_step(std::span<const Step> steps) const {
  return case_ || std::ranges::any_of(steps, [](const Step& step) {
           return std::holds_alternative<DispatchStep>(step.work);
         });
}

void Judge::begin_case(JudgeOptions options) {
  case_ = std::move(options);
  stand_in_.reset();
  budget_ = step_ = 0;
  tally_ = {};
  decoded_.clear();
  kept_.clear();
}

std::shared_ptr<const Decoded> Judge::decode(const std::shared_ptr<Program>& kernel,
                                             std::uint32_t subgroup_size) {
  if (decoded_.size() == most_decoded) decoded_.clear();
  std::shared_ptr<const Decoded>& known = decoded_[{kernel, subgroup_size}];
  if (!known) known = std::make_shared<const Decoded>(*kernel, subgroup_size);
  return known;
}

void Judge::before(Step& step, const StepName& name) {
  auto* dispatch = std::get_if<DispatchStep>(&step.work);
  current_ = {};
  found_.clear();
  repeats_.overrule({});
  if (dispatch == nullptr) return;
  if (!case_) {
    budget_ = checks_.reference_budget;
  } else if (std::exchange(step_, name.number) != name.number) {
    budget_ += std::min(case_->budget, reference::unlimited - budget_);
  }
  Replay work{*dispatch, name, inputs_of(*dispatch)};
  if (dispatch->indirect.storage) {
    std::memcpy(work.step.groups.data(), contents(dispatch->indirect).data(),
                sizeof work.step.groups);
    // The queue refuses such a dispatch.
    const auto& limits = queue().traits().info.limits.group_count;
    if (!std::ranges::equal(work.step.groups, limits, std::less_equal{})) return;
  }
  replay(std::move(work));
  const auto hangs = [](const Finding& finding) {
    return finding.kind == Kind::runaway_loop || finding.kind == Kind::divergent_barrier;
  };
  if (stand_in_ || std::ranges::any_of(found_, hangs)) {
    dispatch->groups = {};
    dispatch->indirect = {};
  }
}

void Judge::replay(Replay work) {
  const DeviceInfo& info = queue().traits().info;
  const std::shared_ptr<Program> kernel = work.step.program;
  const auto [x, y, z] = work.step.groups;
  const std::uint64_t groups = std::uint64_t{x} * y * z;
  if (groups == 0) return;
  tally_.groups += groups;
  const auto replay = std::make_shared<Replay>(std::move(work));
  current_.replay = replay;
  const auto leave_out = [&](const std::string& why) {
    note_gap(replay->name, kernel->name(), "did not run it: " + why);
  };

  std::uint64_t size = 0;
  for (const Input& input : replay->inputs) size += input.region.size;
  if (size > reference::memory_limit / 2)
    return leave_out(fmt::format("its resources are over {} GiB", reference::memory_limit >> 31U));
  if (size / bytes_per_instruction >= budget_) return leave_out("it is over the budget");
  for (Input& input : replay->inputs) input.bytes = contents(input.region);

  std::uint32_t width = kernel->options().subgroup_size;
  if (width == 0 && stand_in_) width = stand_in_->subgroup_size;
  if (width == 0)
    width = info.subgroup_size != 0 ? info.subgroup_size : reference::default_subgroup_size;
  const bool is_unlimited = budget_ == reference::unlimited;
  if (!is_unlimited) budget_ -= size / bytes_per_instruction;
  reference::Job& job = current_.job;
  job = {.budget = budget_,
         .loop_budget = checks_.loop_budget,
         .finds_non_finite = checks_.non_finite,
         .knows_subgroups = forms_plain_subgroups(info, stand_in_.get(), *kernel, width)};
  const bool carries = case_ && case_->carries_ranges;
  ReplayCache* cache = case_ && !carries ? case_->cache.get() : nullptr;
  if (cache != nullptr) current_.result = cache->find(*replay, job, width);
  if (!current_.result) {
    try {
      current_.result = run(
          *replay, decode(kernel, width), job, [&](const Input& input, reference::Memory& memory) {
            if (const auto& known = input.region.storage->knowledge; carries && known)
              known->mark(input.region, memory);
          });
    } catch (const Error& error) {
      if (error.code() != Errc::unsupported) throw;
      return leave_out(error.what());
    }
    if (cache != nullptr) cache->add({replay, current_.result, job});
  }

  const reference::Outcome& outcome = current_.result->outcome;
  const reference::Program& program = current_.result->decoded->program;
  if (!is_unlimited) budget_ -= std::min(budget_, outcome.instructions);
  tally_.groups_run += outcome.groups_run.size();
  if (case_) tally_.coverage.add(coverage_of(program, outcome));
  for (const reference::Fault& fault : outcome.faults) report(fault, program);
  if (outcome.is_complete()) {
    // The checks in the shader know neither what orders atomics give, nor which values go unused.
    std::set<Kind> absent{Kind::race, Kind::uninitialized_read};
    for (const reference::Fault& fault : outcome.faults) absent.erase(fault.kind);
    repeats_.overrule(absent);
  } else if (!outcome.hangs) {
    note_gap(
        replay->name, kernel->name(),
        fmt::format("ran {} of {} groups: {}", outcome.groups_run.size(), groups,
                    outcome.gave_up.empty() ? "the rest are over the budget" : outcome.gave_up));
  }
  if (case_ && program.uses_subgroups && kernel->options().subgroup_size == 0) try_other_widths();
}

void Judge::try_other_widths() {
  const Replay& replay = *current_.replay;
  reference::Job job = current_.job;
  job.knows_subgroups = true;
  std::shared_ptr<const Result> first;
  for (const std::uint32_t width : case_->subgroup_sizes) {
    const auto result = run(replay, decode(replay.step.program, width), job);
    const reference::Program& program = result->decoded->program;
    for (const reference::Fault& fault : result->outcome.faults)
      report(fault, program, fmt::format(", where a subgroup has {} lanes", width));
    if (!first) {
      first = result;
    } else if (const auto fault = find_width_dependence(replay, job, *first, *result)) {
      report(*fault, program);
    }
  }
}

// What can change no output counts only where its own check is on.
void Judge::report(const reference::Fault& fault, const reference::Program& program,
                   std::string_view suffix) {
  if (fault.is_harmless && !(fault.kind == Kind::race ? checks_.races : checks_.bounds)) return;
  if (is_in_removed_code(fault, *current_.replay->step.program)) return;
  const spirv::Module& module = program.module;
  Finding finding{.kind = fault.kind,
                  .failure = fault.kind != Kind::out_of_range_fetch,
                  .message = fault.text + std::string(suffix),
                  .file = module.file_of(fault.place),
                  .line = fault.place.line,
                  .other_file = fault.other.line != 0 ? module.file_of(fault.other) : "",
                  .other_line = fault.other.line,
                  .variable = fault.variable,
                  .index = fault.index,
                  .bound = fault.bound,
                  .group = fault.group,
                  .invocation = fault.invocation,
                  .count = fault.count};
  const auto is_same = [&](const Finding& known) {
    return std::tie(known.kind, known.file, known.line) ==
           std::tie(finding.kind, finding.file, finding.line);
  };
  const bool is_repeat = (!suffix.empty() || fault.kind == Kind::subgroup_size) &&
                         std::ranges::any_of(found_, is_same);
  if (!is_repeat && !current_.replay->step.program->waives(finding))
    found_.push_back(std::move(finding));
}

void Judge::note_gap(const StepName& name, const std::string& shader, const std::string& why) {
  repeats_.add({.kind = Kind::not_judged,
                .failure = false,
                .message = "the reference " + why,
                .file = shader},
               name, name.text);
}

void Judge::after(const Step& step, const StepName& name) {
  if (const auto* copy = std::get_if<CopyStep>(&step.work)) copy_knowledge(copy->from, copy->to);
  if (const auto* fill = std::get_if<FillStep>(&step.work)) writing(fill->target, {});
  if (!current_.replay) return;
  const std::size_t inputs = current_.replay->inputs.size();
  current_.outputs.resize(inputs);
  current_.numbers.resize(inputs);
  current_.orders.resize(inputs);
  const auto& dispatch = std::get<DispatchStep>(step.work);
  if (stand_in_) take_results(dispatch);
  const bool has_run =
      (stand_in_ ? !current_.result || !current_.result->outcome.hangs
                 : dispatch.indirect.storage || dispatch.groups != reference::Triple{}) &&
      !repeats_.has_logged(Kind::runaway_loop) && !repeats_.has_logged(Kind::loop_cut);
  for (std::size_t i = 0; current_.result && has_run && i < inputs; ++i) {
    if (current_.replay->inputs[i].is_written) judge_output(i);
  }
  // A check that is compiled into the shader may have found the same, and names more of its place.
  std::erase_if(found_, [&](const Finding& finding) { return repeats_.has_logged(finding); });
  for (Finding& finding : std::exchange(found_, {})) repeats_.add(std::move(finding), name);
  if (case_ && current_.result && has_run) try_another_order();
  if (case_) remember();
  if (case_ && case_->keeps_dispatches) kept_.push_back(std::move(current_));
  current_ = {};
}

void Judge::take_results(const DispatchStep& dispatch) {
  for (const Input& input : inputs_of(dispatch)) {
    const auto result = stand_in_->results.find(input.region.storage->label);
    if (result != stand_in_->results.end())
      queue().write(Region::all(input.region.storage), result->second);
  }
}

void Judge::judge_output(std::size_t index) {
  const Replay& replay = *current_.replay;
  const Input& input = replay.inputs[index];
  const Result& result = *current_.result;
  const Bytes& actual = current_.outputs[index] = contents(input.region);
  std::vector<Judged>& numbers = current_.numbers[index];
  numbers = reference::judge(result.memories[index], actual, result.outcome);
  // A driver may write padding along with the members around it.
  std::erase_if(numbers, [&](const Judged& each) {
    return !each.write && !name_element(replay, input, each.offset);
  });
  const std::uint64_t before = tally_.contradicted;
  for (const Judged& each : numbers) count(tally_, each);
  const auto wrong = std::ranges::find(numbers, Verdict::contradicted, &Judged::verdict);
  if (wrong == numbers.end()) return;

  const reference::Program& program = result.decoded->program;
  const std::string& label = input.region.storage->label;
  const NamedElement element =
      name_element(replay, input, wrong->offset)
          .value_or(
              NamedElement{fmt::format("byte {} of '{}'", wrong->offset, label), wrong->number});
  const reference::Number number = wrong->write ? wrong->number : element.number;
  reference::Fault fault{.kind = Kind::contradicted,
                         .variable = label,
                         .index = {static_cast<std::int64_t>(input.region.offset + wrong->offset)}};
  fault.text = fmt::format(
      "{} is {} on {}, but the shader {} {}; {} of {} values are contradicted", element.name,
      spell_number(number, actual, wrong->offset),
      stand_in_ ? stand_in_->device + " (captured)" : device_label(queue().traits().info),
      !wrong->write              ? "leaves it at"
      : wrong->low < wrong->high ? "allows only"
                                 : "gives",
      wrong->write ? spell_range(number, wrong->bits, wrong->low, wrong->high)
                   : spell_number(number, input.bytes, wrong->offset),
      tally_.contradicted - before, numbers.size());
  if (!result.outcome.is_complete())
    fault.text += ", unless a group that did not run races with them";
  if (wrong->write) {
    fault.place = program.ops[wrong->write.op].source->place;
    fault.group = result.outcome.groups_run[wrong->group];
    fault.invocation = program.invocation(wrong->write.lane);
  }
  report(fault, program);
}

void Judge::try_another_order() {
  const Result& first = *current_.result;
  std::shared_ptr<const Result> second;
  for (std::size_t i = 0; i < current_.orders.size(); ++i) {
    if (current_.numbers[i].empty() || (first.memories[i].doubts & reference::by_order) == 0)
      continue;
    if (first.outcome.is_complete() && !first.outcome.is_racy) {
      reference::Job job = current_.job;
      job.is_rotated = true;
      job.budget =
          4 * first.outcome.instructions;  // A group may now wait for one that has not run.
      job.loop_budget = std::min(job.loop_budget, job.budget);
      if (!second) second = run(*current_.replay, first.decoded, job);
      current_.orders[i] = check_order(first, *second, i, current_.outputs[i]);
    }
    const auto [dependence, holds] = current_.orders[i];
    for (Judged& each : current_.numbers[i]) {
      if ((each.doubt & reference::by_order) == 0) continue;
      if (!holds) each.doubt = reference::by_range;  // Two devices must then agree on it.
      if (dependence != Dependence::none && dependence != Dependence::places) ++tally_.unordered;
    }
  }
}

void Judge::remember() {
  const std::vector<Input>& inputs = current_.replay->inputs;
  const Result* result = current_.result.get();
  Lineage lineage;
  for (const Input& input : inputs) {
    if (const auto& known = input.region.storage->knowledge; known && input.is_read)
      lineage.add(known->lineage(input.region));
  }
  if (result != nullptr && result->decoded->program.uses_subgroups)
    lineage.add({0, result->decoded->program.subgroup_size});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_written) continue;
    const Region& region = inputs[i].region;
    Knowledge& knowledge = edit_knowledge(*region.storage);
    const auto add_area = [&](std::uint64_t begin, std::uint64_t end, reference::Doubt doubt,
                              bool is_judged) {
      Knowledge::Area area{region.offset + begin, region.offset + end, lineage, is_judged};
      area.lineage.doubt |= doubt;
      knowledge.areas.push_back(area);
    };
    const auto open = result != nullptr ? std::span(result->memories[i].open_areas)
                                        : std::span<const reference::OpenArea>();
    std::uint64_t written = 0;
    std::vector<KnownNumber> numbers;
    auto [order, holds] = current_.orders[i];
    // Both orders started from one order of an earlier step's results.
    if (order == Dependence::none && (lineage.doubt & reference::by_order) != 0)
      order = Dependence::unknown;
    for (const Judged& each : current_.numbers[i]) {
      numbers.push_back({each, lineage, order, holds});
      numbers.back().offset += region.offset;
      written += each.number.bytes();
    }
    const bool is_complete = result != nullptr && result->outcome.is_complete();
    if (!is_complete || written == region.size) knowledge.forget(region);
    if (!is_complete) {
      // The groups that did not run are taken to depend on order if those that ran do.
      const bool follows_order =
          result != nullptr && (result->memories[i].doubts & reference::by_order) != 0;
      add_area(0, region.size, reference::by_range | (follows_order ? reference::by_order : 0),
               false);
    }
    for (const reference::OpenArea& area : open) {
      if (!area.is_old && holds)
        add_area(area.begin, area.end, area.doubt, area.doubt == reference::by_order);
    }
    knowledge.learn(std::move(numbers));
  }
}

void Judge::writing(const Region& target, std::span<const std::byte> /*data*/) {
  if (target.storage->knowledge) edit_knowledge(*target.storage).forget(target);
}

}  // namespace crosskern::detail
