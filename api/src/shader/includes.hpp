// Finds the text behind an #include.
#pragma once

#include <crosskern/shader.hpp>
#include <optional>
#include <string>

namespace crosskern::detail {

inline constexpr std::size_t max_include_depth = 64;
inline constexpr std::size_t max_includes = 10000;

/// `includer` is empty for `#include <name>`, which does not look beside the including file.
std::optional<Source> find_include(const std::string& name, const std::string& includer,
                                   const CompileOptions& options);

}  // namespace crosskern::detail
