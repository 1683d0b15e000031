#include "backend_reference/verdict.hpp"

#include <cstring>

namespace crosskern::reference {
namespace {

void decide(Judged& judged, std::uint64_t actual) {
  const Number number = judged.number;
  const double own = value_of(judged.bits, number);
  const double value = value_of(actual, number);
  bool holds = actual == judged.bits;
  if (number.is_real() && !std::isfinite(own)) {
    // Vulkan lets a driver assume that there are no such numbers.
    if (!holds || std::isnan(own)) judged.doubt |= by_range;
  } else if (number.is_real() || judged.low < judged.high) {
    holds = value >= judged.low && value <= judged.high;
    // OpenGL may flush a denormal even where it only copies one.
    if (number.is_real() && value == 0 && std::abs(own) < Rules::of(number).smallest) holds = true;
  }
  judged.is_in_range = holds && judged.doubt == 0;
  judged.verdict = judged.doubt != 0 ? Verdict::undecided
                   : holds           ? Verdict::confirmed
                                     : Verdict::contradicted;
}

// The number that starts at this granule. If others have overwritten a part of it, only the
// granule.
Judged read_number(const Memory& memory, std::uint64_t index, const Record& record) {
  const std::uint32_t granule = memory.granule();
  const Mark& mark = record.mark;
  Judged judged{.offset = index * granule,
                .number = mark.number,
                .doubt = mark.doubt,
                .write = record.write,
                .group = record.write_group};
  for (std::uint32_t i = 1; i < mark.number.bytes() / granule; ++i) {
    const Record* next = memory.find(index + i);
    if (next != nullptr && next->write && next->mark.number == mark.number) continue;
    judged.number = {Number::Kind::natural, static_cast<std::uint8_t>(8 * granule)};
    if (mark.has_range()) judged.doubt |= by_range;
  }
  judged.bits = bits_at(memory.bytes, judged.offset, judged.number);
  judged.low = value_of(judged.bits, judged.number) - mark.below;
  judged.high = value_of(judged.bits, judged.number) + mark.above;
  return judged;
}

// A range that is as wide as the numbers are large confirms nothing.
void doubt_wide_ranges(std::vector<Judged>& all) {
  std::vector<double> sizes;
  const auto size_of = [](const Judged& each) {
    return std::abs(value_of(each.bits, each.number));
  };
  for (const Judged& each : all) {
    if (each.number.is_real() && each.doubt == 0 && each.bits != 0) sizes.push_back(size_of(each));
  }
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  const double typical = sizes.empty() ? 0 : *middle;
  for (Judged& each : all) {
    if (!each.number.is_real() || each.verdict != Verdict::confirmed) continue;
    const double flushed = each.number == f16 ? 0x1p-10 : 0x1p-100;
    if (each.high - each.low <= std::max({size_of(each), typical, flushed}) / 2) continue;
    each.verdict = Verdict::undecided;
    each.doubt |= by_range;
  }
}

// Strays can explain only as many differences as there can be strays.
void excuse_strays(std::vector<Judged>& all, std::span<const OpenArea> areas) {
  double strays = 0;
  for (const OpenArea& area : areas) strays += area.strays;
  std::vector<std::pair<Judged*, Doubt>> excused;
  for (Judged& each : all) {
    Doubt doubt = 0;
    for (const OpenArea& area : areas) {
      if (each.offset >= area.begin && each.offset < area.end) doubt |= area.doubt;
    }
    if (doubt != 0 && each.verdict == Verdict::contradicted) excused.emplace_back(&each, doubt);
    if (each.verdict == Verdict::undecided) each.doubt |= doubt;
  }
  if (static_cast<double>(excused.size()) > strays) return;
  for (const auto& [each, doubt] : excused) {
    each->verdict = Verdict::undecided;
    each->doubt = doubt;
  }
}

}  // namespace

std::uint64_t bits_at(std::span<const std::byte> bytes, std::uint64_t offset, Number number) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes[offset],
              std::min<std::uint64_t>(number.bytes(), bytes.size() - offset));
  return bits;
}

double value_of(std::uint64_t bits, Number number) {
  if (number.is_real()) return to_double(bits, number);
  return number.kind == Number::Kind::integer ? static_cast<double>(number.with_sign(bits))
                                              : static_cast<double>(bits);
}

std::vector<Judged> judge(const Memory& expected, std::span<const std::byte> actual,
                          const Outcome& outcome) {
  std::vector<Judged> all;
  if (outcome.groups_run.empty()) return all;
  const std::uint32_t granule = expected.granule();
  const Number piece{Number::Kind::natural, static_cast<std::uint8_t>(8 * granule)};
  const bool is_complete = outcome.is_complete();
  for (std::uint64_t index = 0; index * granule < actual.size();) {
    const Record* record = expected.find(index);
    const std::uint64_t offset = index * granule;
    if (record != nullptr && record->write) {
      Judged judged = read_number(expected, index, *record);
      index += judged.number.bytes() / granule;
      if (judged.write.is_atomic && !is_complete) continue;  // The other groups add to it too.
      if (outcome.is_racy) judged.doubt |= by_order;
      decide(judged, bits_at(actual, offset, judged.number));
      all.push_back(judged);
      continue;
    }
    if (is_complete && expected.bits(index) != bits_at(actual, offset, piece)) {
      Judged judged{.offset = offset,
                    .bits = expected.bits(index),
                    .number = piece,
                    .doubt = outcome.is_racy ? by_order : 0};
      decide(judged, bits_at(actual, offset, piece));
      all.push_back(judged);
    }
    ++index;
  }
  if (!expected.open_areas.empty()) {
    // Groups that did not run have strays too.
    std::vector<OpenArea> areas = expected.open_areas;
    if (!is_complete) areas[0].strays = std::numeric_limits<double>::infinity();
    excuse_strays(all, areas);
  }
  doubt_wide_ranges(all);
  return all;
}

}  // namespace crosskern::reference
