#include "resources.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "formats.hpp"
#include "support/round.hpp"

namespace crosskern::gl {
namespace {

GLenum plain_target(Extent extent) {
  return std::array<GLenum, 3>{GL_TEXTURE_1D, GL_TEXTURE_2D, GL_TEXTURE_3D}.at(extent.dimensions -
                                                                               1);
}

// With the default filters an integer texture is incomplete (8.17), for copies and stores too.
void turn_filters_off(const Context& gl, GLuint texture) {
  gl->TextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl->TextureParameteri(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

}  // namespace

Buffer::~Buffer() {
  gl.worker.post([&gl = gl, buffer = name, memory = memory_object] {
    gl->DeleteBuffers(1, &buffer);
    if (memory != 0) gl->DeleteMemoryObjectsEXT(1, &memory);
  });
}

void Buffer::allocate(std::uint64_t size, backend::Memory memory) {
  // Only staging buffers are mapped: NVIDIA moves a buffer that the host reads into host memory.
  // Coherent maps need no barrier, only a fence before the host reads (OpenGL 4.5, 6.2).
  GLbitfield mapping = 0;
  if (memory == backend::Memory::upload)
    mapping = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  if (memory == backend::Memory::readback)
    mapping = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  // Narrow numbers may be reached through the words that hold them.
  const auto length = static_cast<GLsizeiptr>(support::round_up(size, 4));
  gl.worker.call([&] {
    gl->CreateBuffers(1, &name);
    gl->NamedBufferStorage(name, length, nullptr,
                           mapping != 0 ? mapping | GL_CLIENT_STORAGE_BIT : 0);
    gl.check(fmt::format("allocating {} bytes", size));
    if (mapping == 0) return;
    mapped = static_cast<std::byte*>(gl->MapNamedBufferRange(name, 0, length, mapping));
    gl.check("glMapNamedBufferRange");
  });
}

void Buffer::import(backend::ExportedMemory memory) {
  bool taken = false;
  try {
    gl.worker.call([&] {
      const GLint dedicated = GL_TRUE;
      gl->CreateMemoryObjectsEXT(1, &memory_object);
      gl->MemoryObjectParameterivEXT(memory_object, GL_DEDICATED_MEMORY_OBJECT_EXT, &dedicated);
      gl->ImportMemoryFdEXT(memory_object, memory.allocation_size, GL_HANDLE_TYPE_OPAQUE_FD_EXT,
                            memory.fd);
      gl.check("glImportMemoryFdEXT");
      taken = true;
      gl->CreateBuffers(1, &name);
      const std::uint64_t size =
          std::min(support::round_up(memory.buffer_size, 4), memory.allocation_size);
      gl->NamedBufferStorageMemEXT(name, static_cast<GLsizeiptr>(size), memory_object, 0);
      gl.check("glNamedBufferStorageMemEXT");
    });
  } catch (...) {
    if (!taken) close(memory.fd);
    throw;
  }
}

Image::~Image() {
  gl.worker.post([&gl = gl, texture = name, made = std::move(views)] {
    for (const auto& [part, view] : made) gl->DeleteTextures(1, &view);
    gl->DeleteTextures(1, &texture);
  });
}

void Image::allocate() {
  const Extent& extent = description.extent;
  const auto width = static_cast<GLsizei>(extent.width);
  const auto height = static_cast<GLsizei>(extent.height);
  const auto depth = static_cast<GLsizei>(extent.depth * description.layers);
  const auto levels = static_cast<GLsizei>(description.levels);
  const GLenum internal = raw(description.format).internal;
  target = description.layers > 1 ? GL_TEXTURE_2D_ARRAY : plain_target(extent);
  gl.worker.call([&] {
    gl->CreateTextures(target, 1, &name);
    if (target == GL_TEXTURE_1D) {
      gl->TextureStorage1D(name, levels, internal, width);
    } else if (target == GL_TEXTURE_2D) {
      gl->TextureStorage2D(name, levels, internal, width, height);
    } else {
      gl->TextureStorage3D(name, levels, internal, width, height, depth);
    }
    turn_filters_off(gl, name);
    gl.check(fmt::format("allocating an image of {} x {} x {}", width, height, depth));
  });
}

GLuint Image::view(const backend::ImageView& part) {
  GLuint& made = views[part];
  if (made != 0) return made;
  gl->GenTextures(1, &made);  // A view needs a name that has no target yet.
  gl->TextureView(made, part.layers != 0 ? GL_TEXTURE_2D_ARRAY : plain_target(description.extent),
                  name, native(description.format), part.first_level, part.levels, part.first_layer,
                  std::max(part.layers, 1U));
  turn_filters_off(gl, made);
  return made;
}

GLuint Samplers::get(Sampler sampler, bool has_levels) {
  GLuint& name = made_[{sampler.filter, sampler.address, has_levels}];
  if (name != 0) return name;
  static constexpr std::array<GLint, 4> modes{GL_CLAMP_TO_EDGE, GL_CLAMP_TO_BORDER, GL_REPEAT,
                                              GL_MIRRORED_REPEAT};
  gl_->CreateSamplers(1, &name);
  const bool is_linear = sampler.filter == Filter::linear;
  const GLint one_level = is_linear ? GL_LINEAR : GL_NEAREST;
  const GLint any_level = is_linear ? GL_LINEAR_MIPMAP_NEAREST : GL_NEAREST_MIPMAP_NEAREST;
  gl_->SamplerParameteri(name, GL_TEXTURE_MAG_FILTER, one_level);
  gl_->SamplerParameteri(name, GL_TEXTURE_MIN_FILTER, has_levels ? any_level : one_level);
  for (const GLenum axis : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}) {
    gl_->SamplerParameteri(name, axis, modes.at(static_cast<std::size_t>(sampler.address)));
  }
  return name;
}

}  // namespace crosskern::gl
