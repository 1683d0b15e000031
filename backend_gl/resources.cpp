#include "resources.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "formats.hpp"
#include "support/fail.hpp"
#include "support/round.hpp"
#include "support/sampler.hpp"

namespace crosskern::gl {
namespace {

GLint minifying_filter(const Sampler& sampler, bool has_levels) {
  const bool is_linear = support::min_filter(sampler) == Filter::linear;
  if (!has_levels) return is_linear ? GL_LINEAR : GL_NEAREST;
  if (sampler.level_filter == Filter::linear)
    return is_linear ? GL_LINEAR_MIPMAP_LINEAR : GL_NEAREST_MIPMAP_LINEAR;
  return is_linear ? GL_LINEAR_MIPMAP_NEAREST : GL_NEAREST_MIPMAP_NEAREST;
}

// With the default filters an integer texture is incomplete (8.17), for copies and stores too.
void turn_filters_off(const Context& gl, GLuint texture) {
  gl->TextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl->TextureParameteri(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

}  // namespace

Buffer::~Buffer() {
  if (is_hosts) return;
  gl.worker.post([&gl = gl, buffer = name, memory = memory_object, signal = semaphore] {
    if (signal != 0) gl->DeleteSemaphoresEXT(1, &signal);
    gl->DeleteBuffers(1, &buffer);
    if (memory != 0) gl->DeleteMemoryObjectsEXT(1, &memory);
  });
}

void Buffer::allocate(std::uint64_t size, backend::Memory memory) {
  // No other buffer is mapped: NVIDIA moves one that the host reads into host memory.
  // Coherent maps need no barrier, only a fence before the host reads (OpenGL 4.5, 6.2).
  GLbitfield mapping = 0;
  if (is_on_host(memory)) {
    mapping = GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT |
              (memory != backend::Memory::upload ? GL_MAP_READ_BIT : 0) |
              (memory != backend::Memory::readback ? GL_MAP_WRITE_BIT : 0);
  }
  // Narrow numbers may be reached through the words that hold them.
  const auto length = static_cast<GLsizeiptr>(support::round_up(size, 4));
  gl.worker.call([&] {
    gl->CreateBuffers(1, &name);
    gl->NamedBufferStorage(name, length, nullptr,
                           mapping != 0 ? mapping | GL_CLIENT_STORAGE_BIT : 0);
    GLint64 allocated = length;
    if (gl.worker.is_hosts()) gl->GetNamedBufferParameteri64v(name, GL_BUFFER_SIZE, &allocated);
    gl.check(fmt::format("allocating {} bytes", size), allocated == length);
    identity = name;
    if (mapping == 0) return;
    mapped = static_cast<std::byte*>(gl->MapNamedBufferRange(name, 0, length, mapping));
    gl.check("glMapNamedBufferRange", mapped != nullptr);
  });
}

void Buffer::require_usable() const {
  const auto get = [&](GLenum what) {
    GLint64 value = 0;
    gl->GetNamedBufferParameteri64v(name, what, &value);
    return static_cast<std::uint64_t>(value);
  };
  if (gl->IsBuffer(name) != GL_TRUE)
    support::fail(Errc::invalid_argument, "'{}': the context has no buffer {}", label, name);
  if (get(GL_BUFFER_SIZE) < end) {
    support::fail(Errc::invalid_argument, "'{}' ends at byte {}, but the host's buffer has {}",
                  label, end, get(GL_BUFFER_SIZE));
  }
  if (get(GL_BUFFER_MAPPED) != 0 && (get(GL_BUFFER_ACCESS_FLAGS) & GL_MAP_PERSISTENT_BIT) == 0) {
    support::fail(Errc::invalid_argument,
                  "'{}' is mapped without GL_MAP_PERSISTENT_BIT, so no work can use it", label);
  }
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
      identity = name;
      if (memory.semaphore_fd < 0 || gl->EXT_semaphore_fd == 0) return;
      gl->GenSemaphoresEXT(1, &semaphore);
      gl->ImportSemaphoreFdEXT(semaphore, GL_HANDLE_TYPE_OPAQUE_FD_EXT, dup(memory.semaphore_fd));
      gl.check("glImportSemaphoreFdEXT");
    });
  } catch (...) {
    if (!taken) close(memory.fd);
    throw;
  }
}

Image::Image(Context& context, const backend::ImageShape& wanted)
    : gl(context), shape(wanted), target(target_of({.is_array = shape.slices() > 1})) {}

GLenum Image::target_of(const backend::ImageView& part) const {
  if (part.is_cube) return part.is_array ? GL_TEXTURE_CUBE_MAP_ARRAY : GL_TEXTURE_CUBE_MAP;
  if (shape.extent.dimensions == 1) return part.is_array ? GL_TEXTURE_1D_ARRAY : GL_TEXTURE_1D;
  if (shape.extent.dimensions == 2) return part.is_array ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D;
  return GL_TEXTURE_3D;
}

Image::~Image() {
  gl.worker.post([&gl = gl, texture = name, given = handed_out, made = std::move(views)] {
    gl->DeleteTextures(1, &given);
    for (const auto& [part, view] : made) gl->DeleteTextures(1, &view);
    gl->DeleteTextures(1, &texture);
  });
}

void Image::allocate() {
  const auto [width, height, depth] = sides_of(shape, 0, shape.slices());
  const auto levels = static_cast<GLsizei>(shape.levels);
  const GLenum internal = raw(shape.format).internal;
  gl.worker.call([&, width = width, height = height, depth = depth] {
    gl->CreateTextures(target, 1, &name);
    if (target == GL_TEXTURE_1D) {
      gl->TextureStorage1D(name, levels, internal, width);
    } else if (target == GL_TEXTURE_2D || target == GL_TEXTURE_1D_ARRAY) {
      gl->TextureStorage2D(name, levels, internal, width, height);
    } else {
      gl->TextureStorage3D(name, levels, internal, width, height, depth);
    }
    turn_filters_off(gl, name);
    GLint has_storage = GL_FALSE;
    gl->GetTextureParameteriv(name, GL_TEXTURE_IMMUTABLE_FORMAT, &has_storage);
    gl.check("allocating a " + to_text(shape), has_storage == GL_TRUE);
    identity = name;
  });
}

void Image::borrow(GLuint texture) {
  identity = hosts = texture;
  gl->GenTextures(1, &name);
  gl->TextureView(name, target, texture, raw(shape.format).internal, 0, shape.levels, 0,
                  shape.slices());
  turn_filters_off(gl, name);
}

GLuint Image::view(const backend::ImageView& part) {
  GLuint& made = views[part];
  return made != 0 ? made : made = make_view(part);
}

GLuint Image::for_host() {
  if (hosts != 0) return hosts;
  if (handed_out == 0) identity = handed_out = make_view(shape.whole());
  return handed_out;
}

GLuint Image::make_view(const backend::ImageView& part) const {
  GLuint made = 0;
  gl->GenTextures(1, &made);  // A view needs a name that has no target yet.
  gl->TextureView(made, target_of(part), name, native(shape.format), part.first_level, part.levels,
                  part.first_slice, part.slices);
  turn_filters_off(gl, made);
  return made;
}

GLuint Samplers::get(const Sampler& sampler, bool for_integers, bool has_levels) {
  GLuint& name = made_[{sampler, for_integers, has_levels}];
  if (name != 0) return name;
  gl_->CreateSamplers(1, &name);
  // A filter makes an integer texture incomplete, and every fetch from it zero.
  const Sampler& filters = for_integers ? Sampler{} : sampler;
  gl_->SamplerParameteri(name, GL_TEXTURE_MAG_FILTER,
                         filters.filter == Filter::linear ? GL_LINEAR : GL_NEAREST);
  gl_->SamplerParameteri(name, GL_TEXTURE_MIN_FILTER, minifying_filter(filters, has_levels));
  const auto [x, y, z] = support::addresses(sampler);
  gl_->SamplerParameteri(name, GL_TEXTURE_WRAP_S, native(x));
  gl_->SamplerParameteri(name, GL_TEXTURE_WRAP_T, native(y));
  gl_->SamplerParameteri(name, GL_TEXTURE_WRAP_R, native(z));
  if (has_levels || support::min_filter(sampler) != sampler.filter) {
    gl_->SamplerParameterf(name, GL_TEXTURE_MIN_LOD, sampler.min_level);
    gl_->SamplerParameterf(name, GL_TEXTURE_MAX_LOD, sampler.max_level);
  }
  if (sampler.compare) {
    gl_->SamplerParameteri(name, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    gl_->SamplerParameteri(name, GL_TEXTURE_COMPARE_FUNC, native(*sampler.compare));
  }
  const GLint colour = sampler.border == Border::opaque_white ? 1 : 0;
  const std::array border{colour, colour, colour,
                          sampler.border == Border::transparent_black ? 0 : 1};
  std::array<GLfloat, 4> reals{};
  std::ranges::copy(border, reals.begin());
  if (for_integers) {
    gl_->SamplerParameterIiv(name, GL_TEXTURE_BORDER_COLOR, border.data());
  } else {
    gl_->SamplerParameterfv(name, GL_TEXTURE_BORDER_COLOR, reals.data());
  }
  return name;
}

void Samplers::clear() {
  for (const auto& [kind, name] : made_) gl_->DeleteSamplers(1, &name);
  made_.clear();
}

}  // namespace crosskern::gl
