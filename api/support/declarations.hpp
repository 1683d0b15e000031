// What the front end can tell from a shader's text, and SPIR-V does not keep.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace crosskern::detail {

/// The line that declares the variable which `line` uses, if it gets no value there. `use` may go
/// on with members and indices. Macros are not expanded.
std::optional<std::uint32_t> find_bare_declaration(std::string_view text, std::string_view use,
                                                   std::uint32_t line);

}  // namespace crosskern::detail
