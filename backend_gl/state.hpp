// The part of a context's state that our work depends on, or changes.
#pragma once

#include <glad/gl.h>

#include <span>
#include <vector>

#include "translate.hpp"

namespace crosskern::gl {

/// A numbered binding point.
struct Unit {
  Target target = Target::storage;
  GLuint number = 0;
  GLenum texture_target = 0;  ///< A texture unit has a binding for each.
  bool operator==(const Unit&) const = default;
};

/// Tight rows for transfers, and cubes without seams, as on Vulkan.
void set_own_state(const GladGLContext& gl);

/// A host's state, while our work runs in its context. It keeps its memory from one use to the
/// next.
class HostState {
 public:
  /// Also sets our own state. Throws, and changes nothing, if the host's could not be put back.
  void save(const GladGLContext& gl, std::span<const Unit> units);
  void restore(const GladGLContext& gl) const;

  bool can_invert = false;  ///< The driver has GL_PACK_INVERT_MESA.

 private:
  struct Bound {
    Unit unit;
    std::array<GLint64, 6> values{};
  };
  std::vector<Bound> bound_;
  std::vector<GLint> values_;
  std::array<std::vector<GLuint>, 6> subroutines_;  ///< For each stage.
  bool is_seamless_ = false;
  bool inverts_ = false;
};

}  // namespace crosskern::gl
