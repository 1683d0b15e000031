#include "batch.hpp"

#include <utility>

#include "formats.hpp"
#include "kernel.hpp"
#include "support/round.hpp"

namespace crosskern::gl {
namespace {

using Gl = const GladGLContext&;

// Slices of a level as OpenGL addresses them.
struct Box {
  explicit Box(const backend::ImageSlices& part)
      : Box(static_cast<const Image&>(*part.image), part) {}
  Box(const Image& image, const backend::ImageSlices& part)
      : name(image.name),
        target(image.target),
        format(raw(image.shape.format)),
        level(static_cast<GLint>(part.level)),
        sides(sides_of(image.shape, part.level, part.count)) {
    (target == GL_TEXTURE_1D_ARRAY ? y : z) = static_cast<GLint>(part.first);
  }

  GLuint name;
  GLenum target;
  RawFormat format;
  GLint level;
  GLint y = 0;
  GLint z = 0;
  std::array<GLsizei, 3> sides;
};

// The core orders two devices' work on the host. But OpenGL promises that a device sees what
// another wrote only through a semaphore (EXT_external_objects, 4.2.3), so it gets one and passes
// it on.
void exchange_memory(Gl gl, const Buffer& imported, bool takes) {
  if (imported.semaphore == 0) return;
  gl.SignalSemaphoreEXT(imported.semaphore, takes ? 0 : 1, &imported.name, 0, nullptr, nullptr);
  gl.WaitSemaphoreEXT(imported.semaphore, takes ? 1 : 0, &imported.name, 0, nullptr, nullptr);
}

void* as_pointer(GLintptr offset) { return reinterpret_cast<void*>(offset); }

// A bit names how later commands use what shaders wrote (OpenGL 4.5, 7.12.2). What transfers write
// needs none.
GLbitfield barrier_bits(std::uint32_t uses) {
  GLbitfield bits = 0;
  const auto add = [&](std::uint32_t use, GLbitfield more) {
    bits |= (uses & use) != 0 ? more : 0;
  };
  add(backend::use_storage_buffer, GL_SHADER_STORAGE_BARRIER_BIT);
  add(backend::use_uniform_buffer,
      GL_UNIFORM_BARRIER_BIT | GL_SHADER_STORAGE_BARRIER_BIT);  // It may be either here.
  add(backend::use_storage_image, GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
  add(backend::use_sampled_image, GL_TEXTURE_FETCH_BARRIER_BIT);
  add(backend::use_indirect, GL_COMMAND_BARRIER_BIT);
  add(backend::use_transfer,
      GL_BUFFER_UPDATE_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT | GL_PIXEL_BUFFER_BARRIER_BIT);
  return bits;
}

}  // namespace

class Recorder {
 public:
  explicit Recorder(Batch& batch) : batch_(batch), gl_(batch.gl_) {}

  void operator()(const backend::Dispatch& dispatch) {
    const auto& kernel = static_cast<const Kernel&>(*dispatch.kernel);
    if (std::exchange(program_, kernel.program) != kernel.program)
      add([name = program_](Gl gl) { gl.UseProgram(name); });
    for (const Placement& placement : kernel.placements) {
      const backend::Descriptor& descriptor = dispatch.descriptors[placement.descriptor];
      uses_mapped_ = uses_mapped_ || (descriptor.range.buffer != nullptr &&
                                      descriptor.range.buffer->mapped != nullptr);
      if (placement.target == Target::storage || placement.target == Target::uniform) {
        backend::Range range = descriptor.range;
        if (placement.whole_words) range.size = support::round_up(range.size, 4);
        bind_buffer(placement, span_of(range));
      } else if (placement.target == Target::image && !kernel.image_locations.empty()) {
        give_handle(kernel.image_locations[placement.unit], descriptor);
      } else {
        bind_texture(
            placement, descriptor,
            placement.sampler ? dispatch.descriptors[*placement.sampler].sampler : Sampler{});
      }
    }
    if (kernel.push) bind_buffer(*kernel.push, place_push_constants(dispatch.push));
    if (kernel.sizes >= 0) give_sizes(kernel.sizes, dispatch.descriptors);
    if (dispatch.indirect.buffer != nullptr) {
      add([counts = span_of(dispatch.indirect)](Gl gl) {
        gl.BindBuffer(GL_DISPATCH_INDIRECT_BUFFER, counts.buffer);
        gl.DispatchComputeIndirect(counts.offset);
      });
    } else {
      add([groups = dispatch.groups](Gl gl) {
        gl.DispatchCompute(groups[0], groups[1], groups[2]);
      });
    }
  }

  void operator()(const backend::CopyBuffer& copy) {
    add([from = span_of(copy.from), to = span_of(copy.to)](Gl gl) {
      gl.CopyNamedBufferSubData(from.buffer, to.buffer, from.offset, to.offset, from.size);
    });
  }

  void operator()(const backend::CopyToImage& copy) {
    add([from = span_of(copy.from), to = Box(copy.to)](Gl gl) {
      const auto& [name, target, format, level, y, z, sides] = to;
      const void* start = as_pointer(from.offset);
      gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, from.buffer);
      if (target == GL_TEXTURE_1D) {
        gl.TextureSubImage1D(name, level, 0, sides[0], format.layout, format.type, start);
      } else if (target == GL_TEXTURE_2D || target == GL_TEXTURE_1D_ARRAY) {
        gl.TextureSubImage2D(name, level, 0, y, sides[0], sides[1], format.layout, format.type,
                             start);
      } else {
        gl.TextureSubImage3D(name, level, 0, 0, z, sides[0], sides[1], sides[2], format.layout,
                             format.type, start);
      }
      gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    });
  }

  void operator()(const backend::CopyFromImage& copy) {
    add([from = Box(copy.from), to = span_of(copy.to)](Gl gl) {
      const auto& [name, target, format, level, y, z, sides] = from;
      gl.BindBuffer(GL_PIXEL_PACK_BUFFER, to.buffer);
      gl.GetTextureSubImage(name, level, 0, y, z, sides[0], sides[1], sides[2], format.layout,
                            format.type, static_cast<GLsizei>(to.size), as_pointer(to.offset));
      gl.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    });
  }

  void operator()(const backend::CopyImage& copy) {
    add([from = Box(copy.from), to = Box(copy.to)](Gl gl) {
      gl.CopyImageSubData(from.name, from.target, from.level, 0, 0, from.z, to.name, to.target,
                          to.level, 0, 0, to.z, from.sides[0], from.sides[1], from.sides[2]);
    });
  }

  void operator()(const backend::Fill& fill) {
    add([target = span_of(fill.target), word = fill.word](Gl gl) {
      gl.ClearNamedBufferSubData(target.buffer, GL_R32UI, target.offset, target.size,
                                 GL_RED_INTEGER, GL_UNSIGNED_INT, &word);
    });
  }

  void operator()(const backend::ClearImage& clear) {
    add([&image = static_cast<const Image&>(*clear.target)](Gl gl) {
      const RawFormat format = raw(image.shape.format);
      for (std::uint32_t level = 0; level < image.shape.levels; ++level)
        gl.ClearTexImage(image.name, static_cast<GLint>(level), format.layout, format.type,
                         nullptr);
    });
  }

  void operator()(const backend::Barrier& barrier) {
    add([bits = barrier_bits(barrier.uses)](Gl gl) { gl.MemoryBarrier(bits); });
  }

  void operator()(const backend::Timestamp&) {
    // Mesa's GL_TIME_ELAPSED reads zero around compute work.
    if (timestamps_ == batch_.queries_.size())
      gl_->CreateQueries(GL_TIMESTAMP, 1, &batch_.queries_.emplace_back());
    add([query = batch_.queries_[timestamps_++]](Gl gl) { gl.QueryCounter(query, GL_TIMESTAMP); });
  }

  void finish() {
    const std::vector<std::byte>& push = batch_.push_;
    if (push.size() > batch_.push_room_) {
      gl_->NamedBufferData(batch_.push_buffer_, std::ssize(push), push.data(), GL_STATIC_DRAW);
      batch_.push_room_ = push.size();
    } else if (!push.empty()) {
      gl_->NamedBufferSubData(batch_.push_buffer_, 0, std::ssize(push), push.data());
    }
    // Neither another device nor the host's own reads can place a barrier for us.
    if (!batch_.imports_.empty()) (*this)(backend::Barrier{});
    if (uses_mapped_) add([](Gl gl) { gl.MemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT); });
    batch_.nanoseconds.resize(batch_.queries_.size());
  }

 private:
  void add(const auto& call) { batch_.calls_.emplace_back(call); }

  Span span_of(const backend::Range& range) {
    const auto& buffer = static_cast<const Buffer&>(*range.buffer);
    if (buffer.memory_object != 0 && std::ranges::count(batch_.imports_, &buffer) == 0)
      batch_.imports_.push_back(&buffer);
    if (buffer.is_hosts && std::ranges::count(batch_.hosts_buffers, &buffer) == 0)
      batch_.hosts_buffers.push_back(&buffer);
    return {buffer.name, static_cast<GLintptr>(range.offset), static_cast<GLsizeiptr>(range.size)};
  }

  Span place_push_constants(const std::vector<std::byte>& bytes) {
    if (last_push_ != nullptr && *last_push_ == bytes) return push_span_;
    if (batch_.push_buffer_ == 0) gl_->CreateBuffers(1, &batch_.push_buffer_);
    std::vector<std::byte>& push = batch_.push_;
    const std::size_t start = push.size();
    push.insert(push.end(), bytes.begin(), bytes.end());
    push.resize(support::round_up(push.size(), gl_.traits.info.limits.uniform_alignment));
    last_push_ = &bytes;
    return push_span_ = {batch_.push_buffer_, static_cast<GLintptr>(start),
                         static_cast<GLsizeiptr>(push.size() - start)};
  }

  void give_sizes(GLint location, std::span<const backend::Descriptor> descriptors) {
    std::vector<GLuint>& sizes = batch_.sizes_;
    add([location, &sizes, first = sizes.size(), count = static_cast<GLsizei>(descriptors.size())](
            Gl gl) { gl.Uniform1uiv(location, count, &sizes[first]); });
    for (const backend::Descriptor& each : descriptors)
      sizes.push_back(static_cast<GLuint>(each.range.size));
  }

  // A unit has one sampler for all of its textures, so only what was bound last counts.
  bool is_bound(const Unit& unit, Span what) {
    bool is_known = false;
    bool is_there = false;
    for (std::size_t i = 0; i < batch_.units.size(); ++i) {
      const Unit& each = batch_.units[i];
      if (each.target != unit.target || each.number != unit.number) continue;
      is_there = std::exchange(batch_.bound_[i], what) == what;
      is_known = is_known || each == unit;
    }
    if (is_known) return is_there;
    batch_.units.push_back(unit);
    batch_.bound_.push_back(what);
    return false;
  }

  void bind_buffer(const Placement& placement, Span span) {
    if (is_bound({placement.target, placement.unit}, span)) return;
    const GLenum target =
        placement.target == Target::storage ? GL_SHADER_STORAGE_BUFFER : GL_UNIFORM_BUFFER;
    add([=, unit = placement.unit](Gl gl) {
      gl.BindBufferRange(target, unit, span.buffer, span.offset, span.size);
    });
  }

  // With its target.
  std::pair<GLuint, GLenum> texture_of(const backend::Descriptor& descriptor) {
    if (auto* image = static_cast<Image*>(descriptor.image))
      return {image->view(descriptor.view), image->target_of(descriptor.view)};
    const Span span = span_of(descriptor.range);
    GLuint& texture = batch_.texel_views_.emplace_back();
    gl_->CreateTextures(GL_TEXTURE_BUFFER, 1, &texture);
    gl_->TextureBufferRange(texture, native(descriptor.format), span.buffer, span.offset,
                            span.size);
    return {texture, GL_TEXTURE_BUFFER};
  }

  void give_handle(GLint location, const backend::Descriptor& descriptor) {
    const auto [texture, target] = texture_of(descriptor);
    // Unlike a unit, a handle may only be layered if its texture has layers.
    const bool is_flat =
        target == GL_TEXTURE_1D || target == GL_TEXTURE_2D || target == GL_TEXTURE_BUFFER;
    const GLuint64 handle = gl_->GetImageHandleARB(texture, 0, is_flat ? GL_FALSE : GL_TRUE, 0,
                                                   native(descriptor.format));
    gl_.check("glGetImageHandleARB", handle != 0);
    if (std::ranges::count(batch_.handles_, handle) == 0) batch_.handles_.push_back(handle);
    add([=](Gl gl) { gl.UniformHandleui64ARB(location, handle); });
  }

  void bind_texture(const Placement& placement, const backend::Descriptor& descriptor,
                    const Sampler& how) {
    const GLenum format = native(descriptor.format);
    GLuint texture = 0;
    GLenum target = 0;
    std::tie(texture, target) = texture_of(descriptor);
    const GLuint sampler = batch_.samplers_.get(
        how, describe(descriptor.format).sampled != Scalar::f32, descriptor.view.levels > 1);
    const GLuint unit = placement.unit;
    if (is_bound({placement.target, unit, target}, {texture, sampler, 0})) return;
    if (placement.target == Target::image) {
      // Without `layered`, only the first slice of a 3D image is bound.
      add([=](Gl gl) { gl.BindImageTexture(unit, texture, 0, GL_TRUE, 0, GL_READ_WRITE, format); });
    } else {
      add([=](Gl gl) {
        gl.BindTextureUnit(unit, texture);
        gl.BindSampler(unit, sampler);
      });
    }
  }

  Batch& batch_;
  const Context& gl_;
  GLuint program_ = 0;
  const std::vector<std::byte>* last_push_ = nullptr;
  Span push_span_;
  std::size_t timestamps_ = 0;
  bool uses_mapped_ = false;
};

Batch::~Batch() {
  if (queries_.empty() && texel_views_.empty() && push_buffer_ == 0) return;
  gl_.worker.post([&gl = gl_, queries = std::move(queries_), views = std::move(texel_views_),
                   push = push_buffer_] {
    gl->DeleteQueries(static_cast<GLsizei>(queries.size()), queries.data());
    gl->DeleteTextures(static_cast<GLsizei>(views.size()), views.data());
    gl->DeleteBuffers(1, &push);
  });
}

void Batch::record() {
  if (std::exchange(is_recorded_, true)) return;
  if (!texel_views_.empty())
    gl_->DeleteTextures(static_cast<GLsizei>(texel_views_.size()), texel_views_.data());
  [](auto&... lists) { (lists.clear(), ...); }(units, hosts_buffers, calls_, bound_, imports_,
                                               texel_views_, handles_, sizes_, push_);
  Recorder recorder(*this);
  for (const backend::Command& command : commands_) std::visit(recorder, command);
  recorder.finish();
}

void Batch::run(std::uint32_t barrier_before) {
  if (barrier_before != 0) gl_->MemoryBarrier(barrier_bits(barrier_before));
  record();
  for (const Buffer* imported : imports_) exchange_memory(*gl_, *imported, true);
  for (const GLuint64 handle : handles_) gl_->MakeImageHandleResidentARB(handle, GL_READ_WRITE);
  for (const Call& call : calls_) call(*gl_);
  for (const GLuint64 handle : handles_) gl_->MakeImageHandleNonResidentARB(handle);
  for (const Buffer* imported : imports_) exchange_memory(*gl_, *imported, false);
}

void Batch::fetch_timestamps() {
  if (queries_.empty()) return;
  // With a host's query buffer bound, our pointer would count as an offset into that.
  GLint hosts = 0;
  gl_->GetIntegerv(GL_QUERY_BUFFER_BINDING, &hosts);
  gl_->BindBuffer(GL_QUERY_BUFFER, 0);
  for (std::size_t i = 0; i < queries_.size(); ++i)
    gl_->GetQueryObjectui64v(queries_[i], GL_QUERY_RESULT, &nanoseconds[i]);
  gl_->BindBuffer(GL_QUERY_BUFFER, static_cast<GLuint>(hosts));
}

}  // namespace crosskern::gl
