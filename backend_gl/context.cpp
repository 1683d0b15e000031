#include "context.hpp"

#include <utility>

#include "state.hpp"
#include "support/fail.hpp"
#include "traits.hpp"

namespace crosskern::gl {

namespace {

constexpr std::size_t most_messages = 100;

}  // namespace

Context::Context(Display display, const backend::OpenOptions& options, const DeviceInfo* known)
    : cache(options.cache), robust(options.robust), worker(options.timeout) {
  worker.call([&] {
    native_ = std::make_unique<NativeContext>(display, options);
    const GladGLContext& gl = *(functions_ = &native_->functions);
    traits = find_traits(gl, known);
    take_error();
    set_own_state(gl);
    if (options.validate) {
      gl.Enable(GL_DEBUG_OUTPUT);
      gl.Enable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
      gl.DebugMessageCallback(on_message, this);
    }
  });
}

Context::Context(const GlHost& host, const backend::OpenOptions& options)
    : cache(options.cache),
      hosts_(std::make_unique<HostContext>(host)),
      functions_(&hosts_->functions),
      worker([this] { return hosts_->is_current(); }) {
  robust = hosts_->is_robust();
  HostState state;
  state.save(**this, std::array{Unit{Target::storage, 0}});  // For measure_subgroups().
  traits = find_traits(**this, nullptr);
  state.restore(**this);
}

Context::~Context() {
  worker.post([this] { native_.reset(); });
}

// A driver may keep several flags (OpenGL 4.5, 2.3.1), and one left set would fail the next call.
// A lost context stays lost.
GLenum Context::take_error() const {
  const GLenum first = hosts_ ? GL_NO_ERROR : functions_->GetError();
  for (GLenum error = first; error != GL_NO_ERROR && error != GL_CONTEXT_LOST;)
    error = functions_->GetError();
  return first;
}

void Context::check(std::string_view what, bool succeeded) const {
  const GLenum error = take_error();
  if (error == GL_NO_ERROR && succeeded) return;
  if (error == GL_NO_ERROR) support::fail(Errc::driver, "OpenGL has failed in {}", what);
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
