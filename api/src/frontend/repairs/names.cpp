// Symptoms: glslang takes every `.length` for the method, and confuses a shader's own function with
// a built-in of that name, even with one of an extension that is off. And nothing but the name
// `indexable` marks its copies of constant arrays. The shader's own such names get a prefix.
#include "frontend/dialect.hpp"
#include "frontend/repairs/repairs.hpp"
#include "support/text.hpp"

namespace crosskern::detail {

void rename_length_members(std::span<TokenList> units) {
  const auto is_no_call = [](const TokenList& tokens, std::size_t at) {
    return (tokens[at] == "length" || tokens[at] == "length64") && tokens[at + 1] != "(";
  };
  bool is_member = false;
  for (const TokenList& tokens : units) {
    for (std::size_t at = 1; at < tokens.size(); ++at)
      is_member = is_member || (tokens[at - 1] == "." && is_no_call(tokens, at));
  }
  for (TokenList& tokens : units) {
    for (std::size_t at = 0; is_member && at < tokens.size(); ++at) {
      if (is_no_call(tokens, at)) tokens.insert_before(at, std::string(renamed_prefix));
    }
  }
}

void rename_indexable(TokenList& tokens) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "indexable") tokens.insert_before(at, std::string(renamed_prefix));
  }
}

std::set<std::string> find_own_functions(const std::vector<std::string>& units) {
  std::set<std::string> names;
  for (const std::string& text : units) {
    const TokenList tokens(text);
    for (const std::size_t at : find_function_declarations(tokens)) names.emplace(tokens[at]);
  }
  names.erase("main");
  return names;
}

void rename_functions(TokenList& tokens, const std::set<std::string>& names) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at + 1] == "(" && tokens[at - 1] != "." && names.contains(tokens.spelling(at)))
      tokens.insert_before(at, std::string(renamed_prefix));
  }
}

void restore_names(std::string& text) { support::replace_all(text, renamed_prefix, ""); }

}  // namespace crosskern::detail
