// Symptom: glslang folds some constant expressions wrongly, as suspects.cpp lists.
//
// Their right forms repeat their operands, and fit only some types. So one is used only where
// glslang shows that the two differ, by rejecting an index that their comparison picks.
#include <fmt/format.h>

#include <algorithm>

#include "frontend/repairs/repairs.hpp"
#include "frontend/repairs/suspects.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

// Each level of nesting at least doubles the text.
constexpr std::size_t longest_form = 1 << 16;

void put_in_place(TokenList& tokens, const Suspect& suspect, const std::string& text) {
  for (std::size_t at = suspect.first; at < suspect.end; ++at)
    tokens.replace(at, at == suspect.first ? text : "");
}

// One pass over one unit.
class Repair {
 public:
  Repair(const std::vector<std::string>& units, std::size_t unit, const Parser& parse)
      : units_(units), unit_(unit), parse_(parse), tokens_(units[unit]), repaired_(tokens_) {}

  /// The new text, if a fold was wrong. One around it waits for the next pass.
  std::optional<std::string> run() {
    const std::vector<Suspect> suspects = find_suspects(tokens_);
    if (suspects.empty() || compiles(suspects, false)) return std::nullopt;
    if (compiles(tokens_)) {
      search(suspects);
    } else {
      replace_sizes(suspects);
    }
    return repaired_.is_edited() ? std::optional(repaired_.text()) : std::nullopt;
  }

 private:
  [[nodiscard]] bool compiles(const TokenList& unit) const {
    std::vector<std::string> texts = units_;
    texts[unit_] = unit.text();
    return !parse_(texts).empty();
  }

  // With `any_result`, this fails only for a comparison that cannot stand in its place.
  [[nodiscard]] bool compiles(std::span<const Suspect> suspects, bool any_result) const {
    TokenList probe = tokens_;
    for (const Suspect& suspect : suspects) {
      probe.insert_before(suspect.first, fmt::format("(int[]({})[int({})] == 0 ? ",
                                                     any_result ? "0, 0" : "0", suspect.is_wrong));
      probe.replace(suspect.end - 1, fmt::format("{} : {})", probe.spelling(suspect.end - 1),
                                                 tokens_.join(suspect.first, suspect.end)));
    }
    return compiles(probe);
  }

  // Among suspects whose probe fails.
  void search(std::span<const Suspect> suspects) {
    if (suspects.size() == 1) {
      if (compiles(suspects, true)) replace(suspects[0]);
      return;
    }
    const auto holds_a_repair = [&](const Suspect& suspect) {
      return suspect.first < repaired_end_;
    };
    for (const auto half :
         {suspects.first(suspects.size() / 2), suspects.subspan(suspects.size() / 2)}) {
      if (!std::ranges::all_of(half, holds_a_repair) && !compiles(half, false)) search(half);
    }
  }

  // The unit does not compile, so no probe tells anything. A wrong size or index may be the cause.
  void replace_sizes(std::span<const Suspect> suspects) {
    for (const Suspect& suspect : suspects) {
      if (suspect.surely_fits && suspect.first >= repaired_end_ &&
          suspect.right_form.size() <= longest_form) {
        replace(suspect);
      }
    }
    // Each of the others must be shown to be wrong, and to be the only cause.
    for (const Suspect& suspect : suspects) {
      if (repaired_.is_edited() || !suspect.may_be_size) continue;
      TokenList trial = tokens_;
      put_in_place(trial, suspect,
                   fmt::format("(int[](0)[int(!({0}))] == 0 ? {1} : {1})", suspect.is_wrong,
                               suspect.right_form));
      if (compiles(trial)) replace(suspect);
    }
  }

  void replace(const Suspect& suspect) {
    const std::string text =
        tokens_.join(suspect.first, suspect.end - 1) + tokens_.spelling(suspect.end - 1);
    if (suspect.right_form.empty()) {
      support::fail(Errc::unsupported,
                    "glslang can get {:.60} wrong, and its repair needs the built-in roundEven(). "
                    "Give the shader's own roundEven another name",
                    text);
    }
    if (suspect.right_form.size() > longest_form) {
      support::fail(Errc::unsupported,
                    "glslang gets these constants wrong, and they are "
                    "nested too deeply to repair. Give inner results names with `const`: {:.60}...",
                    text);
    }
    put_in_place(repaired_, suspect, suspect.right_form);
    repaired_end_ = suspect.end;
  }

  const std::vector<std::string>& units_;
  std::size_t unit_;
  const Parser& parse_;
  const TokenList tokens_;
  TokenList repaired_;
  std::size_t repaired_end_ = 0;
};

}  // namespace

bool repair_folds(std::vector<std::string>& units, const Parser& parse) {
  bool is_changed = false;
  for (std::size_t unit = 0; unit < units.size();) {
    std::optional<std::string> text = Repair(units, unit, parse).run();
    if (text) units[unit] = std::move(*text);
    is_changed = is_changed || text;
    unit = text ? 0 : unit + 1;  // Earlier units may not have compiled without this repair.
  }
  return is_changed;
}

}  // namespace crosskern::detail
