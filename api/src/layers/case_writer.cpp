#include "layers/case_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <crosskern/device.hpp>
#include <utility>

#include "layers/capture_text.hpp"
#include "layers/folders.hpp"
#include "record/members.hpp"
#include "spirv/layout.hpp"
#include "support/blocks.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/npy.hpp"
#include "support/resources.hpp"
#include "support/sampler.hpp"
#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace crosskern::detail {
namespace {

namespace fs = std::filesystem;
using support::toml::key;
using support::toml::quote;

bool is_zero(std::span<const std::byte> data) {
  return std::ranges::all_of(data, [](std::byte byte) { return byte == std::byte{0}; });
}

std::string sampler_keys(const Sampler& sampler) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : support::sampler_keys(sampler))
    keys.push_back(key + " = " + value);
  return fmt::format("{}", fmt::join(keys, ", "));
}

// Making the data folder claims the name, also against other processes.
std::string claim_stem(const fs::path& folder, const std::string& name) {
  std::error_code error;
  fs::create_directories(folder, error);
  for (int number = 1; !error; ++number) {
    std::string stem = number == 1 ? name : fmt::format("{}_{}", name, number);
    if (!fs::exists(folder / (stem + ".toml"), error) &&
        fs::create_directory(folder / (stem + "_data"), error))
      return stem;
  }
  support::fail(Errc::io, "{}: cannot write a capture: {}", folder.string(), error.message());
}

}  // namespace

CaseWriter::CaseWriter(fs::path folder, const std::string& name, std::string_view origin)
    : folder_(std::move(folder)),
      stem_(claim_stem(folder_, name)),
      file_(path(), data_folder() / "case.spare"),
      pending_(fmt::format("# Captured by crosskern {} on {}.\nformat = 1\n"
                           "compare = \"if_possible\"\n",
                           version(), origin)) {}

void CaseWriter::flush() { file_.append(std::exchange(pending_, {})); }

std::string CaseWriter::save(const std::string& name, std::string_view bytes) {
  support::write_file(data_folder() / name, bytes);
  return quote(stem_ + "_data/" + name);
}

std::string CaseWriter::save_module(spirv::Module module) {
  hide_folders(module);
  return save(unique_name(fs::path(module.name).stem().string(), ".spv"),
              support::as_text(module.write()));
}

std::string CaseWriter::unique_name(const std::string& label, std::string_view ending) {
  const std::string base = support::plain_name(label);
  std::string name = base + std::string(ending);
  for (std::size_t number = taken_.size(); !taken_.insert(name).second; ++number)
    name = fmt::format("{}_{}{}", base, number, ending);
  return name;
}

std::string CaseWriter::add_buffer(const std::string& label, Scalar type,
                                   std::span<const std::byte> data, const Member* block) {
  if (data.size() % size_of(type) != 0) type = Scalar::u8;
  std::string name = unique_name(label);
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

std::string CaseWriter::add_image(const std::string& label, const support::ImageShape& image,
                                  std::span<const std::byte> data) {
  const auto& [format, extent, levels, layers, cube] = image;
  std::string name = unique_name(label);
  const FormatInfo& info = describe(format);
  std::vector<std::uint64_t> sides{extent.width, extent.height, extent.depth};
  sides.resize(extent.dimensions);
  pending_ += fmt::format("\n[images.{}]\nformat = \"{}\"\nsize = [{}]\n", name, info.name,
                          fmt::join(sides, ", "));
  if (levels > 1) pending_ += fmt::format("levels = {}\n", levels);
  if (layers != 0) pending_ += fmt::format("layers = {}\n", layers);
  if (cube) pending_ += "cube = true\n";
  if (is_zero(data)) return name;
  const auto shape = support::npy_shape(image);
  pending_ += "file = " + save(name + ".npy", support::encode_npy(info.stored, shape, data)) + "\n";
  return name;
}

void CaseWriter::add_address(const std::string& name, std::uint64_t address) {
  pending_ += fmt::format("\n[addresses.{}]\nstart = {}\n", name, support::toml::value(address));
}

Scalar type_of_block(const Member& block) {
  std::vector<Scalar> scalars = support::scalars_in(block);
  if (scalars.size() > 1 && block.members.back().shape == Member::Shape::array)
    scalars = support::scalars_in(block.members.back());
  return scalars.size() == 1 ? *scalars.begin() : Scalar::u32;
}

std::string view_keys(const support::ImageShape& shape, const support::ImageView& view) {
  const std::uint32_t faces = shape.cube ? support::cube_faces : 1;
  std::string keys;
  if (view.levels < shape.levels) keys += fmt::format(", level = {}", view.first_level);
  if (view.slices <= faces && shape.layers > 1)
    keys += fmt::format(", layer = {}", view.first_slice / faces);
  if (view.slices < faces) keys += fmt::format(", face = {}", view.first_slice % faces);
  return keys;
}

std::string range_text(const CaseBinding& range) {
  if (!range.view_keys.empty())
    return fmt::format("{{ image = {}{} }}", quote(range.name), range.view_keys);
  if (range.is_whole) return quote(range.name);
  return fmt::format("{{ buffer = {}, offset = {}, size = {} }}", quote(range.name), range.offset,
                     range.size);
}

std::string binding_text(ResourceKind kind, const CaseBinding& binding) {
  if (kind == ResourceKind::sampler) return "{ " + sampler_keys(binding.sampler) + " }";
  if (kind == ResourceKind::sampled_image)
    return fmt::format("{{ image = {}{}, {} }}", quote(binding.name), binding.view_keys,
                       sampler_keys(binding.sampler));
  if (kind != ResourceKind::storage_texel_buffer && kind != ResourceKind::sampled_texel_buffer)
    return range_text(binding);
  return fmt::format("{{ buffer = {}, offset = {}, size = {}, format = \"{}\" }}",
                     quote(binding.name), binding.offset, binding.size, name(binding.format));
}

std::string bind_key(const Interface& interface, const Resource& resource,
                     const std::vector<std::string>& elements) {
  const bool is_unique = support::find_resources(interface, resource.name).size() == 1;
  return fmt::format(
      "bind.{} = {}\n",
      key(is_unique ? resource.name
                    : fmt::format("{}.{}", resource.set, resource.binding.value_or(0))),
      resource.count == 1 ? elements[0] : fmt::format("[{}]", fmt::join(elements, ", ")));
}

std::string kernel_keys(const KernelOptions& options) {
  std::string text;
  for (const auto& [name, value] : options.constants)
    text += fmt::format("constants.{} = {}\n", key(name), support::toml::value(value));
  if (options.subgroup_size != 0)
    text += fmt::format("subgroup_size = {}\n", options.subgroup_size);
  return options.full_subgroups ? text + "full_subgroups = true\n" : text;
}

std::string push_keys(const Interface& interface, std::span<const std::byte> push) {
  if (push.empty()) return "";
  const auto params = interface.push_constants
                          ? param_keys(interface, *interface.push_constants, push)
                          : std::nullopt;
  return params.value_or("push_constants = " + support::toml::numbers(Scalar::u8, push) + "\n");
}

}  // namespace crosskern::detail
