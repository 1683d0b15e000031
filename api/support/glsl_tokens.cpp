#include "support/glsl_tokens.hpp"

#include <algorithm>
#include <cctype>

namespace crosskern::support {
namespace {

// A string that is left open ends with its line.
std::size_t string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"' && text[end] != '\n')
    end += text[end] == '\\' ? 2 : 1;
  return end < text.size() && text[end] == '"' ? end + 1 : std::min(end, text.size());
}

std::size_t number_length(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  std::size_t end = 1;
  const auto is_exponent_sign = [&] {
    return !is_hex && (text[end] == '-' || text[end] == '+') && (text[end - 1] | ' ') == 'e';
  };
  while (end < text.size() && (is_word(text[end]) || text[end] == '.' || is_exponent_sign())) ++end;
  return end;
}

}  // namespace

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_name(std::string_view token) {
  return !token.empty() && !starts_with_number(token) && std::ranges::all_of(token, is_word);
}

bool starts_with_number(std::string_view text) {
  if (text.starts_with('.')) text.remove_prefix(1);
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

std::size_t token_length(std::string_view text) {
  if (text[0] == '"') return string_length(text);
  if (starts_with_number(text)) return number_length(text);
  if (!is_word(text[0])) return 1;
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_word) - text.begin());
}

}  // namespace crosskern::support
