#include "conformance/run/notes.hpp"

#include <algorithm>
#include <map>

#include "conformance/readers/script.hpp"
#include "support/cache.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {

void quote_source(const Case& test, std::vector<Note>& notes) {
  std::map<std::string, std::string> texts;
  for (Note& note : notes) {
    const Finding& finding = note.finding;
    if (finding.kind == Finding::Kind::print) continue;
    for (const auto& [file, line] :
         {std::pair(finding.file, finding.line), {finding.other_file, finding.other_line}}) {
      if (line == 0 || (!note.source.empty() && line == finding.line && file == finding.file))
        continue;
      if (!test.sources.contains(file)) continue;
      try {
        if (!texts.contains(file))
          texts[file] = std::filesystem::is_regular_file(file) ? support::read_text(file) : "";
      } catch (const std::exception&) {
        continue;  // The file has changed since it was compiled.
      }
      for (Lines lines(texts[file], file); const auto text = lines.next_raw();) {
        if (lines.place().line != line) continue;
        note.source.push_back({file, line, std::string(trim(*text).substr(0, 400))});
        break;
      }
    }
  }
}

bool has_assertions(const Case& test) {
  // An assertion is a debugPrintfEXT whose format starts with this, as a string of the module.
  return std::ranges::any_of(test.programs, [](const Program& program) {
    return support::contains(support::as_text(program.shader.spirv()), "crosskern_assert %u");
  });
}

}  // namespace crosskern::conformance
