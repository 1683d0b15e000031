#include "cli/starter/starter_case.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>
#include <vector>

#include "cli/starter/sizes.hpp"
#include "conformance/case/data/layout.hpp"
#include "conformance/case/inputs.hpp"
#include "conformance/import/script.hpp"
#include "support/file.hpp"
#include "support/number.hpp"
#include "support/toml_text.hpp"

namespace crosskern::cli {
namespace {

namespace fs = std::filesystem;
using support::toml::key;
using support::toml::quote;

/// Random integers stay this small, as they may be indices or counts.
constexpr int largest_integer = 15;
/// As a factor it changes the data, and as a threshold it splits it.
constexpr double usual_float = 0.5;

std::string path_list(const std::vector<std::string>& given,
                      const std::optional<fs::path>& folder) {
  std::vector<fs::path> paths;
  for (const fs::path path : given) {
    const fs::path relative = support::seen_from(folder.value_or("."), path);
    const bool stays = !folder && path.is_absolute() && *relative.begin() == "..";
    paths.push_back(stays ? path : relative);
  }
  return support::toml::paths(paths);
}

/// The buffer that a parameter's addresses lead to.
std::string target_of(const Member& parameter) { return "at_" + parameter.name; }

void find_targets(const Member& parameter, const Member& part, std::set<std::string>& targets) {
  if (part.is_address) targets.insert(target_of(parameter));
  for (const Member& each : part.members)
    find_targets(part.shape == Member::Shape::structure ? each : parameter, each, targets);
}

std::string made_up(const Member& parameter, const Member& part, const Sizes& sizes,
                    std::uint32_t component = 0) {
  if (part.shape == Member::Shape::scalar) {
    if (part.is_address) return fmt::format("{{ address_of = {} }}", quote(target_of(parameter)));
    if (part.type == "bool") return "true";
    if (is_float(part.scalar)) {
      return sizes.holds_size(parameter) ? fmt::format("{}.0", sizes.value(parameter, component))
                                         : fmt::format("{}", usual_float);
    }
    const std::uint64_t largest = size_of(part.scalar) == 1   ? INT8_MAX
                                  : size_of(part.scalar) == 2 ? INT16_MAX
                                                              : INT32_MAX;
    return std::to_string(std::min(sizes.value(parameter, component), largest));
  }
  std::vector<std::string> parts;
  if (part.shape == Member::Shape::structure) {
    for (const Member& field : part.members) parts.push_back(made_up(field, field, sizes));
  }
  for (std::uint32_t i = 0; part.shape != Member::Shape::structure && i < part.count; ++i)
    parts.push_back(made_up(parameter, part.members[0], sizes, i));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

/// A step that repeats `bytes` through `size` bytes of a buffer.
std::string fill_step(const std::string& title, std::uint64_t offset, std::uint64_t size,
                      const conformance::Bytes& bytes, const std::string& label) {
  return fmt::format(
      "\n[[steps]]\nlabel = {}\nfill.target = {{ buffer = {}, offset = {}, size = {} }}\n"
      "fill.bytes = {}\n",
      quote(label), quote(title), offset, size, support::toml::numbers(Scalar::u8, bytes));
}

/// The members before a block's unsized array, as bytes. In a buffer that the shader writes, an
/// integer that bounds nothing may be a counter, and starts at zero.
conformance::Bytes head_bytes(const Member& block, std::uint64_t size, bool written,
                              const Sizes& sizes) {
  conformance::Bytes bytes(size);
  for (const Member& member : block.members) {
    if (written && !is_float(member.scalar) && !sizes.is_bound(member)) continue;
    std::uint32_t component = 0;
    conformance::for_each_number(member, member.offset, size, [&](const Member& number, auto at) {
      const bool real = is_float(number.scalar) && !sizes.holds_size(member);
      const Value value = real ? Value(usual_float) : Value(sizes.value(member, component++));
      (void)support::store_number(value, number.scalar, &bytes[at]);
    });
  }
  return bytes;
}

/// Elements that mix types, which `random` cannot make: floats in (0, 1) and small integers.
conformance::Bytes mixed_elements(const Member& array, std::uint64_t count) {
  conformance::Bytes bytes(count * array.stride);
  int turn = 0;
  conformance::for_each_number(array, 0, bytes.size(), [&](const Member& number, auto at) {
    turn = (turn + 7) % largest_integer;
    const Value value = is_float(number.scalar) ? Value((turn + 1) / 16.0) : Value(turn);
    (void)support::store_number(value, number.scalar, &bytes[at]);
  });
  return bytes;
}

Format format_for(const Resource& resource) {
  if (resource.format) return *resource.format;
  return resource.sampled == Scalar::f32   ? Format::rgba32f
         : resource.sampled == Scalar::i32 ? Format::rgba32i
                                           : Format::rgba32ui;
}

/// What the shader reads is random, in the whole range of a normalized format if `whole_range`.
std::string contents(const Resource& resource, Scalar stored, bool whole_range, std::size_t seed) {
  if (!reads(resource.access)) return "";
  return fmt::format("random = {{ seed = {}{} }}\n", seed,
                     is_float(stored) ? ", min = 0.0, max = 1.0"
                     : whole_range    ? ""
                                      : fmt::format(", min = 0, max = {}", largest_integer));
}

bool only_data(const Member& block) {
  return std::ranges::all_of(
      block.members, [](const Member& member) { return member.shape == Member::Shape::array; });
}

/// The array that ends a block, unless the block is nothing but arrays of one type.
const Member* data_array(const Member& block) {
  if (const Member* unsized = conformance::unsized_array(block)) return unsized;
  if (block.members.empty() || block.members.back().shape != Member::Shape::array) return nullptr;
  return only_data(block) && conformance::scalars_in(block).size() == 1 ? nullptr
                                                                        : &block.members.back();
}

/// `steps` gets those that set what the table of the buffer cannot.
std::string declare_block(const Resource& resource, const std::string& title, const Sizes& sizes,
                          std::size_t seed, std::string& steps) {
  const Member& block = resource.block;
  const Member* array = data_array(block);
  const std::vector<Scalar> scalars = conformance::scalars_in(array != nullptr ? *array : block);
  const Scalar type = scalars.size() == 1 ? scalars[0] : Scalar::u32;
  const std::uint64_t head = array != nullptr ? array->offset : block.size;
  const std::uint64_t length =
      array != nullptr && array->count != 0 ? array->count : sizes.elements(resource);
  const std::uint64_t tail = array != nullptr ? length * array->stride : 0;
  const bool random = scalars.size() == 1 && (array != nullptr || only_data(block));
  constexpr std::uint64_t longest_listed = 4096;  // Bytes that a step spells out.
  if (reads(resource.access) && head != 0 && head <= longest_listed &&
      (array != nullptr || !random)) {
    steps += fill_step(title, 0, head, head_bytes(block, head, writes(resource.access), sizes),
                       "set the fixed members of " + title);
  }
  if (reads(resource.access) && array != nullptr && !random && array->stride <= longest_listed) {
    steps +=
        fill_step(title, head, tail, mixed_elements(*array, std::gcd(length, std::uint64_t{4})),
                  "fill " + array->name);
  }
  return fmt::format("[buffers.{}]\ntype = \"{}\"\ncount = {}\n{}", key(title), name(type),
                     (head + tail + size_of(type) - 1) / size_of(type),
                     random ? contents(resource, type, false, seed) : "");
}

std::string declare(const Resource& resource, const std::string& title, const Sizes& sizes,
                    std::size_t seed, std::string& steps) {
  const FormatInfo& format = describe(resource.compares ? Format::depth16 : format_for(resource));
  const char* depth_test = resource.compares ? "compare = \"less\"\n" : "";
  const bool real = format.sampled == Scalar::f32;
  switch (resource.kind) {
    case ResourceKind::storage_buffer:
    case ResourceKind::uniform_buffer: return declare_block(resource, title, sizes, seed, steps);
    case ResourceKind::storage_texel_buffer:
    case ResourceKind::sampled_texel_buffer:
      return fmt::format("[buffers.{}]\ntype = \"{}\"\nformat = \"{}\"\ncount = {}\n{}", key(title),
                         name(format.stored), format.name,
                         sizes.elements(resource) * format.channels,
                         contents(resource, format.stored, real, seed));
    case ResourceKind::sampler:
      return fmt::format("[samplers.{}]\nfilter = \"nearest\"\n{}", key(title), depth_test);
    default: break;
  }
  std::vector<std::uint64_t> sides;
  for (std::uint32_t axis = 0; axis < std::clamp(resource.dimensions, 1U, 3U); ++axis)
    sides.push_back(sizes.side(resource.cube ? 0 : axis));
  const std::uint64_t layers = resource.cube ? 2 : sizes.side(resource.dimensions);
  return fmt::format("[images.{}]\nformat = \"{}\"\nsize = [{}]\n{}{}{}{}", key(title), format.name,
                     fmt::join(sides, ", "), resource.cube ? "cube = true\n" : "",
                     resource.layered ? fmt::format("layers = {}\n", layers) : "", depth_test,
                     contents(resource, format.stored, real, seed));
}

std::string params(const Interface& interface, const Sizes& sizes) {
  std::vector<std::pair<std::string, const Member*>> members;
  std::multiset<std::string> names;
  const auto add = [&](const std::string& block_name, const Member& block, bool wanted) {
    for (const Member& member : block.members) {
      names.insert(member.name);
      if (wanted && member.used && !member.name.empty()) members.emplace_back(block_name, &member);
    }
  };
  if (interface.push_constants)
    add(interface.push_constants->name, *interface.push_constants, true);
  for (const Resource& resource : interface.resources) {
    if (resource.kind == ResourceKind::uniform_buffer)
      add(resource.name, resource.block, resource.used && resource.count == 1);
  }
  std::string text;
  std::set<std::string> targets;
  for (const auto& [block, member] : members) {
    find_targets(*member, *member, targets);
    text += fmt::format(
        "{} = {}  # {}\n",
        key(names.count(member->name) > 1 ? block + "." + member->name : member->name),
        member->initializer && !sizes.is_bound(*member) ? support::toml::value(*member->initializer)
                                                        : made_up(*member, *member, sizes),
        member->type);
  }
  std::uint64_t count = 16;
  for (const std::uint64_t side : sizes.threads()) count *= side;
  for (const std::string& target : targets) {
    text += fmt::format(
        "\n[buffers.{}]  # An address does not say what it leads to.\ntype = \"f32\"\ncount = {}\n"
        "random = {{ seed = {} }}\n",
        key(target), count, text.size());
  }
  return text.empty() ? "" : "\n[steps.params]\n" + text;
}

bool nameless(const Member& block) {
  return std::ranges::any_of(block.members,
                             [](const Member& member) { return member.name.empty(); });
}

}  // namespace

std::string starter_case(const Shader& shader, const Options& options, const Constants& constants,
                         const std::optional<fs::path>& folder) {
  // The case states every constant, which sets a group size that shares an id with one.
  Constants stated = constants;
  for (const SpecializationConstant& constant : shader.reflect(constants).constants) {
    if (!constant.name.empty() && !stated.contains(std::to_string(constant.id)))
      stated.emplace(constant.name, constant.value);
  }
  const Interface interface = shader.reflect(stated);
  const Sizes sizes(interface, find_grid_use(shader.spirv(), interface.group_size));
  std::string text =
      "# A starter case: its data is made up, and its sizes are guessed from the shader.\n";
  std::string first_steps;
  std::string binds;
  std::string written;
  std::set<std::string> titles;
  for (const Resource& resource : interface.resources) {
    const bool by_params = resource.kind == ResourceKind::uniform_buffer && resource.count == 1 &&
                           !nameless(resource.block);
    if (!resource.used || by_params) continue;
    std::vector<std::string> elements;
    for (std::uint32_t i = 0; i < std::max(resource.count, 1U); ++i) {
      std::string title =
          resource.count == 1 ? resource.name : fmt::format("{}_{}", resource.name, i);
      while (!titles.insert(title).second) title += '_';
      text += "\n" + declare(resource, title, sizes, titles.size(), first_steps);
      elements.push_back(quote(title));
      if (writes(resource.access) && written.empty()) written = title;
    }
    binds += fmt::format(
        "{} = {}\n", key(conformance::bind_name(interface, resource)),
        resource.count == 1 ? elements[0] : fmt::format("[{}]", fmt::join(elements, ", ")));
  }

  text +=
      fmt::format("{}\n[[steps]]\nshader = {}\n", first_steps, path_list(options.paths, folder));
  if (options.entry != "main") text += fmt::format("entry = {}\n", quote(options.entry));
  if (!options.include_dirs.empty())
    text += fmt::format("include_dirs = {}\n", path_list(options.include_dirs, folder));
  if (!options.preamble.empty())
    text += fmt::format("preamble = {{ file = {} }}\n", path_list({options.preamble}, folder));
  if (!options.group_size.empty())
    text += fmt::format("group_size = [{}]\n", fmt::join(options.group_size, ", "));
  if (interface.push_constants && nameless(*interface.push_constants)) {
    const Member& block = *interface.push_constants;
    text += fmt::format(
        "push_constants = {}\n",
        support::toml::numbers(Scalar::u8, head_bytes(block, block.size, false, sizes)));
  }
  text += fmt::format("threads = [{}]\n", fmt::join(sizes.threads(), ", "));
  if (!options.defines.empty()) text += "\n[steps.defines]\n";
  for (const std::string& define : options.defines) {
    const std::size_t equals = define.find('=');
    text += fmt::format("{} = {}\n", key(define.substr(0, equals)),
                        quote(equals == std::string::npos ? "1" : define.substr(equals + 1)));
  }
  if (!interface.constants.empty()) text += "\n[steps.constants]\n";
  for (const SpecializationConstant& constant : interface.constants) {
    const std::string id = std::to_string(constant.id);
    const auto given = constants.contains(id) ? constants.find(id) : constants.find(constant.name);
    text += fmt::format(
        "{} = {}  # {}\n", key(constant.name.empty() ? id : constant.name),
        support::toml::value(given != constants.end() ? given->second : sizes.value(constant)),
        constant.type);
  }
  if (!binds.empty()) text += "\n[steps.bind]\n" + binds;
  text += params(interface, sizes);
  if (!written.empty()) {
    text += fmt::format(
        "\n# Without an expectation, the backends are only compared with each other.\n"
        "# [expect.{}]\n# file = \"expected.npy\"\n# ulp = 4\n",
        key(written));
  }
  return text;
}

}  // namespace crosskern::cli
