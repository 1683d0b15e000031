#include "backend_reference/machine/trace.hpp"

#include <ranges>
#include <set>

#include "backend_reference/machine/machine.hpp"

namespace crosskern::reference {

std::uint32_t Trace::writer(const Memory& memory, std::uint64_t offset) const {
  for (auto i = static_cast<std::uint32_t>(steps.size() - 1); i > 0; --i) {
    const Step& step = steps[i];
    if (step.kind == Step::Kind::stored && step.memory == &memory && offset >= step.offset &&
        offset < step.offset + step.number.bytes()) {
      return i;
    }
  }
  return 0;
}

std::vector<std::uint32_t> Trace::history(std::uint32_t step) const {
  std::vector<bool> is_needed(step + 1);
  is_needed[step] = true;
  std::vector<std::uint32_t> found;
  for (std::uint32_t i = step; i > 0; --i) {
    if (!is_needed[i]) continue;
    found.push_back(i);
    for (const std::uint32_t parent : parents_of(steps[i])) is_needed[parent] = true;
  }
  std::ranges::reverse(found);
  return found;
}

Tracer::Tracer(Machine& machine) : m_(machine), branches_(machine.program.lanes()) {}

std::uint32_t Tracer::add(Trace::Step step) {
  std::erase(parents_, 0);
  std::ranges::sort(parents_);
  parents_.erase(std::ranges::unique(parents_).begin(), parents_.end());
  const std::size_t bytes = trace->steps.size() * sizeof step + trace->parents.size() * 4;
  if (bytes > memory_limit / 4) {
    trace->is_cut = true;
    parents_.clear();
    return 0;
  }
  step.first_parent = static_cast<std::uint32_t>(trace->parents.size());
  step.parent_count = static_cast<std::uint32_t>(parents_.size());
  if (step.kind == Trace::Step::Kind::stored) step.visit = visits_[{step.op, step.lane}];
  if (step.kind == Trace::Step::Kind::branch) step.visit = visits_[{step.op, step.lane}]++;
  trace->parents.insert(trace->parents.end(), parents_.begin(), parents_.end());
  parents_.clear();
  trace->steps.push_back(step);
  return static_cast<std::uint32_t>(trace->steps.size() - 1);
}

void Tracer::add_parents(const Op& op, std::uint32_t component, Lane lane) {
  for (const Value& operand : op.in) {
    const Rows rows = m_.rows(operand);
    if (op.role == Op::Role::by_number && operand.count == op.result.count) {
      parents_.push_back(rows(component, lane).origin);
      continue;
    }
    for (std::uint32_t i = 0; i < operand.count; ++i) parents_.push_back(rows(i, lane).origin);
  }
}

void Tracer::after(const Op& op) {
  const Rows out = m_.rows(op.result);
  const std::uint32_t width = m_.program.subgroup_size;
  for (const Lane lane : m_.active) {
    for (std::uint32_t i = 0; op.role != Op::Role::other && i < op.result.count; ++i) {
      Cell& cell = out(i, lane);
      Trace::Step step{
          .lane = lane, .number = op.result.number, .op = op.index, .component = i, .value = cell};
      if (op.role == Op::Role::assignment) {
        step.kind = Trace::Step::Kind::stored;
        if (!op.leaves.empty()) step.number = op.leaves[i].number;
        cell.origin = access(step, 0);
        continue;
      }
      // An operation that copies a number keeps its origin, and needs no other operand of that
      // kind.
      parents_.push_back(cell.origin);
      const bool is_across = op.role == Op::Role::across && cell.origin == 0;
      for (const Lane other : is_across ? std::span<const Lane>(m_.active) : std::span(&lane, 1)) {
        if (other / width == lane / width) add_parents(op, i, other);
      }
      cell.origin = add(step);
    }
    if (op.role == Op::Role::assignment || !op.targets.empty()) ++visits_[{op.index, lane}];
  }
}

std::uint32_t Tracer::access(Trace::Step step, std::uint32_t pointer) {
  parents_ = {step.value.origin, pointer};
  const auto& inside = branches_[step.lane];
  if (step.kind != Trace::Step::Kind::read && !inside.empty())
    parents_.push_back(inside.back().second);
  return add(step);
}

std::uint32_t Tracer::combined(const Op& op, Lane lane, const Cell& old, const Cell& next,
                               Number number) {
  parents_ = {old.origin};
  add_parents(op, 0, lane);
  return add({.lane = lane, .number = number, .op = op.index, .value = next});
}

void Tracer::branch(const Op& op, Lane lane, const Cell& selector, std::uint32_t join) {
  auto& inside = branches_[lane];
  // The next test of a loop takes the place of the last.
  if (!inside.empty() && inside.back().first == join &&
      trace->steps[inside.back().second].op == op.index)
    inside.pop_back();
  const std::uint32_t step = access({.kind = Trace::Step::Kind::branch,
                                     .lane = lane,
                                     .number = op.in[0].number,
                                     .op = op.index,
                                     .value = selector},
                                    0);
  inside.emplace_back(join, step);
}

void Tracer::arrive(Lane lane, std::uint32_t block) {
  auto& inside = branches_[lane];
  while (!inside.empty() && inside.back().first == block) inside.pop_back();
}

}  // namespace crosskern::reference
