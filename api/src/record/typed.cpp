#include "record/typed.hpp"

#include <algorithm>

#include "frontend/notes.hpp"
#include "program/usage.hpp"
#include "record/host_types.hpp"
#include "record/members.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

using Kind = Field::Kind;

bool serves(Kind field, ResourceKind resource) {
  switch (resource) {
    case ResourceKind::storage_buffer: return field == Kind::buffer;
    case ResourceKind::uniform_buffer: return field == Kind::block || field == Kind::uniforms;
    case ResourceKind::storage_image:
    case ResourceKind::texture: return field == Kind::image;
    case ResourceKind::sampled_image: return field == Kind::sampled;
    case ResourceKind::sampler: return field == Kind::sampler;
    default: return field == Kind::texels;
  }
}

std::string_view spell(Kind kind) {
  switch (kind) {
    case Kind::value: return "a value";
    case Kind::block: return "a nested struct";
    case Kind::buffer: return "a buffer";
    case Kind::uniforms: return "InUniforms";
    case Kind::image: return "an image";
    case Kind::sampled: return "Sampled";
    case Kind::sampler: return "InSampler";
    case Kind::texels: break;
  }
  return "texels";
}

class Planner {
 public:
  explicit Planner(const Program& program) : program_(program) {}

  FieldPlan plan(const std::vector<Field>& fields) {
    const Interface& interface = program_.reflection().interface;
    const Member* value_block = interface.push_constants ? &*interface.push_constants : nullptr;
    std::size_t value_target = FieldPlan::push;
    for (std::size_t i = 0; i < interface.resources.size(); ++i) {
      if (value_block == nullptr && interface.resources[i].name == loose_uniform_block) {
        value_block = &interface.resources[value_target = i].block;
      } else {
        resources_.push_back(i);
      }
    }
    require_order();
    const auto values =
        static_cast<std::size_t>(std::ranges::count(fields, Kind::value, &Field::kind));
    std::vector<std::string> names;
    for (const std::size_t i : resources_) names.push_back(interface.resources[i].name);
    require_count("resource fields", fields.size() - values, "resources", names);
    require_count("value fields", values, "push constants", member_names(value_block));

    std::size_t next_resource = 0;
    std::size_t next_value = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string label = describe(fields[i], i);
      if (fields[i].kind == Kind::value) {
        add_value(fields[i], label, *value_block, next_value++, value_target);
      } else {
        add_resource(fields[i], label, resources_[next_resource++]);
      }
    }
    if (const auto misplaced = find_misplaced(host_names_, shader_names_)) {
      refuse("field '{}' stands where the shader has '{}', and '{}' comes elsewhere",
             misplaced->host.text, misplaced->instead, misplaced->shader.text);
    }
    return std::move(plan_);
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    support::fail(Errc::interface_mismatch, "{}: {}", program_.name(),
                  fmt::format(format, std::forward<Args>(args)...));
  }

  static std::string describe(const Field& field, std::size_t index) {
    return field.name.empty() ? fmt::format("field {}", index)
                              : fmt::format("field {} '{}'", index, field.name);
  }

  static std::vector<std::string> member_names(const Member* block) {
    std::vector<std::string> names;
    for (std::size_t i = 0; block != nullptr && i < block->members.size(); ++i)
      names.push_back(block->members[i].name);
    return names;
  }

  void require_order() const {
    for (std::size_t i = 1; i < resources_.size(); ++i) {
      const Resource& a = program_.resource(resources_[i - 1]);
      const Resource& b = program_.resource(resources_[i]);
      if (a.binding && b.binding && (a.set != b.set || a.binding != b.binding)) continue;
      refuse(
          "'{}' and '{}' have no order for a struct's fields to follow; give each a binding of its "
          "own, or bind by name",
          a.name, b.name);
    }
  }

  void require_count(std::string_view ours, std::size_t count, std::string_view theirs,
                     const std::vector<std::string>& names) const {
    if (count == names.size()) return;
    std::string list;
    for (const std::string& name : names) list += (list.empty() ? ": " : ", ") + name;
    refuse("the struct has {} {}, but the shader has {} {}{}", count, ours, names.size(), theirs,
           list);
  }

  void add_value(const Field& field, const std::string& label, const Member& block,
                 std::size_t index, std::size_t target) {
    const Member& member = block.members[index];
    // The values of all blocks are numbered in one sequence, so that a name is found in any of
    // them.
    const auto note = [&](std::vector<Name>& all, std::string_view own, std::vector<Name> inner) {
      inner.insert(inner.begin(), {own, 0});
      for (const Name& each : inner) all.push_back({each.text, plan_.moves.size() + each.leaf});
    };
    note(host_names_, field.name, field.element.names);
    note(shader_names_, member.name, outline_of(member).names);
    const std::vector<Leaf> leaves = leaves_of(member, member.offset);
    const std::vector<Leaf>& given = field.element.leaves;
    if (!std::ranges::equal(leaves, given, {}, &Leaf::scalar, &Leaf::scalar)) {
      refuse("{} holds {} x {}, but '{}' is a {}", label, given.size(),
             given.empty() ? "nothing" : name(given[0].scalar), member.name, member.type);
    }
    if (!std::ranges::equal(given, leaves, std::not_fn(is_transposed)))
      refuse("{} holds a matrix of another shape than '{}', a {}", label, member.name, member.type);
    for (const Leaf& leaf : leaves)
      plan_.moves.push_back({target, leaf.offset, size_of(leaf.scalar)});
  }

  // How well a field's name matches a resource: 0 for not at all, and 2 for the same spelling.
  int likeness(std::size_t index, std::string_view name) const {
    const Resource& resource = program_.resource(index);
    std::vector<std::string> names = resource.aliases;
    names.push_back(resource.name);
    for (const auto& [block, instance] : resource.declarations) {
      if (resource.kind != ResourceKind::storage_buffer && block.members.size() > 1) continue;
      for (const Member& member : block.members) names.push_back(member.name);
    }
    if (name.empty()) return 0;
    if (std::ranges::count(names, name) > 0) return 2;
    return std::ranges::count(names, folded(name), folded) > 0 ? 1 : 0;
  }

  void add_resource(const Field& field, const std::string& label, std::size_t index) {
    const Resource& resource = program_.resource(index);
    const ResourceDetails& details = program_.reflection().details[index];
    for (const std::size_t other : resources_) {
      if (likeness(other, field.name) <= likeness(index, field.name)) continue;
      refuse("{} stands where the shader has '{}', and '{}' comes elsewhere", label, resource.name,
             program_.resource(other).name);
    }
    if (!serves(field.kind, resource.kind)) {
      refuse("{} is {}, but '{}' is a {}", label, spell(field.kind), resource.name,
             name(resource.kind));
    }
    if (resource.count != 0 && field.count != resource.count) {
      refuse("{} has {} elements, but '{}' has {}", label, field.count, resource.name,
             resource.count);
    }
    if ((field.access | resource.access) != field.access) {
      refuse("{} allows {}, but the shader's access to '{}' is {}", label, name(field.access),
             resource.name, name(resource.access));
    }
    if ((field.access & (details.declared | resource.access)) != field.access) {
      refuse("{} is for {}, but '{}' is declared for {} only", label, name(field.access),
             resource.name, name(details.declared));
    }
    if (field.kind == Kind::block) {
      require_count("fields in " + label, field.members.size(),
                    "members in '" + resource.name + "'", member_names(&resource.block));
      for (std::size_t i = 0; i < field.members.size(); ++i) {
        add_value(field.members[i], describe(field.members[i], i) + " of " + label, resource.block,
                  i, index);
      }
      return;
    }
    const auto fits = [&](const Declaration& each) {
      return !exact_fault(field.element, each.block);
    };
    if (field.element.size != 0 && std::ranges::none_of(resource.declarations, fits)) {
      refuse("{} does not fit '{}': it has {}", label, resource.name,
             *exact_fault(field.element, resource.block));
    }
    plan_.resources.insert(plan_.resources.end(), field.count, index);
  }

  const Program& program_;
  std::vector<std::size_t> resources_;
  std::vector<Name> host_names_;
  std::vector<Name> shader_names_;
  FieldPlan plan_;
};

}  // namespace

FieldPlan plan_fields(const Program& program, const std::vector<Field>& fields) {
  return Planner(program).plan(fields);
}

void supply_fields(const Program& program, const FieldPlan& plan, const FieldValues& values,
                   Supplied& supplied) {
  for (std::size_t i = 0; i < plan.resources.size(); ++i) {
    supplied.bindings[plan.resources[i]].push_back(values.bindings[i]);
  }
  const std::byte* next = values.numbers.data();
  for (const auto& [resource, offset, size] : plan.moves) {
    Bytes& bytes = resource == FieldPlan::push ? supplied.push : supplied.values[resource];
    if (bytes.empty()) bytes.resize(program.resource(resource).block.size);
    std::copy_n(next, size, bytes.data() + offset);
    next += size;
  }
}

}  // namespace crosskern::detail
