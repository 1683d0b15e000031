#include "conformance/judge/matching.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "conformance/judge/point_tree.hpp"

namespace crosskern::conformance {
namespace {

using Indices = std::vector<std::size_t>;
using Box = PointTree::Box;

std::size_t count_unmatched(const Indices& partners) {
  return static_cast<std::size_t>(std::ranges::count(partners, unmatched));
}

std::uint64_t key_of(std::uint64_t number) { return number; }
std::uint64_t key_of(const Interval& interval) { return interval.middle; }

/// Elements in the order of a dictionary. They are copied, so that neighbours share cache lines.
template <class Entry>
struct Sorted {
  std::vector<Entry> entries;  ///< Of each element, in the order of the axes.
  Indices origins;             ///< Where each element was.

  Sorted(std::span<const Entry> given, const Indices& axes)
      : entries(given.size()), origins(given.size() / axes.size()) {
    const std::size_t width = axes.size();
    std::vector<std::pair<std::uint64_t, std::size_t>> keyed(origins.size());
    for (std::size_t i = 0; i < keyed.size(); ++i)
      keyed[i] = {key_of(given[i * width + axes[0]]), i};
    std::sort(keyed.data(), keyed.data() + keyed.size(), [&](const auto& a, const auto& b) {
      if (a.first != b.first) return a.first < b.first;
      for (const std::size_t axis : axes) {
        const std::uint64_t x = key_of(given[a.second * width + axis]);
        const std::uint64_t y = key_of(given[b.second * width + axis]);
        if (x != y) return x < y;
      }
      return false;
    });
    for (std::size_t i = 0; i < keyed.size(); ++i) {
      origins[i] = keyed[i].second;
      for (std::size_t a = 0; a < width; ++a)
        entries[i * width + a] = given[origins[i] * width + axes[a]];
    }
  }
};

/// Both sides are sorted, and indices refer to that order.
class Matcher {
 public:
  Matcher(std::span<const Interval> wanted, std::span<const std::uint64_t> found,
          std::vector<double> scales)
      : wanted_(wanted),
        found_(found),
        scales_(std::move(scales)),
        width_(scales_.size()),
        wanted_count_(wanted.size() / width_),
        found_count_(found.size() / width_) {}

  [[nodiscard]] Indices run() const {
    Indices merged = merge();
    if (count_unmatched(merged) == 0 && wanted_count_ == found_count_) return merged;
    const PointTree tree(found_, scales_);
    // Pairs of the nearest are preferred, as what they leave over is what a person would name.
    Indices nearest = pair_nearest(tree);
    Indices& best = count_unmatched(merged) < count_unmatched(nearest) ? merged : nearest;
    while (improve(tree, best)) {
    }
    return std::move(best);
  }

 private:
  [[nodiscard]] Box box(std::size_t index) const { return wanted_.subspan(index * width_, width_); }

  /// Walks both lists side by side. That is the best there is if only the last axis has a
  /// tolerance.
  [[nodiscard]] Indices merge() const {
    Indices partners(wanted_count_, unmatched);
    for (std::size_t w = 0, f = 0; w < wanted_count_ && f < found_count_;) {
      const Interval* wanted = &wanted_[w * width_];
      const std::uint64_t* point = &found_[f * width_];
      std::size_t axis = 0;
      while (axis < width_ && wanted[axis].holds(point[axis])) ++axis;
      if (axis == width_) {
        partners[w++] = f++;
      } else {
        ++(point[axis] < wanted[axis].low ? f : w);
      }
    }
    return partners;
  }

  /// Pairs equal elements first, and then those within ever more of their tolerance.
  [[nodiscard]] Indices pair_nearest(const PointTree& tree) const {
    Indices partners(wanted_count_, unmatched);
    PointTree::Stock stock = tree.stock(std::vector<bool>(found_count_, true));
    std::vector<Interval> narrow(width_);
    for (const unsigned shift : {63U, 8U, 4U, 2U, 1U, 0U}) {
      for (std::size_t w = 0; w < wanted_count_; ++w) {
        if (partners[w] != unmatched) continue;
        std::ranges::transform(box(w), narrow.begin(), [&](const Interval& i) {
          if (i.low == 0 && i.high == UINT64_MAX) return i;
          return Interval{i.middle - ((i.middle - i.low) >> shift), i.middle,
                          i.middle + ((i.high - i.middle) >> shift)};
        });
        partners[w] = tree.take(stock, narrow);
      }
    }
    return partners;
  }

  /// Searches from all unmatched elements at once for chains in which each takes the next one's
  /// partner, and the last a free one. If there is no such chain, no matching is larger.
  bool improve(const PointTree& tree, Indices& partners) const {
    Indices owners(found_count_, unmatched);
    std::vector<bool> is_free(found_count_, true);
    Indices starts;
    for (std::size_t w = 0; w < wanted_count_; ++w) {
      if (partners[w] == unmatched) {
        starts.push_back(w);
      } else {
        owners[partners[w]] = w;
        is_free[partners[w]] = false;
      }
    }
    if (starts.empty() || wanted_count_ - starts.size() == found_count_) return false;
    PointTree::Stock free = tree.stock(is_free);
    is_free.flip();
    PointTree::Stock owned = tree.stock(is_free);

    Indices takers(wanted_count_, unmatched);               // Who would take each one's partner.
    std::deque<std::pair<std::size_t, std::size_t>> queue;  // Each with the start of its chain.
    const auto reach = [&](std::size_t w, std::size_t start) {
      std::size_t partner = tree.take(free, box(w));
      if (partner == unmatched) queue.emplace_back(w, start);
      for (; partner != unmatched; w = takers[w]) std::swap(partners[w], partner);
    };
    for (const std::size_t start : starts) reach(start, start);
    for (; !queue.empty(); queue.pop_front()) {
      const auto [w, start] = queue.front();
      // One at a time, so that one chain does not use up what the others could reach.
      const std::size_t taken = partners[start] == unmatched ? tree.take(owned, box(w)) : unmatched;
      if (taken == unmatched) continue;
      takers[owners[taken]] = w;
      reach(owners[taken], start);
      queue.emplace_back(w, start);
    }
    return count_unmatched(partners) < starts.size();
  }

  std::span<const Interval> wanted_;
  std::span<const std::uint64_t> found_;
  std::vector<double> scales_;
  std::size_t width_;
  std::size_t wanted_count_;
  std::size_t found_count_;
};

}  // namespace

std::vector<std::size_t> match_elements(std::size_t width, std::span<const Interval> wanted,
                                        std::span<const std::uint64_t> found) {
  const std::size_t count = wanted.size() / width;
  std::vector<double> scales(width, 1);  // The mean width of the intervals on each axis.
  for (std::size_t i = 0; i < wanted.size(); ++i)
    scales[i % width] +=
        static_cast<double>(wanted[i].high - wanted[i].low) / static_cast<double>(count);
  Indices axes(width);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, {}, [&](std::size_t axis) { return scales[axis]; });
  std::ranges::sort(scales);

  const Sorted<Interval> sorted_wanted(wanted, axes);
  const Sorted<std::uint64_t> sorted_found(found, axes);
  const Indices pairs =
      Matcher(sorted_wanted.entries, sorted_found.entries, std::move(scales)).run();
  Indices partners(count, unmatched);
  for (std::size_t w = 0; w < count; ++w) {
    if (pairs[w] != unmatched) partners[sorted_wanted.origins[w]] = sorted_found.origins[pairs[w]];
  }
  return partners;
}

}  // namespace crosskern::conformance
