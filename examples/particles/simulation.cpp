#include "simulation.hpp"

#include <cmath>

#include "shaders/move.hpp"

namespace particles {

std::vector<Particle> spiral(std::size_t count) {
  constexpr float golden_angle = 2.39996F;
  std::vector<Particle> all;
  for (std::size_t i = 0; i < count; ++i) {
    const auto place = static_cast<float>(i + 1);
    const glm::vec2 position =
        0.6F * std::sqrt(place / static_cast<float>(count)) *
        glm::vec2(std::cos(golden_angle * place), std::sin(golden_angle * place));
    all.push_back({position, {-position.y, position.x}});
  }
  return all;
}

Simulation::Simulation(const ck::Device& device, const std::vector<Particle>& start)
    : buffers_{device.buffer<Particle>(start), device.buffer<Particle>(start.size())},
      commands_(device.commands()),
      move_(commands_.changeable_dispatch(device.kernel<Move>(shaders::move()),
                                          ck::Threads{start.size()},
                                          {.before = buffers_[0], .after = buffers_[1]})) {}

void Simulation::advance(glm::vec2 anchor, float seconds) {
  move_.set({.before = buffers_[0], .after = buffers_[1], .anchor = anchor, .seconds = seconds});
  std::swap(buffers_[0], buffers_[1]);
}

}  // namespace particles
