// What the transfers of buffers and images share.
#pragma once

#include <crosskern/readback.hpp>

#include "record/recipient.hpp"

namespace crosskern::detail {

void require_same_size(std::string_view verb, std::string_view label, std::size_t size,
                       std::size_t host_size);

/// For data that the host gives to an image.
void require_depths(const Image& image, std::span<const std::byte> data);

/// The parts are of one storage, and arrive one after the other.
AnyReadback start_reading(const std::shared_ptr<DeviceState>& device,
                          std::span<const Region> parts);

}  // namespace crosskern::detail
