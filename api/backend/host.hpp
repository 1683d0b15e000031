// What the core does for a backend that adopts a host's device. See handles/hosts.cpp.
#pragma once

#include <crosskern/device.hpp>
#include <functional>

#include "backend/contract.hpp"

namespace crosskern::backend {

struct Adopted {
  std::unique_ptr<Device> device;
  bool robust = false;
};

crosskern::Device adopt(const DeviceOptions& options,
                        const std::function<Adopted(const OpenOptions&)>& open);

// The rest throws unless the device was adopted through `api`.

Device& adopted_device(const crosskern::Device& device, Backend api);

/// The bytes of `buffer` from `offset` on.
AnyBuffer wrap(const crosskern::Device& device, std::unique_ptr<Buffer> buffer,
               std::uint64_t offset, std::uint64_t size, std::string label);
crosskern::Image wrap(const crosskern::Device& device, std::unique_ptr<Image> image,
                      const ImageShape& shape, std::string label);

/// From now on the host may change this memory at any time.
Range hand_out(const AnyBuffer& buffer, Backend api);
Image& hand_out(const crosskern::Image& image, Backend api);

/// Calls `use` with the list's batch, as one of the device's calls. The result keeps that batch as
/// it is.
std::shared_ptr<const void> lend(const Commands& commands, Backend api,
                                 const std::function<void(Batch&)>& use);

}  // namespace crosskern::backend
