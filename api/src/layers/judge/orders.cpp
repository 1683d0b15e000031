// Runs a dispatch in a second legal order, to learn what of its results does not depend on that.
//
// Two orders prove nothing about a third. So this contradicts no value: it only decides whether two
// devices have to agree.
#include "layers/judge/judge.hpp"

namespace crosskern::detail {
namespace {

using reference::by_order;
using reference::Judged;

struct Range {
  reference::Number number;
  double low = 0;
  double high = 0;

  [[nodiscard]] bool meets(const Range& other) const {
    return number == other.number && low <= other.high && other.low <= high;
  }
};

// The ends are sorted each by themselves. Where numbers can be matched, the k-th ones then meet.
std::vector<Range> sorted(std::vector<Range> ranges) {
  const auto by = [](double Range::*end) {
    return [end](const Range& each) {
      return std::tuple(each.number.kind, each.number.width, each.*end);
    };
  };
  std::vector<Range> highs = ranges;
  std::ranges::sort(ranges, {}, by(&Range::low));
  std::ranges::sort(highs, {}, by(&Range::high));
  for (std::size_t i = 0; i < ranges.size(); ++i) ranges[i].high = highs[i].high;
  return ranges;
}

bool meet(const std::vector<Range>& a, const std::vector<Range>& b) {
  return std::ranges::equal(a, b, &Range::meets);
}

std::vector<Judged> written(const Result& result, std::size_t input) {
  return judge(result.memories[input], result.bytes[input], result.outcome);
}

}  // namespace

OrderCheck check_order(const Result& first, const Result& second, std::size_t input,
                       std::span<const std::byte> actual) {
  if (!second.outcome.is_complete()) return {};
  const std::vector<Judged> own = written(first, input);
  const std::vector<Judged> other = written(second, input);
  if (!std::ranges::equal(own, other, {}, &Judged::offset, &Judged::offset))
    return {Dependence::values};
  std::array<std::vector<Range>, 3> sides;  // The two runs, and the device.
  for (std::size_t i = 0; i < own.size(); ++i) {
    const reference::Number number = own[i].number;
    const double value =
        reference::value_of(reference::bits_at(actual, own[i].offset, number), number);
    if (((own[i].doubt | other[i].doubt) & ~by_order) != 0 || std::isnan(own[i].low + other[i].low))
      return {};
    sides[0].push_back({number, own[i].low, own[i].high});
    sides[1].push_back({other[i].number, other[i].low, other[i].high});
    const double seen = std::isnan(value) ? INFINITY : value;
    sides[2].push_back({number, seen, seen});
  }
  if (meet(sides[0], sides[1])) return {Dependence::none, meet(sides[0], sides[2])};
  for (std::vector<Range>& side : sides) side = sorted(std::move(side));
  if (meet(sides[0], sides[1])) return {Dependence::places, meet(sides[0], sides[2])};
  return {Dependence::values};
}

}  // namespace crosskern::detail
