// Buffers, images and samplers. Any thread may make and destroy the first two.
#pragma once

#include <map>

#include "context.hpp"

namespace crosskern::gl {

struct Buffer : backend::Buffer {
  explicit Buffer(Context& context) : gl(context) {}
  ~Buffer() override;
  void allocate(std::uint64_t size, backend::Memory memory);
  void import(backend::ExportedMemory memory);

  Context& gl;
  GLuint name = 0;
  GLuint memory_object = 0;
};

/// Transfers of other formats than integers go through floats (OpenGL 4.5, 8.4.4.3), which may
/// change NaNs and the lowest snorm. So the texture holds integers, and shaders get a view of it.
struct Image : backend::Image {
  Image(Context& context, const backend::ImageDescription& described)
      : gl(context), description(described) {}
  ~Image() override;
  void allocate();
  /// Makes each view once, on the worker.
  GLuint view(const backend::ImageView& part);

  Context& gl;
  backend::ImageDescription description;
  GLenum target = 0;
  GLuint name = 0;
  std::map<backend::ImageView, GLuint> views;
};

/// Makes each kind of sampler once, on the worker. They end with the context.
class Samplers {
 public:
  explicit Samplers(const Context& context) : gl_(context) {}
  GLuint get(Sampler sampler, bool has_levels);

 private:
  const Context& gl_;
  std::map<std::tuple<Filter, Address, bool>, GLuint> made_;
};

}  // namespace crosskern::gl
