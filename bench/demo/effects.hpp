#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "conformance/kernels/jobs.hpp"
#include "examples/photo/photo.hpp"

namespace examples {

/// One kernel applied to a photograph.
struct Effect {
  std::string name;
  std::string kernel;
  std::function<crosskern::conformance::Job(const crosskern::Device&)> make;
  std::function<Photo(std::span<const float> result)> draw;
};

std::vector<Effect> effects_on(const Photo& photo);

}  // namespace examples
