// What reading, writing and sampling an image share.
#pragma once

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/numbers/texels.hpp"

namespace crosskern::reference {

using Position = std::array<std::int64_t, 3>;

/// A texel buffer is one row. A level that the image lacks has no texels.
Level level_of(const Descriptor& image, std::uint64_t index);
/// The channels of a texel that is inside the level.
Texel read_texel(Machine& m, const Op& op, Lane lane, const Cell& image, const Level& level,
                 Position position);
/// Gives a channel the width of the operation's result.
Cell as_result(Machine& m, const Op& op, const Cell& channel);

/// The operands are the sampled image, the coordinates, the offsets, the level or a gather's
/// channel, the value for a depth test, and perhaps two gradients. One that is absent is the
/// integer 0. The words are the number of dimensions, the same with layers and faces, whether it is
/// a cube, and whether it is an array.
void sample(Machine& m, const Op& op);
void gather(Machine& m, const Op& op);

}  // namespace crosskern::reference
