#include "host_context.hpp"

#include <array>

#include "support/fail.hpp"

namespace crosskern::gl {

using support::fail;

HostContext::HostContext(const GlHost& host) {
  if (host.get_proc_address == nullptr)
    fail(Errc::invalid_argument, "GlHost::get_proc_address is null");
  const auto get_string =
      reinterpret_cast<PFNGLGETSTRINGPROC>(host.get_proc_address("glGetString"));
  const auto* version =
      reinterpret_cast<const char*>(get_string != nullptr ? get_string(GL_VERSION) : nullptr);
  if (version == nullptr)
    fail(Errc::invalid_argument, "no OpenGL context is current on this thread");
  if (std::string_view(version).starts_with("OpenGL ES") ||
      gladLoadGLContext(&functions, host.get_proc_address) < GLAD_MAKE_VERSION(4, 5))
    fail(Errc::unsupported, "the host's context is version {}, and OpenGL 4.5 is needed", version);
  label_ = fmt::format("crosskern {}", fmt::ptr(this));
  functions.CreateVertexArrays(1, &marker_);
  functions.ObjectLabel(GL_VERTEX_ARRAY, marker_, -1, label_.c_str());
}

HostContext::~HostContext() {
  if (is_current()) functions.DeleteVertexArrays(1, &marker_);
}

// Without a context, a function does nothing and returns zero.
bool HostContext::is_current() const {
  if (functions.IsVertexArray(marker_) != GL_TRUE) return false;
  std::array<char, 64> label{};
  functions.GetObjectLabel(GL_VERTEX_ARRAY, marker_, label.size(), nullptr, label.data());
  return label_ == label.data();
}

bool HostContext::is_robust() const {
  GLint flags = 0;
  functions.GetIntegerv(GL_CONTEXT_FLAGS, &flags);
  return (flags & GL_CONTEXT_FLAG_ROBUST_ACCESS_BIT) != 0;
}

}  // namespace crosskern::gl
