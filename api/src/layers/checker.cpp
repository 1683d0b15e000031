#include "layers/checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "record/program.hpp"

namespace crosskern::detail {
namespace {

using Kind = Finding::Kind;

// Both sides of a race report it.
std::string fold_key(const Finding& finding, const Site& site) {
  std::string here = fmt::format("{}:{}", finding.file, finding.line);
  std::string there = fmt::format("{}:{}", finding.other_file, finding.other_line);
  if (there < here) here.swap(there);
  return fmt::format("{} {} {} {} {}", name(finding.kind), here, there, finding.variable,
                     finding.kind == Kind::out_of_range ? site.text : "");
}

// Null unless the step is an instrumented dispatch.
const LogLayout* layout_of(const Step& step) {
  const auto* dispatch = std::get_if<DispatchStep>(&step.work);
  return dispatch != nullptr ? dispatch->program->log_layout() : nullptr;
}

}  // namespace

bool Checker::needs_each_step(std::span<const Step> steps) const {
  return std::ranges::any_of(steps, [](const Step& step) { return layout_of(step) != nullptr; });
}

void Checker::before(Step& step, const StepName& /*name*/) {
  const LogLayout* layout = layout_of(step);
  if (layout == nullptr) return;
  auto& dispatch = std::get<DispatchStep>(step.work);
  const auto [x, y, z] = dispatch.groups;
  const std::uint64_t size =
      4 * layout->size(dispatch.indirect.storage ? ~0ULL : std::uint64_t{x} * y * z);
  if (log_.size < size) log_ = queue().scratch(size);
  dispatch.log = log_.part(0, size);
  queue().run({FillStep{dispatch.log, Bytes(4)}});
}

void Checker::after(const Step& step, const StepName& name) {
  const LogLayout* layout = layout_of(step);
  if (layout == nullptr) return;
  const auto read = [&](std::uint64_t first, std::uint64_t count) {
    std::vector<std::uint32_t> words(count);
    queue().read(log_.part(first * 4, count * 4), std::as_writable_bytes(std::span(words)));
    return words;
  };
  const std::vector<std::uint32_t> records = read(0, layout->print_start());
  for (auto& [finding, site] :
       read_log(*layout, records, read(layout->print_start(), printed_words(*layout, records)))) {
    if (finding.kind == Kind::print || finding.kind == Kind::dropped) {
      report_in_shader(findings(), std::move(finding), name);
      continue;
    }
    // Later steps only pass the first NaN on.
    if (finding.kind == Kind::non_finite && std::exchange(saw_non_finite_, true)) continue;
    const auto [entry, is_new] = folded_.try_emplace(fold_key(finding, *site), pending_.size());
    if (is_new) {
      pending_.emplace_back(std::move(finding), name);
    } else {
      pending_[entry->second].first.count += finding.count;
    }
  }
}

void Checker::end() {
  folded_.clear();
  saw_non_finite_ = false;
  for (auto& [finding, step] : std::exchange(pending_, {}))
    report_in_shader(findings(), std::move(finding), step);
}

}  // namespace crosskern::detail
