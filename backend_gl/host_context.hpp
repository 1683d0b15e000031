// A context that the host has made.
#pragma once

#include <glad/gl.h>

#include <crosskern/gl.hpp>
#include <string>

namespace crosskern::gl {

/// Knows the context by an object in it. That needs no window system's library, and is not fooled
/// by a later context at the same address. Contexts do not share vertex arrays.
class HostContext {
 public:
  /// Takes the current one.
  explicit HostContext(const GlHost& host);
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;
  ~HostContext();

  [[nodiscard]] bool is_current() const;
  [[nodiscard]] bool is_robust() const;

  GladGLContext functions{};

 private:
  GLuint marker_ = 0;
  std::string label_;
};

}  // namespace crosskern::gl
