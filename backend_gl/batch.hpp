// OpenGL has no command buffers, so a batch is a list of calls with the repeated bindings left out.
#pragma once

#include "resources.hpp"
#include "state.hpp"

namespace crosskern::gl {

/// A function of the context that holds its captures in itself, so that recording allocates
/// nothing.
class Call {
 public:
  template <class Function>
  explicit Call(const Function& function)
      : run_([](const void* stored, const GladGLContext& gl) {
          (*static_cast<const Function*>(stored))(gl);
        }) {
    static_assert(sizeof function <= sizeof captures_ && std::is_trivially_copyable_v<Function>);
    new (captures_.data()) Function(function);
  }
  void operator()(const GladGLContext& gl) const { run_(captures_.data(), gl); }

 private:
  void (*run_)(const void*, const GladGLContext&);
  std::array<std::uint64_t, 15> captures_{};
};

/// Some bytes of a buffer, or else a texture and its sampler.
struct Span {
  GLuint buffer = 0;
  GLintptr offset = 0;
  GLsizeiptr size = 0;
  bool operator==(const Span&) const = default;
};

class Batch : public backend::Batch {
 public:
  Batch(Context& context, Samplers& samplers, std::span<const backend::Command> commands,
        std::uint32_t all_uses)
      : uses(all_uses), gl_(context), samplers_(samplers), commands_(commands) {}
  ~Batch() override;

  /// The commands have changed.
  void outdate() { is_recorded_ = false; }

  // These run on the worker. The last follows the end of the work.
  /// Makes calls of the commands, unless it has them. It changes no binding.
  void record();
  void run(std::uint32_t barrier_before);
  void fetch_timestamps();

  std::uint32_t uses;
  std::vector<Unit> units;  ///< That it binds.
  std::vector<const Buffer*> hosts_buffers;
  std::vector<GLuint64> nanoseconds;

 private:
  friend class Recorder;

  Context& gl_;
  Samplers& samplers_;
  std::span<const backend::Command> commands_;
  bool is_recorded_ = false;
  std::vector<Call> calls_;
  std::vector<Span> bound_;  ///< To each of the units, while it is being recorded.
  std::vector<const Buffer*> imports_;
  std::vector<GLuint> queries_;
  std::vector<GLuint> texel_views_;
  std::vector<GLuint64> handles_;  ///< Of images. They are resident while the batch runs.
  std::vector<GLuint> sizes_;      ///< Of each descriptor, for the kernels that ask.
  std::vector<std::byte> push_;
  GLuint push_buffer_ = 0;
  std::size_t push_room_ = 0;
};

}  // namespace crosskern::gl
