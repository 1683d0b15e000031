#include "layers/capture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "layers/capture_text.hpp"
#include "layers/folders.hpp"
#include "program/requirements.hpp"
#include "record/members.hpp"
#include "record/program.hpp"
#include "support/blocks.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/handles.hpp"
#include "support/npy.hpp"
#include "support/toml_text.hpp"

namespace crosskern::detail {
namespace {

namespace fs = std::filesystem;
using support::toml::key;
using support::toml::quote;

// Well under the most that a case file may have, in bytes and in steps.
constexpr std::size_t longest_case = std::size_t{8} << 20U;

bool is_zero(std::span<const std::byte> data) {
  return std::ranges::all_of(data, [](std::byte byte) { return byte == std::byte{0}; });
}

std::string sampler_keys(Sampler sampler) {
  constexpr std::array addresses{"clamp_to_edge", "clamp_to_border", "repeat", "mirrored_repeat"};
  return fmt::format(R"(filter = "{}", address = "{}")",
                     sampler.filter == Filter::linear ? "linear" : "nearest",
                     addresses.at(static_cast<std::size_t>(sampler.address)));
}

// The one type of a block's numbers, or else of those in its last member. A buffer of mixed types
// is stored as words.
Scalar type_of_block(const Member& block) {
  std::set<Scalar> scalars = scalars_of(block);
  if (scalars.size() > 1 && block.members.back().shape == Member::Shape::array)
    scalars = scalars_of(block.members.back());
  return scalars.size() == 1 ? *scalars.begin() : Scalar::u32;
}

}  // namespace

// An earlier capture in the folder stays: this one takes the next free name.
void Capture::start() {
  stem_.clear();
  taken_.clear();
  names_.clear();
  shaders_.clear();
  sources_.clear();
  blocks_.clear();
  value_blocks_.clear();
  std::error_code error;
  fs::create_directories(folder_, error);
  for (int number = 1; stem_.empty(); ++number) {
    const std::string stem = number == 1 ? "capture" : fmt::format("capture_{}", number);
    if (!fs::exists(folder_ / (stem + ".toml"), error) &&
        fs::create_directory(folder_ / (stem + "_data"), error))
      stem_ = stem;
    if (error)
      support::fail(Errc::io, "{}: cannot write a capture: {}", folder_.string(), error.message());
  }
  const DeviceInfo& info = queue().traits().info;
  file_.emplace(folder_ / (stem_ + ".toml"), folder_ / (stem_ + "_data") / "case.spare");
  pending_ = fmt::format(
      "# Captured by crosskern {} on {}, driver {}.\nformat = 1\n"
      "compare = \"if_possible\"\n",
      version(), quote(device_label(info)), quote(info.driver));
}

void Capture::append(const std::function<void()>& describe_work) {
  try {
    describe_work();
    file_->append(std::exchange(pending_, {}));
  } catch (const std::exception&) {
    file_.reset();  // The case is whole but lacks what was just declared, so it ends here.
    throw;
  }
  if (file_->size() > longest_case) file_.reset();
}

std::string Capture::save(const std::string& name, std::string_view bytes) {
  const std::string path = stem_ + "_data/" + name;
  support::write_file(folder_ / path, bytes);
  return quote(path);
}

std::string Capture::unique_name(const std::string& label, std::string_view ending) {
  std::string base = label.substr(0, 100);
  std::ranges::replace_if(
      base, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  std::string name = base + std::string(ending);
  for (std::size_t number = taken_.size(); !taken_.insert(name).second; ++number)
    name = fmt::format("{}_{}{}", base, number, ending);
  return name;
}

std::string Capture::add_buffer(const std::string& label, Scalar type,
                                std::span<const std::byte> data, const Member* block) {
  if (data.size() % size_of(type) != 0) type = Scalar::u8;
  const std::string name = unique_name(label);
  const std::uint64_t count = data.size() / size_of(type);
  // With a type, later shaders may declare the buffer in other ways.
  pending_ += fmt::format("\n[buffers.{}]\ntype = \"{}\"\n", name, crosskern::name(type));
  if (is_zero(data)) {
    pending_ += fmt::format("count = {}\n", count);
  } else if (block != nullptr && fits_records(*block, data)) {
    const std::uint64_t elements = support::elements_in(*block, data.size());
    pending_ +=
        fits_inline(*block, data)
            ? "records = " + support::toml::records(*block, elements, data.data()) + "\n"
            : "file = " + save(name + ".npy", support::encode_npy(*block, elements, data)) + "\n";
  } else if (fits_inline(type, data)) {
    pending_ += "values = " + support::toml::numbers(type, data) + "\n";
  } else {
    pending_ +=
        "file = " + save(name + ".npy", support::encode_npy(type, std::array{count}, data)) + "\n";
  }
  return name;
}

// A resource enters the case at its first use, with what it holds then.
void Capture::declare(const std::shared_ptr<Storage>& storage, const Member* block) {
  if (names_.contains(storage->serial)) return;
  if (block != nullptr) blocks_[storage->serial] = *block;
  const Bytes data = contents(Region::all(storage));
  if (!storage->image) {
    names_[storage->serial] = add_buffer(storage->label, type_of(*storage), data, block);
    return;
  }
  const std::string name = names_[storage->serial] = unique_name(storage->label);
  const FormatInfo& format = crosskern::describe(storage->format);
  std::vector<std::uint64_t> sides{storage->extent.width, storage->extent.height,
                                   storage->extent.depth};
  sides.resize(storage->extent.dimensions);
  pending_ += fmt::format("\n[images.{}]\nformat = \"{}\"\nsize = [{}]\n", name, format.name,
                          fmt::join(sides, ", "));
  if (is_zero(data)) return;
  const auto shape = support::npy_shape(storage->format, storage->extent);
  pending_ +=
      "file = " + save(name + ".npy", support::encode_npy(format.stored, shape, data)) + "\n";
}

std::string Capture::place(const Region& region) {
  declare(region.storage);
  std::string name = quote(names_.at(region.storage->serial));
  if (region.size == region.storage->size) return name;
  return fmt::format("{{ buffer = {}, offset = {}, size = {} }}", name, region.offset, region.size);
}

void Capture::add_upload(const Region& target, std::span<const std::byte> data) {
  const auto block = blocks_.find(target.storage->serial);
  const bool by_member = block != blocks_.end() && target.size == target.storage->size;
  const std::string source =
      add_buffer("upload", type_of(*target.storage), data, by_member ? &block->second : nullptr);
  pending_ +=
      fmt::format("\n[[steps]]\nlabel = \"host write\"\ncopy = {{ from = \"{}\", to = {} }}\n",
                  source, place(target));
}

std::string Capture::binding(const Resource& resource, const Bound& bound) {
  if (!bound.values.empty()) {
    std::string& name = value_blocks_[bound.values];
    if (name.empty()) name = add_buffer("values", Scalar::u32, bound.values);
    return quote(name);
  }
  if (!bound.region.storage) return "{ " + sampler_keys(bound.sampler) + " }";
  if (resource.used && resource.declarations.size() == 1 &&
      bound.region.size == bound.region.storage->size)
    declare(bound.region.storage, &resource.block);
  std::string whole = place(bound.region);
  const std::string name = quote(names_.at(bound.region.storage->serial));
  if (resource.kind == ResourceKind::sampled_image)
    return fmt::format("{{ image = {}, {} }}", name, sampler_keys(bound.sampler));
  if (resource.kind != ResourceKind::storage_texel_buffer &&
      resource.kind != ResourceKind::sampled_texel_buffer)
    return whole;
  return fmt::format("{{ buffer = {}, offset = {}, size = {}, format = \"{}\" }}", name,
                     bound.region.offset, bound.region.size, crosskern::name(bound.format));
}

// The module is always saved. Where the source is in files, those come first.
std::string Capture::shader_keys(const Program& program) {
  std::string& keys = sources_[Handles::state(program.shader())];
  if (!keys.empty()) return keys;
  const std::string_view spirv = support::as_text(program.shader().spirv());
  std::string& file = shaders_[std::string(spirv)];
  if (file.empty()) {
    spirv::Module module = spirv::Module::parse(program.shader().spirv(), program.name());
    hide_folders(module);
    file = save(unique_name(fs::path(program.name()).stem().string(), ".spv"),
                support::as_text(module.write()));
  }
  const std::string source = source_keys(Handles::state(program.shader())->recipe, folder_);
  return keys = fmt::format("{}{} = {}\n", source, source.empty() ? "shader" : "frozen", file);
}

std::string Capture::describe(const DispatchStep& step) {
  const Program& program = *step.program;
  const Interface& interface = program.reflection().interface;
  std::string text = shader_keys(program);
  for (const auto& [name, value] : program.options().constants)
    text += fmt::format("constants.{} = {}\n", key(name), support::toml::value(value));
  if (program.options().subgroup_size != 0)
    text += fmt::format("subgroup_size = {}\n", program.options().subgroup_size);
  if (program.options().full_subgroups) text += "full_subgroups = true\n";
  std::map<std::size_t, std::vector<std::string>> bindings;
  for (const Bound& bound : step.bindings) {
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
  for (const auto& [index, elements] : bindings) {
    const Resource& resource = program.resource(index);
    const bool is_unique =
        std::ranges::count(interface.resources, resource.name, &Resource::name) == 1;
    text += fmt::format(
        "bind.{} = {}\n",
        key(is_unique ? resource.name
                      : fmt::format("{}.{}", resource.set, resource.binding.value_or(0))),
        resource.count == 1 ? elements[0] : fmt::format("[{}]", fmt::join(elements, ", ")));
  }
  if (!step.push.empty()) {
    const auto params = interface.push_constants
                            ? param_keys(interface, *interface.push_constants, step.push)
                            : std::nullopt;
    text +=
        params.value_or("push_constants = " + support::toml::numbers(Scalar::u8, step.push) + "\n");
  }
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
  if (storage.image) return crosskern::describe(storage.format).stored;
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
    return fmt::format("copy = {{ from = {}, to = {} }}\n", place(copy->from), place(copy->to));
  const auto* fill = std::get_if<FillStep>(&step.work);
  if (fill == nullptr) return "";
  return fmt::format("fill = {{ target = {}, bytes = {} }}\n", place(fill->target),
                     support::toml::numbers(Scalar::u8, fill->pattern));
}

void Capture::add(std::span<const Step> steps) {
  if (std::ranges::all_of(
          steps, [](const Step& step) { return std::holds_alternative<TimestampStep>(step.work); }))
    return;
  if (!file_) start();
  note_types(steps);
  append([&] {
    for (const Step& step : steps) {
      const std::string text = describe(step);
      if (text.empty()) continue;
      pending_ += "\n[[steps]]\n" +
                  (step.label.empty() ? "" : "label = " + quote(step.label) + "\n") + text;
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
  if (!file_ || !names_.contains(target.storage->serial) || data.empty()) return;
  append([&] { add_upload(target, data); });
}

}  // namespace crosskern::detail
