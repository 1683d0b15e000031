// The lines and branches that the reference ran, as lcov and for people.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/report/formats.hpp"
#include "conformance/session/reference.hpp"

namespace crosskern::cli {
namespace {

using namespace conformance;

struct Share {
  std::size_t lines = 0;
  std::size_t lines_run = 0;
  std::size_t branches = 0;
  std::size_t branches_taken = 0;

  void add(const FileCoverage& file) {
    for (const LineCoverage& line : file.lines) {
      ++lines;
      lines_run += line.count != 0 ? 1 : 0;
      branches += line.branches.size();
      branches_taken += line.branches.size() - std::ranges::count(line.branches, 0U);
    }
  }
};

}  // namespace

std::string to_lcov(const Report& report) {
  std::string text;
  for (const FileCoverage& file : total_coverage(report)) {
    text += fmt::format("TN:\nSF:{}\n", file.file);
    for (const LineCoverage& line : file.lines) {
      for (std::size_t i = 0; i < line.branches.size(); ++i)
        text += fmt::format("BRDA:{},0,{},{}\n", line.line, i,
                            line.count == 0 ? "-" : std::to_string(line.branches[i]));
    }
    Share share;
    share.add(file);
    text += fmt::format("BRF:{}\nBRH:{}\n", share.branches, share.branches_taken);
    for (const LineCoverage& line : file.lines)
      text += fmt::format("DA:{},{}\n", line.line, line.count);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", share.lines, share.lines_run);
  }
  return text;
}

std::vector<std::string> spell_coverage(const Report& report) {
  std::vector<std::string> lines{""};
  Share share;
  for (const FileCoverage& file : total_coverage(report)) {
    share.add(file);
    std::vector<std::uint32_t> missed;
    std::vector<std::uint32_t> partial;
    for (const LineCoverage& line : file.lines) {
      if (line.count == 0) missed.push_back(line.line);
      if (line.count != 0 && std::ranges::count(line.branches, 0U) != 0)
        partial.push_back(line.line);
    }
    std::vector<std::string> parts;
    if (!missed.empty())
      parts.push_back(fmt::format("nothing ran on line {}", fmt::join(missed, ", ")));
    if (!partial.empty())
      parts.push_back(fmt::format("a branch was never taken on line {}", fmt::join(partial, ", ")));
    if (!parts.empty()) lines.push_back(fmt::format("{}: {}", file.file, fmt::join(parts, "; ")));
  }
  if (share.lines == 0) return {};
  lines[0] = fmt::format("the reference ran {} of {} shader lines, and took {} of {} branches",
                         share.lines_run, share.lines, share.branches_taken, share.branches);
  return lines;
}

}  // namespace crosskern::cli
