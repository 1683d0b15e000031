// Runs the example's renderers in real windows, and looks at the screen.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>
#include <thread>

#include "../gl_renderer.hpp"
#include "../vulkan_renderer.hpp"

// X11's macros would break GoogleTest's headers, so these come after.
#define GLFW_INCLUDE_GLCOREARB
#include <GLFW/glfw3.h>
#include <X11/Xutil.h>

// glfw3native.h would need the headers of further extensions of X.
extern "C" Display* glfwGetX11Display();                 // NOLINT(readability-identifier-naming)
extern "C" Window glfwGetX11Window(GLFWwindow* window);  // NOLINT(readability-identifier-naming)

namespace {

thread_local bool is_counting = false;
std::size_t allocations = 0;
std::size_t waits_and_copies = 0;

}  // namespace

// Drivers allocate as they like, so only the calls from crosskern and from this program count.
void* operator new(std::size_t size) {
  if (dl_find_object caller{};
      is_counting && _dl_find_object(__builtin_return_address(0), &caller) == 0) {
    const std::string_view file = caller.dlfo_link_map->l_name;  // Empty for the program.
    if (file.empty() || file.find("libcrosskern") != std::string_view::npos) ++allocations;
  }
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace particles {
namespace {

// Stands between crosskern and one function of a driver, and counts the calls.
template <int Id, class Result, class... Args>
void (*spy_on(void (*real)(), Result (* /*type*/)(Args...)))() {
  static Result (*next)(Args...);
  next = reinterpret_cast<decltype(next)>(real);
  return reinterpret_cast<void (*)()>(+[](Args... args) {
    ++waits_and_copies;
    return next(args...);
  });
}
#define SPY(function, Type) \
  if (std::string_view(name) == #function) return spy_on<__LINE__>(real, Type{})

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
  const PFN_vkVoidFunction real = vkGetDeviceProcAddr(device, name);
  SPY(vkWaitSemaphores, PFN_vkWaitSemaphores);
  SPY(vkDeviceWaitIdle, PFN_vkDeviceWaitIdle);
  SPY(vkCmdCopyBuffer, PFN_vkCmdCopyBuffer);
  SPY(vkAllocateMemory, PFN_vkAllocateMemory);
  SPY(vkCreateBuffer, PFN_vkCreateBuffer);
  return real;
}

ck::VulkanHost spied(ck::VulkanHost host) {
  host.get_instance_proc_addr = [](VkInstance instance, const char* name) {
    return std::string_view(name) == "vkGetDeviceProcAddr"
               ? reinterpret_cast<PFN_vkVoidFunction>(device_function)
               : vkGetInstanceProcAddr(instance, name);
  };
  return host;
}

GLenum client_wait(GLsync fence, GLbitfield flags, GLuint64 timeout) {
  waits_and_copies += timeout > 0 ? 1 : 0;
  return reinterpret_cast<PFNGLCLIENTWAITSYNCPROC>(glfwGetProcAddress("glClientWaitSync"))(
      fence, flags, timeout);
}

ck::GlHost spied(ck::GlHost /*host*/) {
  return {[](const char* name) {
    const GLFWglproc real = glfwGetProcAddress(name);
    SPY(glFinish, PFNGLFINISHPROC);
    SPY(glCopyNamedBufferSubData, PFNGLCOPYNAMEDBUFFERSUBDATAPROC);
    SPY(glGetNamedBufferSubData, PFNGLGETNAMEDBUFFERSUBDATAPROC);
    SPY(glCreateBuffers, PFNGLCREATEBUFFERSPROC);
    return std::string_view(name) == "glClientWaitSync" ? reinterpret_cast<GLFWglproc>(client_wait)
                                                        : real;
  }};
}

using Pixels = std::set<std::pair<int, int>>;

Pixels lit_pixels(GLFWwindow* window) {
  XImage* image = XGetImage(glfwGetX11Display(), glfwGetX11Window(window), 0, 0, window_side,
                            window_side, AllPlanes, ZPixmap);
  Pixels lit;
  for (int at = 0; at < window_side * window_side; ++at) {
    if ((XGetPixel(image, at % window_side, at / window_side) & 0xffffffU) != 0)
      lit.emplace(at % window_side, at / window_side);
  }
  XDestroyImage(image);
  return lit;
}

// Rounding may move a point to the next pixel.
std::size_t count_strays(const Pixels& pixels, const Pixels& others) {
  return std::ranges::count_if(pixels, [&](const auto& pixel) {
    for (int near = 0; near < 9; ++near) {
      if (others.contains({pixel.first + near % 3 - 1, pixel.second + near / 3 - 1})) return false;
    }
    return true;
  });
}

constexpr int frames = 40;
constexpr float frame_seconds = 0.03F;

glm::vec2 anchor_at(int frame) { return {0.005F * static_cast<float>(frame), -0.1F}; }

Pixels expected_pixels(const std::vector<Particle>& start) {
  Pixels pixels;
  for (std::size_t i = 0; i < start.size(); ++i) {
    glm::dvec2 position = start[i].position;
    glm::dvec2 velocity = start[i].velocity;
    const double stiffness = 1 + static_cast<double>(i) / static_cast<double>(start.size());
    for (int frame = 0; frame < frames; ++frame) {
      velocity += frame_seconds * stiffness * (glm::dvec2(anchor_at(frame)) - position);
      position += double{frame_seconds} * velocity;
    }
    pixels.emplace((1 + position.x) * window_side / 2, (1 - position.y) * window_side / 2);
  }
  return pixels;
}

template <class Renderer>
class Particles : public ::testing::Test {};
using Renderers = ::testing::Types<VulkanRenderer, GlRenderer>;
TYPED_TEST_SUITE(Particles, Renderers);

TYPED_TEST(Particles, MoveAndAreDrawnWithoutAWaitACopyOrAnAllocation) {
  const std::vector<Particle> start = spiral(300);
  TypeParam renderer(true);
  {
    is_counting = true;
    const ck::Device device = ck::adopt_device(spied(renderer.host()));
    Simulation simulation(device, start);
    for (int frame = 0; frame < frames; ++frame) {
      if (frame == 10) {
        EXPECT_GT(std::exchange(allocations, 0), 0) << "the counters must see the setup";
        EXPECT_GT(std::exchange(waits_and_copies, 0), 0);
      }
      simulation.advance(anchor_at(frame), frame_seconds);
      renderer.frame(device, simulation);
    }
    is_counting = false;
    EXPECT_EQ(allocations, 0);
    EXPECT_EQ(waits_and_copies, 0);
    renderer.finish();
  }
  const Pixels expected = expected_pixels(start);
  Pixels lit = lit_pixels(renderer.window.get());
  for (int tries = 0; tries < 200 && count_strays(expected, lit) > 0;
       ++tries) {  // Presenting lags.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    lit = lit_pixels(renderer.window.get());
  }
  EXPECT_EQ(count_strays(expected, lit), 0);
  EXPECT_EQ(count_strays(lit, expected), 0);
  EXPECT_EQ(renderer.errors, 0);
}

}  // namespace
}  // namespace particles
