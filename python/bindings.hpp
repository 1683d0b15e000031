// The module crosskern._core. It passes bytes, names and dicts; the package gives them types.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <crosskern/crosskern.hpp>

#include "interpreter.hpp"
#include "support/names.hpp"

namespace crosskern::python {

namespace nb = nanobind;

/// For whatever may wait for a driver.
using Unlocked = nb::call_guard<WithoutLock>;

inline Format to_format(const std::string& text) {
  if (const auto format = parse_format(text)) return *format;
  throw Error(Errc::invalid_argument, "'" + text + "' is not an image format");
}

using Bytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using ConstBytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class Enum>
Enum choose(const std::string& text,
            const std::vector<std::pair<std::string_view, Enum>>& choices) {
  std::string known;
  for (const auto& [name, value] : choices) {
    if (name == text) return value;
    known += (known.empty() ? "" : ", ") + std::string(name);
  }
  throw Error(Errc::invalid_argument, "'" + text + "' is not one of " + known);
}

/// For an enumeration that has a name() of its own.
template <class Enum>
Enum named(const std::string& text) {
  std::vector<std::pair<std::string_view, Enum>> choices;
  for (const Enum each : support::enumerators<Enum>()) choices.emplace_back(name(each), each);
  return choose(text, choices);
}

Value to_value(nb::handle object, int depth = 0);
Constants to_constants(const nb::dict& constants);
nb::object to_object(const Value& value);
nb::dict to_dict(const Member& member);
nb::dict to_dict(const DeviceInfo& info);
nb::dict to_dict(const Interface& interface);
nb::dict to_dict(const Finding& finding);

void bind_commands(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_measuring(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_interfaces(nb::module_& module);
void bind_kernels(nb::module_& module);

}  // namespace crosskern::python
