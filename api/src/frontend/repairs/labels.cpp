#include "frontend/repairs/labels.hpp"

#include <fmt/format.h>

#include <charconv>

#include "support/text.hpp"

namespace crosskern::detail {

void label_token(TokenList& tokens, std::size_t at, std::size_t label) {
  tokens.insert_before(at, fmt::format("\n#line {}\n", label + 1));
}

// A line reads "0:17  Function Call: min(".
std::set<std::size_t> find_labels(std::string_view tree, std::string_view node) {
  std::set<std::size_t> labels;
  for (const std::string_view line : support::split(tree, '\n')) {
    if (!support::contains(line, node)) continue;
    std::size_t number = 0;
    std::from_chars(line.data() + line.find(':') + 1, line.data() + line.size(), number);
    labels.insert(number - 1);
  }
  return labels;
}

}  // namespace crosskern::detail
