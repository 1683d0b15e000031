// An OpenGL program that owns its window and context.
#pragma once

#include <crosskern/gl.hpp>

#include "simulation.hpp"
#include "window.hpp"

namespace particles {

class GlRenderer {
 public:
  /// With `validate`, the driver's errors are printed and counted.
  explicit GlRenderer(bool validate);

  [[nodiscard]] static ck::GlHost host();
  /// Runs the simulation's step and draws its result.
  void frame(const ck::Device& device, const Simulation& simulation) const;
  /// Call before the device and the simulation go.
  static void finish();

  Window window;
  int errors = 0;

 private:
  unsigned vertices_ = 0;  ///< It and the program end with the context.
};

}  // namespace particles
