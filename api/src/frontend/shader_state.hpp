#pragma once

#include "frontend/recipe.hpp"
#include "spirv/module.hpp"

namespace crosskern::detail {

/// A valid module with one compute entry point and no function that it cannot reach.
struct ShaderState {
  spirv::Module module;
  spirv::Words words;
  std::vector<std::string> includes;
  Recipe recipe;
  std::optional<spirv::Module> unoptimized;  ///< For the reference, if `module` is optimized.
};

}  // namespace crosskern::detail
