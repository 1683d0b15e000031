// A device and its memory, as far as recording must know them.
#pragma once

#include "record/addresses.hpp"

namespace crosskern::detail {

class DeviceState;

/// What work is validated against. A comparing device offers only what both of its devices do.
struct Recipient {
  Recipient(DeviceInfo offered, std::map<Format, std::uint8_t> usable)
      : info(std::move(offered)), formats(std::move(usable)) {}

  const Driver* driver = nullptr;
  DeviceInfo info;
  std::map<Format, std::uint8_t> formats;  ///< As in backend::Traits.
  AddressSpace addresses;
};

// What the public handles refer to. Each keeps its device open.
struct BufferView {
  BufferView(std::shared_ptr<DeviceState> owner, Region part)
      : device(std::move(owner)), region(std::move(part)) {
    ++region.storage->handles;
  }
  BufferView(const BufferView&) = delete;
  BufferView& operator=(const BufferView&) = delete;
  ~BufferView();

  std::shared_ptr<DeviceState> device;
  Region region;
};

struct ImageState {
  std::shared_ptr<DeviceState> device;
  Region region;  ///< From the view's first byte to its last.
  support::ImageView view;
};

}  // namespace crosskern::detail
