// What the host waits for, by the wall clock: transfers and single calls.
#pragma once

#include "subjects.hpp"

namespace crosskern::bench {

/// Between device memory and ordinary memory, or a mapped buffer.
Subject transfer_subject(const Device& device, std::size_t bytes, bool upward, bool mapped);

/// So many dependent tiny calls of Device::run(), and one wait.
Subject eager_subject(const Device& device, std::uint32_t calls);

}  // namespace crosskern::bench
