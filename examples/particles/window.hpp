#pragma once

#include <memory>

struct GLFWwindow;

namespace particles {

inline constexpr int window_side = 512;

using Window = std::unique_ptr<GLFWwindow, void (*)(GLFWwindow*)>;

/// With an OpenGL 4.5 context, or with none for Vulkan.
Window open_window(bool with_opengl, bool debug);

}  // namespace particles
