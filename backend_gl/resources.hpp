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
  /// Throws unless work can use the host's buffer now, up to `end`. It runs on the worker.
  void require_usable() const;

  Context& gl;
  GLuint name = 0;
  bool is_hosts = false;
  std::uint64_t end = 0;  ///< Of what the host has wrapped, which has this label.
  std::string label;
  GLuint memory_object = 0;
  GLuint semaphore = 0;  ///< Of imported memory, if the driver has them.
};

/// Transfers of other formats than integers go through floats (OpenGL 4.5, 8.4.4.3), which may
/// change NaNs and the lowest snorm. So the texture holds integers, and shaders get a view of it.
/// A cube's faces are layers of that texture.
struct Image : backend::Image {
  Image(Context& context, const backend::ImageShape& wanted);
  ~Image() override;
  void allocate();

  // These run on the worker.
  /// Makes the texture a view of the host's.
  void borrow(GLuint texture);
  /// Makes each view once.
  GLuint view(const backend::ImageView& part);
  /// The host's own texture, or else a view that only the host uses.
  GLuint for_host();

  [[nodiscard]] GLenum target_of(const backend::ImageView& part) const;

  Context& gl;
  backend::ImageShape shape;
  GLenum target;
  GLuint name = 0;
  GLuint hosts = 0;
  GLuint handed_out = 0;
  std::map<backend::ImageView, GLuint> views;

 private:
  [[nodiscard]] GLuint make_view(const backend::ImageView& part) const;
};

/// Makes each kind of sampler once. All of this runs on the worker.
class Samplers {
 public:
  explicit Samplers(const Context& context) : gl_(context) {}
  GLuint get(const Sampler& sampler, bool for_integers, bool has_levels);
  void clear();

 private:
  const Context& gl_;
  std::map<std::tuple<Sampler, bool, bool>, GLuint> made_;
};

}  // namespace crosskern::gl
