// CompileOptions::preamble is only text. One that comes from a file says so in a first line,
// `#line 1 "FILE"`, so that errors can name the file and includes are found beside it.
#pragma once

#include <crosskern/shader.hpp>

namespace crosskern::support {

inline constexpr std::string_view unnamed_preamble = "<preamble>";

std::string load_preamble(const std::filesystem::path& path);
/// The text without that line, and the file's name or `unnamed_preamble`.
Source preamble_of(const CompileOptions& options);

}  // namespace crosskern::support
