#include "layers/capture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "layers/capture_text.hpp"
#include "program/requirements.hpp"
#include "record/program.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/toml_text.hpp"

namespace crosskern::detail {
namespace {

using support::toml::quote;

// Well under the most that a case file may have, in bytes and in steps.
constexpr std::size_t longest_case = std::size_t{8} << 20U;

}  // namespace

void Capture::start() {
  names_.clear();
  shaders_.clear();
  sources_.clear();
  blocks_.clear();
  value_blocks_.clear();
  addressed_.clear();
  reaches_all_ = false;
  const DeviceInfo& info = queue().traits().info;
  case_.emplace(folder_, "capture",
                fmt::format("{}, driver {}", quote(device_label(info)), quote(info.driver)));
}

void Capture::append(const std::function<void()>& describe_work) {
  try {
    describe_work();
    case_->flush();
  } catch (const std::exception&) {
    case_.reset();  // The case is whole but lacks what was just declared, so it ends here.
    throw;
  }
  if (case_->size() > longest_case) case_.reset();
}

// A resource enters the case at its first use, with what it holds then.
void Capture::declare(const std::shared_ptr<Storage>& storage, const Member* block) {
  if (names_.contains(storage->serial)) return;
  if (block != nullptr) blocks_[storage->serial] = *block;
  const Bytes data = contents(Region::all(storage));
  names_[storage->serial] = storage->image
                                ? case_->add_image(storage->label, storage->shape, data)
                                : case_->add_buffer(storage->label, type_of(*storage), data, block);
}

void Capture::add_address(const std::shared_ptr<Storage>& storage) {
  declare(storage);
  if (addressed_.insert(storage->serial).second)
    case_->add_address(names_.at(storage->serial), storage->address);
}

CaseBinding Capture::range(const Region& region) {
  declare(region.storage);
  CaseBinding binding{names_.at(region.storage->serial), region.offset, region.size,
                      region.size == region.storage->size};
  if (region.storage->image && !binding.is_whole) {
    const support::ImageShape& shape = region.storage->shape;
    const support::ImagePiece piece = shape.pieces(region.offset, region.size).at(0);
    binding.view_keys = view_keys(shape, {piece.level, 1, piece.first_slice, piece.slices});
  }
  return binding;
}

void Capture::add_upload(const Region& target, std::span<const std::byte> data) {
  const auto block = blocks_.find(target.storage->serial);
  const bool by_member = block != blocks_.end() && target.size == target.storage->size;
  const std::string source = case_->add_buffer("upload", type_of(*target.storage), data,
                                               by_member ? &block->second : nullptr);
  case_->add("\n[[steps]]\nlabel = \"host write\"\n" +
             support::toml::copy_line(support::toml::quote(source), place(target)));
}

std::string Capture::binding(const Resource& resource, const Bound& bound) {
  if (!bound.values.empty()) {
    std::string& name = value_blocks_[bound.values];
    if (name.empty()) name = case_->add_buffer("values", Scalar::u32, bound.values);
    return quote(name);
  }
  if (!bound.region.storage) return binding_text(resource.kind, {.sampler = bound.sampler});
  if (resource.used && resource.declarations.size() == 1 &&
      bound.region.size == bound.region.storage->size)
    declare(bound.region.storage, &resource.block);
  CaseBinding binding = range(bound.region);
  binding.sampler = bound.sampler;
  binding.format = bound.format;
  if (bound.region.storage->image)
    binding.view_keys = view_keys(bound.region.storage->shape, bound.view);
  return binding_text(resource.kind, binding);
}

// The module is always saved. Where the source is in files, those come first.
std::string Capture::shader_keys(const Program& program) {
  std::string& keys = sources_[Handles::state(program.shader())];
  if (!keys.empty()) return keys;
  const std::string_view spirv = support::as_text(program.shader().spirv());
  std::string& file = shaders_[std::string(spirv)];
  if (file.empty())
    file = case_->save_module(spirv::Module::parse(program.shader().spirv(), program.name()));
  const std::string source = source_keys(Handles::state(program.shader())->recipe, folder_);
  return keys = fmt::format("{}{} = {}\n", source, source.empty() ? "shader" : "frozen", file);
}

std::string Capture::describe(const DispatchStep& step) {
  const Program& program = *step.program;
  const Interface& interface = program.reflection().interface;
  std::string text = shader_keys(program) + kernel_keys(program.options());
  reaches_all_ = reaches_all_ || step.reaches_all;
  std::map<std::size_t, std::vector<std::string>> bindings;
  for (const Bound& bound : step.bindings) {
    if (bound.resource >= interface.resources.size()) {
      if (bound.region.storage) add_address(bound.region.storage);
      continue;
    }
    const Resource& resource = program.resource(bound.resource);
    const auto params = bound.values.empty() || resource.declarations.size() > 1
                            ? std::nullopt
                            : param_keys(interface, resource.block, bound.values);
    if (params) {
      text += *params;
    } else {
      bindings[bound.resource].push_back(binding(resource, bound));
    }
  }
  for (const auto& [index, elements] : bindings)
    text += bind_key(interface, program.resource(index), elements);
  text += push_keys(interface, step.push);
  if (step.threads) return text + fmt::format("threads = [{}]\n", fmt::join(*step.threads, ", "));
  if (!step.indirect.storage)
    return text + fmt::format("groups = [{}]\n", fmt::join(step.groups, ", "));
  declare(step.indirect.storage);
  return text + fmt::format("indirect = {{ buffer = \"{}\", offset = {} }}\n",
                            names_.at(step.indirect.storage->serial), step.indirect.offset);
}

// A buffer takes its type from the first shader that uses it, or from one that it is copied to or
// from. Without either, the host's type counts.
Scalar Capture::type_of(const Storage& storage) const {
  if (storage.image) return crosskern::describe(storage.shape.format).stored;
  const auto known = types_.find(storage.serial);
  return known != types_.end() ? known->second : storage.scalar.value_or(Scalar::u32);
}

void Capture::note_types(std::span<const Step> steps) {
  for (const Step& step : steps) {
    const auto* dispatch = std::get_if<DispatchStep>(&step.work);
    if (dispatch == nullptr) continue;
    for (const Bound& bound : dispatch->bindings) {
      if (!bound.region.storage) continue;
      const Member& block = dispatch->program->resource(bound.resource).block;
      types_.try_emplace(
          bound.region.storage->serial,
          block.members.empty() ? crosskern::describe(bound.format).stored : type_of_block(block));
    }
  }
  for (const Step& step : steps) {
    const auto* copy = std::get_if<CopyStep>(&step.work);
    if (copy == nullptr) continue;
    const auto pass_on = [&](const Storage& from, const Storage& to) {
      if (types_.contains(from.serial) && !to.scalar) types_.try_emplace(to.serial, type_of(from));
    };
    pass_on(*copy->from.storage, *copy->to.storage);
    pass_on(*copy->to.storage, *copy->from.storage);
  }
}

// Empty for a step that a case does not hold.
std::string Capture::describe(const Step& step) {
  if (const auto* dispatch = std::get_if<DispatchStep>(&step.work)) return describe(*dispatch);
  if (const auto* copy = std::get_if<CopyStep>(&step.work))
    return support::toml::copy_line(place(copy->from), place(copy->to));
  const auto* fill = std::get_if<FillStep>(&step.work);
  return fill == nullptr ? "" : support::toml::fill_line(place(fill->target), fill->pattern);
}

// A case's buffers have their addresses from its start to its end. A dispatch that reaches all of
// them must not meet one that was already gone, or was not yet there.
bool Capture::changes_reach(std::span<const Step> steps) const {
  return std::ranges::any_of(steps, [&](const Step& step) {
    const auto* dispatch = std::get_if<DispatchStep>(&step.work);
    if (dispatch == nullptr) return false;
    std::set<std::uint64_t> reached;
    for (const Bound& bound : dispatch->bindings) {
      if (dispatch->program->is_addressed(bound.resource) && bound.region.storage)
        reached.insert(bound.region.storage->serial);
    }
    return (dispatch->reaches_all && !std::ranges::includes(reached, addressed_)) ||
           (reaches_all_ && !std::ranges::includes(addressed_, reached));
  });
}

void Capture::add(std::span<const Step> steps) {
  if (std::ranges::all_of(
          steps, [](const Step& step) { return std::holds_alternative<TimestampStep>(step.work); }))
    return;
  if (!case_ || changes_reach(steps)) start();
  note_types(steps);
  append([&] {
    for (const Step& step : steps) {
      const std::string text = describe(step);
      if (text.empty()) continue;
      case_->add("\n[[steps]]\n" +
                 (step.label.empty() ? "" : "label = " + quote(step.label) + "\n") + text);
    }
  });
}

void Capture::begin(std::span<const Step> steps, bool step_by_step) {
  if (step_by_step) {
    note_types(steps);
  } else {
    add(steps);
  }
}

void Capture::sharing(const Storage& storage) {
  support::fail(Errc::unsupported,
                "cannot import '{}' while capturing: a case holds one device's work",
                storage.label);
}

void Capture::writing(const Region& target, std::span<const std::byte> data) {
  if (!case_ || !names_.contains(target.storage->serial) || data.empty()) return;
  append([&] { add_upload(target, data); });
}

}  // namespace crosskern::detail
