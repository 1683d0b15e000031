#include "layers/capture_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <crosskern/error.hpp>

#include "support/blocks.hpp"
#include "support/file.hpp"
#include "support/number.hpp"
#include "support/shader_text.hpp"
#include "support/toml_text.hpp"

namespace crosskern::detail {
namespace {

namespace fs = std::filesystem;
namespace toml = support::toml;

bool holds_unit(const Recipe::Unit& unit) try {
  std::error_code ignored;
  if (!fs::is_regular_file(unit.path, ignored)) return false;
  const std::string bytes = support::read_file(unit.path, support::max_text_size);
  return unit.hash == std::hash<std::string>()(
                          support::is_spirv(bytes) ? bytes : support::decode_text(bytes, ""));
} catch (const Error&) {
  return false;
}

/// The recipe with the absolute paths of files that hold what was compiled.
std::optional<Recipe> find_files(const Recipe& recipe, const fs::path& folder) {
  std::error_code ignored;
  for (fs::path top : {fs::canonical(folder, ignored), fs::current_path(ignored)}) {
    for (;; top = top.parent_path()) {
      auto found = resolve_recipe(recipe, top);
      if (found && std::ranges::all_of(found->units, holds_unit) &&
          (!found->preamble || holds_unit(*found->preamble))) {
        return found;
      }
      if (!top.has_relative_path() || recipe.units[0].path.is_absolute()) break;
    }
  }
  return std::nullopt;
}

std::string path_list(std::vector<fs::path> paths, const fs::path& folder) {
  for (fs::path& path : paths) path = support::seen_from(folder, path);
  return toml::paths(paths);
}

}  // namespace

std::string source_keys(const Recipe& recipe, const fs::path& folder) {
  const auto found = recipe.units.empty() ? std::nullopt : find_files(recipe, folder);
  if (!found) return "";
  std::vector<fs::path> files;
  for (const Recipe::Unit& unit : found->units) files.push_back(unit.path);
  const CompileOptions& options = found->options;
  std::string text = fmt::format("shader = {}\n", path_list(files, folder));
  for (const auto& [name, value] : options.defines)
    text += fmt::format("defines.{} = {}\n", toml::key(name), toml::quote(value));
  if (!options.include_dirs.empty())
    text += fmt::format("include_dirs = {}\n", path_list(options.include_dirs, folder));
  if (found->preamble)
    text += fmt::format("preamble = {{ file = {} }}\n", path_list({found->preamble->path}, folder));
  if (!options.preamble.empty())
    text += fmt::format("preamble = {}\n", toml::quote(options.preamble));
  if (options.language) {
    constexpr std::array names{"glsl", "hlsl", "slang"};
    text +=
        fmt::format("language = \"{}\"\n", names.at(static_cast<std::size_t>(*options.language)));
  }
  if (const auto& size = options.group_size)
    text += fmt::format("group_size = [{}, {}, {}]\n", (*size)[0], (*size)[1], (*size)[2]);
  if (options.entry != "main") text += fmt::format("entry = {}\n", toml::quote(options.entry));
  return options.optimize ? text + "optimize = true\n" : text;
}

std::optional<std::string> param_keys(const Interface& interface, const Member& block,
                                      std::span<const std::byte> data) {
  if (support::is_nameless(block) || block.size > data.size() || !fits_inline(block, data))
    return std::nullopt;
  std::vector<const Member*> blocks;
  if (interface.push_constants) blocks.push_back(&*interface.push_constants);
  for (const Resource& resource : interface.resources) {
    if (resource.kind == ResourceKind::uniform_buffer) blocks.push_back(&resource.block);
  }
  std::string text;
  for (const Member& member : block.members) {
    const auto has_the_name = [&](const Member* other) {
      return std::ranges::count(other->members, member.name, &Member::name) != 0;
    };
    const bool is_shared = std::ranges::count_if(blocks, has_the_name) > 1;
    if (is_shared && block.name.empty()) return std::nullopt;
    text += fmt::format("params.{} = {}\n",
                        toml::key(is_shared ? block.name + "." + member.name : member.name),
                        toml::member(member, &data[member.offset]));
  }
  return text;
}

bool fits_records(const Member& block, std::span<const std::byte> data) {
  if (!support::has_records(block) ||
      support::size_with(block, support::elements_in(block, data.size())) != data.size())
    return false;
  std::vector<std::byte> padding(data.begin(), data.end());
  support::for_each_number(block, 0, data.size(), [&](const Member& number, std::uint64_t at) {
    std::fill_n(&padding[at], size_of(number.scalar), std::byte{0});
  });
  return std::ranges::all_of(padding, [](std::byte byte) { return byte == std::byte{0}; });
}

bool fits_inline(const Member& block, std::span<const std::byte> data) {
  std::size_t count = 0;
  bool has_nan = false;
  support::for_each_number(block, 0, data.size(), [&](const Member& number, std::uint64_t at) {
    if (++count <= toml::most_inline)
      has_nan = has_nan || std::isnan(support::load_double(number.scalar, &data[at]));
  });
  return count <= toml::most_inline && !has_nan;
}

bool fits_inline(Scalar scalar, std::span<const std::byte> data) {
  const Member array{.shape = Member::Shape::array,
                     .stride = static_cast<std::uint32_t>(size_of(scalar)),
                     .members = {{.scalar = scalar}}};
  return data.size() <= toml::most_inline * array.stride && fits_inline(array, data);
}

}  // namespace crosskern::detail
