// Converts between the numbers that a shader sees and those that a texel stores.
#pragma once

#include <array>
#include <crosskern/format.hpp>

#include "backend_reference/numbers/real.hpp"

namespace crosskern::reference {

/// A texel's stored numbers, or its four channels as 32-bit numbers.
using Texel = std::array<Cell, 4>;

Number number_of(Scalar scalar);
/// How many of the four channels the format keeps.
std::uint32_t channel_count(Format format);

Texel decode_texel(Format format, const Texel& stored);
Texel encode_texel(Format format, const Texel& channels);

/// A normalized integer of `width` bits. Its range is one of integers, as a texel keeps it.
/// GLSL's packing functions round `to_nearest`, while an image may take either neighbour.
Cell to_normalized(const Cell& value, std::uint32_t width, bool is_signed, bool to_nearest = false);
Cell from_normalized(const Cell& stored, std::uint32_t width, bool is_signed);
/// The number's bits for use in an integer, which are undecided if it has a range.
Cell as_bits(const Cell& cell);

}  // namespace crosskern::reference
