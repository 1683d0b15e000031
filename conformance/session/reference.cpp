#include "conformance/session/reference.hpp"

#include <algorithm>

namespace crosskern::conformance {

void Judging::plan_for(const Case& test) {
  steps = std::ranges::count_if(
      test.steps, [](const Step& step) { return std::holds_alternative<Dispatch>(step.action); });
  const auto add = [&](const std::vector<Expectation>& expectations) {
    for (const Expectation& expectation : expectations) {
      const auto* agree = std::get_if<ExpectAgreement>(&expectation.test);
      if (agree == nullptr || agree->exempt)
        spoken_for.insert(test.storage[expectation.storage].name);
    }
  };
  for (const Step& step : test.steps) add(step.expect);
  add(test.expect);
  if (test.compare && !test.imported) return;
  for (const Storage& storage : test.storage) spoken_for.insert(storage.name);
}

void Judging::begin(const Device& device) const {
  detail::JudgeOptions each = options;
  if (each.budget != UINT64_MAX) each.budget /= std::max<std::uint64_t>(steps, 1);
  detail::begin_judging(device, each);
}

double Judging::seconds() const {
  constexpr double slowest_rate = 1e7;
  constexpr double longest = 1e7;
  const auto runs = static_cast<double>(1 + options.subgroup_sizes.size());
  return std::min(runs * static_cast<double>(options.budget) / slowest_rate, longest);
}

ReferenceCounts counts_of(const detail::Tally& tally) {
  return {tally.confirmed, tally.contradicted, tally.undecided,      tally.groups_run,
          tally.groups,    tally.floats,       tally.floats_decided, tally.median_ulps()};
}

std::vector<FileCoverage> list_coverage(const detail::Coverage& coverage) {
  std::vector<FileCoverage> files;
  for (const auto& [file, lines] : coverage.files) {
    FileCoverage& listed = files.emplace_back(file);
    for (const auto& [number, line] : lines)
      listed.lines.push_back({number, line.count, line.ways});
  }
  return files;
}

std::vector<FileCoverage> total_coverage(const Report& report) {
  detail::Coverage all;
  for (const Row& row : report.rows) {
    detail::Coverage own;
    for (const FileCoverage& file : row.coverage) {
      for (const LineCoverage& line : file.lines)
        own.files[file.file][line.line] = {line.count, line.branches};
    }
    all.add(own);
  }
  return list_coverage(all);
}

std::string blame(const Cell& cell) {
  const auto is_undefined = [](const Note& note) {
    return note.finding.failure && note.finding.kind != Finding::Kind::contradicted;
  };
  if (!cell.reference || std::ranges::any_of(cell.notes, is_undefined)) return "";
  const ReferenceCounts& counts = *cell.reference;
  if (counts.contradicted != 0) return "the device is at fault: the reference contradicts it";
  if (!counts.confirms_all()) return "";
  return "the shader or the expectation is at fault: the reference confirms all of the device's "
         "values";
}

}  // namespace crosskern::conformance
