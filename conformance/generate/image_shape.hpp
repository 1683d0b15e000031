// The levels, layers and faces of a random image, and the view of them that the shader gets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/generate/random.hpp"

namespace crosskern::conformance::generate {

struct ImageShape {
  std::vector<unsigned> size;  ///< Of level 0.
  unsigned levels = 1;
  unsigned layers = 0;  ///< 0 if it is no array.
  bool is_cube = false;

  std::optional<unsigned> level;
  std::optional<unsigned> layer;
  std::optional<unsigned> face;
  bool has_faces_as_layers = false;  ///< The shader declares an array in place of a cube.

  /// A cube has two dimensions, whatever is asked.
  static ImageShape any(Random& random, unsigned dimensions);

  /// Of the whole image.
  [[nodiscard]] unsigned texels() const;
  /// The lines of its TOML table.
  [[nodiscard]] std::string keys() const;

  // The rest is about the view, and counts levels from the view's first.
  [[nodiscard]] bool shows_cube() const { return is_cube && !face && !has_faces_as_layers; }
  [[nodiscard]] bool shows_array() const;
  [[nodiscard]] unsigned shown_levels() const { return level ? 1 : levels; }
  /// The limit of each integer coordinate. In arrays and cubes the last counts layers and faces.
  [[nodiscard]] std::vector<unsigned> sides(unsigned of_level) const;
  /// Where a level starts among the texels of the whole image.
  [[nodiscard]] unsigned first_texel(unsigned of_level) const;
  /// How its GLSL type ends, such as "2DArray".
  [[nodiscard]] std::string suffix() const;
  /// Its entries in `bind`, as `name = value`.
  [[nodiscard]] std::vector<std::string> view() const;
};

unsigned product_of(const std::vector<unsigned>& sides);

}  // namespace crosskern::conformance::generate
