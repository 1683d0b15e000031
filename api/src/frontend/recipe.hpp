// What a shader was compiled from, so that a capture can name its files.
#pragma once

#include <crosskern/shader.hpp>

#include "spirv/module.hpp"

namespace crosskern::detail {

/// Its paths are absolute, except in a shader that is embedded in a program. A program must not
/// give away the folders that it was built in, so there each is a digest of every name on the way
/// down from the top of the source tree.
struct Recipe {
  struct Unit {
    std::filesystem::path path;  ///< It is a file only if the unit's name was a path.
    std::size_t hash = 0;        ///< Of the text, which tells whether that file holds it.
  };

  std::vector<Unit> units;
  std::optional<Unit> preamble;  ///< If it is a file. `options` then has none.
  CompileOptions options;
};

/// The units' text is decoded. The result has no units if files cannot stand for them.
Recipe recipe_of(const std::vector<Source>& units, CompileOptions options);

/// Lets a recipe travel in the notes of an embedded module, with its paths relative to `top`.
void note_recipe(spirv::Module& module, const Recipe& recipe, const std::filesystem::path& top);
/// Takes it out again.
Recipe take_recipe(spirv::Module& module);
/// The recipe with absolute paths, if `top` is the source tree that its digests lead through.
std::optional<Recipe> resolve_recipe(Recipe recipe, const std::filesystem::path& top);

}  // namespace crosskern::detail
