// Rewrites steps that no backend can take as they are, such as a fill with a pattern of 12 bytes,
// into several that it can. It calls no device, and only lists the memory that those need.
#pragma once

#include <list>
#include <span>

#include "execute/indirect.hpp"
#include "record/step.hpp"

namespace crosskern::detail {

/// Memory that an expansion needs. Until it is placed, steps refer to a storage without a buffer.
struct Temporary {
  std::shared_ptr<Storage> stand_in;
  backend::Memory memory = backend::Memory::device;
  Bytes contents;  ///< What it must hold before the first run, if anything.
};

/// What the expansion of a changeable dispatch has depended on.
struct Premises {
  Region indirect;
  bool has_short_range = false;
};

struct Expansion {
  /// Replaces each temporary by the region with its index.
  void place(std::span<const Region> regions);

  std::vector<const Step*> steps;  ///< Each is one of the given steps, or one of `added`.
  std::list<Step> added;
  std::vector<Temporary> temporaries;
  /// All blocks that are set by value, in the order of their use, each at the next aligned offset.
  /// They are mapped if a dispatch is changeable.
  Region values;
  std::uint64_t value_alignment = 0;
  std::optional<IndirectGuard> guard;  ///< If there are indirect dispatches.
  std::vector<Premises> changeables;
};

/// `guard` is needed only if a dispatch is indirect. The result refers to `steps` and `device`.
Expansion expand(std::span<const Step> steps, const DeviceInfo& device, const GuardKernel& guard);

inline std::uint64_t value_alignment(const Limits& limits) {
  return std::max(limits.uniform_alignment, 16U);
}

/// Whether a buffer ends before its block does, so that the dispatch needs a padded copy.
bool has_short_range(const DispatchStep& step, const Limits& limits);

/// The word that repeats to the same bytes as the pattern, if there is one.
std::optional<std::uint32_t> as_word(const Bytes& pattern);

}  // namespace crosskern::detail
