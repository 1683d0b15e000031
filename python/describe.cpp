// The library's plain structs as dicts.
#include "bindings.hpp"
#include "support/limits.hpp"

namespace crosskern::python {

nb::object to_object(const Value& value) {
  const auto convert = [](const auto& held) -> nb::object {
    if constexpr (requires { held.begin(); }) {
      nb::list items;
      for (const Value& item : held) items.append(to_object(item));
      return items;
    } else {
      return nb::cast(held);
    }
  };
  return std::visit(convert, value.get());
}

nb::dict to_dict(const Member& member) {
  nb::dict result;
  nb::list members;
  for (const Member& part : member.members) members.append(to_dict(part));
  result["name"] = member.name;
  result["type"] = member.type;
  result["scalar"] = name(member.scalar);
  result["is_struct"] = member.shape == Member::Shape::structure;
  result["is_array"] = member.shape == Member::Shape::array;
  result["is_address"] = member.is_address;
  result["offset"] = member.offset;
  result["size"] = member.size;
  result["count"] = member.count;
  result["stride"] = member.stride;
  result["members"] = members;
  return result;
}

nb::dict to_dict(const DeviceInfo& info) {
  nb::dict result;
  nb::set features;
  for (const Feature feature : info.features) features.add(name(feature));
  result["backend"] = name(info.backend);
  result["index"] = info.index;
  result["name"] = info.name;
  result["driver"] = info.driver;
  result["software"] = info.software;
  result["features"] = features;
  nb::set emulated;
  for (const Feature feature : info.emulated) emulated.add(name(feature));
  result["emulated"] = emulated;
  nb::set quirks;
  for (const std::string& quirk : info.quirks) quirks.add(quirk);
  result["quirks"] = quirks;
  result["api_version"] = info.api_version;
  result["uuid"] = info.uuid;
  result["compute_units"] = info.compute_units;
  result["subgroup_size"] = info.subgroup_size;
  result["min_subgroup_size"] = info.min_subgroup_size;
  result["max_subgroup_size"] = info.max_subgroup_size;
  result["extensions"] =
      nb::set(nb::cast(std::vector(info.extensions.begin(), info.extensions.end())));
  nb::list shapes;
  for (const auto& [m, n, k] : info.matrix_shapes) shapes.append(nb::make_tuple(m, n, k));
  result["matrix_shapes"] = shapes;
  nb::dict limits;
  support::for_each_limit(info.limits,
                          [&](const char* name, const auto& value) { limits[name] = value; });
  result["limits"] = limits;
  return result;
}

nb::dict to_dict(const Interface& interface) {
  nb::list resources;
  for (const Resource& resource : interface.resources) {
    nb::list declarations;
    for (const Declaration& each : resource.declarations) declarations.append(to_dict(each.block));
    nb::dict entry;
    entry["name"] = resource.name;
    entry["kind"] = name(resource.kind);
    entry["set"] = resource.set;
    entry["binding"] = resource.binding;
    entry["count"] = resource.count;
    entry["access"] = name(resource.access);
    entry["used"] = resource.used;
    entry["layered"] = resource.layered;
    entry["cube"] = resource.cube;
    entry["is_array"] = resource.count != 1;
    entry["writes"] = writes(resource.access);
    entry["block"] = to_dict(resource.block);
    entry["declarations"] = declarations;
    entry["dimensions"] = resource.dimensions;
    entry["sampled"] = name(resource.sampled);
    entry["format"] = resource.format ? name(*resource.format) : "";
    resources.append(entry);
  }
  nb::list constants;
  for (const SpecializationConstant& constant : interface.constants)
    constants.append(
        nb::make_tuple(constant.id, constant.name, constant.type, to_object(constant.value)));
  nb::dict result;
  result["resources"] = resources;
  result["constants"] = constants;
  result["group_size"] = nb::tuple(nb::cast(interface.group_size));
  result["shared_memory"] = interface.shared_memory;
  result["push_constants"] =
      interface.push_constants ? nb::object(to_dict(*interface.push_constants)) : nb::none();
  return result;
}

nb::dict to_dict(const Finding& finding) {
  nb::dict result;
  result["kind"] = name(finding.kind);
  result["failure"] = finding.failure;
  result["message"] = finding.message;
  result["file"] = finding.file;
  result["line"] = finding.line;
  result["variable"] = finding.variable;
  result["text"] = finding.text;
  result["index"] = nb::tuple(nb::cast(finding.index));
  result["bound"] = nb::tuple(nb::cast(finding.bound));
  result["group"] = nb::tuple(nb::cast(finding.group));
  result["invocation"] = nb::tuple(nb::cast(finding.invocation));
  result["count"] = finding.count;
  result["step"] = finding.step;
  return result;
}

}  // namespace crosskern::python
