#pragma once

#include <crosskern/crosskern.hpp>

#include "shaders/saxpy.hpp"  // From crosskern_add_shaders().

namespace ck = crosskern;

// The shader's resources in order of binding, and its push constants in order.
struct Saxpy {
  ck::In<float> x;
  ck::InOut<float> y;
  float alpha;
  std::uint32_t count;
};
