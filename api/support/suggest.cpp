#include "support/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace crosskern::support {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::move(above);
    above = row;
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(std::min(above[j], row[j - 1]) + 1,
                        above[j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1));
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string suggest(std::string_view unknown, const std::vector<std::string>& known) {
  constexpr std::size_t longest_compared = 100;
  constexpr std::size_t most_listed = 24;
  if (known.empty()) return "; there are none";
  const std::string* nearest = nullptr;
  std::size_t least = (unknown.size() + 2) / 3 + 1;
  for (const std::string& name : known) {
    if (std::max(unknown.size(), name.size()) > longest_compared) continue;
    if (const std::size_t edits = edit_distance(unknown, name);
        edits < least && edits < std::max(unknown.size(), name.size())) {
      least = edits;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return "; did you mean '" + *nearest + "'?";
  std::string text = "; the choices are " + known[0];
  for (std::size_t i = 1; i < std::min(known.size(), most_listed); ++i) text += ", " + known[i];
  return known.size() > most_listed ? text + ", ..." : text;
}

}  // namespace crosskern::support
