#include "handles/transfers.hpp"

#include "layers/device_state.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/process.hpp"

namespace crosskern {

using support::fail;

void detail::require_same_size(std::string_view verb, std::string_view label, std::size_t size,
                               std::size_t host_size) {
  if (host_size == size) return;
  fail(Errc::invalid_argument, "cannot {} {} bytes of '{}' with {} bytes on the host", verb, size,
       label, host_size);
}

AnyReadback detail::start_reading(const std::shared_ptr<DeviceState>& device,
                                  std::span<const Region> parts) {
  support::require_own_drivers();
  return Handles::make<AnyReadback>(std::make_shared<const ReadbackState>(
      device->queue.start_read(parts, false), device, parts[0].storage->serial));
}

bool AnyReadback::ready() const { return state_->device->queue.wait_for(state_->ticket, {}); }

std::size_t AnyReadback::size_bytes() const { return state_->staged.size; }

void AnyReadback::get_bytes(std::span<std::byte> out) const {
  if (out.size() != size_bytes()) {
    fail(Errc::invalid_argument, "cannot get {} bytes that were read with {} bytes on the host",
         size_bytes(), out.size());
  }
  state_->device->finish_read(*state_, out.data());
}

}  // namespace crosskern
