// The particles' motion. It is the same for both APIs.
#pragma once

#include <array>
#include <crosskern/crosskern.hpp>
#include <glm/vec2.hpp>
#include <vector>

namespace particles {

namespace ck = crosskern;

struct Particle {
  glm::vec2 position;
  glm::vec2 velocity;
};

/// A spiral that turns.
std::vector<Particle> spiral(std::size_t count);

class Simulation {
 public:
  Simulation(const ck::Device& device, const std::vector<Particle>& start);

  /// Makes commands() the next step in time, after which particles() holds the result.
  void advance(glm::vec2 anchor, float seconds);
  [[nodiscard]] const ck::Commands& commands() const { return commands_; }
  [[nodiscard]] const ck::Buffer<Particle>& particles() const { return buffers_[0]; }

 private:
  struct Move {
    ck::In<Particle> before;
    ck::Out<Particle> after;
    glm::vec2 anchor;
    float seconds;
  };

  std::array<ck::Buffer<Particle>, 2> buffers_;  ///< They swap in each frame.
  ck::Commands commands_;
  ck::Dispatch<Move> move_;
};

}  // namespace particles
