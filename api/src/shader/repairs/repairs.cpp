#include "shader/repairs/repairs.hpp"

#include <algorithm>

#include "shader/dialect.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

// glslang takes every `.length` for the method, so a member of that name gets another.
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

}  // namespace

bool repair_source(std::vector<std::string>& units, SourceFacts& facts) {
  std::vector<TokenList> lists(units.begin(), units.end());
  rename_length_members(lists);
  for (TokenList& tokens : lists) {
    find_precise_names(tokens, facts.precise_names);
    find_boolean_members(tokens, facts.boolean_members);
    repair_constant_functions(tokens);
  }
  mark_argument_ends(lists);
  if (std::ranges::none_of(lists, &TokenList::is_edited)) return false;
  for (std::size_t i = 0; i < units.size(); ++i) units[i] = lists[i].text();
  return true;
}

void restore_names(std::string& text) { support::replace_all(text, renamed_prefix, ""); }

std::vector<spirv::Pass> module_repairs(const SourceFacts& facts) {
  using spirv::Module;
  const auto restore_all_names = [](Module& module) {
    for (auto& entry : module.names) restore_names(entry.second);
  };
  return {
      {"restore_names", restore_all_names},
      {"complete_constant_expressions", complete_constant_expressions},
      {"read_arguments_in_order", read_arguments_in_order},
      {"convert_stored_booleans", [&](Module& m) { convert_stored_booleans(m, facts.boolean_members); }},
      {"spread_precise", [&](Module& m) { spread_precise(m, facts.precise_names); },
       !facts.precise_names.empty()},
  };
}

}  // namespace crosskern::detail
