#include "layers/judge/knowledge.hpp"

#include <cstring>

#include "support/judging.hpp"

namespace crosskern::detail {
namespace {

using reference::by_order;

auto numbers_in(const std::vector<KnownNumber>& numbers, std::uint64_t begin, std::uint64_t end) {
  const auto from = [&](std::uint64_t offset) {
    return std::ranges::lower_bound(numbers, offset, {}, &KnownNumber::offset);
  };
  return std::ranges::subrange(from(begin), from(end));
}

double value_at(std::span<const std::byte> bytes, const KnownNumber& known) {
  return reference::value_of(reference::bits_at(bytes, known.offset, known.number), known.number);
}

bool follows_order(const KnownNumber& known) {
  return ((known.doubt | known.lineage.doubt) & by_order) != 0;
}

// Both are in range. Their ranges are for each device's own inputs, so ranges that do not meet
// show something only if those inputs differed by more than rounding.
bool is_same_result(const KnownNumber& a, const KnownNumber& b) {
  if (a.low <= b.high && b.low <= a.high && (a.low < a.high || b.low < b.high)) return true;
  return (a.lineage.doubt | b.lineage.doubt) == 0 &&
         a.lineage.subgroup_size == b.lineage.subgroup_size;
}

// In another order, a number has the share of its size that the executor's number in its place has.
std::pair<double, double> room_around(const KnownNumber& known, double value) {
  if (known.doubt == 0)
    return {std::max(value - known.low, 0.0), std::max(known.high - value, 0.0)};
  const double own = reference::value_of(known.bits, known.number);
  const double scale =
      own == 0 || !known.number.is_real() ? 1 : std::min(std::abs(value / own), 16.0);
  return {(own - known.low) * scale, (known.high - own) * scale};
}

double rounded_up(double x) {
  if (x == 0) return 0;
  const int exponent = static_cast<int>(std::floor(std::log10(x))) - 1;
  return std::stod(std::to_string(static_cast<int>(x / std::pow(10.0, exponent)) + 1) + "e" +
                   std::to_string(exponent));
}

}  // namespace

Lineage Knowledge::lineage(const Region& region) const {
  Lineage all;
  for (const KnownNumber& known : numbers_in(numbers, region.offset, region.offset + region.size)) {
    all.add(known.lineage);
    all.doubt |= known.doubt;
  }
  for (const Area& area : areas) {
    if (area.begin < region.offset + region.size && region.offset < area.end) all.add(area.lineage);
  }
  return all;
}

void Knowledge::forget(const Region& region) {
  const std::uint64_t end = region.offset + region.size;
  const auto gone = numbers_in(numbers, region.offset, end);
  numbers.erase(gone.begin(), gone.end());
  std::erase_if(areas,
                [&](const Area& area) { return area.begin >= region.offset && area.end <= end; });
}

void Knowledge::learn(std::vector<KnownNumber> newer) {
  const auto is_replaced = [&](const KnownNumber& old) {
    const auto next =
        std::ranges::lower_bound(newer, old.offset + old.number.bytes(), {}, &KnownNumber::offset);
    return next != newer.begin() && next[-1].offset + next[-1].number.bytes() > old.offset;
  };
  std::erase_if(numbers, is_replaced);
  const auto added = numbers.insert(numbers.end(), newer.begin(), newer.end());
  std::ranges::inplace_merge(numbers, added, {}, &KnownNumber::offset);
}

void Knowledge::mark(const Region& region, reference::Memory& memory) const {
  const auto inside = numbers_in(numbers, region.offset, region.offset + region.size);
  for (const KnownNumber& known : inside) memory.refine(known.number.bytes());
  for (const KnownNumber& known : inside) {
    const std::uint64_t offset = known.offset - region.offset;
    const double value =
        reference::value_of(reference::bits_at(memory.bytes, offset, known.number), known.number);
    reference::Mark mark{.doubt = known.doubt, .number = known.number};
    if (known.low < known.high && std::isfinite(value)) {
      const auto [below, above] = room_around(known, value);
      mark.below = static_cast<float>(below);
      mark.above = static_cast<float>(above);
    }
    for (std::uint64_t at = 0; at < known.number.bytes(); at += memory.granule())
      memory.record((offset + at) / memory.granule()).mark = mark;
  }
  for (const Area& area : areas) {
    if (area.end <= region.offset) continue;
    memory.open({std::max(area.begin, region.offset) - region.offset, area.end - region.offset,
                 area.lineage.doubt});
  }
}

Knowledge& edit_knowledge(Storage& storage) {
  if (storage.knowledge.use_count() != 1) {
    storage.knowledge =
        std::make_shared<Knowledge>(storage.knowledge ? *storage.knowledge : Knowledge{});
  }
  return *storage.knowledge;
}

void copy_knowledge(const Region& from, const Region& to) {
  const std::shared_ptr<const Knowledge> source = from.storage->knowledge;
  if (!source && !to.storage->knowledge) return;
  Knowledge& target = edit_knowledge(*to.storage);
  target.forget(to);
  if (!source) return;
  const auto moved = numbers_in(source->numbers, from.offset, from.offset + from.size);
  std::vector<KnownNumber> numbers(moved.begin(), moved.end());
  for (KnownNumber& known : numbers) known.offset += to.offset - from.offset;
  target.learn(std::move(numbers));
  for (const Knowledge::Area& area : source->areas) {
    const std::uint64_t begin = std::max(area.begin, from.offset);
    const std::uint64_t end = std::min(area.end, from.offset + from.size);
    if (begin < end)
      target.areas.push_back({begin - from.offset + to.offset, end - from.offset + to.offset,
                              area.lineage, area.is_judged});
  }
}

bool level_legal_differences(const Knowledge* of_first, std::span<const std::byte> first,
                             const Knowledge* of_second, std::span<std::byte> second) {
  if (of_first == nullptr || of_second == nullptr) return false;
  const auto level = [&](std::uint64_t begin, std::uint64_t end) {
    end = std::min<std::uint64_t>(end, first.size());
    if (begin < end) std::memcpy(&second[begin], &first[begin], end - begin);
  };
  const bool fit_an_order = std::ranges::all_of(of_first->numbers, &KnownNumber::fits_an_order) &&
                            std::ranges::all_of(of_second->numbers, &KnownNumber::fits_an_order);
  for (const Knowledge* side : {of_first, of_second}) {
    if (!fit_an_order) break;
    for (const Knowledge::Area& area : side->areas) {
      if ((area.lineage.doubt & by_order) != 0) level(area.begin, area.end);
    }
    for (const KnownNumber& known : side->numbers) {
      if (follows_order(known)) level(known.offset, known.offset + known.number.bytes());
    }
  }
  std::vector<std::byte> rest(
      second.begin(), second.end());  // With the numbers that are legal on both sides levelled too.
  auto other = of_second->numbers.begin();
  for (const KnownNumber& known : of_first->numbers) {
    while (other != of_second->numbers.end() && other->offset < known.offset) ++other;
    if (other == of_second->numbers.end() || other->offset != known.offset ||
        other->number != known.number || !known.is_in_range || !other->is_in_range) {
      continue;
    }
    const std::uint64_t end =
        std::min<std::uint64_t>(known.offset + known.number.bytes(), first.size());
    if (is_same_result(known, *other)) level(known.offset, end);
    std::memcpy(&rest[known.offset], &first[known.offset], end - known.offset);
  }
  return std::ranges::equal(rest, first);
}

// Large numbers set the relative tolerance, and small ones, which may have cancelled, the absolute.
Spread spread_of(const Knowledge* knowledge, std::span<const std::byte> contents) {
  if (knowledge == nullptr) return {};
  Spread spread{.is_complete = std::ranges::all_of(
                    knowledge->areas, [](const Knowledge::Area& area) { return area.is_judged; })};
  for (const Knowledge::Area& area : knowledge->areas)
    spread.has_open_areas = spread.has_open_areas || !area.is_judged;
  std::set<Dependence> orders;
  std::vector<std::pair<double, double>> floats;  // Each one's size, and how far another may be.
  for (const KnownNumber& known : knowledge->numbers) {
    const double value = value_at(contents, known);
    const bool is_in_doubt = (known.doubt & ~by_order) != 0;
    spread.is_complete = spread.is_complete && !is_in_doubt;
    spread.end = known.offset + known.number.bytes();
    if ((known.doubt & by_order) != 0) orders.insert(known.order);
    if (is_in_doubt || !(known.low < known.high)) continue;
    // A number in another order has the range of the executor's number in its place.
    const double own = known.doubt == 0 ? value : reference::value_of(known.bits, known.number);
    const double distance = std::max(own - known.low, known.high - own);
    if (known.number.is_real()) {
      floats.emplace_back(std::abs(own), distance);
    } else {
      spread.tolerance.ulp = std::max(spread.tolerance.ulp, static_cast<std::uint64_t>(distance));
    }
  }
  // The last that occurs counts, so `none` holds only if it holds for every number.
  for (const Dependence each :
       {Dependence::none, Dependence::unknown, Dependence::places, Dependence::values}) {
    if (orders.contains(each)) spread.order = each;
  }
  std::ranges::sort(floats);
  for (std::size_t i = 0; i < floats.size(); ++i) {
    const auto [size, distance] = floats[i];
    if (i >= floats.size() / 4 && distance < size)
      spread.tolerance.rel = std::max(spread.tolerance.rel, distance / size);
  }
  for (const auto& [size, distance] : floats) {
    if (distance > size * spread.tolerance.rel)
      spread.tolerance.abs = std::max(spread.tolerance.abs, distance);
  }
  spread.tolerance.rel = rounded_up(spread.tolerance.rel);
  spread.tolerance.abs = rounded_up(spread.tolerance.abs);
  return spread;
}

}  // namespace crosskern::detail
