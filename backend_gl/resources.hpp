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
  Image(Context& context, Format texels, Extent size) : gl(context), format(texels), extent(size) {}
  ~Image() override;
  void allocate();

  Context& gl;
  Format format;
  Extent extent;
  GLenum target = 0;
  GLuint name = 0;
  GLuint view = 0;
};

/// Makes each kind of sampler once, on the worker. They end with the context.
class Samplers {
 public:
  explicit Samplers(const Context& context) : gl_(context) {}
  GLuint get(Sampler sampler);

 private:
  const Context& gl_;
  std::map<std::pair<Filter, Address>, GLuint> made_;
};

}  // namespace crosskern::gl
