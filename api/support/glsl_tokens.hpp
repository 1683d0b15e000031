// What the tokens of GLSL look like.
#pragma once

#include <cstddef>
#include <string_view>

namespace crosskern::support {

/// Whether the character can be part of a name.
bool is_word(char c);
bool is_name(std::string_view token);
bool starts_with_number(std::string_view text);

/// The length of the name, number, string or single sign that the text starts with.
std::size_t token_length(std::string_view text);

}  // namespace crosskern::support
