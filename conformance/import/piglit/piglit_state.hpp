// The OpenGL state that a piglit script sets up, and the arguments that it gives a shader.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "conformance/import/script.hpp"

namespace crosskern::conformance {

/// Reads a `[require]` section, and gives the `#version` line for shaders that have none.
std::string read_piglit_requirements(const Section& section, const std::vector<Source>& units,
                                     Case& test, bool& spirv_only);

struct PiglitTexture {
  std::size_t storage = 0;
  Sampler sampler;
};

/// Reads what follows `texture`, and gives the unit with the image to put there.
std::pair<std::uint32_t, Storage> read_piglit_texture(Words& words);
Format read_gl_format(Words& words);
/// A colour as one stored texel.
Bytes encode_texel(Format format, const std::vector<double>& colour, const Place& place);

class PiglitState {
 public:
  /// OpenGL starts a uniform without an initializer at zero.
  PiglitState(Interface interface, const std::vector<Source>& units);

  /// Reads what follows `uniform`.
  void set_uniform(Words& words);
  [[nodiscard]] Dispatch dispatch(const Place& place) const;

  // By unit or binding point.
  std::map<std::uint32_t, PiglitTexture> textures;
  std::map<std::uint32_t, std::size_t> images;
  std::map<std::uint32_t, std::size_t> storage_buffers;
  std::map<std::uint32_t, std::size_t> counter_buffers;

 private:
  void set(const std::string& path, Value value);
  [[nodiscard]] const Member* find_uniform(const std::string& path) const;
  void number_locations(const Member& member, const std::string& path, std::uint32_t& location);
  [[nodiscard]] Bound bound(const Resource& resource, std::uint32_t element,
                            const Place& place) const;

  Interface interface_;
  std::vector<std::pair<std::string, Value>> uniforms_;
  std::map<std::string, std::uint32_t> units_;  ///< By "name[element]".
  std::map<std::string, std::string> locations_;
};

}  // namespace crosskern::conformance
