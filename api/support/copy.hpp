#pragma once

#include <cstddef>
#include <span>

namespace crosskern::support {

/// A memcpy that spreads a large copy over a few threads. One core is slower than a GPU's bus.
void copy_bytes(std::span<const std::byte> from, std::byte* to);

}  // namespace crosskern::support
