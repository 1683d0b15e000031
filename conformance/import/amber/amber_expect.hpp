// The two forms of AmberScript's `EXPECT NAME IDX`.
#pragma once

#include "conformance/import/script.hpp"

namespace crosskern::conformance {

/// Reads what follows the byte offset: a comparison and numbers.
ExpectValues read_amber_values(Words& words, std::uint32_t offset, const DataType& type);
/// Reads what follows `x`: the rest of a rectangle, and a colour.
ExpectColour read_amber_colour(Words& words, std::uint32_t x, Format format);

}  // namespace crosskern::conformance
