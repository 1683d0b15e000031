#include "cli/starter_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <vector>

#include "conformance/readers/script.hpp"

namespace crosskern::cli {
namespace {

constexpr std::uint64_t least_elements = 1024;

std::string quote(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const bool plain = c != '"' && c != '\\' && c != 0x7f && static_cast<unsigned char>(c) >= ' ';
    out += plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return out + '"';
}

std::string key(std::string_view text) {
  const auto bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && std::ranges::all_of(text, bare) ? std::string(text) : quote(text);
}

std::string path_list(const std::vector<std::string>& paths) {
  std::vector<std::string> quoted;
  for (const std::string& path : paths)
    quoted.push_back(quote(std::filesystem::absolute(path).lexically_normal().string()));
  return quoted.size() == 1 ? quoted[0] : fmt::format("[{}]", fmt::join(quoted, ", "));
}

void collect_scalars(const Member& member, std::set<Scalar>& scalars) {
  if (member.shape == Member::Shape::scalar) scalars.insert(member.scalar);
  for (const Member& part : member.members) collect_scalars(part, scalars);
}

/// Ones, since a zero is so often a divisor, a stride or a loop's step.
std::string ones(const Member& member) {
  if (member.shape == Member::Shape::scalar) {
    return member.type == "bool" ? "true" : is_float(member.scalar) ? "1.0" : "1";
  }
  std::vector<std::string> parts;
  for (const Member& part : member.members) parts.push_back(ones(part));
  if (member.shape != Member::Shape::structure) parts.resize(member.count, std::string(parts[0]));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

Format format_for(const Resource& resource) {
  if (resource.format) return *resource.format;
  return resource.sampled == Scalar::f32   ? Format::rgba32f
         : resource.sampled == Scalar::i32 ? Format::rgba32i
                                           : Format::rgba32ui;
}

/// Floats that the shader reads are random. Integers stay zero, as they may be indices or counts.
std::string contents(const Resource& resource, Scalar stored, bool real, std::size_t seed) {
  if (!reads(resource.access) || !real) return "";
  return fmt::format("random = {{ seed = {}{} }}\n", seed,
                     is_float(stored) ? ", min = 0.0, max = 1.0" : "");
}

std::string declare(const Resource& resource, const std::string& title, const Interface& interface,
                    std::size_t seed) {
  const auto& [x, y, z] = interface.group_size;
  const std::uint64_t elements = std::max<std::uint64_t>(least_elements, std::uint64_t{x} * y * z);
  const FormatInfo& format = describe(format_for(resource));
  const bool real = format.sampled == Scalar::f32 && !conformance::is_packed(format_for(resource));
  switch (resource.kind) {
    case ResourceKind::storage_buffer:
    case ResourceKind::uniform_buffer: {
      std::set<Scalar> scalars;
      collect_scalars(resource.block, scalars);
      const Scalar type = scalars.size() == 1 ? *scalars.begin() : Scalar::u32;
      std::uint64_t bytes = resource.block.size;
      for (const Member& member : resource.block.members) {
        if (member.shape == Member::Shape::array && member.count == 0)
          bytes = member.offset + elements * member.stride;
      }
      return fmt::format("[buffers.{}]\ntype = \"{}\"\ncount = {}\n{}", key(title), name(type),
                         (bytes + size_of(type) - 1) / size_of(type),
                         contents(resource, type, is_float(type), seed));
    }
    case ResourceKind::storage_texel_buffer:
    case ResourceKind::sampled_texel_buffer:
      return fmt::format("[buffers.{}]\ntype = \"{}\"\nformat = \"{}\"\ncount = {}\n{}", key(title),
                         name(format.stored), format.name, elements * format.channels,
                         contents(resource, format.stored, real, seed));
    case ResourceKind::sampler:
      return fmt::format("[samplers.{}]\nfilter = \"nearest\"\n", key(title));
    default: break;
  }
  const std::array sides{std::max(x, 16U), std::max(y, 16U), std::max(z, 4U)};
  return fmt::format(
      "[images.{}]\nformat = \"{}\"\nsize = [{}]\n{}", key(title), format.name,
      fmt::join(sides.begin(), sides.begin() + std::clamp(resource.dimensions, 1U, 3U), ", "),
      contents(resource, format.stored, real, seed));
}

std::string params(const Interface& interface) {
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
  for (const auto& [block, member] : members) {
    text += fmt::format(
        "{} = {}  # {}\n",
        key(names.count(member->name) > 1 ? block + "." + member->name : member->name),
        member->initializer ? to_string(*member->initializer) : ones(*member), member->type);
  }
  return text.empty() ? "" : "\n[steps.params]\n" + text;
}

bool nameless(const Member& block) {
  return std::ranges::any_of(block.members,
                             [](const Member& member) { return member.name.empty(); });
}

}  // namespace

std::string starter_case(const Interface& interface, const Options& options,
                         const Constants& constants) {
  std::string text =
      "# A starter case: the data is made up, and one work group runs.\nformat = 1\n";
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
      text += "\n" + declare(resource, title, interface, titles.size());
      elements.push_back(quote(title));
      if (writes(resource.access) && written.empty()) written = title;
    }
    binds += fmt::format(
        "{} = {}\n", key(conformance::bind_name(interface, resource)),
        resource.count == 1 ? elements[0] : fmt::format("[{}]", fmt::join(elements, ", ")));
  }

  text += fmt::format("\n[[steps]]\nshader = {}\n", path_list(options.paths));
  if (options.entry != "main") text += fmt::format("entry = {}\n", quote(options.entry));
  if (!options.include_dirs.empty())
    text += fmt::format("include_dirs = {}\n", path_list(options.include_dirs));
  if (interface.push_constants && nameless(*interface.push_constants)) {
    text += fmt::format("push_constants = [{}]\n",
                        fmt::join(std::vector<int>(interface.push_constants->size), ", "));
  }
  text += "groups = [1, 1, 1]\n";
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
    text += fmt::format("{} = {}  # {}\n", key(constant.name.empty() ? id : constant.name),
                        to_string(given != constants.end() ? given->second : constant.value),
                        constant.type);
  }
  if (!binds.empty()) text += "\n[steps.bind]\n" + binds;
  text += params(interface);
  if (!written.empty()) {
    text += fmt::format(
        "\n# Without an expectation, the backends are only compared with each other.\n"
        "# [expect.{}]\n# file = \"expected.npy\"\n# ulp = 4\n",
        key(written));
  }
  return text;
}

}  // namespace crosskern::cli
