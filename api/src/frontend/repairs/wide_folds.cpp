// Symptoms: where glslang folds `%`, it takes a divisor for zero if its low 32 bits are. It rounds
// a constant double by adding a half, and that sum is itself rounded.
//
// Each has another form that glslang folds rightly, but that repeats its operands. So it is used
// only where glslang shows that the two differ, by rejecting an index that their comparison picks.
#include <fmt/format.h>

#include <algorithm>

#include "frontend/repairs/kinds.hpp"
#include "frontend/repairs/repairs.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

// Each level of nesting at least doubles the text.
constexpr std::size_t longest_form = 1 << 16;

struct Site {
  std::size_t first = 0;
  std::size_t end = 0;
  std::string right_form;
  std::string is_wrong;  // An expression, too.
  bool is_constant_remainder = false;
};

Site remainder_at(const TokenList& tokens, std::size_t at, std::size_t end) {
  const std::size_t first = start_of_product(tokens, at);
  // Like `%`, `~` takes only integers.
  const std::string form = fmt::format("(~~(({0}) - ({0}) / ({1}) * ({1})))",
                                       tokens.join(first, at), tokens.join(at + 1, end));
  return {first, end, form, fmt::format("({}) != {}", tokens.join(first, end), form)};
}

// Starts the operand of each call in a repair, which must stay as it is.
constexpr std::string_view repaired_mark = "+ + + ";

// Where roundEven() is wrong, it is one too high for both x and -x. The last zero makes the sum's
// zero positive.
Site rounding_at(const TokenList& tokens, std::size_t at, std::size_t end) {
  const std::string x = tokens.join(at + 1, end);
  const std::string form =
      fmt::format("(roundEven({0}{1}) / 2 - roundEven({0}-{1}) / 2 + 0)", repaired_mark, x);
  // round() may break a tie either way.
  return {at, end, form,
          fmt::format("{1} != {0} && {1} - {2} != {2} - {0}", form, tokens.join(at, end), x)};
}

// Inner ones come first.
std::vector<Site> find_sites(const TokenList& tokens) {
  const Declarations declarations(tokens);
  std::vector<Site> sites;
  for (std::size_t at = tokens.size(); at-- > 0;) {
    const bool rounds = (tokens[at] == "round" || tokens[at] == "roundEven") &&
                        tokens[at + 1] == "(" && !declarations.declares(at) &&
                        tokens.join(at + 2, at + 5) != repaired_mark;
    if (!rounds && (tokens[at] != "%" || tokens[at + 1] == "=")) continue;
    const std::size_t end = rounds ? tokens.after(at + 1) : end_of_operand(tokens, at + 1);
    const unsigned kinds = declarations.kinds_in(at + 1, end);
    if ((kinds & Declarations::wide) == 0) continue;
    if (rounds && (kinds & Declarations::variable) == 0 &&
        !declarations.has_function(tokens[at], 1, Declarations::wide)) {
      declarations.require_built_in("roundEven", 1, Declarations::wide, at);
    }
    Site& site =
        sites.emplace_back(rounds ? rounding_at(tokens, at, end) : remainder_at(tokens, at, end));
    site.is_constant_remainder =
        !rounds && (declarations.kinds_in(site.first, end) & Declarations::variable) == 0;
  }
  std::ranges::stable_sort(sites, {}, &Site::end);
  return sites;
}

// One pass over one unit.
class Repair {
 public:
  Repair(const std::vector<std::string>& units, std::size_t unit, const Parser& parse)
      : units_(units), unit_(unit), parse_(parse), tokens_(units[unit]), repaired_(tokens_) {}

  /// The new text, if a fold was wrong. One around it waits for the next pass.
  std::optional<std::string> run() {
    const std::vector<Site> sites = find_sites(tokens_);
    if (sites.empty() || compiles(sites, false)) return std::nullopt;
    if (compiles(tokens_)) {
      search(sites);
    } else {  // A wrong size or index may be the cause, and then no probe tells anything.
      for (const Site& site : sites) {
        if (site.is_constant_remainder && site.first >= repaired_end_ &&
            site.right_form.size() <= longest_form) {
          replace(site);
        }
      }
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
  [[nodiscard]] bool compiles(std::span<const Site> sites, bool any_result) const {
    TokenList probe = tokens_;
    for (const Site& site : sites) {
      probe.insert_before(site.first, fmt::format("(int[]({})[int({})] == 0 ? ",
                                                  any_result ? "0, 0" : "0", site.is_wrong));
      probe.replace(site.end - 1, fmt::format("{} : {})", probe.spelling(site.end - 1),
                                              tokens_.join(site.first, site.end)));
    }
    return compiles(probe);
  }

  // Among sites whose probe fails.
  void search(std::span<const Site> sites) {
    if (sites.size() == 1) {
      if (compiles(sites, true)) replace(sites[0]);
      return;
    }
    const auto holds_a_repair = [&](const Site& site) { return site.first < repaired_end_; };
    for (const auto half : {sites.first(sites.size() / 2), sites.subspan(sites.size() / 2)}) {
      if (!std::ranges::all_of(half, holds_a_repair) && !compiles(half, false)) search(half);
    }
  }

  void replace(const Site& site) {
    if (site.right_form.size() > longest_form) {
      support::fail(Errc::unsupported,
                    "glslang gets `%` or round() of these 64-bit constants wrong, and they are "
                    "nested too deeply to repair. Give inner results names with `const`: {:.60}...",
                    tokens_.join(site.first, site.end));
    }
    for (std::size_t at = site.first; at < site.end; ++at)
      repaired_.replace(at, at == site.first ? site.right_form : "");
    repaired_end_ = site.end;
  }

  const std::vector<std::string>& units_;
  std::size_t unit_;
  const Parser& parse_;
  const TokenList tokens_;
  TokenList repaired_;
  std::size_t repaired_end_ = 0;
};

}  // namespace

bool repair_wide_folds(std::vector<std::string>& units, const Parser& parse) {
  std::vector<TokenList> lists(units.begin(), units.end());
  rename_variables(lists, "roundEven");
  std::vector<std::string> texts = texts_of(lists);
  bool is_changed = false;
  for (std::size_t unit = 0; unit < texts.size(); ++unit) {
    while (std::optional<std::string> text = Repair(texts, unit, parse).run()) {
      texts[unit] = std::move(*text);
      is_changed = true;
    }
  }
  if (is_changed) units = std::move(texts);
  return is_changed;
}

}  // namespace crosskern::detail
