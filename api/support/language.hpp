#pragma once

#include <crosskern/shader.hpp>

namespace crosskern::support {

/// The one that the options name, or else the one that the ending of the unit's name does.
inline Language language_of(const Source& unit, const CompileOptions& options) {
  return options.language.value_or(unit.name.ends_with(".hlsl")    ? Language::hlsl
                                   : unit.name.ends_with(".slang") ? Language::slang
                                                                   : Language::glsl);
}

}  // namespace crosskern::support
