// What the reference has found out about a resource's present contents.
#pragma once

#include "backend_reference/verdict.hpp"
#include "record/storage.hpp"
#include "support/judging.hpp"

namespace crosskern::detail {

/// Why two correct devices may have given a step different inputs, rounding aside.
struct Lineage {
  reference::Doubt doubt = 0;
  std::uint32_t subgroup_size = 0;  ///< Of an earlier shader that used subgroups, or 0.

  void add(const Lineage& other) {
    doubt |= other.doubt;
    subgroup_size = std::max(subgroup_size, other.subgroup_size);
  }
};

struct KnownNumber : reference::Judged {
  Lineage lineage;
  Dependence order = Dependence::unknown;  ///< Of all that its dispatch wrote to the resource.
  bool fits_an_order = true;               ///< False if that is not what the two orders give.
};

struct Knowledge {
  /// Bytes that a shader may have written, and whose numbers were not judged one by one.
  struct Area {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    Lineage lineage;
    bool is_judged = false;  ///< Only the places of its numbers are open.
  };

  /// Of all that is in these bytes.
  [[nodiscard]] Lineage lineage(const Region& region) const;
  /// Drops what it knows of these bytes.
  void forget(const Region& region);
  /// They must be in order, and take the place of any that they overlap.
  void learn(std::vector<KnownNumber> newer);
  /// Gives the memory, which holds the region, the ranges and doubts of its numbers.
  void mark(const Region& region, reference::Memory& memory) const;

  std::vector<KnownNumber> numbers;  ///< In the order of their offsets.
  std::vector<Area> areas;
};

/// The storage's knowledge, for changing it. Snapshots keep what it was.
Knowledge& edit_knowledge(Storage& storage);
void copy_knowledge(const Region& from, const Region& to);

}  // namespace crosskern::detail
