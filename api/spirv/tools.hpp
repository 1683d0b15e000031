// What SPIRV-Tools does for us.
#pragma once

#include <optional>
#include <string>

#include "spirv/module.hpp"

namespace crosskern::spirv {

struct Violation {
  std::string message;
  Place place;  ///< Of the instruction at fault, or of the first code that uses it.
};

/// The first of Vulkan's rules that the module breaks. Any block layout is accepted.
std::optional<Violation> find_violation(const Module& module);
/// Throws Errc::invalid_shader for a violation.
void validate(const Module& module);

/// The first line that uses a type, constant or variable, directly or through another.
Place first_use(const Module& module, Id global);

/// Whether it may write to a buffer or an image.
bool writes_resource(const Module& module, const Instruction& in);

/// Optimizes for speed, and keeps every resource and specialization constant.
Module optimize(const Module& module);
/// Inlines all calls, if any function takes an image or a sampler.
void inline_image_parameters(Module& module);
/// Evaluates constant expressions. Other ids stay as they are.
Module fold_constants(const Module& module);

/// Throws Errc::invalid_shader. `first_line` is where `text` starts in the file `name`.
Words assemble(const std::string& text, std::string_view name, std::uint32_t first_line);
std::string disassemble(const Words& words);
std::string capability_name(std::uint32_t capability);

}  // namespace crosskern::spirv
