#include "conformance/judge/point_tree.hpp"

#include <algorithm>
#include <numeric>

namespace crosskern::conformance {

PointTree::PointTree(std::span<const std::uint64_t> points, std::vector<double> scales)
    : scales_(std::move(scales)),
      width_(scales_.size()),
      points_(points.begin(), points.end()),
      origins_(points.size() / width_) {
  constexpr std::size_t leaf_size = 16;
  std::iota(origins_.begin(), origins_.end(), 0);
  while (nodes_ / 2 * leaf_size < origins_.size()) nodes_ *= 2;
  bounds_.resize(nodes_ * width_, {UINT64_MAX, 0});
  build(root());
}

void PointTree::build(const Node& node) {
  auto* bounds = &bounds_[node.index * width_];
  for (std::size_t i = node.begin; i < node.end; ++i) {
    const std::uint64_t* point = &points_[i * width_];
    for (std::size_t axis = 0; axis < width_; ++axis)
      bounds[axis] = {std::min(bounds[axis].first, point[axis]),
                      std::max(bounds[axis].second, point[axis])};
  }
  if (is_leaf(node)) return;
  const auto spread = [&](std::size_t axis) {
    return static_cast<double>(bounds[axis].second - bounds[axis].first) / scales_[axis];
  };
  std::size_t widest = 0;
  for (std::size_t axis = 1; axis < width_; ++axis) {
    if (spread(axis) > spread(widest)) widest = axis;
  }
  split(node, widest);
  build(node.lower());
  build(node.upper());
}

/// Moves the points that are lower on this axis into the node's first half.
void PointTree::split(const Node& node, std::size_t axis) {
  const std::size_t count = node.end - node.begin;
  std::vector<std::pair<std::uint64_t, std::size_t>> keyed(count);
  for (std::size_t i = 0; i < count; ++i)
    keyed[i] = {points_[(node.begin + i) * width_ + axis], node.begin + i};
  std::nth_element(keyed.data(), &keyed[node.lower().end - node.begin], keyed.data() + count);
  std::vector<std::uint64_t> points(count * width_);
  std::vector<std::size_t> origins(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::copy_n(&points_[keyed[i].second * width_], width_, &points[i * width_]);
    origins[i] = origins_[keyed[i].second];
  }
  std::ranges::copy(points, &points_[node.begin * width_]);
  std::ranges::copy(origins, &origins_[node.begin]);
}

PointTree::Stock PointTree::stock(const std::vector<bool>& has) const {
  Stock stock{std::vector<std::size_t>(nodes_), std::vector<bool>(has.size())};
  for (std::size_t i = 0; i < has.size(); ++i) stock.has[i] = has[origins_[i]];
  count(stock, root());
  return stock;
}

std::size_t PointTree::count(Stock& stock, const Node& node) const {
  std::size_t& left = stock.left[node.index];
  if (!is_leaf(node)) return left = count(stock, node.lower()) + count(stock, node.upper());
  for (std::size_t i = node.begin; i < node.end; ++i) left += stock.has[i] ? 1 : 0;
  return left;
}

std::size_t PointTree::take(Stock& stock, Box box, const Node& node) const {
  if (stock.left[node.index] == 0) return unmatched;
  for (std::size_t axis = 0; axis < width_; ++axis) {
    const auto& [low, high] = bounds_[node.index * width_ + axis];
    if (box[axis].high < low || box[axis].low > high) return unmatched;
  }
  std::size_t taken = unmatched;
  if (is_leaf(node)) {
    for (std::size_t i = node.begin; i < node.end && taken == unmatched; ++i) {
      std::size_t axis = 0;
      while (axis < width_ && box[axis].holds(points_[i * width_ + axis])) ++axis;
      if (axis < width_ || !stock.has[i]) continue;
      stock.has[i] = false;
      taken = origins_[i];
    }
  } else {
    taken = take(stock, box, node.lower());
    if (taken == unmatched) taken = take(stock, box, node.upper());
  }
  if (taken != unmatched) --stock.left[node.index];
  return taken;
}

}  // namespace crosskern::conformance
