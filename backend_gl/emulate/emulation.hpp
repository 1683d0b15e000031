// Makes up for what an OpenGL driver lacks. Each pass leaves a module that asks for less, and that
// gives the same results. A module that needs none of this is not touched.
#pragma once

#include "backend/contract.hpp"
#include "spirv/pipeline.hpp"

namespace crosskern::gl {

/// Adds the capabilities and features that can be emulated on top of those in `traits`.
void offer_emulations(backend::Traits& traits);
/// Whether the module has 8- or 16-bit types that are left to the driver.
bool keeps_narrow_types(const spirv::Module& module, const backend::Traits& traits);
/// Gives up the driver's own 8- and 16-bit types.
void emulate_narrow_types(backend::Traits& traits);

/// The name of the uniform array that holds each descriptor's size in bytes.
inline constexpr std::string_view sizes_uniform = "crosskern_sizes";

/// What the passes have done to one module.
struct Emulated {
  std::set<Feature> features;
  spirv::Id sizes = 0;  ///< The variable of `sizes_uniform`, if the module reads it.
  /// The slots that hold 8- or 16-bit numbers in words. Their ranges are bound in whole words.
  std::set<std::uint32_t> padded_slots;
};

/// The passes in the order that they need. They refer to the arguments, and fill in `done`.
std::vector<spirv::Pass> emulation_passes(const spirv::Module& module,
                                          const backend::Traits& traits,
                                          std::span<const backend::Slot> slots, Emulated& done);

}  // namespace crosskern::gl
