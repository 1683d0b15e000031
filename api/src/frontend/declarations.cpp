#include "support/declarations.hpp"

#include <algorithm>

#include "frontend/tokens.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

// Whether a type, or the comma of a list that has one, stands before this name.
bool is_declared(const TokenList& tokens, std::size_t name, std::size_t statement) {
  const auto follows_type = [&](std::size_t at) {
    static const std::set<std::string_view> keywords{"return", "else", "do", "case"};
    return is_name(tokens[at]) && is_name(tokens[at - 1]) && !keywords.contains(tokens[at - 1]);
  };
  bool has_type = false;
  std::size_t at = statement;
  for (; at < name; at = tokens.after(at)) has_type = has_type || follows_type(at);
  return at == name && (follows_type(name) || (has_type && tokens[name - 1] == ","));
}

}  // namespace

std::optional<std::uint32_t> find_bare_declaration(std::string_view text, std::string_view use,
                                                   std::uint32_t line) {
  const std::string_view name = Tokens(use).next();
  const TokenList tokens(text);
  std::vector<std::optional<std::uint32_t>> scopes(1);  // The answer in each open one.
  std::optional<std::uint32_t> found;
  std::uint32_t current = 1;
  const char* counted = text.data();
  for (std::size_t at = 0, statement = 0; at < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    current += static_cast<std::uint32_t>(std::count(counted, token.data(), '\n'));
    counted = token.data();
    if (current > line) break;
    if (token == "{") scopes.push_back(scopes.back());
    if (token == "}" && scopes.size() > 1) scopes.pop_back();
    if (support::contains("{};", token) || tokens[at - 1] == "for") statement = at + 1;
    if (token != name) continue;
    if (is_declared(tokens, at, statement)) {
      std::size_t next = at + 1;
      while (tokens[next] == "[") next = tokens.after(next);
      scopes.back() = tokens[next] == "=" ? std::nullopt : std::optional(current);
    }
    if (current == line) found = scopes.back();
  }
  return found;
}

}  // namespace crosskern::detail
