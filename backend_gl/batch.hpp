// OpenGL has no command buffers, so a batch is a list of calls with the repeated bindings left out.
#pragma once

#include "resources.hpp"

namespace crosskern::gl {

class Batch : public backend::Batch {
 public:
  Batch(Context& context, Samplers& samplers, std::span<const backend::Command> commands,
        std::uint32_t all_uses)
      : uses(all_uses),
        gl_(context),
        samplers_(samplers),
        commands_(commands.begin(), commands.end()) {}
  ~Batch() override;

  // These two run on the worker. The second follows the end of the work.
  void run(std::uint32_t barrier_before);
  void fetch_timestamps();

  std::uint32_t uses;
  std::vector<GLuint64> nanoseconds;

 private:
  friend class Recorder;

  Context& gl_;
  Samplers& samplers_;
  std::vector<backend::Command> commands_;  ///< Until the first run makes `calls_` of them.
  std::vector<std::function<void(const GladGLContext&)>> calls_;
  std::vector<GLuint> queries_;
  std::vector<GLuint> texel_views_;
  GLuint push_buffer_ = 0;
};

}  // namespace crosskern::gl
