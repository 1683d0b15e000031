#include "layers/checker.hpp"

#include <fmt/format.h>

#include <utility>

#include "record/program.hpp"

namespace crosskern::detail {
namespace {

using Kind = Finding::Kind;

// Both sides of a race report it.
std::string fold_key(const Finding& finding) {
  std::string here = fmt::format("{}:{}", finding.file, finding.line);
  std::string there = fmt::format("{}:{}", finding.other_file, finding.other_line);
  if (there < here) here.swap(there);
  const bool is_write = finding.message.starts_with("out-of-range write");
  return fmt::format("{} {} {} {} {}", name(finding.kind), here, there, finding.variable, is_write);
}

}  // namespace

double Checker::run(Step step, std::uint64_t number, bool timed) {
  auto* dispatch = std::get_if<DispatchStep>(&step.work);
  const LogLayout* layout = dispatch != nullptr ? dispatch->program->log_layout() : nullptr;
  std::vector<Step> steps;
  if (layout != nullptr) {
    const auto [x, y, z] = dispatch->groups;
    const std::uint64_t size =
        4 * layout->size(dispatch->indirect.storage ? ~0ULL : std::uint64_t{x} * y * z);
    if (log_.size < size) log_ = queue_.scratch(size);
    dispatch->log = log_.part(0, size);
    queue_.run({FillStep{dispatch->log, Bytes(4)}});
  }
  if (timed) steps.push_back({TimestampStep{}});
  steps.push_back(step);
  if (timed) steps.push_back({TimestampStep{}});
  const auto outcome = std::make_shared<Outcome>();
  queue_.wait(queue_.submit(queue_.prepare(steps), outcome));
  if (layout != nullptr) collect(*dispatch->program, step, number);
  return timed ? outcome->seconds[1] : 0;
}

void Checker::collect(const Program& program, const Step& step, std::uint64_t number) {
  const LogLayout& layout = *program.log_layout();
  const auto read = [&](std::uint64_t first, std::uint64_t count) {
    std::vector<std::uint32_t> words(count);
    queue_.read(log_.part(first * 4, count * 4), std::as_writable_bytes(std::span(words)));
    return words;
  };
  const std::vector<std::uint32_t> records = read(0, layout.print_start());
  for (Finding& finding :
       read_log(layout, records, read(layout.print_start(), printed_words(layout, records)))) {
    finding.step = number;
    finding.label = step.label;
    if (finding.kind == Kind::print || finding.kind == Kind::dropped) {
      complete_message(finding);
      findings_.report(finding);
      continue;
    }
    // Later steps only pass the first NaN on.
    if (finding.kind == Kind::non_finite && std::exchange(saw_non_finite_, true)) continue;
    const auto [entry, is_new] = folded_.try_emplace(fold_key(finding), pending_.size());
    if (is_new) {
      pending_.push_back(std::move(finding));
    } else {
      pending_[entry->second].count += finding.count;
    }
  }
}

void Checker::flush() {
  folded_.clear();
  saw_non_finite_ = false;
  for (Finding& finding : std::exchange(pending_, {})) {
    complete_message(finding);
    findings_.report(finding);
  }
}

}  // namespace crosskern::detail
