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
        &Limits::sampled_images, &Limits::image_layers}) {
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

Region twin(const Region& region) {
  return region.storage ? Region{region.storage->twin, region.offset, region.size} : region;
}

Step twin_step(Step step) {
  for_each_region(step, [](Region& region) { region = twin(region); });
  if (auto* dispatch = std::get_if<DispatchStep>(&step.work)) {
    dispatch->program = dispatch->program->twin;
    dispatch->kernel = dispatch->program->variant(dispatch->bindings);
    dispatch->log = {};
  }
  return step;
}

}  // namespace

Comparison::Comparison(DeviceState& first, std::shared_ptr<DeviceState> second,
                       CompareOptions options)
    : Layer(first.queue, first.findings), second_(std::move(second)), options_(std::move(options)) {
  second_->findings.pass_failures_to(first.findings);
  narrow(first.info, second_->info);
  for (auto& [format, support] : first.formats) support &= second_->formats.at(format);
}

void Comparison::made(Storage& storage) {
  storage.twin = storage.image ? second_->create_image(storage.shape, storage.label)
                               : second_->create_buffer(storage.size, {.label = storage.label});
}

void Comparison::made(Program& program) {
  program.twin = second_->create_program(program.shader(), program.options());
}

void Comparison::writing(const Region& target, std::span<const std::byte> data) {
  second_->write(twin(target), data);
}

void Comparison::waited() { second_->collect_findings(findings()); }

void Comparison::begin(std::span<const Step> steps, bool step_by_step) {
  std::vector<Step> twins;
  std::ranges::transform(steps, std::back_inserter(twins), twin_step);
  second_->layers.each([&](Layer& layer) { layer.begin(twins, step_by_step); });
}

void Comparison::end() {
  second_->layers.each([](Layer& layer) { layer.end(); });
}

void Comparison::after(const Step& step, const StepName& name) {
  second_->layers.run(twin_step(step), name, false);
  const auto* dispatch = std::get_if<DispatchStep>(&step.work);
  if (dispatch == nullptr) return;
  for (const Bound& bound : dispatch->bindings) {
    const Resource& resource = dispatch->program->resource(bound.resource);
    auto divergence =
        writes(resource.access) && bound.region.storage ? compare(resource, bound) : std::nullopt;
    if (!divergence) continue;
    divergence->devices = {device_label(queue().traits().info), device_label(second_->info)};
    const std::string& label = bound.region.storage->label;
    findings().report(
        {.kind = Finding::Kind::divergence,
         .message = fmt::format("{}: the devices diverge in '{}' after {}: {}",
                                dispatch->program->name(), label, name.text, describe(*divergence)),
         .file = dispatch->program->name(),
         .variable = label,
         .index = {static_cast<std::int64_t>(divergence->element)},
         .step = name.number,
         .label = name.label,
         .divergence = std::move(divergence)});
  }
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
  queue().read(region, first);
  second_->queue.read(twin(region), second);
  const Extent row(static_cast<std::uint32_t>(region.size / describe(bound.format).size));
  auto divergence =
      resource.kind == ResourceKind::storage_buffer ? compare_block(resource.block, contents)
      : region.storage->image ? compare_texels(region.storage->shape, region.offset, contents)
                              : compare_texels({bound.format, row}, 0, contents);
  if (divergence) second_->queue.write(twin(region), first);
  return divergence;
}

}  // namespace crosskern::detail
