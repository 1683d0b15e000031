// Repairs before and after SPIRV-Cross. Each names the symptom that it cures.
#pragma once

#include <string>

#include "backend/contract.hpp"
#include "spirv/layout.hpp"

namespace crosskern::gl {

/// How GLSL must declare a block.
struct BlockForm {
  bool storage = false;
  spirv::Packing packing = spirv::Packing::std140;
  bool is_volatile = false;
  std::optional<std::uint32_t> unsized_offset;  ///< Of an unsized array.
  bool gap_before_unsized = false;
};

/// A member that only fills a gap.
inline constexpr std::string_view padding_member = "crosskern_padding";

/// Push constants come out as loose uniforms that lose `row_major`, and uniform blocks can only
/// be std140. So the first become a block, and any block that is not std140 a storage block.
/// Returns the form of each block variable.
std::map<spirv::Id, BlockForm> convert_blocks(spirv::Module& module);

/// GLSL's atomics are relaxed, so acquire and release would be lost. They become barriers.
void fence_ordered_atomics(spirv::Module& module);

/// SPIRV-Cross picks a packing without looking at matrix strides, and drops `volatile`.
/// Mesa rejects an offset on an unsized array. `forms` is by block name. Throws Errc::internal
/// if the text is not as expected.
void correct_block_qualifiers(std::string_view shader, std::string& glsl,
                              std::map<std::string, BlockForm> forms);

/// SPIRV-Cross misspells some extensions, and names Vulkan's for others.
void correct_extensions(std::string& glsl, const DeviceInfo& info);

}  // namespace crosskern::gl
