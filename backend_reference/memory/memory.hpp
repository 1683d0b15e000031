// A buffer's or an image's bytes, with what is known about those that shaders wrote.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "backend_reference/numbers/cell.hpp"

namespace crosskern::reference {

/// An invocation's index in its work group.
using Lane = std::uint16_t;

/// One access to memory.
struct Stamp {
  std::uint32_t op = 0;
  std::uint32_t time = 0;  ///< Of its group's clock, which starts at 1. 0 means no access.
  Lane lane = 0;
  bool writes : 1 = false;
  bool is_atomic : 1 = false;
  bool by_subgroup : 1 = false;  ///< Any lane of the subgroup may be the one that does it.
  bool changed : 1 = false;      ///< It wrote another value than was there.

  explicit operator bool() const { return time != 0; }
  [[nodiscard]] bool conflicts(const Stamp& other) const {
    return other && (writes || other.writes) && !(is_atomic && other.is_atomic);
  }
};

/// The numbers in memory are kept in granules: pieces as small as the smallest number in use.
/// This is what a granule holds besides its bits. Those of one number hold the same.
struct Mark {
  Doubt doubt = 0;
  float below = 0;
  float above = 0;
  float magnitude = 0;  ///< Of a sum that atomics add to, as are the next two.
  std::uint16_t terms = 0;
  std::int16_t grain = 0;
  Number number;              ///< As what it was written. It has no kind if it was not.
  std::uint16_t combine = 0;  ///< The opcode of the atomics that have changed it.
  std::uint32_t release = 0;  ///< What an atomic that reads it learns. See Order.

  [[nodiscard]] bool has_range() const { return below != 0 || above != 0; }
};

struct Record {
  Mark mark;
  /// The last accesses of this dispatch, and their groups as indices in Outcome::groups_run.
  Stamp write;
  Stamp read;
  std::uint32_t write_group = 0;
  std::uint32_t read_group = 0;
};

/// Bytes that a device may have written although the executor did not, because an address or a
/// branch was in doubt.
struct OpenArea {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Doubt doubt = 0;
  double strays = 0;    ///< How many numbers that can be at most. It may be infinite.
  bool is_old = false;  ///< It is from an earlier dispatch.
};

class Memory {
 public:
  /// The bytes must outlive it.
  explicit Memory(std::span<std::byte> contents) : bytes(contents) {}

  /// Forgets who accessed what, and keeps the ranges, so that they carry over to the next dispatch.
  void begin_dispatch();
  /// Makes the granules no larger than this.
  void refine(std::uint32_t size);
  [[nodiscard]] std::uint32_t granule() const { return granule_; }

  /// Null if nothing is known about this granule.
  [[nodiscard]] const Record* find(std::uint64_t index) const {
    if (index / page_size >= pages_.size() || !pages_[index / page_size]) return nullptr;
    return &(*pages_[index / page_size])[index % page_size];
  }
  Record& record(std::uint64_t index);
  [[nodiscard]] std::uint64_t record_bytes() const { return page_count_ * sizeof(Page); }
  /// The granule's bits. The last one may be cut short.
  [[nodiscard]] std::uint32_t bits(std::uint64_t index) const;
  void set_bits(std::uint64_t index, std::uint32_t bits);
  void open(const OpenArea& area);

  std::span<std::byte> bytes;
  std::vector<OpenArea> open_areas;
  Doubt doubts = 0;  ///< Of all that has been written to it.

 private:
  static constexpr std::uint64_t page_size = 64;
  using Page = std::array<Record, page_size>;

  std::uint32_t granule_ = 4;
  std::vector<std::unique_ptr<Page>> pages_;
  std::uint64_t page_count_ = 0;
};

}  // namespace crosskern::reference
