#include "window.hpp"

#include <GLFW/glfw3.h>

#include <stdexcept>

namespace particles {

Window open_window(bool with_opengl, bool debug) {
  Window window(nullptr, glfwDestroyWindow);
  if (glfwInit() == GLFW_TRUE) {
    glfwWindowHint(GLFW_RESIZABLE, GLFW_FALSE);
    glfwWindowHint(GLFW_CLIENT_API, with_opengl ? GLFW_OPENGL_API : GLFW_NO_API);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 5);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwWindowHint(GLFW_OPENGL_DEBUG_CONTEXT, debug ? GLFW_TRUE : GLFW_FALSE);
    window.reset(glfwCreateWindow(window_side, window_side, "particles", nullptr, nullptr));
  }
  if (const char* why = "no window opens"; !window) {
    glfwGetError(&why);
    throw std::runtime_error(why);
  }
  return window;
}

}  // namespace particles
