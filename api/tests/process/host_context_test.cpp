// A host application's own context stays current and untouched.
#include "../helpers.hpp"

// X11's macros would break GoogleTest's headers, so these come after.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>

namespace crosskern::test {
namespace {

void use_both_backends_under_the_current_context() {
  glPixelStorei(GL_UNPACK_ALIGNMENT, 8);
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  for (const Backend backend : all_backends) {
    const Device device = open_device({.backend = backend, .validate = true});
    const Image image = device.image(Format::r8ui, {3, 1});
    device.run(device.kernel(glsl("layout(r8ui) uniform uimage2D i; void main() { imageStore(i, "
                                  "ivec2(1, 0), uvec4(7)); }")),
               Groups{}, Arguments().bind("i", image));
    EXPECT_THAT(image.read<std::uint8_t>(), ElementsAre(0, 7, 0));
  }
  GLint value = 0;
  glGetIntegerv(GL_UNPACK_ALIGNMENT, &value);
  EXPECT_EQ(value, 8);
  glGetIntegerv(GL_TEXTURE_BINDING_2D, &value);
  EXPECT_EQ(value, texture);
  EXPECT_EQ(glGetError(), GL_NO_ERROR);
}

TEST(HostContext, Egl) {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  ASSERT_TRUE(eglInitialize(display, nullptr, nullptr));
  eglBindAPI(EGL_OPENGL_API);
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, nullptr);
  ASSERT_TRUE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
  use_both_backends_under_the_current_context();
  EXPECT_EQ(eglGetCurrentContext(), context);
  EXPECT_NE(eglQueryString(display, EGL_VERSION), nullptr) << "the display was terminated";
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglDestroyContext(display, context);
}

TEST(HostContext, MayTerminateTheDisplay) {
  const Device before = open_device({.backend = Backend::gl});
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  ASSERT_TRUE(eglInitialize(display, nullptr, nullptr));
  ASSERT_TRUE(eglTerminate(display));
  for (const Device& device : {before, open_device({.backend = Backend::gl})}) {
    const auto word = device.buffer<u32>(1);
    device.run(device.kernel(glsl("buffer B { uint v; }; void main() { v = 7u; }")), Groups{},
               Arguments().bind("B", word));
    EXPECT_THAT(word.read(), ElementsAre(7));
  }
}

TEST(HostContext, Glx) {
  Display* display = XOpenDisplay(nullptr);
  ASSERT_NE(display, nullptr);
  int count = 0;
  const std::array<int, 3> wanted{GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, 0};
  GLXFBConfig* configs = glXChooseFBConfig(display, DefaultScreen(display), wanted.data(), &count);
  ASSERT_GT(count, 0);
  const std::array<int, 5> size{GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, 0};
  const GLXPbuffer surface = glXCreatePbuffer(display, configs[0], size.data());
  GLXContext context = glXCreateNewContext(display, configs[0], GLX_RGBA_TYPE, nullptr, True);
  ASSERT_TRUE(glXMakeContextCurrent(display, surface, surface, context));
  use_both_backends_under_the_current_context();
  EXPECT_EQ(glXGetCurrentContext(), context);
  glXMakeContextCurrent(display, 0, 0, nullptr);
  glXDestroyContext(display, context);
  XFree(configs);
}

}  // namespace
}  // namespace crosskern::test
