// GLSL as a list of tokens that can be cut anywhere and written out again.
#pragma once

#include <crosskern/shader.hpp>
#include <string>
#include <string_view>
#include <vector>
#include "support/glsl_tokens.hpp"

namespace crosskern::conformance::shrink {

/// A whole directive is one token, and so is a comment that waives a finding. Other comments go.
using Tokens = std::vector<std::string>;

Tokens split_glsl(std::string_view text);
/// A statement on each line, with indents.
std::string join_glsl(const Tokens& tokens);

inline bool is_directive(std::string_view token) { return token.starts_with('#'); }
inline bool is_comment(std::string_view token) { return token.starts_with("//"); }
using support::is_name;
using support::starts_with_number;

/// The unit with its macros, its preamble and the files that it includes written into it.
std::string self_contained(const Source& unit, const CompileOptions& options);

}  // namespace crosskern::conformance::shrink
