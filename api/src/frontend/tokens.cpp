#include "frontend/tokens.hpp"

#include <algorithm>
#include <cctype>

#include "support/text.hpp"

namespace crosskern::detail {
namespace {

constexpr auto npos = std::string::npos;

}  // namespace

std::string_view Tokens::next() {
  while (!text_.empty()) {
    if (text_.starts_with("//")) {
      skip_line();
    } else if (text_.starts_with("/*")) {
      const std::size_t end = text_.find("*/", 2);
      take(end == npos ? npos : end + 2);
    } else if (std::isspace(static_cast<unsigned char>(text_[0])) != 0) {
      take(1);
    } else {
      return take(support::token_length(text_));
    }
  }
  return text_;
}

std::string_view Tokens::take(std::size_t size) {
  const std::string_view taken = text_.substr(0, size);
  text_.remove_prefix(taken.size());
  return taken;
}

TokenList::TokenList(std::string_view text) : text_(text) {
  Tokens tokens(text);
  std::vector<std::size_t> open;
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == "#") {
      tokens.skip_line();
      continue;
    }
    if (support::contains("([{", token)) open.push_back(size());
    tokens_.push_back(token);
    after_.push_back(size());
    if (support::contains(")]}", token) && !open.empty()) {
      after_[open.back()] = size();
      open.pop_back();
    }
  }
}

bool TokenList::touches_next(std::size_t at) const {
  return at < size() && at + 1 < size() && tokens_[at].end() == tokens_[at + 1].begin();
}

std::string TokenList::spelling(std::size_t at) const {
  const auto edit = edits_.find(at);
  return edit == edits_.end() ? std::string((*this)[at]) : edit->second;
}

std::string TokenList::join(std::size_t first, std::size_t end) const {
  std::string line;
  for (std::size_t at = first; at < end; ++at) line += spelling(at) + (touches_next(at) ? "" : " ");
  return line;
}

std::string TokenList::text() const {
  std::string result;
  const char* copied = text_.data();
  for (const auto& [at, text] : edits_) {
    if (at >= size()) break;
    result.append(copied, tokens_[at].data()).append(text);
    copied = tokens_[at].data() + tokens_[at].size();
  }
  return result.append(copied, text_.data() + text_.size());
}

std::vector<std::string> texts_of(std::span<const TokenList> units) {
  std::vector<std::string> texts;
  for (const TokenList& tokens : units) texts.push_back(tokens.text());
  return texts;
}

bool is_assignment(const TokenList& tokens, std::size_t at) {
  const std::string_view token = tokens[at];
  if (token == "+" || token == "-") return tokens[at + 1] == token && tokens.touches_next(at);
  const std::string_view before = tokens[at - 1];
  const bool orders = (before == "<" || before == ">") && tokens[at - 2] != before;
  return token == "=" && tokens[at + 1] != "=" && before != "=" && before != "!" && !orders;
}

std::size_t end_of_operand(const TokenList& tokens, std::size_t at) {
  while (at < tokens.size() && support::contains("+-~!", tokens[at])) ++at;
  at = tokens.after(at);
  while (tokens[at] == "(" || tokens[at] == "[" || tokens[at] == ".")
    at = tokens[at] == "." ? tokens.after(at + 1) : tokens.after(at);
  return at;
}

std::size_t start_of_product(const TokenList& tokens, std::size_t at) {
  static const std::set<std::string_view> keywords{"return", "case", "else", "do"};
  static const std::set<std::string_view> heads{"if", "for", "while"};
  const auto opening = [&](std::size_t last) {
    std::size_t first = last;
    while (first > 0 && (first == last || tokens.after(first) != last + 1)) --first;
    return first;
  };
  const auto ends_operand = [&](std::size_t last) {
    const std::string_view token = tokens[last];
    if (token == ")") return !heads.contains(tokens[opening(last) - 1]);
    return token == "]" || support::starts_with_number(token) ||
           (is_name(token) && !keywords.contains(token));
  };
  while (at > 0) {
    const std::string_view before = tokens[at - 1];
    if (before == "+" || before == "-") {
      if (ends_operand(at - 2) || (tokens[at - 3] != "=" && is_assignment(tokens, at - 3))) break;
    } else if (!ends_operand(at - 1) && !support::contains("*/%.~!", before)) {
      break;
    }
    at = before == ")" || before == "]" ? opening(at - 1) : at - 1;
  }
  return at;
}

std::vector<std::size_t> argument_ends(const TokenList& tokens, std::size_t call) {
  std::vector<std::size_t> ends;
  const std::size_t last = tokens.after(call + 1) - 1;
  for (std::size_t at = call + 2; at < last; at = tokens.after(at)) {
    if (tokens[at] == ",") ends.push_back(at);
  }
  ends.push_back(last);
  return ends;
}

std::set<std::size_t> find_function_declarations(const TokenList& tokens) {
  std::set<std::size_t> found;
  bool is_function = true;  // As far as the statement has shown.
  for (std::size_t at = 0; at < tokens.size(); at = tokens.after(at)) {
    if (tokens[at] == ";" || tokens[at] == "{") is_function = true;
    if (tokens[at] == "=" || tokens[at].starts_with("spirv_")) is_function = false;
    if (is_function && is_name(tokens[at]) && tokens[at] != "layout" && tokens[at + 1] == "(")
      found.insert(at);
  }
  return found;
}

}  // namespace crosskern::detail
