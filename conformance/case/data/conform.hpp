// Makes the numbers of a data file into what a shader declares.
#pragma once

#include <crosskern/interface.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/data/contents.hpp"

namespace crosskern::conformance {

/// Converts by value. Floats round to nearest; a number that `scalar` cannot hold is an error that
/// starts with `name`.
void convert(Array& array, Scalar scalar, std::string_view name);

/// A buffer's contents, as one block reads them.
struct Conformed {
  Scalar scalar = Scalar::u8;
  Bytes bytes;
  std::vector<std::uint64_t> places;  ///< Of the file's numbers, in bytes. Empty without padding.
};

/// Converts to the block's type and adds its padding. Throws Errc::invalid_argument, with the
/// cause, if a number would change or the file could be meant in more than one way.
Conformed conform(const Array& given, const Member& block);

/// The block's members, such as "uint count; vec3[] points".
std::string spell_block(const Member& block);

}  // namespace crosskern::conformance
