#include "loader.hpp"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::gl {
namespace {

using support::fail;

struct Egl {
  Egl() {
    // It stays loaded: drivers run exit handlers.
    void* library = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
    void* symbol = library != nullptr ? dlsym(library, "eglGetProcAddress") : nullptr;
    if (symbol == nullptr) fail(Errc::no_device, "cannot load EGL: {}", dlerror());
    get_proc_address = reinterpret_cast<PFNEGLGETPROCADDRESSPROC>(symbol);
    const auto load = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(get_proc_address(name));
      if (function == nullptr) fail(Errc::no_device, "no EGL driver offers {}", name);
    };
    load(get_error, "eglGetError");
    load(initialize, "eglInitialize");
    load(bind_api, "eglBindAPI");
    load(create_context, "eglCreateContext");
    load(destroy_context, "eglDestroyContext");
    load(make_current, "eglMakeCurrent");
    load(release_thread, "eglReleaseThread");
    load(get_platform_display, "eglGetPlatformDisplayEXT");
    load(query_devices, "eglQueryDevicesEXT");
  }

  PFNEGLGETPROCADDRESSPROC get_proc_address;
  PFNEGLGETERRORPROC get_error;
  PFNEGLINITIALIZEPROC initialize;
  PFNEGLBINDAPIPROC bind_api;
  PFNEGLCREATECONTEXTPROC create_context;
  PFNEGLDESTROYCONTEXTPROC destroy_context;
  PFNEGLMAKECURRENTPROC make_current;
  PFNEGLRELEASETHREADPROC release_thread;
  PFNEGLGETPLATFORMDISPLAYEXTPROC get_platform_display;
  PFNEGLQUERYDEVICESEXTPROC query_devices;
};

const Egl& egl() {
  static const Egl loaded;
  return loaded;
}

}  // namespace

std::vector<Display> find_displays() {
  std::vector<Display> displays;
  const auto add = [&](EGLenum platform, void* native) {
    EGLDisplay display = egl().get_platform_display(platform, native, nullptr);
    if (display != EGL_NO_DISPLAY && egl().initialize(display, nullptr, nullptr))
      displays.push_back(display);
  };
  std::array<EGLDeviceEXT, 64> devices{};
  EGLint count = 0;
  // Mesa follows this variable only where it chooses the device itself.
  const std::string software = support::environment("LIBGL_ALWAYS_SOFTWARE");
  if (software != "1" && software != "true")
    egl().query_devices(devices.size(), devices.data(), &count);
  for (EGLint i = 0; i < count; ++i) add(EGL_PLATFORM_DEVICE_EXT, devices[i]);
  if (displays.empty()) add(EGL_PLATFORM_SURFACELESS_MESA, nullptr);
  if (displays.empty())
    fail(Errc::no_device, "no EGL driver offers a device that opens without a display");
  return displays;
}

NativeContext::NativeContext(Display display, const backend::OpenOptions& options)
    : display_(display) {
  // A host that shares the display may have terminated it. Otherwise this does nothing.
  egl().initialize(display, nullptr, nullptr);
  egl().bind_api(EGL_OPENGL_API);  // It holds for this thread alone (EGL 1.5, 3.7).
  for (const EGLint on_reset : {EGL_LOSE_CONTEXT_ON_RESET, EGL_NO_RESET_NOTIFICATION}) {
    const std::array<EGLint, 13> attributes{EGL_CONTEXT_MAJOR_VERSION,
                                            4,
                                            EGL_CONTEXT_MINOR_VERSION,
                                            5,
                                            EGL_CONTEXT_OPENGL_PROFILE_MASK,
                                            EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
                                            EGL_CONTEXT_OPENGL_DEBUG,
                                            options.validate,
                                            EGL_CONTEXT_OPENGL_ROBUST_ACCESS,
                                            options.robust,
                                            EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY,
                                            on_reset,
                                            EGL_NONE};
    context_ = egl().create_context(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, attributes.data());
    if (context_ != nullptr) break;
  }
  if (context_ == nullptr ||
      !egl().make_current(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) ||
      gladLoadGLContext(&functions, egl().get_proc_address) < GLAD_MAKE_VERSION(4, 5)) {
    const EGLint error = egl().get_error();
    close();
    fail(Errc::no_device,
         "the driver gives no {}OpenGL 4.5 context without a surface (EGL error {:#x})",
         options.robust ? "robust " : "", error);
  }
}

NativeContext::~NativeContext() { close(); }

void NativeContext::close() {
  egl().make_current(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  if (context_ != nullptr) egl().destroy_context(display_, context_);
  egl().release_thread();
}

}  // namespace crosskern::gl
