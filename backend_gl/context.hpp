// An OpenGL context on its thread: what every object of this backend is made from.
#pragma once

#include "loader.hpp"
#include "worker.hpp"

namespace crosskern::gl {

class Context {
 public:
  Context(Display display, const backend::OpenOptions& options, const DeviceInfo* known = nullptr);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// These two are for the worker's jobs. check() throws for an error since the last call.
  const GladGLContext* operator->() const { return &native_->functions; }
  void check(std::string_view what) const;

  std::vector<std::string> take_messages();

  backend::Traits traits;
  bool cache;
  bool robust;

 private:
  static void on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                         const GLchar* text, const void* self);

  std::unique_ptr<NativeContext> native_;
  mutable std::mutex mutex_;
  mutable std::vector<std::string> messages_;

 public:
  Worker worker;  // Last, so that its jobs end before the rest goes.
};

}  // namespace crosskern::gl
