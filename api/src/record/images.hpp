#pragma once

#include "record/recipient.hpp"

namespace crosskern::detail {

/// Throws if the device can have no such image.
void require_image(const Recipient& device, const support::ImageShape& shape,
                   std::string_view label);

/// From the view's first byte to its last, with what lies between its levels.
Region span_of(const std::shared_ptr<Storage>& image, const support::ImageView& view);
/// One for each of the view's levels.
std::vector<Region> levels_of(const ImageState& image);

}  // namespace crosskern::detail
