// The library's plain structs as dicts.
#include "bindings.hpp"

namespace crosskern::python {

nb::dict to_dict(const Member& member) {
  nb::dict result;
  nb::list members;
  for (const Member& part : member.members) members.append(to_dict(part));
  result["name"] = member.name;
  result["scalar"] = name(member.scalar);
  result["is_struct"] = member.shape == Member::Shape::structure;
  result["is_array"] = member.shape == Member::Shape::array;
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
    constants.append(nb::make_tuple(constant.id, constant.name, constant.type));
  nb::dict result;
  result["resources"] = resources;
  result["constants"] = constants;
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
