// Decides where barriers go within a list. It knows no driver, so that tests can hold it against an
// oracle.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>

namespace crosskern::detail {

/// A command's use of some bytes of a resource.
struct Touch {
  std::uint64_t resource = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool writes = false;
};

/// Within one list of commands, by byte range.
class BarrierPlanner {
 public:
  /// Takes the next command, and says whether a barrier must come before it.
  bool add(std::span<const Touch> touches);

 private:
  class Ranges {
   public:
    [[nodiscard]] bool overlaps(std::uint64_t begin, std::uint64_t end) const;
    void insert(std::uint64_t begin, std::uint64_t end);

   private:
    std::map<std::uint64_t, std::uint64_t> ends_;  // Disjoint, by beginning.
  };
  struct History {
    Ranges touched;
    Ranges written;
  };
  std::unordered_map<std::uint64_t, History> since_barrier_;
};

}  // namespace crosskern::detail
