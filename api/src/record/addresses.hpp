// A device's buffer addresses. They are our own numbers and not the driver's, so each still names
// its buffer when work is recorded.
#pragma once

#include <cstring>
#include <map>

#include "record/step.hpp"

namespace crosskern::detail {

class AddressSpace {
 public:
  /// Gives the buffer an address if it has none. None is given twice, even by another device.
  std::uint64_t address_of(const std::shared_ptr<Storage>& buffer);
  /// From now on only these buffers have addresses, and they are these.
  void assign(const std::map<std::uint64_t, std::shared_ptr<Storage>>& buffers);
  /// The last handle of a buffer that has an address is gone.
  void note_loss() { ++version_; }
  /// It changes whenever a buffer gets an address, or loses it.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  /// Binds the buffers that the step's addresses may lead to, and their table, after its first
  /// `own` bindings. Throws if a parameter dangles. It uses the memory of earlier bindings again.
  void bind(DispatchStep& step, std::size_t own, const DeviceInfo& info) const;
  /// Does that again for the dispatches that reach all buffers. False if there are none.
  bool bind_again(std::span<Step> steps, const DeviceInfo& info) const;

 private:
  [[nodiscard]] std::shared_ptr<Storage> find(std::uint64_t address) const;
  void require_targets(const DispatchStep& step, const Member& member, const std::string& name,
                       const std::byte* bytes) const;

  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::weak_ptr<Storage>> buffers_;
  std::size_t next_sweep_ = 0;
  std::atomic<std::uint64_t> version_ = 0;
};

/// An address that is this close to a buffer counts as its own, since an index may bring it back.
inline constexpr std::uint64_t address_margin = std::uint64_t{1} << 30U;

/// From the address to the nearest byte of a buffer.
inline std::uint64_t distance_to(std::uint64_t address, std::uint64_t start, std::uint64_t size) {
  const std::uint64_t last = start + std::max<std::uint64_t>(size, 1) - 1;
  return std::max(address, start) - std::min(address, last);
}

/// Calls `visit` with each 64-bit number that starts at a word of `bytes`.
template <class Visit>
void for_each_possible_address(std::span<const std::byte> bytes, const Visit& visit) {
  for (std::size_t at = 0; at + 8 <= bytes.size(); at += 4) {
    std::uint64_t number = 0;
    std::memcpy(&number, &bytes[at], sizeof number);
    visit(number);
  }
}

}  // namespace crosskern::detail
