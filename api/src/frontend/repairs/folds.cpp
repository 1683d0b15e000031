// Symptoms: glslang folds abs() of an 8-, 16- or 64-bit constant to that constant, and sign() of
// one to rubbish. It takes a divisor of `%` for zero if its low 32 bits are, and rounds a double by
// adding a half, which is itself rounded. Each becomes a constant expression that it folds rightly.
#include <fmt/format.h>

#include <algorithm>

#include "frontend/repairs/kinds.hpp"
#include "frontend/repairs/labels.hpp"
#include "frontend/repairs/repairs.hpp"

namespace crosskern::detail {
namespace {

using enum Declarations::Kind;

struct Site {
  std::size_t at = 0;   // The function's name, or the `%`.
  std::size_t end = 0;  // After its last operand.
  unsigned kinds = 0;   // Of that operand.
};

bool is_sign(std::string_view token) { return token == "abs" || token == "sign"; }
bool is_rounding(std::string_view token) { return token == "round" || token == "roundEven"; }

// Inner ones come first, since they are copied.
std::vector<Site> find_sites(const TokenList& tokens) {
  const Declarations declarations(tokens);
  std::vector<Site> sites;
  for (std::size_t at = tokens.size(); at-- > 0;) {
    const std::string_view token = tokens[at];
    const bool is_call = (is_sign(token) || is_rounding(token)) && tokens[at + 1] == "(";
    if (!is_call && (token != "%" || tokens[at + 1] == "=")) continue;
    const std::size_t end = is_call ? tokens.after(at + 1) : end_of_operand(tokens, at + 1);
    const unsigned kinds = declarations.kinds_in(at + 1, end);
    const Declarations::Kind affected = is_sign(token) ? odd_signed : wide;
    if ((kinds & affected) == 0 || (kinds & variable) != 0) continue;
    if (!declarations.is_overloaded(token, affected)) sites.push_back({at, end, kinds});
  }
  std::ranges::stable_sort(sites, {}, &Site::end);
  return sites;
}

// What abs() becomes is right for every type. What sign() becomes compiles only for integers.
void rewrite(TokenList& tokens, const Site& site) {
  const std::string_view token = tokens[site.at];
  const std::size_t last = site.end - 1;
  if (token == "%") {
    const std::size_t first = start_of_product(tokens, site.at);
    tokens.replace(site.at, fmt::format("- ({}) / ({}) * ", tokens.join(first, site.at),
                                        tokens.join(site.at + 1, site.end)));
    tokens.insert_before(first, "(");
    tokens.replace(last, tokens.spelling(last) + ")");
    return;
  }
  const std::string x = tokens.join(site.at + 2, last);
  const auto wrap = [&](const char* before, const std::string& after) {
    tokens.replace(site.at, before);
    tokens.insert_before(last, after);
  };
  if (token == "abs") {
    wrap("abs(max(abs", fmt::format("), -abs({}))", x));
  } else if (token == "sign") {  // ~(x - x) is -1 of the same type.
    wrap("clamp", fmt::format(", ~(({0}) - ({0})), -~(({0}) - ({0}))", x));
  } else {
    wrap("clamp(roundEven", fmt::format("), floor({0}), ceil({0})", x));
  }
}

bool has_member(const TokenList& tokens, std::size_t first, std::size_t end) {
  while (first < end && tokens[first] != ".") ++first;
  return first < end;
}

std::vector<std::string> texts_of(std::span<const TokenList> units) {
  std::vector<std::string> texts;
  for (const TokenList& tokens : units) texts.push_back(tokens.text());
  return texts;
}

// A `const` may get its value at run time. A remainder or a rounding of it then stays in the tree,
// and must stay as it is.
void keep_folded(std::vector<Site>& sites, std::span<TokenList> units, std::size_t unit,
                 const Parser& parse) {
  const auto is_in_doubt = [&](const Site& site) { return !is_sign(units[unit][site.at]); };
  if (std::ranges::none_of(sites, is_in_doubt)) return;
  std::vector<TokenList> labelled(units.begin(), units.end());
  TokenList& tokens = labelled[unit];
  for (const Site& site : sites) {
    // A call has the line of its closing bracket.
    const std::size_t at = tokens[site.at] == "%" ? site.at : site.end - 1;
    label_token(tokens, at, site.at);
    label_token(tokens, at + 1, tokens.size());
  }
  const std::vector<std::string> trees = parse(texts_of(labelled));
  std::set<std::size_t> unfolded;
  for (const char* node : {" mod (", " round (", " roundEven ("}) {
    if (!trees.empty()) unfolded.merge(find_labels(trees[unit], node));
  }
  std::erase_if(sites, [&](const Site& site) {
    return is_in_doubt(site) && (trees.empty() || unfolded.contains(site.at));
  });
}

}  // namespace

void repair_folds(std::span<TokenList> units, const Parser& parse) {
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    TokenList& tokens = units[unit];
    std::vector<Site> sites = find_sites(tokens);
    keep_folded(sites, units, unit, parse);
    for (const Site& site : sites) {
      if (tokens[site.at] != "sign" ||
          ((site.kinds & floating) == 0 && !has_member(tokens, site.at, site.end))) {
        rewrite(tokens, site);
        continue;
      }
      // A name may be a float here and an integer elsewhere. Only glslang can tell.
      TokenList before = tokens;
      rewrite(tokens, site);
      if (parse(texts_of(units)).empty()) tokens = std::move(before);
    }
  }
}

}  // namespace crosskern::detail
