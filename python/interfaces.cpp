// What a kernel takes. Names are looked up by the library's own rules.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "layers/states.hpp"
#include "record/host_types.hpp"
#include "record/named.hpp"
#include "support/handles.hpp"
#include "support/resources.hpp"

namespace crosskern::python {
namespace {

using Places = std::vector<std::pair<std::string, std::uint64_t>>;

// A record's size, the type and offset of each number, and each field's name and first number.
using Record = std::tuple<std::size_t, Places, Places>;

std::vector<detail::Name> names_of(const Places& places) {
  std::vector<detail::Name> names;
  for (const auto& [text, place] : places) names.push_back({text, place});
  return names;
}

// The result refers to the record's strings.
detail::Element element_of(const Record& record) {
  const auto& [size, numbers, fields] = record;
  detail::Element element{size, {}, names_of(fields)};
  for (const auto& [type, offset] : numbers)
    element.leaves.push_back({parse_scalar(type).value(), offset});
  return element;
}

nb::object find_resource(const Kernel<>& kernel, const std::string& name) {
  const auto found = support::find_resources(kernel.reflect(), name);
  if (found.empty()) return nb::none();
  return nb::make_tuple(found[0].index, to_dict(*found[0].block), found[0].by_member);
}

nb::dict find_value(const Kernel<>& kernel, const std::string& path) {
  return to_dict(detail::find_value(*detail::Handles::state(kernel)->program, path));
}

bool has_misplaced(const Places& host, const Places& shader) {
  return detail::find_misplaced(names_of(host), names_of(shader)).has_value();
}

}  // namespace

void bind_interfaces(nb::module_& module) {
  nb::class_<Kernel<>>(module, "Kernel")
      .def("reflect", [](const Kernel<>& kernel) { return to_dict(kernel.reflect()); })
      .def("find_resource", find_resource)
      .def("find_value", find_value)
      .def("buffer_fault", [](const Kernel<>& kernel, std::size_t resource, const Record& record) {
        return loose_fault(element_of(record), kernel.reflect().resources.at(resource));
      });
  module.def("texel_fault", [](const std::string& format, const Record& record) {
    return texel_fault(element_of(record), to_format(format));
  });
  module.def("has_misplaced", has_misplaced);
}

}  // namespace crosskern::python
