// What SPIRV-Tools does for us.
#pragma once

#include <optional>
#include <string>

#include "spirv/module.hpp"

namespace crosskern::spirv {

struct Violation {
  std::string message;
  Place place;               ///< Of the instruction at fault, or of the first code that uses it.
  std::size_t position = 0;  ///< How many instructions lead up to it.
};

/// Whose rules a module must keep: Vulkan's, or only those of SPIR-V itself.
enum class Rules : std::uint8_t { vulkan, core };

/// The first rule that the module breaks. Any block layout is accepted.
std::optional<Violation> find_violation(const Module& module, Rules rules = Rules::vulkan);
/// Throws Errc::invalid_shader for a violation.
void validate(const Module& module);

/// The first line that uses a type, constant or variable, directly or through another.
Place first_use(const Module& module, Id global);

/// Whether it may write to a buffer or an image.
bool writes_resource(const Module& module, const Instruction& in);

/// Throws Errc::invalid_shader. `first_line` is where `text` starts in the file `name`.
Words assemble(const std::string& text, std::string_view name, std::uint32_t first_line);
std::string disassemble(const Words& words);
std::string capability_name(std::uint32_t capability);

}  // namespace crosskern::spirv
