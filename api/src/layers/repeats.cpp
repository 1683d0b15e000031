#include "layers/repeats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace crosskern::detail {

void Repeats::add(Finding finding, const StepName& step, std::string_view detail) {
  // Both sides of a race report it.
  std::string here = fmt::format("{}:{}", finding.file, finding.line);
  std::string there = fmt::format("{}:{}", finding.other_file, finding.other_line);
  if (there < here) here.swap(there);
  const auto [entry, is_new] = index_.try_emplace(
      fmt::format("{} {} {} {} {}", name(finding.kind), here, there, finding.variable, detail),
      pending_.size());
  if (is_new) {
    pending_.emplace_back(std::move(finding), step);
  } else {
    pending_[entry->second].first.count += finding.count;
  }
}

void Repeats::add_logged(Finding finding, const StepName& step, std::string_view detail) {
  if (overruled_.contains(finding.kind)) return;
  logged_.emplace(finding.kind, finding.file, finding.line);
  add(std::move(finding), step, detail);
}

bool Repeats::has_logged(const Finding& finding) const {
  return logged_.contains({finding.kind, finding.file, finding.line}) ||
         (finding.kind == Finding::Kind::race &&
          logged_.contains({finding.kind, finding.other_file, finding.other_line}));
}

bool Repeats::has_logged(Finding::Kind kind) const {
  return std::ranges::any_of(logged_, [&](const auto& each) { return std::get<0>(each) == kind; });
}

void Repeats::report(Findings& findings) {
  index_.clear();
  logged_.clear();
  for (auto& [finding, step] : std::exchange(pending_, {}))
    report_in_shader(findings, std::move(finding), step);
}

}  // namespace crosskern::detail
