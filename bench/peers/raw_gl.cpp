#define GL_GLEXT_PROTOTYPES
#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>

#include <array>
#include <memory>
#include <span>
#include <stdexcept>

#include "raw.hpp"

namespace crosskern::bench {
namespace {

template <class Function>
Function egl_function(const char* name) {
  const auto function = reinterpret_cast<Function>(eglGetProcAddress(name));
  if (function == nullptr) throw std::runtime_error(std::string("raw OpenGL: EGL lacks ") + name);
  return function;
}

// A context on one EGL device, current on this thread while it lives.
class GlContext {
 public:
  explicit GlContext(EGLDeviceEXT device)
      : display_(eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, nullptr)) {
    constexpr std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION,
                                            5, EGL_NONE};
    if (eglInitialize(display_, nullptr, nullptr) != EGL_TRUE) return;
    eglBindAPI(EGL_OPENGL_API);
    context_ = eglCreateContext(display_, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version.data());
    if (context_ != EGL_NO_CONTEXT)
      eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_);
  }
  GlContext(const GlContext&) = delete;
  GlContext& operator=(const GlContext&) = delete;
  ~GlContext() {
    if (context_ == EGL_NO_CONTEXT) return;
    eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(display_, context_);
  }

  [[nodiscard]] bool is_on(const std::string& renderer) const {
    return context_ != EGL_NO_CONTEXT &&
           std::string(reinterpret_cast<const char*>(glGetString(GL_RENDERER)))
               .starts_with(renderer);
  }

 private:
  EGLDisplay display_;
  EGLContext context_ = EGL_NO_CONTEXT;
};

std::shared_ptr<GlContext> open_context(const std::string& renderer) {
  std::array<EGLDeviceEXT, 32> devices{};
  EGLint count = 0;
  egl_function<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT")(devices.size(), devices.data(),
                                                                &count);
  for (EGLDeviceEXT device : std::span(devices).first(count)) {
    auto context = std::make_shared<GlContext>(device);
    if (context->is_on(renderer)) return context;
  }
  throw std::runtime_error("raw OpenGL: no EGL device is " + renderer);
}

}  // namespace

Chain raw_gl_chain(const DeviceInfo& device, std::uint32_t dispatches) {
  const auto context = open_context(device.name);
  glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &increment_source));
  std::array<GLuint, 2> buffers{};  // The counter, and a copy to read: reading moves a buffer.
  glCreateBuffers(2, buffers.data());
  const GLuint zero = 0;
  glNamedBufferStorage(buffers[0], sizeof zero, &zero, 0);
  glNamedBufferStorage(buffers[1], sizeof zero, &zero, GL_MAP_READ_BIT);
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[0]);
  return {[context, dispatches] {
            for (std::uint32_t i = 0; i < dispatches; ++i) {
              glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
              glDispatchCompute(1, 1, 1);
            }
            glFinish();
          },
          [context, buffers] {
            GLuint counter = 0;
            glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
            glCopyNamedBufferSubData(buffers[0], buffers[1], 0, 0, sizeof counter);
            glGetNamedBufferSubData(buffers[1], 0, sizeof counter, &counter);
            return counter;
          }};
}

}  // namespace crosskern::bench
