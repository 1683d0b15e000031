// The core's part in adopting a host's device and exchanging memory with it.
#include "backend/host.hpp"
#include "handles/options.hpp"
#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "record/images.hpp"
#include "support/handles.hpp"
#include "support/process.hpp"

namespace crosskern::backend {
namespace {

using detail::DeviceState;
using detail::Handles;
using detail::Region;
using support::fail;

DeviceState& adopted(DeviceState& device, Backend api) {
  support::require_own_drivers();
  if (!device.queue.is_hosts || device.info.backend != api) {
    fail(Errc::invalid_argument, "{} is no {} device of the host's; adopt_device() gives one",
         detail::device_label(device.info), name(api));
  }
  return device;
}

std::shared_ptr<detail::Storage> hosts_storage(DeviceState& device, std::uint64_t size,
                                               std::string label) {
  auto storage = device.queue.empty_storage(size);
  storage->label = std::move(label);
  storage->is_exposed = true;
  return storage;
}

template <class Handle>
const Region& expose(const Handle& handle, Backend api) {
  const auto& state = *Handles::state(handle);
  adopted(*state.device, api);
  state.region.storage->is_exposed = true;
  return state.region;
}

}  // namespace

crosskern::Device adopt(const DeviceOptions& given,
                        const std::function<Adopted(const OpenOptions&)>& open) {
  support::require_own_drivers();
  if (given.backend || !given.device.empty() || given.validate) {
    fail(Errc::invalid_argument,
         "the host has chosen the device and its validation, so adopt_device() takes no `backend`, "
         "`device` or `validate`");
  }
  DeviceOptions options = detail::with_checks_from_environment(given);
  auto [device, robust] = open({.cache = options.cache, .timeout = options.timeout});
  options.robust = robust;
  auto state = support::make_driver_owner<DeviceState>(std::move(device), options);
  state->queue.is_hosts = true;
  return Handles::make<crosskern::Device>(std::move(state));
}

Device& adopted_device(const crosskern::Device& device, Backend api) {
  return *adopted(*Handles::state(device), api).queue.driver()->device;
}

AnyBuffer wrap(const crosskern::Device& device, std::unique_ptr<Buffer> buffer,
               std::uint64_t offset, std::uint64_t size, std::string label) {
  const auto& state = Handles::state(device);
  const auto storage = hosts_storage(*state, offset + size, std::move(label));
  storage->buffer = std::move(buffer);
  return Handles::make<AnyBuffer>(
      std::make_shared<const detail::BufferView>(state, Region{storage, offset, size}));
}

crosskern::Image wrap(const crosskern::Device& device, std::unique_ptr<Image> image,
                      const ImageShape& shape, std::string label) {
  const auto& state = Handles::state(device);
  require_image(*state, shape, label);
  const auto storage = hosts_storage(*state, shape.size(), std::move(label));
  storage->image = std::move(image);
  storage->shape = shape;
  return Handles::make<crosskern::Image>(
      std::make_shared<detail::ImageState>(state, Region::all(storage), shape.whole()));
}

Range hand_out(const AnyBuffer& buffer, Backend api) {
  const Region& region = expose(buffer, api);
  return {region.storage->buffer.get(), region.offset, region.size};
}

Image& hand_out(const crosskern::Image& image, Backend api) {
  return *expose(image, api).storage->image;
}

std::shared_ptr<const void> lend(const Commands& commands, Backend api,
                                 const std::function<void(Batch&)>& use) {
  detail::CommandsState& list = *Handles::state(commands);
  const std::scoped_lock lock(list.mutex);
  return adopted(*list.device, api).lend(list, use);
}

}  // namespace crosskern::backend
