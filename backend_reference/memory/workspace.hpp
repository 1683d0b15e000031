// Shared memory, buffers and images as one work group sees them.
//
// What the group writes to a buffer or an image stays here until it is committed. So groups can run
// side by side, and are still held against each other in a fixed order.
#pragma once

#include "backend_reference/machine/faults.hpp"
#include "backend_reference/memory/order.hpp"

namespace crosskern::reference {

/// What a pointer can point into.
struct Object {
  Variable::Kind kind = Variable::Kind::none;
  const Variable* variable = nullptr;
  Descriptor descriptor;    ///< Its size counts Cells for a local variable.
  bool is_written = false;  ///< Something in this dispatch may write to its memory.
  std::uint32_t memory_index = 0;
  /// The objects that are the elements of an array of resources.
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

/// A granule, with this group's last accesses to it.
struct Location {
  std::uint32_t bits = 0;
  std::uint32_t origin = 0;
  Mark mark;
  Stamp write;
  // The last, the last of another lane, and the last of another subgroup. So if any is not ordered
  // before the next access, one of these is not.
  std::array<Stamp, 3> reads;
  std::array<Stamp, 3> updates;  ///< Atomics that write.
  std::uint32_t group = 0;       ///< A shared granule is new if this is not the running group.
};

/// A granule of a buffer or an image that the group has touched.
struct Touched {
  Memory* memory = nullptr;
  std::uint64_t index = 0;
  Location location;
  Stamp inherited;  ///< A read of what the group had not written itself.
  bool has_atomic = false;
  bool has_wavered = false;  ///< The group has written more than one value to it.
};

/// All that a group has done to buffers and images.
struct Changes {
  std::vector<Touched> granules;
  std::vector<std::pair<Memory*, OpenArea>> open_areas;
};

class Workspace {
 public:
  /// With `in_turn`, each group is committed before the next starts.
  Workspace(const Program& program, Faults& faults, bool judges, bool in_turn);

  void begin_group(std::uint32_t group);
  Changes end_group();

  /// The number must lie inside the object.
  Cell load(const Object& object, std::uint64_t offset, Number number, const Stamp& access);
  void store(const Object& object, std::uint64_t offset, Number number, const Cell& value,
             Stamp access);
  /// The first granule of a number, for an atomic.
  Location& locate(const Object& object, std::uint64_t offset);
  /// Whether another invocation's atomic on this number may come before or after this one.
  bool is_contended(const Object& object, std::uint64_t offset, const Stamp& access);
  /// Notes that the lane may write `strays` numbers anywhere in these bytes of the object.
  void open(const Object& object, const Root& part, Lane lane, Doubt doubt, double strays);

  Order order;

 private:
  struct Area {
    Memory* memory = nullptr;  ///< Null for shared memory, whose places count granules.
    OpenArea open;
    std::uint32_t time = 0;
    std::vector<bool> lanes;
  };

  Location& shared(const Object& object, std::uint64_t index);
  Touched& touched(const Object& object, std::uint64_t index);
  void grow_table();
  void note(const Object& object, std::uint64_t index, Location& location, const Stamp& access);
  void note_across_groups(Touched& granule, const Stamp& access);
  Doubt doubt_of_areas(const Object& object, std::uint64_t offset, const Stamp& access);

  const Program& program_;
  Faults& faults_;
  bool judges_;
  bool in_turn_;
  std::uint32_t group_ = 0;
  std::vector<Location> shared_;
  std::vector<Touched> touched_;
  /// A hash table of keys, each with 1 more than its index in `touched_`.
  std::vector<std::pair<std::uint64_t, std::uint32_t>> table_;
  std::vector<Area> areas_;
};

/// Puts a group's results into memory. Groups that ran side by side are `compared` with earlier
/// ones now.
void commit(const Changes& changes, std::uint32_t group, bool judges, Faults* compared);

}  // namespace crosskern::reference
