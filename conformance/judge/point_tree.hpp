// A k-d tree that hands out each of its points at most once.
#pragma once

#include "conformance/judge/matching.hpp"

namespace crosskern::conformance {

class PointTree {
 public:
  using Box = std::span<const Interval>;

  /// The points that a search may still find.
  struct Stock {
    std::vector<std::size_t> left;  ///< In each node.
    std::vector<bool> has;          ///< In the tree's order.
  };

  /// `scales` has the usual width of the boxes that will be searched, for each axis.
  PointTree(std::span<const std::uint64_t> points, std::vector<double> scales);

  /// `has` says which points it holds, by their index.
  [[nodiscard]] Stock stock(const std::vector<bool>& has) const;
  /// Takes a point inside the box from the stock, and gives its index or `unmatched`.
  std::size_t take(Stock& stock, Box box) const { return take(stock, box, root()); }

 private:
  /// Node n has the children 2n and 2n + 1, and the points from `begin` to `end`.
  struct Node {
    std::size_t index = 1;
    std::size_t begin = 0;
    std::size_t end = 0;

    [[nodiscard]] Node lower() const { return {2 * index, begin, (begin + end) / 2}; }
    [[nodiscard]] Node upper() const { return {2 * index + 1, (begin + end) / 2, end}; }
  };

  [[nodiscard]] Node root() const { return {1, 0, origins_.size()}; }
  [[nodiscard]] bool is_leaf(const Node& node) const { return 2 * node.index >= nodes_; }
  void build(const Node& node);
  void split(const Node& node, std::size_t axis);
  std::size_t count(Stock& stock, const Node& node) const;
  std::size_t take(Stock& stock, Box box, const Node& node) const;

  std::vector<double> scales_;
  std::size_t width_;
  std::vector<std::uint64_t> points_;  ///< In the tree's order.
  std::vector<std::size_t> origins_;   ///< The index of each.
  std::size_t nodes_ = 2;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> bounds_;  ///< By node and axis.
};

}  // namespace crosskern::conformance
