#include "layers/judge/tally.hpp"

#include <numeric>

namespace crosskern::detail {
namespace {

std::size_t width_class(const reference::Judged& judged) {
  if (!(judged.low < judged.high)) return 0;
  const auto rules = reference::Rules::of(judged.number);
  const double size =
      std::max(std::abs(reference::value_of(judged.bits, judged.number)), rules.smallest);
  const double ulps =
      (judged.high - judged.low) / std::ldexp(1, std::ilogb(size) + 1 - rules.digits);
  return 1 + static_cast<std::size_t>(std::clamp(std::ceil(std::log2(ulps)), 0.0, 32.0));
}

}  // namespace

std::uint64_t Tally::median_ulps() const {
  std::uint64_t seen = 0;
  std::size_t index = 0;
  while (index + 1 < widths.size() && (seen += widths[index]) * 2 < floats_decided) ++index;
  return index == 0 ? 0 : std::uint64_t{1} << (index - 1);
}

void Coverage::add(const Coverage& more) {
  for (const auto& [file, lines] : more.files) {
    for (const auto& [number, line] : lines) {
      Line& own = files[file][number];
      own.count += line.count;
      own.ways.resize(std::max(own.ways.size(), line.ways.size()));
      std::ranges::transform(line.ways, own.ways, own.ways.begin(), std::plus{});
    }
  }
}

void count(Tally& tally, const reference::Judged& judged) {
  using reference::Verdict;
  ++(judged.verdict == Verdict::confirmed      ? tally.confirmed
     : judged.verdict == Verdict::contradicted ? tally.contradicted
                                               : tally.undecided);
  if (!judged.number.is_real()) return;
  ++tally.floats;
  if (judged.verdict == Verdict::undecided) return;
  ++tally.floats_decided;
  ++tally.widths.at(width_class(judged));
}

Coverage coverage_of(const reference::Program& program, const reference::Outcome& outcome) {
  std::map<spirv::Place, Coverage::Line> lines;
  for (std::size_t index = 0; index < program.blocks.size(); ++index) {
    const reference::Block& block = program.blocks[index];
    for (std::uint32_t i = block.first_op; i <= block.last_op; ++i) {
      const spirv::Instruction& in = *program.ops[i].source;
      // These belong to no statement, and carry the line of whatever came before them.
      if (in.op == spv::OpBranch || in.op == spv::OpUnreachable || in.op == spv::OpVariable)
        continue;
      Coverage::Line& line = lines[in.place];
      line.count = std::max(line.count, outcome.block_counts[index]);
      if (i != block.last_op || block.targets.size() < 2) continue;
      const auto first = outcome.edge_counts.begin() + block.first_edge;
      line.ways.insert(line.ways.end(), first, first + std::ssize(block.targets));
    }
  }
  Coverage coverage;
  for (auto& [place, line] : lines) {
    if (place.line != 0)
      coverage.files[program.module.file_of(place)][place.line] = std::move(line);
  }
  return coverage;
}

}  // namespace crosskern::detail
