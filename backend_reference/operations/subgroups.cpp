// Operations across the lanes of a subgroup, and derivatives.
#include <bitset>

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

using Lanes = std::span<const Lane>;
using Ballot = std::bitset<128>;

Cell doubted(Cell cell, Doubt doubt) {
  cell.doubt = join(cell.doubt, doubt);
  cell.terms = std::min<std::uint16_t>(cell.terms, 1);  // No driver rearranges a sum across lanes.
  return cell;
}

void elect(Machine& m, const Op& op) {
  for_each_subgroup(m, [&](Lanes lanes, Doubt doubt) {
    for (const Lane lane : lanes) m.rows(op.result)(0, lane) = {lane == lanes[0], doubt};
  });
}

void vote(Machine& m, const Op& op) {
  const Rows in = m.rows(op.in[0]);
  const std::uint32_t code = op.words[0];
  for_each_subgroup(m, [&](Lanes lanes, Doubt doubt) {
    std::size_t count = 0;
    for (const Lane lane : lanes) {
      bool holds = true;
      for (std::uint32_t i = 0; i < op.in[0].count; ++i) {
        const Cell& cell = in(i, lane);
        const Cell& first = in(i, lanes[0]);
        Truth truth{
            code == spv::OpGroupNonUniformAllEqual ? cell.bits == first.bits : cell.bits != 0,
            cell.doubt};
        if (op.rules != nullptr) truth = equal(Real(cell, *op.rules), Real(first, *op.rules));
        holds = holds && truth.value;
        doubt = join(doubt, truth.doubt);
      }
      count += holds ? 1 : 0;
    }
    const bool result = code == spv::OpGroupNonUniformAny ? count != 0 : count == lanes.size();
    for (const Lane lane : lanes) m.rows(op.result)(0, lane) = {result, doubt};
  });
}

void ballot(Machine& m, const Op& op) {
  for_each_subgroup(m, [&](Lanes lanes, Doubt doubt) {
    std::array<Cell, 4> words;
    words.fill({0, doubt});
    for (const Lane lane : lanes) {
      const Cell& cell = m.rows(op.in[0])(0, lane);
      const std::uint32_t place = lane % m.program.subgroup_size;
      Cell& word = words.at(place / 32);
      word = {word.bits | cell.bits << place % 32, join(word.doubt, cell.doubt)};
    }
    for (const Lane lane : lanes) {
      for (std::uint32_t i = 0; i < 4; ++i) m.rows(op.result)(i, lane) = words[i];
    }
  });
}

void read_ballot(Machine& m, const Op& op) {
  const std::uint32_t width = m.program.subgroup_size;
  for_each_number<0>(m, op, [&](Lane lane) {
    Doubt doubt = m.job.knows_subgroups ? 0 : by_range;
    Ballot bits;
    for (std::uint32_t i = 0; i * 32 < width; ++i) {
      const Cell& word = m.rows(op.in[0])(i, lane);
      bits |= Ballot(word.bits) << (std::size_t{32} * i);
      doubt = join(doubt, word.doubt);
    }
    const auto below = [&](std::uint32_t end) { return bits & ~(~Ballot() << end); };
    const std::uint32_t place = lane % width;
    const auto undefined = [&](const char* pattern, std::uint64_t number) {
      return Cell{0, join(doubt, m.faults.undefined(op, lane, Finding::Kind::absent_lane, pattern,
                                                    {{u32, number}, {u32, width}}))};
    };
    switch (op.words[0]) {
      case spv::OpGroupNonUniformInverseBallot: return Cell{bits[place], doubt};
      case spv::OpGroupNonUniformBallotBitExtract: {
        const Cell& index = m.rows(op.in[1])(0, lane);
        if (index.bits >= width) return undefined("a ballot's bit {} is read, of {}", index.bits);
        return Cell{bits[index.bits], join(doubt, index.doubt)};
      }
      case spv::OpGroupNonUniformBallotBitCount: {
        const std::uint32_t end = op.words[1] == spv::GroupOperationReduce          ? width
                                  : op.words[1] == spv::GroupOperationInclusiveScan ? place + 1
                                                                                    : place;
        return Cell{below(end).count(), doubt};
      }
      default:
        for (std::uint32_t i = 0; i < width; ++i) {
          const std::uint32_t bit =
              op.words[0] == spv::OpGroupNonUniformBallotFindLSB ? i : width - 1 - i;
          if (bits[bit]) return Cell{bit, doubt};
        }
        return undefined("an empty ballot has no first or last lane", 0);
    }
  });
}

// The place in the subgroup that a lane reads from. It may be out of range.
std::int64_t source_of(const Op& op, std::int64_t place, std::int64_t given, std::int64_t width) {
  switch (op.words[0]) {
    case spv::OpGroupNonUniformShuffleXor: return place ^ given;
    case spv::OpGroupNonUniformShuffleUp: return place - given;
    case spv::OpGroupNonUniformShuffleDown: return place + given;
    case spv::OpGroupNonUniformQuadBroadcast:
      return given < 4 ? place / 4 * 4 + given : width + given;
    case spv::OpGroupNonUniformQuadSwap: return place ^ (given + 1);
    case spv::OpGroupNonUniformRotateKHR: {
      const std::int64_t cluster = op.words[1] != 0 ? op.words[1] : width;
      return place / cluster * cluster + (place + given) % cluster;
    }
    default: return given;
  }
}

void shuffle(Machine& m, const Op& op) {
  const std::uint32_t width = m.program.subgroup_size;
  const Rows in = m.rows(op.in[0]);
  const Rows out = m.rows(op.result);
  for_each_subgroup(m, [&](Lanes lanes, Doubt doubt) {
    const std::uint32_t base = lanes[0] / width * width;
    for (const Lane lane : lanes) {
      const Cell given = op.in.size() > 1 ? m.rows(op.in[1])(0, lane) : Cell{lanes[0] - base};
      const std::int64_t place =
          source_of(op, lane - base, static_cast<std::int64_t>(given.bits & u32.mask()), width);
      const bool exists = place >= 0 && place < width;
      const bool is_active = exists && std::ranges::binary_search(lanes, base + place);
      Doubt all = join(doubt, given.doubt);
      if (!is_active && !is_undefined(all)) {
        const char* pattern = exists ? "it reads lane {}, which is not active"
                                     : "it reads lane {}, but a subgroup has {} here";
        all |= m.faults.undefined(op, lane, Finding::Kind::absent_lane, pattern,
                                  {{i32, static_cast<std::uint64_t>(place)}, {u32, width}});
      }
      for (std::uint32_t i = 0; i < op.result.count; ++i)
        out(i, lane) = doubted(is_active ? in(i, static_cast<Lane>(base + place)) : Cell{}, all);
    }
  });
}

Cell identity(std::uint32_t code, Number number) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (code) {
    case spv::OpGroupNonUniformIMul:
    case spv::OpGroupNonUniformLogicalAnd: return {1};
    case spv::OpGroupNonUniformFMul: return {to_bits(1, number)};
    case spv::OpGroupNonUniformSMin: return {number.mask() / 2};
    case spv::OpGroupNonUniformSMax: return {number.mask() / 2 + 1};
    case spv::OpGroupNonUniformUMin:
    case spv::OpGroupNonUniformBitwiseAnd: return {number.mask()};
    case spv::OpGroupNonUniformFMin: return {to_bits(infinity, number)};
    case spv::OpGroupNonUniformFMax: return {to_bits(-infinity, number)};
    default: return {};
  }
}

Cell combine(const Op& op, const Cell& a, const Cell& b) {
  const Number number = op.result.number;
  const auto integer = [&](std::uint64_t bits) {
    return Cell{bits & number.mask(), join(a.doubt, b.doubt)};
  };
  const auto real = [&](const Cell& cell) { return Real(cell, *op.rules); };
  const bool is_less = number.with_sign(a.bits) < number.with_sign(b.bits);
  switch (op.words[0]) {
    case spv::OpGroupNonUniformFAdd: return (real(a) + real(b)).cell();
    case spv::OpGroupNonUniformFMul: return (real(a) * real(b)).cell();
    case spv::OpGroupNonUniformFMin: return min(real(a), real(b)).cell();
    case spv::OpGroupNonUniformFMax: return max(real(a), real(b)).cell();
    case spv::OpGroupNonUniformIAdd: return integer(a.bits + b.bits);
    case spv::OpGroupNonUniformIMul: return integer(a.bits * b.bits);
    case spv::OpGroupNonUniformSMin: return integer(is_less ? a.bits : b.bits);
    case spv::OpGroupNonUniformSMax: return integer(is_less ? b.bits : a.bits);
    case spv::OpGroupNonUniformUMin: return integer(std::min(a.bits, b.bits));
    case spv::OpGroupNonUniformUMax: return integer(std::max(a.bits, b.bits));
    case spv::OpGroupNonUniformBitwiseAnd:
    case spv::OpGroupNonUniformLogicalAnd: return integer(a.bits & b.bits);
    case spv::OpGroupNonUniformBitwiseOr:
    case spv::OpGroupNonUniformLogicalOr: return integer(a.bits | b.bits);
    default: return integer(a.bits ^ b.bits);
  }
}

void reduce_cluster(Machine& m, const Op& op, Lanes lanes, Doubt doubt) {
  const Rows out = m.rows(op.result);
  const std::uint32_t operation = op.words[1];
  for (std::uint32_t i = 0; i < op.result.count; ++i) {
    Cell total = identity(op.words[0], op.result.number);
    for (const Lane lane : lanes) {
      if (operation == spv::GroupOperationExclusiveScan) out(i, lane) = doubted(total, doubt);
      total = combine(op, total, doubted(m.rows(op.in[0])(i, lane), 0));
      if (operation == spv::GroupOperationInclusiveScan) out(i, lane) = doubted(total, doubt);
    }
    if (operation != spv::GroupOperationReduce && operation != spv::GroupOperationClusteredReduce)
      continue;
    for (const Lane lane : lanes) out(i, lane) = doubted(total, doubt);
  }
}

void reduce(Machine& m, const Op& op) {
  const std::uint32_t width = m.program.subgroup_size;
  const std::uint32_t cluster = op.words[2] != 0 ? op.words[2] : width;
  for_each_subgroup(m, [&](Lanes lanes, Doubt doubt) {
    if (cluster > width) {
      doubt |= m.faults.undefined(op, lanes[0], Finding::Kind::absent_lane,
                                  "it takes clusters of {}, but a subgroup has {} lanes here",
                                  {{u32, cluster}, {u32, width}});
    }
    while (!lanes.empty()) {
      const auto end = std::ranges::lower_bound(lanes, (lanes[0] / cluster + 1) * cluster);
      reduce_cluster(m, op, {lanes.begin(), end}, doubt);
      lanes = {end, lanes.end()};
    }
  });
}

// Along x for axis 0. A coarse one may take either row of the quad.
Real derivative(Machine& m, const Op& op, std::uint32_t i, Lane lane, std::uint32_t axis,
                bool is_fine) {
  const std::uint32_t row = m.program.has_square_quads ? m.program.group_size[0] : 2;
  const std::array<std::uint32_t, 2> steps{1, row};
  const std::array<std::uint32_t, 2> place{lane % 2U, lane / row % 2};
  const std::uint32_t corner = lane - place[0] - place[1] * row;
  const auto at = [&](std::uint32_t index) {
    const bool is_active = std::ranges::binary_search(m.active, index);
    return is_active ? Real(m.rows(op.in[0])(i, static_cast<Lane>(index)), *op.rules)
                     : with_doubt(Real(0, *op.rules), by_range);
  };
  const auto difference = [&](std::uint32_t side) {
    const std::uint32_t first = corner + side * steps[1 - axis];
    return at(first + steps[axis]) - at(first);
  };
  const Real own = difference(place[1 - axis]);
  return is_fine ? own : either(own, difference(1 - place[1 - axis]));
}

void derive(Machine& m, const Op& op) {
  // The opcodes are x, y and width; then the same fine; then coarse.
  const std::uint32_t kind = (op.words[0] - spv::OpDPdx) % 3;
  const bool is_fine = (op.words[0] - spv::OpDPdx) / 3 == 1;
  for (const Lane lane : m.active) {
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      const auto along = [&](std::uint32_t axis) {
        return derivative(m, op, i, lane, axis, is_fine);
      };
      m.rows(op.result)(i, lane) = (kind < 2 ? along(kind) : abs(along(0)) + abs(along(1))).cell();
    }
  }
}

// The older extensions have the same operations without a scope.
std::uint32_t in_core_terms(spv::Op op) {
  switch (op) {
    case spv::OpSubgroupBallotKHR: return spv::OpGroupNonUniformBallot;
    case spv::OpSubgroupFirstInvocationKHR: return spv::OpGroupNonUniformBroadcastFirst;
    case spv::OpSubgroupReadInvocationKHR: return spv::OpGroupNonUniformBroadcast;
    case spv::OpSubgroupAllKHR: return spv::OpGroupNonUniformAll;
    case spv::OpSubgroupAnyKHR: return spv::OpGroupNonUniformAny;
    case spv::OpSubgroupAllEqualKHR: return spv::OpGroupNonUniformAllEqual;
    default: return op;
  }
}

Op::Handler handler_for(std::uint32_t code) {
  const auto among = [&](spv::Op first, spv::Op last) { return code >= first && code <= last; };
  if (code == spv::OpGroupNonUniformElect) return elect;
  if (code == spv::OpGroupNonUniformBallot) return ballot;
  if (among(spv::OpGroupNonUniformAll, spv::OpGroupNonUniformAllEqual)) return vote;
  if (among(spv::OpGroupNonUniformInverseBallot, spv::OpGroupNonUniformBallotFindMSB))
    return read_ballot;
  if (among(spv::OpGroupNonUniformIAdd, spv::OpGroupNonUniformLogicalXor)) return reduce;
  if (among(spv::OpGroupNonUniformBroadcast, spv::OpGroupNonUniformQuadSwap) ||
      code == spv::OpGroupNonUniformRotateKHR) {
    return shuffle;
  }
  return among(spv::OpDPdx, spv::OpFwidthCoarse) ? derive : nullptr;
}

}  // namespace

bool decode_subgroup(Decoder& d, const Instruction& in) {
  const std::uint32_t code = in_core_terms(in.op);
  const Op::Handler run = handler_for(code);
  if (run == nullptr) return false;
  std::size_t first = code == in.op && run != derive ? 1 : 0;
  std::vector<std::uint32_t> words{code};
  if (run == reduce || code == spv::OpGroupNonUniformBallotBitCount) words.push_back(in[first++]);
  std::vector<Value> operands = d.operands(in, first);
  if (run == reduce || code == spv::OpGroupNonUniformRotateKHR) {
    const bool has_clusters = in.operands.size() == 4;
    words.push_back(has_clusters ? static_cast<std::uint32_t>(d.bits(in[3])) : 0);
    if (has_clusters) operands.pop_back();
  }
  Op& op = d.emit(in, run, operands, Op::Role::across);
  op.words = std::move(words);
  if (run != shuffle && !operands.empty()) op.rules = d.rules(in, operands[0].number);
  op.meets_others = true;
  op.cost *= 4;
  d.program.uses_subgroups = d.program.uses_subgroups || run != derive;
  return true;
}

}  // namespace crosskern::reference
