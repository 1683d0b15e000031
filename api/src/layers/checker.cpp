#include "layers/checker.hpp"

#include <algorithm>
#include <utility>

#include "record/program.hpp"

namespace crosskern::detail {
namespace {

using Kind = Finding::Kind;

// Null unless the step is an instrumented dispatch.
const LogLayout* layout_of(const Step& step) {
  const auto* dispatch = std::get_if<DispatchStep>(&step.work);
  return dispatch != nullptr ? dispatch->program->log_layout() : nullptr;
}

}  // namespace

bool Checker::needs_each_step(std::span<const Step> steps) const {
  return std::ranges::any_of(steps, [](const Step& step) { return layout_of(step) != nullptr; });
}

void attach_log(Queue& queue, DispatchStep& dispatch, Region& room) {
  const auto [x, y, z] = dispatch.groups;
  const std::uint64_t size = 4 * dispatch.program->log_layout()->size(
                                     dispatch.indirect.storage ? ~0ULL : std::uint64_t{x} * y * z);
  if (room.size < size) room = queue.scratch(size);
  dispatch.log = room.part(0, size);
  queue.run({FillStep{dispatch.log, Bytes(4)}});
}

std::vector<Logged> read_log(Queue& queue, const DispatchStep& dispatch) {
  const LogLayout& layout = *dispatch.program->log_layout();
  const auto read = [&](std::uint64_t first, std::uint64_t count) {
    std::vector<std::uint32_t> words(count);
    queue.read(dispatch.log.part(first * 4, count * 4), std::as_writable_bytes(std::span(words)));
    return words;
  };
  const std::vector<std::uint32_t> records = read(0, layout.print_start());
  return read_log(layout, records, read(layout.print_start(), printed_words(layout, records)));
}

void Checker::before(Step& step, const StepName& /*name*/) {
  if (layout_of(step) != nullptr) attach_log(queue(), std::get<DispatchStep>(step.work), log_);
}

void Checker::after(const Step& step, const StepName& name) {
  if (layout_of(step) == nullptr) return;
  const auto& dispatch = std::get<DispatchStep>(step.work);
  for (auto& [finding, site] : read_log(queue(), dispatch)) {
    if (dispatch.program->waives(finding)) continue;
    if (finding.kind == Kind::print || finding.kind == Kind::dropped) {
      report_in_shader(findings(), std::move(finding), name);
      continue;
    }
    // Later steps only pass the first NaN on.
    if (finding.kind == Kind::non_finite && std::exchange(saw_non_finite_, true)) continue;
    const std::string detail = finding.kind == Kind::out_of_range ? site->text : "";
    repeats_.add_logged(std::move(finding), name, detail);
  }
}

void Checker::end() {
  saw_non_finite_ = false;
  repeats_.report(findings());
}

}  // namespace crosskern::detail
