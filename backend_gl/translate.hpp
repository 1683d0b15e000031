// SPIR-V to GLSL 4.50 that gives Vulkan's answer. It calls no driver.
#pragma once

#include <map>

#include "backend/contract.hpp"

namespace crosskern::gl {

/// OpenGL numbers each of these kinds of binding point on its own.
enum class Target : std::uint8_t { storage, uniform, image, texture };

/// What OpenGL 4.5 promises.
inline constexpr std::uint32_t least_image_units = 8;

/// Where one of a dispatch's descriptors goes.
struct Placement {
  Target target = Target::storage;
  std::uint32_t unit = 0;
  std::size_t descriptor = 0;
  std::optional<std::size_t> sampler;  ///< The descriptor that gives a texture's sampler.
  bool whole_words = false;            ///< Its range is rounded up to a multiple of 4 bytes.
};

struct Translation {
  std::string glsl;
  std::vector<Placement> placements;
  std::optional<Placement> push;
  /// If the images have handles in place of units: the uniform that stands for each unit.
  std::vector<std::string> image_uniforms;
  std::map<std::string, Member> blocks;  ///< With the names that the GLSL uses.
  std::vector<std::string> places;       ///< The source's FILE:LINE for each line of the GLSL.
  std::set<Feature> emulated;
};

/// Throws Errc::unsupported with the source line. `with_places` fills Translation::places, at the
/// price of clumsier loops.
Translation translate(const backend::KernelDescription& description, const backend::Traits& traits,
                      bool with_places = false);

}  // namespace crosskern::gl
