// GLSL text as tokens.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "support/glsl_tokens.hpp"

namespace crosskern::detail {

using support::is_name;
using support::is_word;

/// Names, numbers, strings and single signs, without comments. Each is a view into `text`.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) {}

  /// Empty at the end.
  std::string_view next();
  void skip_line() { take(text_.find('\n')); }

 private:
  std::string_view take(std::size_t size);
  std::string_view text_;
};

/// The tokens of preprocessed text, less its directives, for editing. No edit moves a line.
class TokenList {
 public:
  /// The text must outlive this.
  explicit TokenList(std::string_view text);

  [[nodiscard]] std::size_t size() const { return tokens_.size(); }
  /// As it was before any edit. Empty outside the text.
  std::string_view operator[](std::size_t at) const { return at < size() ? tokens_[at] : ""; }
  /// Whether nothing stands between this token and the next.
  [[nodiscard]] bool touches_next(std::size_t at) const;
  /// The index after this token or, if it opens a bracket, after the one that closes it.
  [[nodiscard]] std::size_t after(std::size_t at) const {
    return at < size() ? after_[at] : size();
  }

  /// With its edits, as are the next two.
  [[nodiscard]] std::string spelling(std::size_t at) const;
  /// The tokens from `first` up to `end`, on one line.
  [[nodiscard]] std::string join(std::size_t first, std::size_t end) const;
  [[nodiscard]] std::string text() const;

  void replace(std::size_t at, std::string text) { edits_[at] = std::move(text); }
  void insert_before(std::size_t at, const std::string& text) { replace(at, text + spelling(at)); }
  [[nodiscard]] bool is_edited() const { return !edits_.empty(); }

 private:
  std::string_view text_;
  std::vector<std::string_view> tokens_;
  std::vector<std::size_t> after_;
  std::map<std::size_t, std::string> edits_;
};

std::vector<std::string> texts_of(std::span<const TokenList> units);
/// Whether this token starts `++` or `--`, or is the `=` of any assignment.
bool is_assignment(const TokenList& tokens, std::size_t at);
/// The index after the operand that starts at `at`, with its signs, indices, members and arguments.
std::size_t end_of_operand(const TokenList& tokens, std::size_t at);
/// Where the left operand of the `*`, `/` or `%` at `at` starts.
std::size_t start_of_product(const TokenList& tokens, std::size_t at);
/// The commas between the arguments of the call whose name is at `call`, and its closing bracket.
std::vector<std::size_t> argument_ends(const TokenList& tokens, std::size_t call);
/// The index of the name in each prototype and definition.
std::set<std::size_t> find_function_declarations(const TokenList& tokens);

}  // namespace crosskern::detail
