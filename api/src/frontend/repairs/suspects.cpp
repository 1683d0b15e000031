// Symptoms: where glslang folds `%`, it takes a divisor for zero if its low 32 bits are. It folds
// abs() of an 8-, 16- or 64-bit constant to that constant, and sign() of one to rubbish. It rounds
// a constant double by adding a half, and that sum is itself rounded.
//
// The forms use operators where they can, since a shader may give a built-in's name to anything.
#include "frontend/repairs/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "frontend/repairs/kinds.hpp"

namespace crosskern::detail {
namespace {

using enum Declarations::Kind;

// Makes a double of an operand. Its spelling marks the calls of a repair, which stay as they are.
constexpr std::string_view double_one = "0001.000lf";

// -1 for a negative integer of any width, and else 0.
std::string spread_sign(const std::string& x) {
  return fmt::format("({} >> 7 >> 7 >> 7 >> 7 >> 7 >> 7 >> 7 >> 7 >> 7)", x);
}

class Finder {
 public:
  explicit Finder(const TokenList& tokens)
      : tokens_(tokens), declarations_(tokens), own_(find_function_declarations(tokens)) {}

  [[nodiscard]] std::optional<Suspect> suspect_at(std::size_t at) const {
    const std::string_view token = tokens_[at];
    if (token == "%" && tokens_[at + 1] != "=") return remainder(at);
    const bool rounds = token == "round" || token == "roundEven";
    if ((!rounds && token != "abs" && token != "sign") || !is_call_of_one(at)) return std::nullopt;
    return rounds ? rounding(at) : abs_or_sign(at);
  }

 private:
  [[nodiscard]] bool is_call_of_one(std::size_t at) const {
    return tokens_[at + 1] == "(" && !own_.contains(at) && argument_ends(tokens_, at).size() == 1;
  }

  [[nodiscard]] bool is_taken(std::string_view name) const {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_[at] == name && (tokens_[at + 1] != "(" || own_.contains(at))) return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<Suspect> remainder(std::size_t at) const {
    const std::size_t end = end_of_operand(tokens_, at + 1);
    if ((declarations_.kinds_in(at + 1, end) & wide) == 0) return std::nullopt;
    const std::size_t first = start_of_product(tokens_, at);
    // Like `%`, `~` takes only integers.
    const std::string form = fmt::format("(~~(({0}) - ({0}) / ({1}) * ({1})))",
                                         tokens_.join(first, at), tokens_.join(at + 1, end));
    const std::string is_wrong = fmt::format("({}) != {}", tokens_.join(first, end), form);
    return Suspect{first, end, form, is_wrong};
  }

  [[nodiscard]] std::optional<Suspect> abs_or_sign(std::size_t at) const {
    const std::size_t end = tokens_.after(at + 1);
    if ((declarations_.kinds_in(at + 1, end) & odd_signed) == 0) return std::nullopt;
    const std::string x = tokens_.join(at + 1, end);
    const std::string form = tokens_[at] == "abs"
                                 ? fmt::format("(({0} ^ {1}) - {1})", x, spread_sign(x))
                                 : fmt::format("({} | -{})", spread_sign(x), spread_sign("-" + x));
    // The first test holds for signed types. Of an unsigned one, both functions make a float.
    const std::string is_wrong = fmt::format("({0} | ~{0}) >> 1 == ({0} | ~{0}) && {1} != {2}", x,
                                             tokens_.join(at, end), form);
    return Suspect{at, end, form, is_wrong};
  }

  [[nodiscard]] std::optional<Suspect> rounding(std::size_t at) const {
    const std::size_t end = tokens_.after(at + 1);
    if (tokens_[at + 2] == double_one || (declarations_.kinds_in(at + 1, end) & wide) == 0)
      return std::nullopt;
    // Where either function is wrong, it is one too high for x or for -x.
    const std::string x = tokens_.join(at + 1, end);
    const std::string up = fmt::format("({} * {})", double_one, x);
    const std::string down = fmt::format("({} * -1 * {})", double_one, x);
    if (tokens_[at] == "round" && is_taken("roundEven"))
      return Suspect{at, end, "", fmt::format("round{} != -round{}", up, down)};
    // The last zero makes the sum's zero positive.
    const std::string form = fmt::format("(roundEven{} / 2 - roundEven{} / 2 + 0)", up, down);
    // round() may break a tie either way.
    return Suspect{
        at, end, form,
        fmt::format("{1} != {0} && {1} - {2} != {2} - {0}", form, tokens_.join(at, end), x)};
  }

  const TokenList& tokens_;
  const Declarations declarations_;
  const std::set<std::size_t> own_;
};

}  // namespace

std::vector<Suspect> find_suspects(const TokenList& tokens) {
  const Finder finder(tokens);
  std::vector<Suspect> suspects;
  for (std::size_t at = tokens.size(); at-- > 0;) {
    if (auto suspect = finder.suspect_at(at)) suspects.push_back(std::move(*suspect));
  }
  std::ranges::stable_sort(suspects, {}, &Suspect::end);
  return suspects;
}

}  // namespace crosskern::detail
