#pragma once

#include "context.hpp"
#include "translate.hpp"

namespace crosskern::gl {

struct Kernel : backend::Kernel {
  explicit Kernel(Context& context) : gl(context) {}
  ~Kernel() override;
  void build(const backend::KernelDescription& description);

  Context& gl;
  GLuint program = 0;
  std::vector<Placement> placements;
  std::optional<Placement> push;
  std::vector<GLint> image_locations;  ///< Of Translation::image_uniforms.
  GLint sizes = -1;  ///< The location of `sizes_uniform`, if the program reads it.

 private:
  /// Returns the driver's log if it rejects the GLSL.
  std::optional<std::string> try_to_build(const backend::KernelDescription& description,
                                          const backend::Traits& traits);
};

}  // namespace crosskern::gl
