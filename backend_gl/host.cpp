// What crosskern/gl.hpp declares.
#include "backend/host.hpp"

#include "device.hpp"
#include "formats.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace crosskern {
namespace {

using support::fail;

gl::Context& enter(const Device& device) {
  gl::Context& gl =
      static_cast<gl::Device&>(backend::adopted_device(device, Backend::gl)).context();
  gl.worker.enter();
  return gl;
}

support::ImageShape shape_of(const gl::Context& gl, GLuint texture, const std::string& label) {
  const auto of_texture = [&](GLenum name) {
    GLint value = 0;
    gl->GetTextureParameteriv(texture, name, &value);
    return static_cast<std::uint32_t>(value);
  };
  const auto of_level = [&](GLenum name) {
    GLint value = 0;
    gl->GetTextureLevelParameteriv(texture, 0, name, &value);
    return static_cast<std::uint32_t>(value);
  };
  const GLenum target = of_texture(GL_TEXTURE_TARGET);
  const std::uint32_t width = of_level(GL_TEXTURE_WIDTH);
  const std::uint32_t height = of_level(GL_TEXTURE_HEIGHT);
  const std::uint32_t depth = of_level(GL_TEXTURE_DEPTH);
  support::ImageShape shape{.extent = {width, height}};
  switch (target) {
    case GL_TEXTURE_1D: shape = {.extent = width}; break;
    case GL_TEXTURE_1D_ARRAY: shape = {.extent = width, .layers = height}; break;
    case GL_TEXTURE_2D: break;
    case GL_TEXTURE_2D_ARRAY: shape.layers = depth; break;
    case GL_TEXTURE_3D: shape.extent = {width, height, depth}; break;
    case GL_TEXTURE_CUBE_MAP_ARRAY: shape.layers = depth / support::cube_faces; [[fallthrough]];
    case GL_TEXTURE_CUBE_MAP: shape.cube = true; break;
    default:
      fail(Errc::unsupported, "'{}': crosskern lacks textures of target {:#x}", label, target);
  }
  if (of_texture(GL_TEXTURE_IMMUTABLE_FORMAT) != GL_TRUE) {
    fail(Errc::unsupported,
         "'{}': OpenGL allows views only of a texture that glTexStorage has made, not glTexImage",
         label);
  }
  const GLenum internal = of_level(GL_TEXTURE_INTERNAL_FORMAT);
  const auto format =
      support::find_native<Format>(internal, [](Format each) { return gl::native(each); });
  if (!format)
    fail(Errc::unsupported, "'{}': crosskern lacks the internal format {:#x}", label, internal);
  shape.format = *format;
  shape.levels = of_texture(GL_TEXTURE_VIEW_NUM_LEVELS);
  return shape;
}

}  // namespace

Device adopt_device(const GlHost& host, const DeviceOptions& options) {
  return backend::adopt(options, [&](const backend::OpenOptions& how) -> backend::Adopted {
    auto device = std::make_unique<gl::Device>(host, how);
    const bool robust = device->context().robust;
    return {std::move(device), robust};
  });
}

AnyBuffer wrap_buffer(const Device& device, const GlBuffer& buffer, const std::string& label) {
  gl::Context& gl = enter(device);
  auto hosts = std::make_unique<gl::Buffer>(gl);
  hosts->is_hosts = true;
  hosts->identity = hosts->name = buffer.name;
  hosts->label = label;
  hosts->require_usable();
  GLint64 signed_size = 0;
  gl->GetNamedBufferParameteri64v(buffer.name, GL_BUFFER_SIZE, &signed_size);
  const auto size = static_cast<std::uint64_t>(signed_size);
  if (buffer.offset >= size || buffer.size > size - buffer.offset) {
    fail(Errc::invalid_argument, "'{}': cannot wrap {} bytes at offset {} of a buffer that has {}",
         label, buffer.size, buffer.offset, size);
  }
  const std::uint64_t end = hosts->end = buffer.size != 0 ? buffer.offset + buffer.size : size;
  return backend::wrap(device, std::move(hosts), buffer.offset, end - buffer.offset, label);
}

Image wrap_image(const Device& device, const GlTexture& texture, const std::string& label) {
  gl::Context& gl = enter(device);
  if (gl->IsTexture(texture.name) != GL_TRUE)
    fail(Errc::invalid_argument, "'{}': the context has no texture {}", label, texture.name);
  const support::ImageShape shape = shape_of(gl, texture.name, label);
  auto hosts = std::make_unique<gl::Image>(gl, shape);
  hosts->borrow(texture.name);
  return backend::wrap(device, std::move(hosts), shape, label);
}

GlBuffer gl_buffer(const AnyBuffer& buffer) {
  const backend::Range range = backend::hand_out(buffer, Backend::gl);
  return {static_cast<const gl::Buffer&>(*range.buffer).name, range.offset, range.size};
}

GlTexture gl_texture(const Image& image) {
  auto& ours = static_cast<gl::Image&>(backend::hand_out(image, Backend::gl));
  ours.gl.worker.enter();
  return {ours.for_host()};
}

}  // namespace crosskern
