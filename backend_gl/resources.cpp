#include "resources.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "formats.hpp"

namespace crosskern::gl {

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
  const auto length = static_cast<GLsizeiptr>(size);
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
      gl->NamedBufferStorageMemEXT(name, static_cast<GLsizeiptr>(memory.buffer_size), memory_object,
                                   0);
      gl.check("glNamedBufferStorageMemEXT");
    });
  } catch (...) {
    if (!taken) close(memory.fd);
    throw;
  }
}

Image::~Image() {
  gl.worker.post(
      [&gl = gl, textures = std::array{view, name}] { gl->DeleteTextures(2, textures.data()); });
}

void Image::allocate() {
  const auto width = static_cast<GLsizei>(extent.width);
  const auto height = static_cast<GLsizei>(extent.height);
  const GLenum internal = raw(format).internal;
  target =
      std::array<GLenum, 3>{GL_TEXTURE_1D, GL_TEXTURE_2D, GL_TEXTURE_3D}.at(extent.dimensions - 1);
  gl.worker.call([&] {
    gl->CreateTextures(target, 1, &name);
    if (target == GL_TEXTURE_1D) gl->TextureStorage1D(name, 1, internal, width);
    if (target == GL_TEXTURE_2D) gl->TextureStorage2D(name, 1, internal, width, height);
    if (target == GL_TEXTURE_3D)
      gl->TextureStorage3D(name, 1, internal, width, height, static_cast<GLsizei>(extent.depth));
    gl.check(fmt::format("allocating an image of {} x {} x {}", width, height, extent.depth));
    gl->GenTextures(1, &view);  // A view needs a name that has no target yet.
    gl->TextureView(view, target, name, native(format), 0, 1, 0, 1);
    // With the default filters an integer texture is incomplete (8.17), for copies and stores too.
    for (const GLuint texture : {name, view}) {
      gl->TextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
      gl->TextureParameteri(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    }
    gl.check("glTextureView");
  });
}

GLuint Samplers::get(Sampler sampler) {
  GLuint& name = made_[{sampler.filter, sampler.address}];
  if (name != 0) return name;
  static constexpr std::array<GLint, 4> modes{GL_CLAMP_TO_EDGE, GL_CLAMP_TO_BORDER, GL_REPEAT,
                                              GL_MIRRORED_REPEAT};
  gl_->CreateSamplers(1, &name);
  for (const GLenum which : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER}) {
    gl_->SamplerParameteri(name, which, sampler.filter == Filter::linear ? GL_LINEAR : GL_NEAREST);
  }
  for (const GLenum axis : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}) {
    gl_->SamplerParameteri(name, axis, modes.at(static_cast<std::size_t>(sampler.address)));
  }
  return name;
}

}  // namespace crosskern::gl
