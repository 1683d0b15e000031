// Holds the host's types against a shader's blocks and against texel formats. Each `_fault`
// function says what the host has that does not fit, or nothing if all is well.
#pragma once

#include <crosskern/detail/element.hpp>
#include <crosskern/interface.hpp>
#include <optional>
#include <span>
#include <string>

namespace crosskern::detail {

/// So that `input_image` and `InputImage` count as the same name.
std::string folded(std::string_view name);

/// A name that both sides have, in different places. `Name::leaf` may be any measure of a place
/// that the two lists share.
struct Misplaced {
  Name host;
  Name shader;
  std::string_view instead;  ///< What the shader has where the host has that name.
};
std::optional<Misplaced> find_misplaced(std::span<const Name> host, std::span<const Name> shader);

/// For a typed kernel: `host` must be exactly an element of the block's array, or the whole block.
std::optional<std::string> exact_fault(const Element& host, const Member& block);
/// For a buffer that is bound by name. It may also hold the numbers one by one, and need fit only
/// one of the resource's blocks.
std::optional<std::string> loose_fault(const Element& host, const Resource& resource);
/// For what is moved to or from an image, or bound as texels.
std::optional<std::string> texel_fault(const Element& host, Format format);

}  // namespace crosskern::detail
