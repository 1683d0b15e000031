// The passes of emulation.hpp. Each has a file of its own.
#pragma once

#include "emulation.hpp"

namespace crosskern::gl {

/// Whether the driver's own 8- and 16-bit types cannot do all that the module asks of them.
bool lacks_narrow_types(const spirv::Module& module, const backend::Traits& traits);

/// Vulkan's memory model becomes GLSL's, with every buffer and image coherent.
void lower_memory_model(spirv::Module& module);

/// A cooperative matrix becomes an array in each lane of a subgroup of that size.
void emulate_matrices(spirv::Module& module, std::uint32_t subgroup_size);

/// Integer dot products become products and sums.
void expand_dot_products(spirv::Module& module);

/// Subgroup operations on 8- and 16-bit numbers are done in 32 bits.
void widen_subgroup_operands(spirv::Module& module);
/// The subgroup operations that the driver lacks are built from ballots and broadcasts.
void emulate_subgroups(spirv::Module& module, const backend::Traits& traits, Emulated& done);

struct WordsOptions {
  bool lacks_narrow_types = false;  ///< widen_narrow_types() will follow.
  bool may_add_loops = true;
  Limits limits;
  std::span<const backend::Slot> slots;
};
/// Memory that GLSL cannot declare becomes an array of words, and pointers into it become numbers.
/// No block may be a value.
void store_as_words(spirv::Module& module, const WordsOptions& options, Emulated& done);

/// Where the module asks for it, 32-bit floats are rounded toward zero.
void apply_rounding_modes(spirv::Module& module);
/// Such a decoration allows its value only to be stored, which may no longer hold.
void drop_rounding_decorations(spirv::Module& module);

/// Every 8- and 16-bit number is held in 32 bits, and narrowed after each operation. No block may
/// hold one, and spirv::widen_small_integers() and regroup_bitcasts() must have run.
void widen_narrow_types(spirv::Module& module);

/// Whether the module has this execution mode for floats of that width.
bool has_float_mode(const spirv::Module& module, spv::ExecutionMode mode, std::uint32_t width);

}  // namespace crosskern::gl
