// How two copies of a resource differ. It calls no device.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/interface.hpp>
#include <span>

#include "support/image_shape.hpp"

namespace crosskern::detail {

struct Contents {
  std::span<const std::byte> first;
  std::span<const std::byte> second;
  std::optional<Tolerance> floats;  ///< Without one, the default for each width.
  std::optional<Tolerance>
      integers;  ///< Without one they must be equal, or a step apart if normalized.
};

/// These leave Divergence::devices empty, and give nothing if all numbers agree.
std::optional<Divergence> compare_block(const Member& block, const Contents& contents);
/// The contents are those from byte `offset` on.
std::optional<Divergence> compare_texels(const support::ImageShape& shape, std::uint64_t offset,
                                         const Contents& contents);

/// The element, both values, the counts and the histogram as text.
std::string describe(const Divergence& divergence);

}  // namespace crosskern::detail
