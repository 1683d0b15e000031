// An OpenGL context on its thread: what every object of this backend is made from.
#pragma once

#include "host_context.hpp"
#include "loader.hpp"
#include "worker.hpp"

namespace crosskern::gl {

class Context {
 public:
  Context(Display display, const backend::OpenOptions& options, const DeviceInfo* known = nullptr);
  Context(const GlHost& host, const backend::OpenOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // These are for the worker's jobs.
  const GladGLContext* operator->() const { return functions_; }
  const GladGLContext& operator*() const { return *functions_; }
  /// The first error since the last call. In a host's context the errors are the host's to read, so
  /// there is none.
  GLenum take_error() const;
  /// Throws for such an error, and also unless `succeeded`.
  void check(std::string_view what, bool succeeded = true) const;

  std::vector<std::string> take_messages();

  backend::Traits traits;
  bool cache;
  bool robust = false;

 private:
  static void on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                         const GLchar* text, const void* self);

  std::unique_ptr<NativeContext> native_;
  std::unique_ptr<HostContext> hosts_;
  const GladGLContext* functions_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::vector<std::string> messages_;

 public:
  Worker worker;  // Last, so that its jobs end before the rest goes.
};

}  // namespace crosskern::gl
