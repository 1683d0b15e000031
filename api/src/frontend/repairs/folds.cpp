// Symptom: glslang folds some constant expressions wrongly, as suspects.cpp lists.
//
// Their right forms repeat their operands, and fit only some types. So one is used only where
// glslang shows that the two are constants and differ, by rejecting an index that their comparison
// picks. That works in a shader with errors too, as one with a wrongly folded size has.
#include <fmt/format.h>

#include <charconv>

#include "frontend/repairs/repairs.hpp"
#include "frontend/repairs/suspects.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

// Each level of nesting at least doubles the text.
constexpr std::size_t longest_form = 1 << 16;
constexpr std::string_view probe_file = "crosskern_probe";
constexpr std::string_view telling_index = "1987654321";

// Each probe follows its suspect, on the line of `probe_file` that has the suspect's index plus
// one.
std::string with_probes(TokenList probed, const std::vector<Suspect>& suspects) {
  const TokenList tokens = probed;
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    const Suspect& suspect = suspects[i];
    probed.insert_before(suspect.first, "(true ? ");
    probed.replace(
        suspect.end - 1,
        fmt::format("{0} :\n#line {1} \"{2}\"\nint[](0)[int({3}) * {4}] != 0 ? {5} : {5})\n"
                    "#line 1 \"shader\"\n",
                    probed.spelling(suspect.end - 1), i + 1, probe_file, suspect.is_wrong,
                    telling_index, tokens.join(suspect.first, suspect.end)));
  }
  return probed.text();
}

std::vector<Suspect> find_wrong_folds(const TokenList& tokens, const ErrorFinder& find_errors) {
  const std::string start = fmt::format("ERROR: {}:", probe_file);
  std::vector<Suspect> suspects = find_suspects(tokens);
  // Going on after the shader's own errors can crash glslang. So then each parse finds one fold.
  const bool goes_on =
      !suspects.empty() && !support::contains(find_errors(tokens.text(), false), "ERROR: ");
  while (!suspects.empty()) {
    std::set<std::size_t> wrong;
    std::set<std::size_t> unfit;
    const std::string log = find_errors(with_probes(tokens, suspects), goes_on);
    for (const std::string_view line : support::split(log, '\n')) {
      if (!line.starts_with(start) || support::contains(line, "compilation terminated")) continue;
      std::size_t number = 0;
      std::from_chars(line.data() + start.size(), line.data() + line.size(), number);
      if (number - 1 < suspects.size())
        (support::contains(line, telling_index) ? wrong : unfit).insert(number - 1);
    }
    std::vector<Suspect> kept;
    for (const std::size_t i : wrong) {
      if (!unfit.contains(i)) kept.push_back(suspects[i]);
    }
    if (!kept.empty() || unfit.empty()) return kept;
    // A probe that does not compile may have spoiled a constant that others need.
    for (std::size_t i = 0; i < suspects.size(); ++i) {
      if (!unfit.contains(i)) kept.push_back(std::move(suspects[i]));
    }
    suspects = std::move(kept);
  }
  return {};
}

void require_form(const TokenList& tokens, const Suspect& suspect) {
  const std::string text =
      tokens.join(suspect.first, suspect.end - 1) + tokens.spelling(suspect.end - 1);
  if (suspect.right_form.empty()) {
    support::fail(Errc::unsupported,
                  "glslang can get {:.60} wrong, and its repair needs the built-in roundEven(). "
                  "Give the shader's own roundEven another name",
                  text);
  }
  if (suspect.right_form.size() > longest_form) {
    support::fail(Errc::unsupported,
                  "glslang gets `%`, abs(), sign() or round() of constants wrong, and these are "
                  "nested too deeply to repair. Give inner results names with `const`: {:.60}...",
                  text);
  }
}

// Returns whether a fold was wrong. One around it waits for the next pass.
bool repair_innermost(std::string& unit, const ErrorFinder& find_errors) {
  TokenList tokens(unit);
  std::size_t repaired_end = 0;
  for (const Suspect& suspect : find_wrong_folds(tokens, find_errors)) {
    if (suspect.first < repaired_end) continue;
    require_form(tokens, suspect);
    for (std::size_t at = suspect.first; at < suspect.end; ++at)
      tokens.replace(at, at == suspect.first ? suspect.right_form : "");
    repaired_end = suspect.end;
  }
  if (repaired_end != 0) unit = tokens.text();
  return repaired_end != 0;
}

}  // namespace

bool repair_folds(std::vector<std::string>& units, const ErrorFinder& find_errors) {
  bool is_changed = false;
  for (std::string& unit : units) {
    while (repair_innermost(unit, find_errors)) is_changed = true;
  }
  return is_changed;
}

}  // namespace crosskern::detail
