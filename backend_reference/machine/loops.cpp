#include "backend_reference/machine/loops.hpp"

#include <fmt/format.h>

#include "backend_reference/machine/machine.hpp"

namespace crosskern::reference {
namespace {

// A count that is further off than this takes a GPU so long that it is as good as endless.
constexpr double farthest_exit = 1U << 28U;

bool is_comparison(spv::Op op) {
  return op >= spv::OpIEqual && op <= spv::OpFUnordGreaterThanEqual;
}

bool is_unsigned(spv::Op op) {
  return op == spv::OpUGreaterThan || op == spv::OpUGreaterThanEqual || op == spv::OpULessThan ||
         op == spv::OpULessThanEqual;
}

}  // namespace

Loops::Loops(Machine& machine, std::uint64_t budget)
    : m_(machine), budget_(budget), iterations_(machine.program.lanes()) {}

void Loops::begin_group() {
  std::ranges::fill(iterations_, 0);
  watched_.reset();
}

void Loops::after(const Op& op) {
  const spv::Op code = op.source->op;
  if (!is_comparison(code) || !std::ranges::binary_search(m_.active, *watched_)) return;
  const auto operand = [&](std::size_t i) {
    const Number number = op.in[i].number;
    const std::uint64_t bits = m_.rows(op.in[i])(0, *watched_).bits;
    if (number.is_real()) return to_double(bits, number);
    return is_unsigned(code) ? static_cast<double>(bits)
                             : static_cast<double>(number.with_sign(bits));
  };
  // No unsigned number is below zero, however close it gets.
  if ((code == spv::OpUGreaterThanEqual || code == spv::OpULessThan) && operand(1) == 0) return;
  const double gap = operand(0) - operand(1);
  auto& gaps = gaps_.try_emplace(op.index, std::array{gap, gap}).first->second;
  gaps = {gap, gaps[0]};
}

bool Loops::counts_to_an_exit(std::uint32_t header) {
  const Program& program = m_.program;
  const std::uint32_t end = program.blocks[header].loop_end;
  for (std::uint32_t block = header; block < end; ++block) {
    if (program.blocks[block].targets.size() < 2 || m_.paths.region(block).join < end) continue;
    // `a && b` spreads its comparisons over three blocks.
    const std::uint32_t first =
        program.blocks[block].has_phis ? std::max(header + 2, block) - 2 : block;
    for (auto each = gaps_.lower_bound(program.blocks[first].first_op);
         each != gaps_.end() && each->first < program.blocks[block].last_op; ++each) {
      const auto [gap, before] = each->second;
      const double left = gap / (before - gap);
      const spv::Op code = program.ops[each->first].source->op;
      const bool must_hit = code == spv::OpIEqual || code == spv::OpINotEqual;
      if (left >= 0 && left < farthest_exit && (!must_hit || left == std::floor(left))) return true;
    }
  }
  return false;
}

// The loop to blame is the outermost that is still turning: those inside it do end.
void Loops::examine(std::uint32_t header) {
  const Program& program = m_.program;
  std::vector<std::uint32_t> places = m_.callers();
  places.push_back(header);
  for (const std::uint32_t place : places) {
    for (const auto& [loop, laps] : laps_) {
      if (laps < 2 || place < loop || place >= program.blocks[loop].loop_end) continue;
      if (counts_to_an_exit(loop)) return;
      const Op& op = program.ops[program.blocks[loop].last_op];
      m_.faults.add(Finding::Kind::runaway_loop, op, nullptr, *watched_)->text = fmt::format(
          "runaway loop: it has not ended after {} iterations, and no counter nears its end",
          budget_);
      throw Halt{Halt::Cause::hang};
    }
  }
}

bool Loops::repeat(std::uint32_t header, std::span<const Lane> lanes) {
  bool is_spent = false;
  for (const Lane lane : lanes) {
    if (++iterations_[lane] <= budget_ / 2) continue;
    // The watch passes to another lane if its own has left the loop.
    if (!watched_ || iterations_[lane] > iterations_[*watched_] + budget_ / 4) {
      watched_ = lane;
      laps_.clear();
      gaps_.clear();
    }
    if (lane != *watched_) continue;
    ++laps_[header];
    is_spent = iterations_[lane] >= budget_;
  }
  if (!is_spent) return false;
  examine(header);
  begin_group();
  return true;
}

}  // namespace crosskern::reference
