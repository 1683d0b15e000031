#include "frontend/repairs/repairs.hpp"

#include <utility>

namespace crosskern::detail {

bool repair_source(std::vector<std::string>& units, SourceFacts& facts,
                   const std::set<std::string>& own_functions, const Parser& parse,
                   const ErrorFinder& find_errors) {
  std::vector<TokenList> lists(units.begin(), units.end());
  rename_length_members(lists);
  for (TokenList& tokens : lists) {
    respell_literals(tokens);
    rename_indexable(tokens);
    find_precise_names(tokens, facts.precise_names);
    find_boolean_members(tokens, facts.boolean_members);
    use_choosing_constants(tokens);
    rename_functions(tokens, own_functions);
  }
  // The marks need units that compile, as those with a wrongly folded size do not.
  std::vector<std::string> folded = texts_of(lists);
  facts.has_other_values = repair_folds(folded, find_errors);
  std::vector<TokenList> marked(folded.begin(), folded.end());
  mark_argument_ends(marked, parse);
  const std::vector<std::string> written = std::exchange(units, texts_of(marked));
  return units != written;
}

std::vector<spirv::Pass> module_repairs(const SourceFacts& facts) {
  using spirv::Module;
  const auto restore_all_names = [](Module& module) {
    for (auto& entry : module.names) restore_names(entry.second);
  };
  return {
      {"complete_constant_expressions", complete_constant_expressions},
      {"restore_names", restore_all_names},
      {"read_arguments_in_order", read_arguments_in_order},
      {"state_alignments", state_alignments},
      {"count_bits_in_words", count_bits_in_words},
      {"convert_stored_booleans",
       [&](Module& m) { convert_stored_booleans(m, facts.boolean_members); }},
      {"spread_precise", [&](Module& m) { spread_precise(m, facts.precise_names); },
       !facts.precise_names.empty()},
  };
}

}  // namespace crosskern::detail
