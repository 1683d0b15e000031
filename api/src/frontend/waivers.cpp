#include "frontend/waivers.hpp"

#include <algorithm>
#include <filesystem>
#include <regex>
#include <utility>

#include "support/fail.hpp"
#include "support/names.hpp"
#include "support/suggest.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

constexpr std::size_t longest_comment = 400;

// A capture keeps a file's name without its folder. Line 0 stands for all lines of all files.
std::string note_for(Finding::Kind kind, const std::string& file, std::uint32_t line) {
  return fmt::format("allow {} {} {}", name(kind), line,
                     std::filesystem::path(file).filename().string());
}

}  // namespace

void note_waivers(spirv::Module& module, const Source& source) {
  const std::string& text = source.text;
  std::uint32_t line = source.first_line;
  std::size_t counted = 0;
  for (std::size_t at = text.find("crosskern:"); at != std::string::npos;
       at = text.find("crosskern:", at + 1)) {
    static const std::regex waiver(R"(^crosskern:[ \t]*allow[ \t]+(\w+([ \t]*,[ \t]*\w+)*))");
    static const std::regex word(R"(\w+)");
    const std::string rest = text.substr(at, longest_comment);
    std::smatch match;
    if (!std::regex_search(rest, match, waiver)) continue;
    line +=
        static_cast<std::uint32_t>(std::count(&text[std::exchange(counted, at)], &text[at], '\n'));
    for (std::sregex_iterator each(match[1].first, match[1].second, word), end; each != end;
         ++each) {
      const auto kind = support::find_named<Finding::Kind>(each->str());
      if (!kind) {
        support::fail(Errc::invalid_shader, "{}:{}: no finding is of the kind '{}'{}", source.name,
                      line, each->str(),
                      support::suggest(each->str(), support::names_of<Finding::Kind>()));
      }
      module.notes.push_back(note_for(*kind, source.name, line));
    }
  }
}

void waive_everywhere(spirv::Module& module, Finding::Kind kind) {
  module.notes.push_back(note_for(kind, "", 0));
}

bool is_waived(const spirv::Module& module, const Finding& finding) {
  const auto has = [&](const std::string& file, std::uint32_t line) {
    return std::ranges::count(module.notes, note_for(finding.kind, file, line)) != 0;
  };
  return !module.notes.empty() && (has("", 0) || has(finding.file, finding.line) ||
                                   has(finding.other_file, finding.other_line));
}

}  // namespace crosskern::detail
