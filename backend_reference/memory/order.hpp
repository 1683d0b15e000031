// Which accesses to memory happen before which.
//
// Barriers order a group or a subgroup. Beyond that, an atomic that follows a memory barrier
// releases what came before that barrier, and an atomic that reads its value acquires it. In doubt
// this says "ordered": barrier() counts for all kinds of memory, and acquiring needs no barrier.
#pragma once

#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "backend_reference/memory/memory.hpp"

namespace crosskern::reference {

class Order {
 public:
  Order(std::uint32_t lanes, std::uint32_t subgroup_size);

  /// Groups are numbered in the order in which they run. Those that do not `talk` learn nothing
  /// from earlier ones.
  void begin_group(std::uint32_t group, bool talk);
  [[nodiscard]] std::uint32_t now() const { return now_; }

  void barrier();
  void subgroup_barrier(std::span<const Lane> lanes);
  /// Only one that `reaches_device` releases anything to other groups.
  void fence(std::span<const Lane> lanes, bool reaches_device);
  void acquire(Lane lane, std::uint32_t release);
  /// Returns what a later atomic acquires from this lane's, which follows `previous`.
  std::uint32_t release(Lane lane, std::uint32_t previous);

  [[nodiscard]] bool is_before_barrier(std::uint32_t time) const { return time < barrier_; }
  /// Whether any lanes have synchronized in any way since then.
  [[nodiscard]] bool has_met_since(std::uint32_t time) const { return time < now_; }
  /// Whether an earlier access of this group happens before one that is made now.
  bool precedes(const Stamp& earlier, const Stamp& access) {
    return earlier.time < barrier_ || earlier.lane == access.lane ||
           precedes_slowly(earlier, access);
  }
  /// The same for one of an earlier group.
  bool precedes(std::uint32_t group, const Stamp& earlier) {
    return covers(known_to_any_, group, earlier);
  }

 private:
  /// A group's accesses before these times.
  struct Times {
    std::uint32_t of_group = 0;
    std::uint32_t of_subgroup = 0;
    std::uint32_t of_lane = 0;
  };
  /// A set of accesses: those of `parents`, and some of one group.
  struct Release {
    std::array<std::uint32_t, 2> parents{};
    std::uint32_t group = 0;
    std::array<Times, 2> times{};  ///< For its own group, and for the others.
    Lane lane = 0;
  };
  /// The last of any lane, and of each.
  struct Fences {
    std::uint32_t any = 0;
    std::vector<std::uint32_t> by_lane;
  };

  bool precedes_slowly(const Stamp& earlier, const Stamp& access);
  bool covers(std::uint32_t root, std::uint32_t group, const Stamp& access);
  std::uint32_t add(const Release& release);
  std::uint32_t unite(std::uint32_t a, std::uint32_t b);

  std::uint32_t subgroup_size_;
  std::uint32_t group_ = 0;
  // Times on the group's clock. What has an earlier one came before.
  std::uint32_t now_ = 1;
  std::uint32_t barrier_ = 0;
  std::vector<std::uint32_t> subgroup_barriers_;
  std::array<Fences, 2> fences_;  ///< As in Release::times.

  std::vector<Release> releases_{1};  ///< Each stands after its parents. 0 is the empty set.
  std::vector<std::uint32_t> known_;  ///< What each lane has acquired.
  std::uint32_t known_to_any_ = 0;

  // A search from one root, newest first, which goes on where the last question left it.
  std::uint32_t root_ = 0;
  std::priority_queue<std::uint32_t> unvisited_;
  std::unordered_set<std::uint32_t> seen_;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> by_group_;
};

}  // namespace crosskern::reference
