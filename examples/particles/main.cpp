// crosskern-particles vulkan|gl [--validate]
// A program with its own window and device, in which crosskern moves particles. See
// docs/engines.md.
#include <cmath>
#include <iostream>
#include <string_view>

#include "gl_renderer.hpp"
#include "vulkan_renderer.hpp"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

namespace {

using namespace particles;

template <class Renderer>
int run(bool validate) {
  Renderer renderer(validate);
  const ck::Device device = ck::adopt_device(renderer.host());
  Simulation simulation(device, spiral(50'000));
  for (double before = glfwGetTime(); glfwWindowShouldClose(renderer.window.get()) == GLFW_FALSE;
       glfwPollEvents()) {
    const double now = glfwGetTime();
    const auto seconds = static_cast<float>(std::min(now - std::exchange(before, now), 0.05));
    simulation.advance(0.1F * glm::vec2(std::cos(3 * now), std::sin(2 * now)), seconds);
    renderer.frame(device, simulation);
  }
  renderer.finish();
  return renderer.errors == 0 ? 0 : 1;
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view api = count > 1 ? arguments[1] : "";
  const bool validate = count == 3 && std::string_view(arguments[2]) == "--validate";
  if ((api == "vulkan" || api == "gl") && (count == 2 || validate))
    return api == "gl" ? run<GlRenderer>(validate) : run<VulkanRenderer>(validate);
  std::cerr << "usage: crosskern-particles vulkan|gl [--validate]\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
