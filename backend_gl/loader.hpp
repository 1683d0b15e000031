// EGL, opened at run time: the only platform code in this backend.
#pragma once

#include <glad/gl.h>

#include <vector>

#include "backend/contract.hpp"

namespace crosskern::gl {

/// An initialized EGLDisplay. It is never terminated: the host may share it, and that would end
/// their contexts too.
using Display = void*;

/// One for each device. Throws Errc::no_device if there is none.
std::vector<Display> find_displays();

/// A surfaceless OpenGL 4.5 context, current on the thread that makes and destroys it.
class NativeContext {
 public:
  NativeContext(Display display, const backend::OpenOptions& options);
  NativeContext(const NativeContext&) = delete;
  NativeContext& operator=(const NativeContext&) = delete;
  ~NativeContext();

  GladGLContext functions{};

 private:
  void close();
  Display display_;
  void* context_ = nullptr;
};

}  // namespace crosskern::gl
