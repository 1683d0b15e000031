#include "record/supplied.hpp"

#include <algorithm>

#include "program/requirements.hpp"
#include "record/host_types.hpp"
#include "record/images.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/sampler.hpp"

namespace crosskern::detail {
namespace {

using support::fail;

template <class Handle>
const Region& owned_region(const Handle& handle, const Recipient& device) {
  const auto& state = Handles::state(handle);
  if (const Driver* owner = state->region.storage->driver.get(); owner != device.driver) {
    fail(Errc::invalid_argument, "'{}' belongs to another device, {}, and cannot be used on {}",
         handle.label(), device_label(owner->device->traits().info), device_label(device.info));
  }
  return state->region;
}

// Checks what is bound to one resource.
class Binder {
 public:
  Binder(const Recipient& device, const Program& program, std::size_t index, bool runs)
      : device_(device),
        index_(index),
        resource_(program.resource(index)),
        details_(program.reflection().details[index]),
        runs_(runs) {}

  Bound operator()(const AnyBuffer& buffer) const {
    if (is(ResourceKind::storage_buffer) || is(ResourceKind::uniform_buffer)) return block(buffer);
    if (!is_texel_buffer()) mismatch("a buffer");
    if (!resource_.format) {
      refuse(Errc::invalid_argument,
             "declares no format, so '" + buffer.label() + "' needs one to be bound as texels");
    }
    return (*this)(Texels{buffer, *resource_.format});
  }

  Bound operator()(const Texels& texels) const {
    if (is(ResourceKind::storage_buffer) || is(ResourceKind::uniform_buffer))
      return block(texels.buffer);
    if (!is_texel_buffer()) mismatch("a buffer of texels");
    const Region& region = region_of(texels.buffer, device_);
    const std::uint32_t texel = describe(texels.format).size;
    require_format(region, texels.format,
                   is(ResourceKind::storage_texel_buffer) ? backend::can_store_texels
                                                          : backend::can_sample_texels);
    if (const auto fault = texel_fault(Handles::element(texels.buffer), texels.format)) {
      refuse(Errc::invalid_argument,
             fmt::format("reads '{}' as {}", region.storage->label, *fault));
    }
    if (region.size % texel != 0) {
      refuse(Errc::invalid_argument, fmt::format("takes texels of {} bytes, but '{}' has {} bytes",
                                                 texel, region.storage->label, region.size));
    }
    require_range(region, 0, limits().texel_alignment, limits().texel_count * texel);
    return {.resource = index_, .region = region, .format = texels.format};
  }

  Bound operator()(const Image& image) const { return (*this)(Sampled(image)); }

  Bound operator()(const Sampled& sampled) const {
    if (resource_.dimensions == 0) mismatch("an image");
    const Region& region = region_of(sampled.image, device_);
    const Format format = sampled.image.format();
    const support::ImageView view = view_for(sampled.image);
    require_format(region, format,
                   is(ResourceKind::storage_image) ? backend::can_store : backend::can_sample);
    if (resource_.compares && !describe(format).depth) {
      refuse(Errc::invalid_argument, fmt::format("is sampled with a depth test, but '{}' is {}",
                                                 sampled.image.label(), name(format)));
    }
    const bool has_sampler = is(ResourceKind::sampled_image);
    if (has_sampler) require_sampler(sampled.sampler);
    if (has_sampler && support::filters(sampled.sampler)) {
      if (resource_.sampled != Scalar::f32)
        refuse(Errc::invalid_argument, "holds integers, which cannot be filtered");
      require_format(region, format, backend::can_filter);
    }
    return {.resource = index_,
            .region = span_of(region.storage, view),
            .sampler = has_sampler ? sampled.sampler : Sampler{},
            .format = format,
            .view = view};
  }

  Bound operator()(const Sampler& sampler) const {
    if (!is(ResourceKind::sampler)) mismatch("a sampler");
    require_sampler(sampler);
    return {.resource = index_, .sampler = sampler};
  }

  [[noreturn]] void refuse(Errc code, const std::string& cause) const {
    fail(code, "{}: {} '{}' {}", details_.place, kind(), resource_.name, cause);
  }

 private:
  [[nodiscard]] bool is(ResourceKind kind) const { return resource_.kind == kind; }
  [[nodiscard]] bool is_texel_buffer() const {
    return is(ResourceKind::storage_texel_buffer) || is(ResourceKind::sampled_texel_buffer);
  }
  [[nodiscard]] const Limits& limits() const { return device_.info.limits; }
  [[nodiscard]] std::string kind() const {
    if (is(ResourceKind::storage_buffer)) return "storage block";
    if (is(ResourceKind::uniform_buffer)) return "uniform block";
    std::string text(name(resource_.kind));
    std::ranges::replace(text, '_', ' ');
    return text;
  }
  [[noreturn]] void mismatch(const std::string& what) const {
    refuse(Errc::invalid_argument, "cannot be bound to " + what);
  }

  // An array takes any layers or faces, and a storage image the first level.
  [[nodiscard]] support::ImageView view_for(const Image& image) const {
    support::ImageView view = Handles::state(image)->view;
    const std::uint32_t one = resource_.cube ? support::cube_faces : 1;
    if (image.extent().dimensions != resource_.dimensions || (resource_.cube && !view.is_cube) ||
        (!resource_.layered && view.slices != one)) {
      refuse(Errc::invalid_argument,
             fmt::format("is a {}{}, but '{}' is a {}",
                         resource_.cube ? "cube" : fmt::format("{}D image", resource_.dimensions),
                         resource_.layered ? " array" : "", image.label(),
                         to_text(support::ImageShape::of(image))));
    }
    view.is_array = resource_.layered;
    view.is_cube = resource_.cube;
    if (is(ResourceKind::storage_image)) view.levels = 1;
    return view;
  }

  void require_sampler(const Sampler& sampler) const {
    if (resource_.compares && !sampler.compare)
      refuse(Errc::invalid_argument,
             "is sampled with a depth test, so its sampler needs `compare`");
    if (details_.samples_plainly && sampler.compare)
      refuse(Errc::invalid_argument,
             "is sampled without a depth test, so its sampler takes no `compare`");
    if (!(sampler.min_level <= sampler.max_level)) {
      refuse(Errc::invalid_argument, fmt::format("has a sampler with no levels from {} to {}",
                                                 sampler.min_level, sampler.max_level));
    }
  }

  [[nodiscard]] Bound block(const AnyBuffer& buffer) const {
    Region region = region_of(buffer, device_);
    if (is(ResourceKind::storage_buffer)) {
      require_range(region, details_.needed_size, limits().storage_alignment,
                    limits().storage_range);
    } else {
      std::uint64_t largest = 0;
      for (const Declaration& each : resource_.declarations)
        largest = std::max(largest, each.block.size);
      region.size = std::min(region.size, largest);
      require_range(region, details_.needed_size, std::max(limits().uniform_alignment, 16U),
                    limits().uniform_range);
    }
    return {.resource = index_, .region = region};
  }

  void require_range(const Region& region, std::uint64_t least, std::uint32_t alignment,
                     std::uint64_t most) const {
    const std::string& label = region.storage->label;
    if (region.offset % alignment != 0) {
      refuse(Errc::invalid_argument,
             fmt::format("is bound to '{}' at offset {}, which is not a multiple of the {} bytes "
                         "that {} needs",
                         label, region.offset, alignment, device_label(device_.info)));
    }
    if (!runs_) return;
    if (region.size < least) {
      refuse(Errc::invalid_argument,
             fmt::format("needs {} bytes, but '{}' has {}", least, label, region.size));
    }
    if (region.size == 0)
      refuse(Errc::invalid_argument, fmt::format("is bound to an empty range of '{}'", label));
    if (region.size > most) {
      refuse(Errc::limit_exceeded,
             fmt::format("is bound to {} bytes of '{}', over the limit of {} on {}", region.size,
                         label, most, device_label(device_.info)));
    }
  }

  void require_format(const Region& region, Format format, std::uint8_t support) const {
    const std::string& label = region.storage->label;
    if (resource_.format.value_or(format) != format) {
      refuse(Errc::invalid_argument, fmt::format("is declared {}, but '{}' is {}",
                                                 name(*resource_.format), label, name(format)));
    }
    if (describe(format).sampled != resource_.sampled) {
      refuse(Errc::invalid_argument,
             fmt::format("holds {} values, but '{}' is {}, which gives {}", name(resource_.sampled),
                         label, name(format), name(describe(format).sampled)));
    }
    if ((device_.formats.at(format) & support) == 0) {
      refuse(Errc::unsupported,
             fmt::format("is bound to '{}', but {} cannot {} {} that way", label,
                         device_label(device_.info),
                         support == backend::can_filter ? "filter" : "use", name(format)));
    }
  }

  const Recipient& device_;
  std::size_t index_;
  const Resource& resource_;
  const ResourceDetails& details_;
  bool runs_;
};

// Which sampler meets which texture is the shader's affair, but a filter needs at least one.
void require_filterable(const Recipient& device, const DispatchStep& step) {
  const auto kind = [&](const Bound& bound) { return step.program->resource(bound.resource).kind; };
  bool has_texture = false;
  bool has_floats = false;
  for (const Bound& bound : step.bindings) {
    if (kind(bound) != ResourceKind::texture) continue;
    if ((device.formats.at(bound.format) & backend::can_filter) != 0) return;
    has_texture = true;
    has_floats = has_floats || describe(bound.format).sampled == Scalar::f32;
  }
  for (const Bound& bound : step.bindings) {
    if (!has_texture || kind(bound) != ResourceKind::sampler || !support::filters(bound.sampler))
      continue;
    fail(has_floats ? Errc::unsupported : Errc::invalid_argument,
         "{}: sampler '{}' is linear, but no texture has a format that can be filtered on {}",
         step.program->name(), step.program->resource(bound.resource).name,
         device_label(device.info));
  }
}

// False if there is nothing to run.
bool set_grid(DispatchStep& step, const Recipient& device, const Grid& grid) {
  const std::string& name = step.program->name();
  if (const auto* indirect = std::get_if<Indirect>(&grid)) {
    const Region& counts = region_of(indirect->counts, device);
    if (counts.size < sizeof step.groups || counts.offset % 4 != 0) {
      fail(Errc::invalid_argument,
           "{}: an indirect dispatch needs 12 bytes at a multiple of 4, but has {} bytes of '{}' "
           "at offset {}",
           name, counts.size, counts.storage->label, counts.offset);
    }
    step.indirect = counts.part(0, sizeof step.groups);
    return true;
  }
  std::array<std::uint64_t, 3> counts{};
  if (const auto* groups = std::get_if<Groups>(&grid)) {
    counts = {groups->x, groups->y, groups->z};
  } else {
    const auto& threads = std::get<Threads>(grid);
    counts = {threads.x, threads.y, threads.z};
    step.threads = counts;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::uint32_t size = step.program->reflection().interface.group_size[axis];
      counts[axis] = counts[axis] / size + (counts[axis] % size != 0 ? 1 : 0);
    }
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (counts[axis] > device.info.limits.group_count[axis]) {
      fail(Errc::limit_exceeded, "{}: {} work groups along axis {}, over the limit of {} on {}",
           name, counts[axis], "xyz"[axis], device.info.limits.group_count[axis],
           device_label(device.info));
    }
    step.groups[axis] = static_cast<std::uint32_t>(counts[axis]);
  }
  return std::ranges::min(counts) > 0;
}

}  // namespace

Supplied::Supplied(const Program& program)
    : bindings(program.reflection().details.size()), values(bindings.size()) {
  clear(program);
}

void Supplied::clear(const Program& program) {
  for (std::vector<Binding>& elements : bindings) elements.clear();
  for (Bytes& bytes : values) bytes.clear();
  const auto& block = program.reflection().interface.push_constants;
  push.assign(block ? round_up(block->size, 4) : 0, {});
}

const Region& region_of(const AnyBuffer& buffer, const Recipient& device) {
  return owned_region(buffer, device);
}
const Region& region_of(const Image& image, const Recipient& device) {
  return owned_region(image, device);
}

bool make_dispatch(const Recipient& device, const std::shared_ptr<Program>& program,
                   const Grid& grid, Supplied& supplied, DispatchStep& step) {
  step = {.program = program, .bindings = std::move(step.bindings), .push = std::move(step.push)};
  step.push.swap(supplied.push);
  std::size_t count = 0;
  const auto next = [&]() -> Bound& {
    return count++ < step.bindings.size() ? step.bindings[count - 1] : step.bindings.emplace_back();
  };
  // The reference runs code that the optimizer has removed, so it needs unused ones too.
  step.push.resize(std::max<std::size_t>(step.push.size(), program->push_size()));
  const bool runs = set_grid(step, device, grid);
  for (std::size_t i = 0; i < supplied.bindings.size(); ++i) {
    const Resource& resource = program->resource(i);
    if (!resource.used) continue;
    const Binder binder(device, *program, i, runs);
    const std::vector<Binding>& elements = supplied.bindings[i];
    if (elements.empty() && !supplied.values[i].empty()) {
      Bound& bound = next();
      bound = {.resource = i, .values = std::move(bound.values)};
      bound.values.swap(supplied.values[i]);
      continue;
    }
    if (elements.empty()) binder.refuse(Errc::invalid_argument, "is not bound");
    if (resource.count != 0 && elements.size() != resource.count) {
      binder.refuse(Errc::invalid_argument,
                    fmt::format("takes {} bindings, not {}", resource.count, elements.size()));
    }
    for (const Binding& element : elements) next() = std::visit(binder, element);
  }
  if (runs && program->uses_addresses()) {
    device.addresses.bind(step, count, device.info);
  } else {
    step.bindings.resize(count);
  }
  require_filterable(device, step);
  if (runs) step.kernel = program->variant(step.bindings);
  return runs;
}

}  // namespace crosskern::detail
