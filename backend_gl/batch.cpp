#include "batch.hpp"

#include <utility>

#include "formats.hpp"
#include "kernel.hpp"
#include "support/round.hpp"

namespace crosskern::gl {
namespace {

using Gl = const GladGLContext&;

struct Span {
  GLuint buffer;
  GLintptr offset;
  GLsizeiptr size;
  bool operator==(const Span&) const = default;
};

// Layers of a level as OpenGL addresses them, along z.
struct Box {
  explicit Box(const backend::ImageLayers& part)
      : image(static_cast<const Image&>(*part.image)),
        format(raw(image.description.format)),
        level(static_cast<GLint>(part.level)),
        z(static_cast<GLint>(part.first_layer)) {
    const std::array sides = image.description.sides(part.level);
    width = static_cast<GLsizei>(sides[0]);
    height = static_cast<GLsizei>(sides[1]);
    depth = static_cast<GLsizei>(sides[2] * part.layers);
  }

  const Image& image;
  RawFormat format;
  GLint level;
  GLint z;
  GLsizei width = 0;
  GLsizei height = 0;
  GLsizei depth = 0;
};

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
      if (placement.target == Target::storage || placement.target == Target::uniform) {
        backend::Range range = descriptor.range;
        if (placement.whole_words) range.size = support::round_up(range.size, 4);
        bind_buffer(placement, span_of(range));
      } else {
        // A filter makes an integer texture incomplete, and every fetch from it zero.
        Sampler sampler =
            placement.sampler ? dispatch.descriptors[*placement.sampler].sampler : Sampler{};
        if (describe(descriptor.format).sampled != Scalar::f32) sampler.filter = Filter::nearest;
        bind_texture(placement, descriptor, sampler);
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
      const auto& [image, format, level, z, width, height, depth] = to;
      const void* start = as_pointer(from.offset);
      gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, from.buffer);
      if (image.target == GL_TEXTURE_1D) {
        gl.TextureSubImage1D(image.name, level, 0, width, format.layout, format.type, start);
      } else if (image.target == GL_TEXTURE_2D) {
        gl.TextureSubImage2D(image.name, level, 0, 0, width, height, format.layout, format.type,
                             start);
      } else {
        gl.TextureSubImage3D(image.name, level, 0, 0, z, width, height, depth, format.layout,
                             format.type, start);
      }
      gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    });
  }

  void operator()(const backend::CopyFromImage& copy) {
    add([from = Box(copy.from), to = span_of(copy.to)](Gl gl) {
      const auto& [image, format, level, z, width, height, depth] = from;
      gl.BindBuffer(GL_PIXEL_PACK_BUFFER, to.buffer);
      gl.GetTextureSubImage(image.name, level, 0, 0, z, width, height, depth, format.layout,
                            format.type, static_cast<GLsizei>(to.size), as_pointer(to.offset));
      gl.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    });
  }

  void operator()(const backend::CopyImage& copy) {
    add([from = Box(copy.from), to = Box(copy.to)](Gl gl) {
      gl.CopyImageSubData(from.image.name, from.image.target, from.level, 0, 0, from.z,
                          to.image.name, to.image.target, to.level, 0, 0, to.z, from.width,
                          from.height, from.depth);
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
      const RawFormat& format = raw(image.description.format);
      for (std::uint32_t level = 0; level < image.description.levels; ++level)
        gl.ClearTexImage(image.name, static_cast<GLint>(level), format.layout, format.type,
                         nullptr);
    });
  }

  void operator()(const backend::Barrier& barrier) {
    add([bits = barrier_bits(barrier.uses)](Gl gl) { gl.MemoryBarrier(bits); });
  }

  void operator()(const backend::Timestamp&) {
    // Mesa's GL_TIME_ELAPSED reads zero around compute work.
    gl_->CreateQueries(GL_TIMESTAMP, 1, &batch_.queries_.emplace_back());
    add([query = batch_.queries_.back()](Gl gl) { gl.QueryCounter(query, GL_TIMESTAMP); });
  }

  void finish() {
    if (!push_.empty())
      gl_->NamedBufferStorage(batch_.push_buffer_, std::ssize(push_), push_.data(), 0);
    if (uses_imports_) (*this)(backend::Barrier{});  // The other device cannot place one for us.
    batch_.nanoseconds.resize(batch_.queries_.size());
  }

 private:
  void add(std::function<void(Gl)> call) { batch_.calls_.push_back(std::move(call)); }

  Span span_of(const backend::Range& range) {
    const auto& buffer = static_cast<const Buffer&>(*range.buffer);
    uses_imports_ = uses_imports_ || buffer.memory_object != 0;
    return {buffer.name, static_cast<GLintptr>(range.offset), static_cast<GLsizeiptr>(range.size)};
  }

  Span place_push_constants(const std::vector<std::byte>& bytes) {
    if (batch_.push_buffer_ == 0) gl_->CreateBuffers(1, &batch_.push_buffer_);
    const std::size_t alignment = gl_.traits.info.limits.uniform_alignment;
    const auto size = static_cast<GLsizeiptr>(support::round_up(bytes.size(), alignment));
    const auto [entry, is_new] = push_offsets_.try_emplace(bytes, std::ssize(push_));
    if (is_new) {
      push_.insert(push_.end(), bytes.begin(), bytes.end());
      push_.resize(static_cast<std::size_t>(entry->second + size));
    }
    return {batch_.push_buffer_, entry->second, size};
  }

  void give_sizes(GLint location, std::span<const backend::Descriptor> descriptors) {
    std::vector<GLuint> sizes;
    for (const backend::Descriptor& each : descriptors)
      sizes.push_back(static_cast<GLuint>(each.range.size));
    add([location, sizes = std::move(sizes)](Gl gl) {
      gl.Uniform1uiv(location, static_cast<GLsizei>(sizes.size()), sizes.data());
    });
  }

  bool is_bound(const Placement& placement, Span what) {
    return std::exchange(bound_[{placement.target, placement.unit}], what) == what;
  }

  void bind_buffer(const Placement& placement, Span span) {
    if (is_bound(placement, span)) return;
    const GLenum target =
        placement.target == Target::storage ? GL_SHADER_STORAGE_BUFFER : GL_UNIFORM_BUFFER;
    add([=, unit = placement.unit](Gl gl) {
      gl.BindBufferRange(target, unit, span.buffer, span.offset, span.size);
    });
  }

  void bind_texture(const Placement& placement, const backend::Descriptor& descriptor,
                    Sampler how) {
    const GLenum format = native(descriptor.format);
    GLuint texture = 0;
    if (descriptor.image != nullptr) {
      texture = static_cast<Image*>(descriptor.image)->view(descriptor.view);
    } else {
      const Span span = span_of(descriptor.range);
      gl_->CreateTextures(GL_TEXTURE_BUFFER, 1, &texture);
      batch_.texel_views_.push_back(texture);
      gl_->TextureBufferRange(texture, format, span.buffer, span.offset, span.size);
    }
    const GLuint sampler = batch_.samplers_.get(how, descriptor.view.levels > 1);
    const GLuint unit = placement.unit;
    if (is_bound(placement, {texture, sampler, 0})) return;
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
  std::map<std::pair<Target, std::uint32_t>, Span> bound_;
  std::vector<std::byte> push_;
  std::map<std::vector<std::byte>, GLintptr> push_offsets_;
  bool uses_imports_ = false;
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

void Batch::run(std::uint32_t barrier_before) {
  if (barrier_before != 0) gl_->MemoryBarrier(barrier_bits(barrier_before));
  if (!commands_.empty()) {
    Recorder recorder(*this);
    for (const backend::Command& command : std::exchange(commands_, {}))
      std::visit(recorder, command);
    recorder.finish();
  }
  for (const auto& call : calls_) call(*gl_.operator->());
}

void Batch::fetch_timestamps() {
  for (std::size_t i = 0; i < queries_.size(); ++i)
    gl_->GetQueryObjectui64v(queries_[i], GL_QUERY_RESULT, &nanoseconds[i]);
}

}  // namespace crosskern::gl
