// What a kernel takes. Names are looked up by the library's own rules.
#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "layers/states.hpp"
#include "record/host_types.hpp"
#include "record/named.hpp"
#include "support/handles.hpp"
#include "support/resources.hpp"

namespace crosskern::python {
namespace {

using Places = std::vector<std::pair<std::string, std::uint64_t>>;

nb::object find_resource(const Kernel<>& kernel, const std::string& name) {
  const auto found = support::find_resources(kernel.reflect(), name);
  if (found.empty()) return nb::none();
  return nb::make_tuple(found[0].index, to_dict(*found[0].block), found[0].by_member);
}

nb::dict find_value(const Kernel<>& kernel, const std::string& path) {
  return to_dict(detail::find_value(*detail::Handles::state(kernel)->program, path));
}

nb::object find_misplaced(const Places& host, const Places& shader) {
  const auto names_of = [](const Places& places) {
    std::vector<detail::Name> names;
    for (const auto& [text, place] : places) names.push_back({text, place});
    return names;
  };
  const auto found = detail::find_misplaced(names_of(host), names_of(shader));
  if (!found) return nb::none();
  return nb::make_tuple(found->host.text, found->host.leaf, found->shader.leaf);
}

}  // namespace

void bind_interfaces(nb::module_& module) {
  nb::class_<Kernel<>>(module, "Kernel")
      .def("reflect", [](const Kernel<>& kernel) { return to_dict(kernel.reflect()); })
      .def("find_resource", find_resource)
      .def("find_value", find_value);
  module.def("find_misplaced", find_misplaced);
  module.def("folded", detail::folded);
}

}  // namespace crosskern::python
