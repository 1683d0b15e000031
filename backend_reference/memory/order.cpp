#include "backend_reference/memory/order.hpp"

namespace crosskern::reference {

Order::Order(std::uint32_t lanes, std::uint32_t subgroup_size)
    : subgroup_size_(subgroup_size), subgroup_barriers_(lanes / subgroup_size + 1), known_(lanes) {}

void Order::begin_group(std::uint32_t group, bool talk) {
  group_ = group;
  now_ = 1;
  barrier_ = known_to_any_ = root_ = 0;
  for (auto* times : {&subgroup_barriers_, &known_}) std::ranges::fill(*times, 0);
  for (Fences& fences : fences_) {
    fences.any = 0;
    fences.by_lane.assign(known_.size(), 0);
  }
  if (!talk) releases_.resize(1);
}

void Order::barrier() {
  barrier_ = ++now_;
  if (known_to_any_ != 0) std::ranges::fill(known_, known_to_any_);
}

void Order::subgroup_barrier(std::span<const Lane> lanes) {
  subgroup_barriers_[lanes[0] / subgroup_size_] = ++now_;
  std::uint32_t all = 0;
  for (const Lane lane : lanes) all = unite(all, known_[lane]);
  for (const Lane lane : lanes) known_[lane] = all;
}

void Order::fence(std::span<const Lane> lanes, bool reaches_device) {
  ++now_;
  for (Fences& fences : std::span(fences_).first(reaches_device ? 2 : 1)) {
    fences.any = now_;
    for (const Lane lane : lanes) fences.by_lane[lane] = now_;
  }
}

std::uint32_t Order::add(const Release& release) {
  releases_.push_back(release);
  return static_cast<std::uint32_t>(releases_.size() - 1);
}

std::uint32_t Order::unite(std::uint32_t a, std::uint32_t b) {
  if (a < b) std::swap(a, b);
  if (b == 0 || a == b || std::ranges::count(releases_[a].parents, b) != 0) return a;
  return add({{a, b}, group_});
}

void Order::acquire(Lane lane, std::uint32_t release) {
  known_[lane] = unite(known_[lane], release);
  known_to_any_ = unite(known_to_any_, release);
}

std::uint32_t Order::release(Lane lane, std::uint32_t previous) {
  if (fences_[0].any == 0) return unite(previous, known_[lane]);
  const auto times = [&](const Fences& fences) {
    return Times{std::min(barrier_, fences.any),
                 std::min(subgroup_barriers_[lane / subgroup_size_], fences.any),
                 fences.by_lane[lane]};
  };
  return add({{previous, known_[lane]}, group_, {times(fences_[0]), times(fences_[1])}, lane});
}

bool Order::precedes_slowly(const Stamp& earlier, const Stamp& access) {
  const std::uint32_t subgroup = access.lane / subgroup_size_;
  if (earlier.lane / subgroup_size_ == subgroup && (earlier.time < subgroup_barriers_[subgroup] ||
                                                    (earlier.by_subgroup && access.by_subgroup))) {
    return true;
  }
  return covers(known_[access.lane], group_, earlier);
}

bool Order::covers(std::uint32_t root, std::uint32_t group, const Stamp& access) {
  if (root == 0) return false;
  if (root != root_) {
    root_ = root;
    unvisited_ = {};
    seen_ = {};
    by_group_ = {};
    unvisited_.push(root);
  }
  const auto holds_access = [&](std::uint32_t index) {
    const Release& each = releases_[index];
    const Times& times = each.times[group == group_ ? 0 : 1];
    const bool is_beside = each.lane / subgroup_size_ == access.lane / subgroup_size_;
    return access.time < times.of_group || (is_beside && access.time < times.of_subgroup) ||
           (each.lane == access.lane && access.time < times.of_lane);
  };
  if (std::ranges::any_of(by_group_[group], holds_access)) return true;
  while (!unvisited_.empty() && releases_[unvisited_.top()].group >= group) {
    const std::uint32_t index = unvisited_.top();
    unvisited_.pop();
    for (const std::uint32_t parent : releases_[index].parents) {
      if (parent != 0 && seen_.insert(parent).second) unvisited_.push(parent);
    }
    by_group_[releases_[index].group].push_back(index);
    if (releases_[index].group == group && holds_access(index)) return true;
  }
  return false;
}

}  // namespace crosskern::reference
