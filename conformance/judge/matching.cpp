#include "conformance/judge/matching.hpp"

#include <algorithm>
#include <numeric>

namespace crosskern::conformance {
namespace {

using Box = std::span<const Interval>;
using Partners = std::vector<std::size_t>;

bool holds(Box box, const std::uint64_t* point) {
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    if (!box[axis].holds(point[axis])) return false;
  }
  return true;
}

std::size_t count_unmatched(const Partners& partners) {
  return static_cast<std::size_t>(std::ranges::count(partners, unmatched));
}

/// A k-d tree of the found elements. Node n has the children 2n and 2n + 1.
class Tree {
 public:
  /// The elements that a search may still find.
  struct Stock {
    std::vector<std::size_t> left;  ///< In each node.
    std::vector<bool> has;          ///< By element.
  };

  /// `scales` are the usual widths of the boxes that will be searched.
  Tree(std::span<const std::uint64_t> points, std::vector<double> scales)
      : points_(points),
        scales_(std::move(scales)),
        width_(scales_.size()),
        order_(points.size() / width_) {
    std::iota(order_.begin(), order_.end(), 0);
    while (nodes_ / 2 * leaf_size < order_.size()) nodes_ *= 2;
    bounds_.resize(nodes_ * width_, {UINT64_MAX, 0});
    build(1, 0, order_.size());
  }

  [[nodiscard]] Stock stock(std::vector<bool> has) const {
    Stock stock{std::vector<std::size_t>(nodes_), std::move(has)};
    count(stock, 1, 0, order_.size());
    return stock;
  }

  /// Takes an element inside the box from the stock, or gives `unmatched`.
  std::size_t take(Stock& stock, Box box) const { return take(stock, box, 1, 0, order_.size()); }

 private:
  static constexpr std::size_t leaf_size = 16;

  [[nodiscard]] const std::uint64_t* point(std::size_t index) const {
    return &points_[index * width_];
  }
  [[nodiscard]] bool is_leaf(std::size_t node) const { return 2 * node >= nodes_; }

  void build(std::size_t node, std::size_t begin, std::size_t end) {
    auto* bounds = &bounds_[node * width_];
    for (std::size_t i = begin; i < end; ++i) {
      const std::uint64_t* numbers = point(order_[i]);
      for (std::size_t axis = 0; axis < width_; ++axis) {
        bounds[axis] = {std::min(bounds[axis].first, numbers[axis]),
                        std::max(bounds[axis].second, numbers[axis])};
      }
    }
    if (is_leaf(node)) return;
    const auto spread = [&](std::size_t axis) {
      return static_cast<double>(bounds[axis].second - bounds[axis].first) / scales_[axis];
    };
    std::size_t widest = 0;
    for (std::size_t axis = 1; axis < width_; ++axis) {
      if (spread(axis) > spread(widest)) widest = axis;
    }
    const std::size_t middle = std::midpoint(begin, end);
    std::nth_element(
        &order_[begin], &order_[middle], order_.data() + end,
        [&](std::size_t a, std::size_t b) { return point(a)[widest] < point(b)[widest]; });
    build(2 * node, begin, middle);
    build(2 * node + 1, middle, end);
  }

  std::size_t count(Stock& stock, std::size_t node, std::size_t begin, std::size_t end) const {
    std::size_t& left = stock.left[node];
    if (is_leaf(node)) {
      for (std::size_t i = begin; i < end; ++i) left += stock.has[order_[i]] ? 1 : 0;
      return left;
    }
    const std::size_t middle = std::midpoint(begin, end);
    return left = count(stock, 2 * node, begin, middle) + count(stock, 2 * node + 1, middle, end);
  }

  std::size_t take(Stock& stock, Box box, std::size_t node, std::size_t begin,
                   std::size_t end) const {
    if (stock.left[node] == 0) return unmatched;
    for (std::size_t axis = 0; axis < width_; ++axis) {
      const auto& [low, high] = bounds_[node * width_ + axis];
      if (box[axis].high < low || box[axis].low > high) return unmatched;
    }
    std::size_t taken = unmatched;
    if (is_leaf(node)) {
      for (std::size_t i = begin; i < end && taken == unmatched; ++i) {
        if (stock.has[order_[i]] && holds(box, point(order_[i]))) taken = order_[i];
      }
      if (taken != unmatched) stock.has[taken] = false;
    } else {
      const std::size_t middle = std::midpoint(begin, end);
      taken = take(stock, box, 2 * node, begin, middle);
      if (taken == unmatched) taken = take(stock, box, 2 * node + 1, middle, end);
    }
    if (taken != unmatched) --stock.left[node];
    return taken;
  }

  std::span<const std::uint64_t> points_;
  std::vector<double> scales_;
  std::size_t width_;
  std::vector<std::size_t> order_;  ///< The elements of each node are side by side in this.
  std::size_t nodes_ = 2;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> bounds_;  ///< By node and axis.
};

class Matcher {
 public:
  Matcher(std::size_t width, std::span<const Interval> wanted, std::span<const std::uint64_t> found)
      : width_(width),
        wanted_(wanted),
        found_(found),
        wanted_count_(wanted.size() / width),
        found_count_(found.size() / width),
        scales_(width, 1),
        axes_(width) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      scales_[i % width] +=
          static_cast<double>(wanted[i].high - wanted[i].low) / static_cast<double>(wanted_count_);
    }
    std::iota(axes_.begin(), axes_.end(), 0);
    std::ranges::stable_sort(axes_, {}, [&](std::size_t axis) { return scales_[axis]; });
    in_order_ = sorted(wanted_count_, [&](std::size_t at) { return wanted_[at].middle; });
  }

  Partners run() {
    Partners merged = merge();
    if (count_unmatched(merged) == 0 && wanted_count_ == found_count_) return merged;
    const Tree tree(found_, scales_);
    // Pairs of the nearest are preferred, as what they leave over is what a person would name.
    Partners nearest = pair_nearest(tree);
    Partners& best = count_unmatched(merged) < count_unmatched(nearest) ? merged : nearest;
    while (improve(tree, best)) {
    }
    return std::move(best);
  }

 private:
  [[nodiscard]] Box box(std::size_t index) const { return wanted_.subspan(index * width_, width_); }

  /// In the order of a dictionary that starts with the most exact axis.
  template <class Key>
  [[nodiscard]] std::vector<std::size_t> sorted(std::size_t count, const Key& key) const {
    std::vector<std::pair<std::uint64_t, std::size_t>> keyed(count);
    for (std::size_t i = 0; i < count; ++i) keyed[i] = {key(i * width_ + axes_[0]), i};
    std::sort(keyed.data(), keyed.data() + count, [&](const auto& a, const auto& b) {
      if (a.first != b.first) return a.first < b.first;
      for (const std::size_t axis : axes_) {
        const std::uint64_t x = key(a.second * width_ + axis);
        const std::uint64_t y = key(b.second * width_ + axis);
        if (x != y) return x < y;
      }
      return false;
    });
    std::vector<std::size_t> order(count);
    for (std::size_t i = 0; i < count; ++i) order[i] = keyed[i].second;
    return order;
  }

  /// Walks both lists in sorted order. That is the best there is if only one axis has a tolerance.
  [[nodiscard]] Partners merge() const {
    const std::vector<std::size_t> found =
        sorted(found_count_, [&](std::size_t at) { return found_[at]; });
    Partners partners(wanted_count_, unmatched);
    for (std::size_t w = 0, f = 0; w < wanted_count_ && f < found_count_;) {
      const Box wanted = box(in_order_[w]);
      const std::uint64_t* point = &found_[found[f] * width_];
      const auto outside = std::ranges::find_if(
          axes_, [&](std::size_t axis) { return !wanted[axis].holds(point[axis]); });
      if (outside == axes_.end()) {
        partners[in_order_[w++]] = found[f++];
      } else {
        ++(point[*outside] < wanted[*outside].low ? f : w);
      }
    }
    return partners;
  }

  /// Pairs equal elements first, and then those within ever more of their tolerance.
  [[nodiscard]] Partners pair_nearest(const Tree& tree) const {
    Partners partners(wanted_count_, unmatched);
    Tree::Stock stock = tree.stock(std::vector<bool>(found_count_, true));
    std::vector<Interval> narrow(width_);
    for (const unsigned shift : {63U, 12U, 8U, 4U, 2U, 0U}) {
      for (const std::size_t w : in_order_) {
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
  bool improve(const Tree& tree, Partners& partners) const {
    Partners owners(found_count_, unmatched);
    std::vector<bool> is_free(found_count_, true);
    std::vector<std::size_t> queue;
    std::vector<std::size_t> roots(wanted_count_, unmatched);  // Where each one's chain starts.
    for (const std::size_t w : in_order_) {
      if (partners[w] == unmatched) {
        queue.push_back(roots[w] = w);
      } else {
        owners[partners[w]] = w;
        is_free[partners[w]] = false;
      }
    }
    if (queue.empty() || wanted_count_ - queue.size() == found_count_) return false;
    Tree::Stock free = tree.stock(is_free);
    is_free.flip();
    Tree::Stock owned = tree.stock(is_free);
    std::vector<std::size_t> takers(wanted_count_,
                                    unmatched);  // Who would take each one's partner.
    bool improved = false;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const std::size_t w = queue[next];
      if (partners[roots[w]] != unmatched) continue;
      if (std::size_t partner = tree.take(free, box(w)); partner != unmatched) {
        for (std::size_t link = w; link != unmatched; link = takers[link])
          std::swap(partners[link], partner);
        improved = true;
      } else if (const std::size_t taken = tree.take(owned, box(w)); taken != unmatched) {
        // One at a time, so that one chain does not use up what the others could reach.
        roots[owners[taken]] = roots[w];
        takers[owners[taken]] = w;
        queue.insert(queue.end(), {owners[taken], w});
      }
    }
    return improved;
  }

  std::size_t width_;
  std::span<const Interval> wanted_;
  std::span<const std::uint64_t> found_;
  std::size_t wanted_count_;
  std::size_t found_count_;
  std::vector<double> scales_;         ///< The mean width of the intervals on each axis.
  std::vector<std::size_t> axes_;      ///< From the narrowest.
  std::vector<std::size_t> in_order_;  ///< The wanted elements, sorted.
};

}  // namespace

std::vector<std::size_t> match_elements(std::size_t width, std::span<const Interval> wanted,
                                        std::span<const std::uint64_t> found) {
  return Matcher(width, wanted, found).run();
}

}  // namespace crosskern::conformance
