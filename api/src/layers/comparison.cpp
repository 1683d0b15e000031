#include "layers/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "layers/device_state.hpp"
#include "layers/difference.hpp"
#include "program/requirements.hpp"

namespace crosskern::detail {
namespace {

void narrow(DeviceInfo& info, const DeviceInfo& other) {
  std::erase_if(info.features, [&](Feature feature) {
    return !other.features.contains(feature) || feature == Feature::export_memory ||
           feature == Feature::import_memory;
  });
  std::erase_if(info.matrix_shapes, [&](const MatrixShape& shape) {
    return std::ranges::none_of(other.matrix_shapes, [&](const MatrixShape& each) {
      return each.m == shape.m && each.n == shape.n && each.k == shape.k;
    });
  });
  info.software = info.software || other.software;
  Limits& a = info.limits;
  const Limits& b = other.limits;
  for (const auto limit : {&Limits::group_count, &Limits::group_size, &Limits::image_size}) {
    for (std::size_t i = 0; i < 3; ++i) (a.*limit)[i] = std::min((a.*limit)[i], (b.*limit)[i]);
  }
  for (const auto limit :
       {&Limits::group_invocations, &Limits::shared_memory, &Limits::push_constants,
        &Limits::storage_buffers, &Limits::uniform_buffers, &Limits::storage_images,
        &Limits::sampled_images}) {
    a.*limit = std::min(a.*limit, b.*limit);
  }
  for (const auto limit : {&Limits::buffer_size, &Limits::storage_range, &Limits::uniform_range,
                           &Limits::texel_count}) {
    a.*limit = std::min(a.*limit, b.*limit);
  }
  for (const auto limit :
       {&Limits::storage_alignment, &Limits::uniform_alignment, &Limits::texel_alignment}) {
    a.*limit = std::max(a.*limit, b.*limit);
  }
}

Step twin_step(Step step) {
  if (auto* dispatch = std::get_if<DispatchStep>(&step.work)) {
    dispatch->program = dispatch->program->twin;
    for (Bound& bound : dispatch->bindings) bound.region = Comparison::twin(bound.region);
    dispatch->indirect = Comparison::twin(dispatch->indirect);
    dispatch->kernel = dispatch->program->variant(dispatch->bindings);
  } else if (auto* copy = std::get_if<CopyStep>(&step.work)) {
    *copy = {Comparison::twin(copy->from), Comparison::twin(copy->to)};
  } else if (auto* fill = std::get_if<FillStep>(&step.work)) {
    fill->target = Comparison::twin(fill->target);
  }
  return step;
}

}  // namespace

Comparison::Comparison(DeviceState& first, std::shared_ptr<DeviceState> second,
                       CompareOptions options)
    : first_(first), second_(std::move(second)), options_(std::move(options)) {
  narrow(first.info, second_->info);
  for (auto& [format, support] : first.formats) support &= second_->formats.at(format);
}

Region Comparison::twin(const Region& region) {
  return region.storage ? Region{region.storage->twin, region.offset, region.size} : region;
}

std::vector<Finding> Comparison::repeat(const Step& step, std::uint64_t number) {
  second_->checker.run(twin_step(step), number, false);
  std::vector<Finding> findings;
  const auto* dispatch = std::get_if<DispatchStep>(&step.work);
  if (dispatch == nullptr) return findings;
  for (const Bound& bound : dispatch->bindings) {
    const Resource& resource = dispatch->program->resource(bound.resource);
    auto divergence = writes(resource.access) ? compare(resource, bound) : std::nullopt;
    if (!divergence) continue;
    divergence->devices = {device_label(first_.info), device_label(second_->info)};
    const std::string& label = bound.region.storage->label;
    findings.push_back(
        {.kind = Finding::Kind::divergence,
         .message =
             fmt::format("{}: the devices diverge in '{}' after step {}{}: {}",
                         dispatch->program->name(), label, number,
                         step.label.empty() ? "" : " '" + step.label + "'", describe(*divergence)),
         .file = dispatch->program->name(),
         .variable = label,
         .index = {static_cast<std::int64_t>(divergence->element)},
         .step = number,
         .label = step.label,
         .divergence = std::move(divergence)});
  }
  return findings;
}

std::optional<Divergence> Comparison::compare(const Resource& resource, const Bound& bound) {
  const Region& region = bound.region;
  Bytes first(region.size);
  Bytes second(region.size);
  Contents contents{first, second, options_.tolerance};
  if (const auto chosen = options_.by_label.find(region.storage->label);
      chosen != options_.by_label.end()) {
    if (!chosen->second) return std::nullopt;
    contents.floats = contents.integers = chosen->second;
  }
  first_.queue.read(region, first);
  second_->queue.read(twin(region), second);
  const Extent row(static_cast<std::uint32_t>(region.size / describe(bound.format).size));
  auto divergence =
      resource.kind == ResourceKind::storage_buffer
          ? compare_block(resource.block, contents)
          : compare_texels(bound.format, region.storage->image ? region.storage->extent : row,
                           contents);
  if (divergence) second_->queue.write(twin(region), first);
  return divergence;
}

}  // namespace crosskern::detail
