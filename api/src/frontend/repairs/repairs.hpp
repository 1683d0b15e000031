// Repairs for valid GLSL that glslang gets wrong, in its tokens or in the module that it makes.
// Each has a file of its own, which starts with the symptom.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "frontend/tokens.hpp"
#include "spirv/pipeline.hpp"

namespace crosskern::detail {

/// What the source says and glslang's module does not.
struct SourceFacts {
  std::set<std::string> precise_names;
  /// As STRUCT.MEMBER. In a block, glslang makes these members uints.
  std::set<std::string> boolean_members;
  /// Whether constants have other values than glslang gives them, which may make the shader
  /// invalid.
  bool has_other_values = false;
};

/// Gives glslang's syntax tree for each unit, or none if one does not compile.
using Parser = std::function<std::vector<std::string>(const std::vector<std::string>& units)>;
/// Gives glslang's log for one unit. It ends at the first error, unless it `goes_on`.
using ErrorFinder = std::function<std::string(const std::string& unit, bool goes_on)>;

/// Edits the preprocessed units where that is needed. Returns whether it was. Each of
/// `own_functions` gets a name that no built-in has.
bool repair_source(std::vector<std::string>& units, SourceFacts& facts,
                   const std::set<std::string>& own_functions, const Parser& parse,
                   const ErrorFinder& find_errors);
std::set<std::string> find_own_functions(const std::vector<std::string>& units);
/// Puts the user's names back into a message or a name from a repaired source.
void restore_names(std::string& text);
/// The passes for the module that glslang makes of that source.
std::vector<spirv::Pass> module_repairs(const SourceFacts& facts);

// In the tokens.
void rename_length_members(std::span<TokenList> units);
void rename_indexable(TokenList& tokens);
void respell_literals(TokenList& tokens);
void rename_functions(TokenList& tokens, const std::set<std::string>& names);
void mark_argument_ends(std::span<TokenList> units, const Parser& parse);
/// Returns whether it changed a unit.
bool repair_folds(std::vector<std::string>& units, const ErrorFinder& find_errors);
void use_choosing_constants(TokenList& tokens);
void find_precise_names(const TokenList& tokens, std::set<std::string>& names);
void find_boolean_members(const TokenList& tokens, std::set<std::string>& members);

// In the words, before they can be parsed.
void mend_constant_code(spirv::Words& words);

// In the module.
void read_arguments_in_order(spirv::Module& module);
void state_alignments(spirv::Module& module);
void count_bits_in_words(spirv::Module& module);
void complete_constant_expressions(spirv::Module& module);
void convert_stored_booleans(spirv::Module& module, const std::set<std::string>& members);
void spread_precise(spirv::Module& module, const std::set<std::string>& names);

/// An array that a specialization constant sizes, and that is copied at its default length.
struct FixedCopy {
  spirv::Id array = 0;
  std::int64_t length = 0;
  spirv::Place place;
};
std::vector<FixedCopy> find_fixed_copies(const spirv::Module& module);

}  // namespace crosskern::detail
