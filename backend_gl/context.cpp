#include "context.hpp"

#include <utility>

#include "support/fail.hpp"
#include "traits.hpp"

namespace crosskern::gl {

namespace {

constexpr std::size_t most_messages = 100;

// A driver may keep several flags (OpenGL 4.5, 2.3.1), and one left set would fail the next call.
// A lost context stays lost.
void clear_errors(const GladGLContext& gl) {
  for (GLenum error = gl.GetError(); error != GL_NO_ERROR && error != GL_CONTEXT_LOST;)
    error = gl.GetError();
}

}  // namespace

Context::Context(Display display, const backend::OpenOptions& options, const DeviceInfo* known)
    : cache(options.cache), robust(options.robust), worker(options.timeout) {
  worker.call([&] {
    native_ = std::make_unique<NativeContext>(display, options);
    const GladGLContext& gl = native_->functions;
    traits = find_traits(gl, known);
    clear_errors(gl);
    gl.PixelStorei(GL_PACK_ALIGNMENT, 1);
    gl.PixelStorei(GL_UNPACK_ALIGNMENT, 1);
    if (options.validate) {
      gl.Enable(GL_DEBUG_OUTPUT);
      gl.Enable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
      gl.DebugMessageCallback(on_message, this);
    }
  });
}

Context::~Context() {
  worker.post([this] { native_.reset(); });
}

void Context::check(std::string_view what) const {
  const GLenum error = native_->functions.GetError();
  if (error == GL_NO_ERROR) return;
  clear_errors(native_->functions);
  if (error == GL_OUT_OF_MEMORY)
    support::fail(Errc::out_of_memory, "OpenGL is out of memory in {}", what);
  if (error == GL_CONTEXT_LOST)
    support::fail(Errc::device_lost, "the OpenGL context was lost in {}", what);
  support::fail(Errc::driver, "OpenGL reported error {:#x} in {}", error, what);
}

void Context::on_message(GLenum source, GLenum type, GLuint, GLenum, GLsizei, const GLchar* text,
                         const void* self) {
  // A shader that does not compile is reported by the call that compiles it.
  if ((type != GL_DEBUG_TYPE_ERROR && type != GL_DEBUG_TYPE_UNDEFINED_BEHAVIOR) ||
      source == GL_DEBUG_SOURCE_SHADER_COMPILER)
    return;
  const auto& context = *static_cast<const Context*>(self);
  const std::scoped_lock lock(context.mutex_);
  if (context.messages_.size() < most_messages)
    context.messages_.push_back(std::string("OpenGL debug output: ") + text);
}

std::vector<std::string> Context::take_messages() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(messages_, {});
}

}  // namespace crosskern::gl
