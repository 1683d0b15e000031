#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crosskern::support {

/// Edits from a to b, ignoring case. Swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The end of a message about an unknown name: "; did you mean 'x'?" if one of `known` is near,
/// else "; the choices are a, b" or "; there are none".
std::string suggest(std::string_view unknown, const std::vector<std::string>& known);

}  // namespace crosskern::support
