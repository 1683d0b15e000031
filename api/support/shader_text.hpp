// The forms that a shader's source can have, which are told apart by content.
#pragma once

#include <crosskern/shader.hpp>

namespace crosskern::support {

/// In either byte order.
bool is_spirv(std::string_view bytes);
bool is_spirv_assembly(std::string_view text);

/// A file as a unit for Shader::from_sources(): decoded text, or the bytes of binary SPIR-V.
Source load_shader(const std::filesystem::path& path);

}  // namespace crosskern::support
