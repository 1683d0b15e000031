#include "record/named.hpp"

#include <algorithm>
#include <charconv>

#include "record/host_types.hpp"
#include "record/members.hpp"
#include "support/blocks.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/number.hpp"
#include "support/resources.hpp"
#include "support/round.hpp"
#include "support/suggest.hpp"

namespace crosskern::detail {
namespace {

using Shape = Member::Shape;
using support::fail;

std::size_t find_resource(const Program& program, const std::string& name) {
  const std::vector<Resource>& resources = program.reflection().interface.resources;
  const auto found = support::find_resources(program.reflection().interface, name);
  if (found.size() == 1) return found[0].index;
  std::vector<std::string> known;
  for (const Resource& each : resources) {
    known.push_back(each.name);
    known.insert(known.end(), each.aliases.begin(), each.aliases.end());
  }
  if (found.empty()) {
    fail(Errc::invalid_argument, "{}: no resource '{}'{}", program.name(), name,
         support::suggest(name, known));
  }
  const auto spell = [&](const Resource& each) {
    return fmt::format("{} '{}' at {}.{}", crosskern::name(each.kind), each.name, each.set,
                       each.binding.value_or(0));
  };
  fail(Errc::invalid_argument, "{}: '{}' could be {} or {}", program.name(), name,
       spell(resources[found[0].index]), spell(resources[found[1].index]));
}

void require_fit(const Program& program, const Resource& resource, const Binding& binding) {
  const auto* texels = std::get_if<Texels>(&binding);
  const auto* buffer = texels != nullptr ? &texels->buffer : std::get_if<AnyBuffer>(&binding);
  if (buffer == nullptr || !resource.used || resource.declarations.empty()) return;
  const auto fault = loose_fault(Handles::element(*buffer), resource);
  if (!fault) return;
  fail(Errc::invalid_argument,
       "{}: '{}' does not fit '{}': it has {}; bind it as<std::byte>() if its bytes are meant",
       program.name(), buffer->label(), resource.name, *fault);
}

// A block that values can be set in.
struct Target {
  std::size_t index;  // As Reads counts.
  const Member* block;
  std::vector<std::string> names;
  Bytes* bytes;  // Null when a buffer is bound instead.
  std::string place;
  std::vector<bool> is_set;  // Of each byte.
};

class Packer {
 public:
  Packer(const std::string& shader, std::string_view path, Target& target)
      : shader_(shader), path_(path), target_(target) {}

  // Follows the rest of a path, such as "[2].colour", and stores the value there.
  void set(const Member& member, std::uint64_t offset, std::string_view rest, const Value& value) {
    const auto [part, at] = follow(member, offset, rest);
    pack(*part, at, value);
  }

  std::pair<const Member*, std::uint64_t> follow(const Member& member, std::uint64_t offset,
                                                 std::string_view rest) {
    if (rest.empty()) return {&member, offset};
    const std::string_view step = rest.substr(0, rest.find_first_of(".[", 1));
    rest.remove_prefix(step.size());
    if (member.shape == Shape::structure && step[0] == '.') {
      std::vector<std::string> known;
      for (const Member& part : member.members) {
        if (part.name == step.substr(1)) return follow(part, offset + part.offset, rest);
        known.push_back(part.name);
      }
      refuse(fmt::format("{} has no member '{}'{}", member.type, step.substr(1),
                         support::suggest(step.substr(1), known)));
    }
    std::uint64_t index = 0;
    const auto parsed = std::from_chars(step.begin() + 1, step.end(), index);
    if (step[0] != '[' || parsed.ec != std::errc() ||
        std::string_view(parsed.ptr, step.end()) != "]" || index >= member.count) {
      refuse(fmt::format("{} has no part {}", member.type, step));
    }
    return follow(member.members[0], offset + index * member.stride, rest);
  }

 private:
  void pack(const Member& member, std::uint64_t offset, const Value& value) {
    const auto* list = std::get_if<Value::List>(&value.get());
    const std::span<const Value> items = list != nullptr ? std::span(*list) : std::span(&value, 1);
    const bool flat = std::ranges::none_of(
        items, [](const Value& item) { return std::holds_alternative<Value::List>(item.get()); });
    const bool is_struct = member.shape == Shape::structure;
    const std::uint64_t expected = flat        ? support::count_numbers(member)
                                   : is_struct ? member.members.size()
                                               : member.count;
    if (items.size() != expected) {
      refuse(fmt::format("{} takes {} {}, not {}", member.type, expected,
                         flat ? "numbers" : "parts", items.size()));
    }
    if (!flat) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        const Member& part = member.members[is_struct ? i : 0];
        pack(part, offset + (is_struct ? part.offset : i * member.stride), items[i]);
      }
      return;
    }
    const std::vector<Leaf> leaves = leaves_of(member, offset);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::uint64_t at = leaves[i].offset;
      if (!support::store_number(items[i], leaves[i].scalar, target_.bytes->data() + at))
        refuse(fmt::format("{} cannot hold {}", member.type, to_string(items[i])));
      target_.is_set[at] = true;
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    fail(Errc::invalid_argument, "{}: cannot set '{}': {}", shader_, path_, cause);
  }

  const std::string& shader_;
  std::string_view path_;
  Target& target_;
};

// The first part of `member` that is not set, as the rest of a path. An array may leave out whole
// elements, since shaders often read only as many as a count says.
std::optional<std::string> find_unset(const Member& member, std::uint64_t offset,
                                      const std::vector<bool>& is_set) {
  if (support::count_numbers(member) == 0) return std::nullopt;
  if (member.shape == Shape::scalar)
    return is_set[offset] ? std::nullopt : std::optional<std::string>("");
  const bool is_struct = member.shape == Shape::structure;
  std::optional<std::string> found;
  bool any = false;
  for (std::size_t i = 0; i < (is_struct ? member.members.size() : member.count); ++i) {
    const Member& part = member.members[is_struct ? i : 0];
    const auto rest =
        find_unset(part, offset + (is_struct ? part.offset : i * member.stride), is_set);
    const bool untouched = rest && rest->empty();
    any = any || !untouched;
    if (rest && !found && (!untouched || member.shape != Shape::array))
      found = (is_struct ? "." + part.name : fmt::format("[{}]", i)) + *rest;
  }
  return any ? found : "";
}

// The array element that `path` names by a constant index and that is not set, as the rest of a
// path. Behind an index that is no constant, only the elements that are set count.
std::optional<std::string> find_unset_read(const Member& member, std::uint64_t offset,
                                           std::span<const Path::value_type> path,
                                           const std::vector<bool>& is_set) {
  if (path.empty() || member.members.empty()) return std::nullopt;
  const bool is_struct = member.shape == Shape::structure;
  const std::uint64_t count = is_struct ? member.members.size() : member.count;
  for (std::uint64_t i = path[0].value_or(0); i < count && i == path[0].value_or(i); ++i) {
    const Member& part = member.members[is_struct ? i : 0];
    const std::uint64_t at = offset + (is_struct ? part.offset : i * member.stride);
    std::string step = is_struct ? "." + part.name : fmt::format("[{}]", i);
    if (!is_struct && find_unset(part, at, is_set) == "") {
      if (path[0]) return step;
    } else if (const auto rest = find_unset_read(part, at, path.subspan(1), is_set)) {
      return step + *rest;
    }
  }
  return std::nullopt;
}

void require_constant_reads(const Program& program, Reads& reads, const Target& target) {
  const auto has_gap = [&](const Member& member) {
    const auto is_unset = [&](const Leaf& leaf) { return !target.is_set[leaf.offset]; };
    return member.used && (member.shape == Shape::array || member.shape == Shape::structure) &&
           std::ranges::any_of(leaves_of(member, member.offset), is_unset);
  };
  if (target.bytes == nullptr || std::ranges::none_of(target.block->members, has_gap)) return;
  for (const Path& path : reads.of(program, target.index)) {
    if (const auto unset = find_unset_read(*target.block, 0, path, target.is_set)) {
      fail(Errc::invalid_argument, "{}: the shader reads '{}' of block '{}', which is not set",
           target.place, unset->substr(1), target.block->name);
    }
  }
}

// The rest of `path` after the name that it starts with.
std::optional<std::string_view> after(std::string_view path, std::string_view name) {
  if (name.empty() || !path.starts_with(name)) return std::nullopt;
  path.remove_prefix(name.size());
  return path.empty() || path[0] == '.' || path[0] == '[' ? std::optional(path) : std::nullopt;
}

struct Match {
  Target* target;
  const Member* member;  // One of the block's, or the whole block.
  std::string_view rest;
};

// Never empty.
std::vector<Match> match_path(const std::string& shader, std::vector<Target>& targets,
                              const std::string& path) {
  std::vector<Match> matches;
  for (Target& target : targets) {
    const std::vector<Member>& members = target.block->members;
    std::vector<std::string_view> paths{path};
    for (const std::string& name : target.names) {
      const auto rest = after(path, name);
      if (rest && rest->starts_with('.')) paths.push_back(rest->substr(1));
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (const std::string_view each : paths) {
        if (const auto rest = after(each, members[i].name))
          matches.push_back({&target, &members[i], *rest});
      }
    }
  }
  for (Target& target : targets) {
    if (matches.empty() && std::ranges::count(target.names, path) > 0) {
      matches.push_back({&target, target.block, ""});
    }
  }
  if (matches.empty()) {
    std::vector<std::string> known;
    for (const Target& target : targets) {
      for (const Member& member : target.block->members) known.push_back(member.name);
    }
    fail(Errc::invalid_argument, "{}: no push constant or uniform '{}'{}", shader, path,
         support::suggest(path, known));
  }
  return matches;
}

void set_value(const std::string& shader, std::vector<Target>& targets, const std::string& path,
               const Value& value) {
  std::vector<Match> matches = match_path(shader, targets, path);
  const std::string bound_block = matches[0].target->block->name;
  std::erase_if(matches, [](const Match& match) { return match.target->bytes == nullptr; });
  if (matches.empty()) {
    fail(Errc::invalid_argument, "{}: cannot set '{}', since its block '{}' is bound to a buffer",
         shader, path, bound_block);
  }
  if (matches.size() > 1) {
    fail(Errc::invalid_argument, "{0}: '{1}' could be '{2}.{1}' or '{3}.{1}'", shader, path,
         matches[0].target->block->name, matches[1].target->block->name);
  }
  const auto [target, member, rest] = matches[0];
  Packer(shader, path, *target)
      .set(*member, member == target->block ? 0 : member->offset, rest, value);
}

std::vector<Target> targets_of(const Program& program, Supplied& supplied) {
  const Reflection& reflection = program.reflection();
  std::vector<Target> targets;
  if (const auto& block = reflection.interface.push_constants) {
    targets.push_back({Reads::push_constants,
                       &*block,
                       {block->name, reflection.push_instance},
                       &supplied.push,
                       reflection.push_place});
  }
  for (std::size_t i = 0; i < supplied.bindings.size(); ++i) {
    const Resource& resource = program.resource(i);
    if (resource.kind != ResourceKind::uniform_buffer || resource.count != 1) continue;
    Bytes* bytes = supplied.bindings[i].empty() ? &supplied.values[i] : nullptr;
    if (bytes != nullptr)
      bytes->resize(std::max(resource.block.size, reflection.details[i].needed_size));
    targets.push_back({i, &resource.block, resource.aliases, bytes, reflection.details[i].place});
    targets.back().names.push_back(resource.name);
  }
  return targets;
}

}  // namespace

const Member& find_value(const Program& program, const std::string& path) {
  Supplied nothing(program);
  std::vector<Target> targets = targets_of(program, nothing);
  const auto [target, member, rest] = match_path(program.name(), targets, path)[0];
  return *Packer(program.name(), path, *target).follow(*member, 0, rest).first;
}

Supplied supply_by_name(const Program& program, Reads& reads, const Arguments& arguments) {
  const Reflection& reflection = program.reflection();
  Supplied supplied(program);
  for (const auto& [name, elements] : Handles::bindings(arguments)) {
    const std::size_t index = find_resource(program, name);
    for (const Binding& element : elements) require_fit(program, program.resource(index), element);
    supplied.bindings[index] = elements;
  }

  std::vector<Target> targets = targets_of(program, supplied);
  for (Target& target : targets) {
    if (target.bytes == nullptr) continue;
    target.is_set.resize(target.bytes->size());
    for (const Member& member : target.block->members) {
      if (!member.initializer) continue;
      Packer(program.name(), member.name, target)
          .set(member, member.offset, "", *member.initializer);
    }
  }

  if (const auto& bytes = Handles::push_constants(arguments); bytes && !bytes->empty()) {
    if (!reflection.interface.push_constants) {
      fail(Errc::invalid_argument, "{}: it has no push constants to set", program.name());
    }
    // A host's struct may be padded at its end, to the alignment of a vec4.
    if (bytes->size() > support::round_up(supplied.push.size(), 16)) {
      fail(Errc::invalid_argument, "{}: {} bytes do not fit in the {} of its push constants '{}'",
           program.name(), bytes->size(), supplied.push.size(), targets[0].block->name);
    }
    std::copy_n(bytes->begin(), std::min(bytes->size(), supplied.push.size()),
                supplied.push.begin());
    for (const Member& member : targets[0].block->members) {
      if (member.offset + member.size <= bytes->size())
        std::fill_n(targets[0].is_set.begin() + member.offset, member.size, true);
    }
  }
  for (const auto& [path, value] : Handles::values(arguments))
    set_value(program.name(), targets, path, value);

  for (const Target& target : targets) {
    for (const Member& member : target.block->members) {
      if (!member.used || target.bytes == nullptr) continue;
      const auto rest = find_unset(member, member.offset, target.is_set);
      if (!rest) continue;
      if (!rest->empty()) {
        fail(Errc::invalid_argument,
             "{}: the shader reads '{}' ({}) of block '{}', and its part '{}{}' is not set",
             target.place, member.name, member.type, target.block->name, member.name, *rest);
      }
      fail(Errc::invalid_argument, "{}: the shader reads '{}' ({}) of block '{}', which is {}",
           target.place, member.name, member.type, target.block->name,
           target.bytes == &supplied.push ? "not set" : "neither set nor bound");
    }
    require_constant_reads(program, reads, target);
  }
  return supplied;
}

}  // namespace crosskern::detail
