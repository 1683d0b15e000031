// A Vulkan program that records crosskern's work into its own command buffers.
#pragma once

#include <crosskern/vulkan.hpp>

#include "simulation.hpp"
#include "vulkan_setup.hpp"

namespace particles {

class VulkanRenderer : public VulkanSetup {
 public:
  explicit VulkanRenderer(bool validate);

  [[nodiscard]] ck::VulkanHost host() const;
  /// Runs the simulation's step and draws its result.
  void frame(const ck::Device& adopted, const Simulation& simulation);
  /// Call before the device and the simulation go.
  void finish();

 private:
  struct Frame {
    VkCommandBuffer commands{};
    VkFence ended{};
    VkSemaphore acquired{};
    ck::VulkanRecording step;  ///< Kept until `commands` has run.
  };
  struct Target {
    VkFramebuffer framebuffer{};
    VkSemaphore drawn{};
  };

  void create_pass();
  void create_pipeline();
  void draw(VkCommandBuffer commands, const Target& target, const Simulation& simulation) const;

  VkRenderPass pass_{};
  VkPipeline pipeline_{};
  std::vector<Target> targets_;
  std::array<Frame, 2> frames_;  ///< One is recorded while the other runs.
};

}  // namespace particles
