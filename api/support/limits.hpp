#pragma once

#include <crosskern/device_info.hpp>
#include "support/fail.hpp"

namespace crosskern::support {

/// How messages name a device.
inline std::string device_label(const DeviceInfo& info) {
  return fmt::format("{} ({})", info.name, name(info.backend));
}

/// Refuses a `subject` that has more of `what` than the device allows.
inline void require_at_most(std::string_view subject, std::string_view what, std::uint64_t value,
                            std::uint64_t limit, const DeviceInfo& info) {
  if (value <= limit) return;
  fail(Errc::limit_exceeded, "{}: {} {}, over the limit of {} on {}", subject, value, what, limit,
       device_label(info));
}

/// Calls `visit` with the name and value of each limit.
template <class Visit>
void for_each_limit(const Limits& limits, const Visit& visit) {
  visit("group_count", limits.group_count);
  visit("group_size", limits.group_size);
  visit("group_invocations", limits.group_invocations);
  visit("shared_memory", limits.shared_memory);
  visit("push_constants", limits.push_constants);
  visit("buffer_size", limits.buffer_size);
  visit("storage_range", limits.storage_range);
  visit("uniform_range", limits.uniform_range);
  visit("texel_count", limits.texel_count);
  visit("storage_alignment", limits.storage_alignment);
  visit("uniform_alignment", limits.uniform_alignment);
  visit("texel_alignment", limits.texel_alignment);
  visit("image_size", limits.image_size);
  visit("image_layers", limits.image_layers);
  visit("storage_buffers", limits.storage_buffers);
  visit("uniform_buffers", limits.uniform_buffers);
  visit("storage_images", limits.storage_images);
  visit("sampled_images", limits.sampled_images);
}

}  // namespace crosskern::support
