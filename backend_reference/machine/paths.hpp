// Follows invocations whose branches a device may legally take the other way.
//
// Such an invocation takes the executor's own way. All that it writes is undecided until the ways
// meet again, and from then on so is all that either way could have written.
#pragma once

#include "backend_reference/memory/memory.hpp"
#include "backend_reference/program/flow.hpp"

namespace crosskern::reference {

class Paths {
 public:
  explicit Paths(Machine& machine);

  void begin_group();
  /// The doubt that lies on the lane's being where it is.
  [[nodiscard]] Doubt doubt(Lane lane) const { return lanes_[lane].doubt; }
  [[nodiscard]] bool any() const { return open_ != 0; }
  /// The branch at the end of this block is in doubt.
  void fork(std::uint32_t block, Lane lane, Doubt doubt);
  /// The lane has come to this block, or to the end of a function.
  void arrive(Lane lane, std::uint32_t block);
  const Region& region(std::uint32_t block);

 private:
  struct Fork {
    Doubt doubt = 0;
    const Region* region = nullptr;
    std::vector<Value> variables;  ///< The local ones among the region's targets.
  };

  Machine& m_;
  std::vector<Fork> lanes_;
  std::uint32_t open_ = 0;
  std::map<std::uint32_t, Region> regions_;
};

}  // namespace crosskern::reference
