// What `explain` has found, for people.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/report/formats.hpp"

namespace crosskern::cli {
namespace {

using detail::Contribution;

std::string spell_value(const Contribution& line) {
  return fmt::format("{}{}{}", line.variable.empty() ? "" : line.variable + " = ", line.value,
                     line.range.empty() ? "" : " (" + line.range + ")");
}

}  // namespace

std::string spell_explanation(const detail::Explanation& explanation) {
  std::string text =
      fmt::format("{} is {}, {}", explanation.element, explanation.value, explanation.verdict);
  const Contribution* last = nullptr;
  for (const Contribution& line : explanation.lines) {
    if (last == nullptr || std::tie(last->step, last->file) != std::tie(line.step, line.file))
      text +=
          fmt::format("\n{}, {}, group ({}):", line.step, line.file, fmt::join(line.group, ", "));
    text += fmt::format("\n{:>5} | {}\n      |   {} in invocation ({}){}", line.line, line.source,
                        spell_value(line), fmt::join(line.invocation, ", "),
                        line.count > 1 ? fmt::format(", the last of {} values", line.count) : "");
    last = &line;
  }
  if (const auto& first = explanation.departure) {
    text += fmt::format(
        "\n{}:{}: the device first departs here, with {} where the reference has {} [group ({}), "
        "invocation ({}), {}]"
        "\n{:>5} | {}",
        first->file, first->line, first->on_device, spell_value(*first),
        fmt::join(first->group, ", "), fmt::join(first->invocation, ", "), first->step, first->line,
        first->source);
  }
  for (const std::string& notice : explanation.notices) text += "\n" + notice;
  return text;
}

}  // namespace crosskern::cli
