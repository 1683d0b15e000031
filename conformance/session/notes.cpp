#include "conformance/session/notes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "conformance/import/script.hpp"
#include "support/cache.hpp"
#include "support/declarations.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::size_t longest_quote = 400;

}  // namespace

void quote_source(const Case& test, Cell& cell) {
  std::map<std::string, std::string> texts;
  const auto text_at = [&](const std::string& file,
                           std::uint32_t line) -> std::optional<std::string> {
    if (!test.sources.contains(file)) return std::nullopt;
    try {
      if (!texts.contains(file))
        texts[file] = std::filesystem::is_regular_file(file) ? support::read_text(file) : "";
    } catch (const std::exception&) {
      return std::nullopt;  // The file has changed since it was compiled.
    }
    for (Lines lines(texts[file], file); const auto text = lines.next_raw();) {
      if (lines.place().line == line) return std::string(trim(*text).substr(0, longest_quote));
    }
    return std::nullopt;
  };
  for (Note& note : cell.notes) {
    const Finding& finding = note.finding;
    if (finding.kind == Finding::Kind::print) continue;
    for (const auto& [file, line] :
         {std::pair(finding.file, finding.line), {finding.other_file, finding.other_line}}) {
      if (line == 0 || (!note.source.empty() && line == finding.line && file == finding.file))
        continue;
      if (const auto text = text_at(file, line)) note.source.push_back({file, line, *text});
    }
    if (finding.kind != Finding::Kind::uninitialized_read) continue;
    const auto declared =
        detail::find_bare_declaration(texts[finding.file], finding.variable, finding.line);
    if (!declared || *declared == finding.line) continue;
    note.source.insert(note.source.begin(),
                       {finding.file, *declared, text_at(finding.file, *declared).value_or("")});
    const std::string notice = fmt::format("{}:{}: '{}' is declared here with no value",
                                           finding.file, *declared, finding.variable);
    if (cell.explanation && std::ranges::count(cell.explanation->notices, notice) == 0)
      cell.explanation->notices.push_back(notice);
  }
  if (!cell.explanation) return;
  const auto quote = [&](detail::Contribution& line) {
    line.source = text_at(line.file, line.line).value_or("");
  };
  std::ranges::for_each(cell.explanation->lines, quote);
  if (cell.explanation->departure) quote(*cell.explanation->departure);
}

std::string explain_group_sizes(const Case& test) {
  std::string text;
  for (const Program& program : test.programs) {
    const Interface interface = program.shader.reflect(program.options.constants);
    for (const SpecializationConstant& constant : interface.constants) {
      Constants constants = program.options.constants;
      if (constant.name.empty() || !constants.emplace(constant.name, constant.value).second ||
          constants.contains(std::to_string(constant.id))) {
        continue;
      }
      try {
        if (program.shader.reflect(constants).group_size == interface.group_size) continue;
      } catch (const Error&) {
        continue;  // The value is no size that a group can have.
      }
      text += fmt::format(
          "\n{0}:{1}: note: the work group is {2}, although {3} is {4}. They share constant id {5} "
          "but have different defaults; `constants = {{ {3} = {4} }}` sets both",
          test.file, program.line, fmt::join(interface.group_size, " x "), constant.name,
          to_string(constant.value), constant.id);
    }
  }
  return text;
}

bool has_assertions(const Case& test) {
  // An assertion is a debugPrintfEXT whose format starts with this, as a string of the module.
  return std::ranges::any_of(test.programs, [](const Program& program) {
    return support::contains(support::as_text(program.shader.spirv()), "crosskern_assert %u");
  });
}

}  // namespace crosskern::conformance
