#include "backend_reference/memory/workspace.hpp"

#include <cstring>

namespace crosskern::reference {
namespace {

constexpr std::size_t first_table_size = 256;

std::uint32_t granule_of(const Object& object) {
  return object.kind == Variable::Kind::shared ? object.variable->granule
                                               : object.descriptor.memory->granule();
}

std::size_t hash(std::uint64_t key, std::size_t size) {
  // Neighbouring granules stay together, as they are used together.
  return ((key >> 3U) * 0x9e3779b97f4a7c15U >> 32U << 3U | (key & 7U)) & (size - 1);
}

// Builds a number from its granules. A range holds only for the type that it was written as.
struct Reader {
  void add(std::uint32_t bits, const Mark& mark, std::uint32_t byte) {
    cell.bits |= std::uint64_t{bits} << (8 * byte);
    cell.doubt = join(cell.doubt, mark.doubt);
    if (mark.number == number) {
      cell.below = std::max(cell.below, mark.below);
      cell.above = std::max(cell.above, mark.above);
    } else if (mark.has_range()) {
      cell.doubt |= by_range;
    }
  }

  Number number;
  Cell cell;
};

void keep(std::array<Stamp, 3>& kept, const Stamp& access, std::uint32_t subgroup_size) {
  if (kept[0].lane != access.lane) {
    kept[1] = kept[0];
    if ((kept[0].lane ^ access.lane) >= subgroup_size) kept[2] = kept[0];
  }
  kept[0] = access;
}

// Between a write and an earlier access to the same granule. A read has the roles swapped.
bool is_harmless(const Stamp& earlier, const Stamp& later) {
  return !(later.writes ? later.changed : earlier.changed);
}

// An atomic sees all earlier ones on its number. So what follows it is ordered after those, as when
// the last group to arrive resets a counter.
void compare_with_record(const Record& record, const Stamp& access, Order* order, Faults& faults,
                         bool follows_atomic = false) {
  for (const auto& [earlier, group] :
       {std::pair(record.write, record.write_group), std::pair(record.read, record.read_group)}) {
    if (follows_atomic && earlier.is_atomic) continue;
    if (access.conflicts(earlier) && (order == nullptr || !order->precedes(group, earlier)))
      faults.race(earlier, access, is_harmless(earlier, access), group);
  }
}

}  // namespace

Workspace::Workspace(const Program& program, Faults& faults, bool judges, bool in_turn)
    : order(program.lanes(), program.subgroup_size),
      program_(program),
      faults_(faults),
      judges_(judges),
      in_turn_(in_turn),
      shared_(program.shared_locations) {}

void Workspace::begin_group(std::uint32_t group) {
  ++group_;
  order.begin_group(group, in_turn_);
  areas_.clear();
  touched_.clear();
  table_.assign(first_table_size, {});
  for (const Variable& variable : program_.variables) {
    if (!variable.starts_at_zero) continue;
    std::fill_n(shared_.begin() + variable.first_location, variable.size / variable.granule,
                Location{.group = group_});
  }
}

Changes Workspace::end_group() {
  Changes changes{touched_};
  for (const Area& area : areas_) {
    if (area.memory != nullptr) changes.open_areas.emplace_back(area.memory, area.open);
  }
  return changes;
}

Location& Workspace::shared(const Object& object, std::uint64_t index) {
  Location& location = shared_[object.variable->first_location + index];
  if (location.group != group_) location = {.mark = {never_set}, .group = group_};
  return location;
}

void Workspace::grow_table() {
  if (touched_.size() * sizeof(Touched) * 4 > memory_limit) throw Halt{Halt::Cause::memory};
  const auto old = std::exchange(table_, decltype(table_)(table_.size() * 4));
  for (const auto& entry : old) {
    if (entry.second == 0) continue;
    std::size_t at = hash(entry.first, table_.size());
    while (table_[at].second != 0) at = (at + 1) & (table_.size() - 1);
    table_[at] = entry;
  }
}

Touched& Workspace::touched(const Object& object, std::uint64_t index) {
  if (touched_.size() * 2 > table_.size()) grow_table();
  const std::uint64_t key = std::uint64_t{object.memory_index} << object_shift | index;
  std::size_t at = hash(key, table_.size());
  for (; table_[at].second != 0; at = (at + 1) & (table_.size() - 1)) {
    if (table_[at].first == key) return touched_[table_[at].second - 1];
  }
  Memory* memory = object.descriptor.memory;
  Touched& granule = touched_.emplace_back(memory, index);
  granule.location.bits = memory->bits(index);
  if (const Record* record = memory->find(index)) granule.location.mark = record->mark;
  table_[at] = {key, static_cast<std::uint32_t>(touched_.size())};
  return granule;
}

Location& Workspace::locate(const Object& object, std::uint64_t offset) {
  const std::uint64_t index = (object.descriptor.offset + offset) / granule_of(object);
  return object.kind == Variable::Kind::shared ? shared(object, index)
                                               : touched(object, index).location;
}

void Workspace::note_across_groups(Touched& granule, const Stamp& access) {
  granule.has_atomic = granule.has_atomic || access.is_atomic;
  if (access.changed && granule.location.write) granule.has_wavered = true;
  if (!access.writes) {
    if (granule.location.write) return;
    if (!granule.inherited || granule.inherited.is_atomic) granule.inherited = access;
  }
  if (!in_turn_) return;
  if (const Record* record = granule.memory->find(granule.index))
    compare_with_record(*record, access, &order, faults_, granule.has_atomic);
}

void Workspace::note(const Object& object, std::uint64_t index, Location& location,
                     const Stamp& access) {
  if (!judges_) {
    if (access.writes) location.write = access;
    return;
  }
  if (object.kind != Variable::Kind::shared) note_across_groups(touched(object, index), access);
  const auto compare = [&](const Stamp& earlier) {
    if (access.conflicts(earlier) && !order.precedes(earlier, access))
      faults_.race(earlier, access, is_harmless(earlier, access), std::nullopt);
  };
  compare(location.write);
  if (location.updates[0] && location.updates[0].lane != access.lane)
    std::ranges::for_each(location.updates, compare);
  if (!access.writes) return keep(location.reads, access, program_.subgroup_size);
  std::ranges::for_each(location.reads, compare);
  if (access.is_atomic) return keep(location.updates, access, program_.subgroup_size);
  location.write = access;
  location.reads = location.updates = {};
}

Cell Workspace::load(const Object& object, std::uint64_t offset, Number number,
                     const Stamp& access) {
  const std::uint32_t granule = granule_of(object);
  const std::uint64_t at = object.descriptor.offset + offset;
  const std::uint64_t first = at >> (granule / 2);
  const Memory* memory = object.descriptor.memory;
  Reader reader{number};
  if (memory != nullptr && !object.is_written && memory->record_bytes() == 0) {
    if (number.width == 32) {
      std::memcpy(&reader.cell.bits, &memory->bytes[at], 4);
    } else {
      std::memcpy(&reader.cell.bits, &memory->bytes[at], number.bytes());
    }
  } else {
    for (std::uint64_t index = first, byte = 0; byte < number.bytes(); ++index, byte += granule) {
      const auto part = static_cast<std::uint32_t>(byte);
      if (memory != nullptr && !object.is_written) {
        const Record* record = memory->find(index);
        reader.add(memory->bits(index), record != nullptr ? record->mark : Mark{}, part);
        continue;
      }
      Location& location =
          memory == nullptr ? shared(object, index) : touched(object, index).location;
      note(object, index, location, access);
      reader.add(location.bits, location.mark, part);
      reader.cell.origin = location.origin;
    }
  }
  if (!areas_.empty() || (memory != nullptr && !memory->open_areas.empty()))
    reader.cell.doubt |= doubt_of_areas(object, offset, access);
  return reader.cell;
}

void Workspace::store(const Object& object, std::uint64_t offset, Number number, const Cell& value,
                      Stamp access) {
  const std::uint32_t granule = granule_of(object);
  const std::uint64_t first = (object.descriptor.offset + offset) >> (granule / 2);
  const Number piece{Number::Kind::natural, static_cast<std::uint8_t>(8 * granule)};
  for (std::uint64_t index = first, byte = 0; byte < number.bytes(); ++index, byte += granule) {
    Location& location = object.kind == Variable::Kind::shared ? shared(object, index)
                                                               : touched(object, index).location;
    const auto bits = static_cast<std::uint32_t>(value.bits >> (8 * byte) & piece.mask());
    access.changed = bits != location.bits || is_never_set(location.mark.doubt);
    note(object, index, location, access);
    location.bits = bits;
    location.origin = value.origin;
    location.mark = {
        .doubt = value.doubt, .below = value.below, .above = value.above, .number = number};
  }
}

bool Workspace::is_contended(const Object& object, std::uint64_t offset, const Stamp& access) {
  if (const Memory* memory = object.descriptor.memory) {
    const Record* record = memory->find((object.descriptor.offset + offset) / memory->granule());
    if (record != nullptr && record->write.is_atomic) return true;
  }
  return std::ranges::any_of(locate(object, offset).updates, [&](const Stamp& earlier) {
    return earlier && earlier.lane != access.lane && !order.is_before_barrier(earlier.time);
  });
}

void Workspace::open(const Object& object, const Root& part, Lane lane, Doubt doubt,
                     double strays) {
  const Descriptor& place = object.descriptor;
  if (place.memory == nullptr && object.kind != Variable::Kind::shared) return;
  OpenArea open{place.offset + std::min(part.begin, place.size),
                place.offset + std::min(part.end, place.size), as_undecided(doubt), strays};
  if (place.memory == nullptr) {
    open.begin = object.variable->first_location + open.begin / granule_of(object);
    open.end = object.variable->first_location + open.end / granule_of(object);
  }
  auto area = std::ranges::find_if(areas_, [&](const Area& each) {
    return each.memory == place.memory && each.open.begin == open.begin &&
           each.open.end == open.end;
  });
  if (area == areas_.end()) {
    area =
        areas_.insert(area, {place.memory, open, order.now(), std::vector<bool>(program_.lanes())});
  } else {
    area->open.doubt |= open.doubt;
    area->open.strays += strays;
  }
  area->lanes[lane] = true;
}

// A stray write matters only to a read that is ordered after it. Any other would be a race.
Doubt Workspace::doubt_of_areas(const Object& object, std::uint64_t offset, const Stamp& access) {
  const Memory* memory = object.descriptor.memory;
  const std::uint64_t at = memory != nullptr
                               ? object.descriptor.offset + offset
                               : object.variable->first_location + offset / granule_of(object);
  Doubt doubt = 0;
  const auto add = [&](const OpenArea& area) {
    if (at >= area.begin && at < area.end) doubt |= area.doubt;
  };
  for (const Area& area : areas_) {
    if (area.memory == memory && (area.lanes[access.lane] || order.has_met_since(area.time)))
      add(area.open);
  }
  if (memory == nullptr) return doubt;
  for (const OpenArea& area : memory->open_areas) {
    if (area.is_old || in_turn_) add(area);
  }
  return doubt;
}

void commit(const Changes& changes, std::uint32_t group, bool judges, Faults* compared) {
  for (const auto& [memory, index, location, inherited, has_atomic, has_wavered] :
       changes.granules) {
    Stamp write = location.write ? location.write : location.updates[0];
    write.changed = has_wavered || location.bits != memory->bits(index);
    if (write) memory->set_bits(index, location.bits);
    if (!judges) continue;
    Record& record = memory->record(index);
    if (compared != nullptr && (record.write || record.read)) {
      if (inherited) compare_with_record(record, inherited, nullptr, *compared);
      if (write) compare_with_record(record, write, nullptr, *compared);
    }
    if (inherited) {
      record.read = inherited;
      record.read_group = group;
    }
    if (!write) continue;
    write.changed = write.changed || record.write.changed;
    memory->doubts |= location.mark.doubt;
    record.mark = location.mark;
    record.write = write;
    record.write_group = group;
  }
  for (const auto& [memory, area] : changes.open_areas) memory->open(area);
}

}  // namespace crosskern::reference
