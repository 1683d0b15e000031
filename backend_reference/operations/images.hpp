// What reading, writing and sampling an image share.
#pragma once

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/numbers/texels.hpp"

namespace crosskern::reference {

using Position = std::array<std::int64_t, 3>;

/// The sides of an image, or the texels of a texel buffer.
Position sides_of(const Descriptor& image);
/// The channels of a texel that is inside the image.
Texel read_texel(Machine& m, const Op& op, Lane lane, const Cell& image, Position position);
/// Gives a channel the width of the operation's result.
Cell as_result(Machine& m, const Op& op, const Cell& channel);

/// The operands are the sampled image, the coordinates, the offsets and a gather's channel. The one
/// word is the number of dimensions.
void sample(Machine& m, const Op& op);
void gather(Machine& m, const Op& op);

}  // namespace crosskern::reference
