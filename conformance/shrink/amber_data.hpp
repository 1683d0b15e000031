// How AmberScript spells formats, numbers and expectations.
#pragma once

#include "conformance/shrink/expected.hpp"

namespace crosskern::conformance::shrink::amber {

/// Throws Errc::unsupported.
[[noreturn]] void cannot(std::string_view what);

std::string vulkan_name(Format format);
std::string type_name(Scalar scalar);
/// What follows a sampler's name, for an image that a shader sees as `sampled`.
std::string sampler_words(const Sampler& sampler, Scalar sampled);
Scalar unsigned_like(Scalar scalar);

/// A `DATA` block.
std::string data(Scalar scalar, const Bytes& bytes);
/// The bytes that a dispatch's `params` give to a block, which also goes by `names`.
Bytes packed(const Member& block, std::vector<std::string> names, const Dispatch& dispatch);
/// `EXPECT` lines for the first wrong numbers of a resource that is declared as `buffer`, with
/// numbers of `type`.
std::string expectations(const Expected& expected, const Storage& storage, std::string_view buffer,
                         Scalar type);

}  // namespace crosskern::conformance::shrink::amber
