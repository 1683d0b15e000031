#include "conformance/case/inputs.hpp"

#include <algorithm>
#include <vector>

#include "conformance/case/toml/document.hpp"
#include "conformance/case/toml/expression.hpp"
#include "conformance/import/script.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace {

namespace fs = std::filesystem;
using Strings = std::set<std::string>;

/// The strings of a TOML document. A script, or TOML that does not parse, gives its words.
Strings strings_in(std::string_view text) {
  Strings strings;
  try {
    add_strings(parse_document(text, ""), strings);
  } catch (const Error&) {
    strings.emplace(text);
    for (Lines lines(text, ""); auto words = lines.next(" \t\r\"'=,[]{}");) {
      while (!words->done()) {
        if (const std::string_view word = words->word(""); !parse_number(word))
          strings.emplace(word);
      }
    }
  }
  return strings;
}

/// Every quoted name on a line with "include", since a comment there may hold some too.
std::vector<std::string> includes_in(std::string_view source) {
  std::string text(source);
  support::replace_all(text, "\\\r\n", "");
  support::replace_all(text, "\\\n", "");
  std::vector<std::string> names;
  for (std::string_view line : support::split(text, '\n')) {
    line.remove_prefix(std::min(line.find("include"), line.size()));
    for (std::size_t open = 0; (open = line.find_first_of("\"<")) != std::string_view::npos;) {
      line.remove_prefix(open + 1);
      const std::size_t close = line.find_first_of("\"<>");
      if (close != std::string_view::npos) names.emplace_back(line.substr(0, close));
    }
  }
  return names;
}

/// Empty for a file that is no text.
std::string text_of(const fs::path& path) {
  try {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) ? support::read_text(path) : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  const fs::path real = fs::weakly_canonical(absolute, error);
  return error ? absolute.lexically_normal() : real;
}

void Inputs::add_file(const fs::path& path) { files_.insert(resolved(path)); }

bool Inputs::contains(const fs::path& path) const { return files_.contains(resolved(path)); }

void Inputs::add_case(const fs::path& path, std::string_view text, const Sweep& sweep) {
  constexpr std::size_t longest_path = 4096;
  add_file(path);
  std::error_code ignored;
  std::vector<fs::path> pending;
  std::vector<fs::path> folders{path.parent_path()};
  Strings strings = strings_in(text);
  for (const auto& [name, values] : sweep) strings.insert(values.begin(), values.end());
  for (const std::string& string : strings) {
    if (string.size() > longest_path) continue;
    const fs::path named = path.parent_path() / string;
    (fs::is_directory(named, ignored) ? folders : pending).push_back(named);
  }
  const auto follow = [&](std::string_view source, const fs::path& includer) {
    for (const std::string& name : includes_in(source)) {
      pending.push_back(includer.parent_path() / name);
      for (const fs::path& folder : folders) pending.push_back(folder / name);
    }
  };
  for (const std::string& string : strings) follow(string, path);
  for (std::set<fs::path> seen; !pending.empty();) {
    const fs::path file = std::move(pending.back());
    pending.pop_back();
    // An include is looked for beside the name that a file was reached by, even if that is a link.
    if (!seen.insert(resolved(file.parent_path() / ".") / file.filename()).second) continue;
    add_file(file);
    follow(text_of(file), file);
  }
}

}  // namespace crosskern::conformance
