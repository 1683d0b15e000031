// Opening devices, and what they make.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>

#include <mutex>

#include "bindings.hpp"
#include "support/choices.hpp"

namespace crosskern::python {
namespace {

// Findings arrive on threads that do not hold the interpreter's lock, so they wait here.
struct Inbox {
  std::mutex mutex;
  std::vector<Finding> findings;
};

Device open(DeviceOptions options, const std::string& backend,
            const std::optional<std::pair<std::string, std::string>>& against,
            const std::vector<std::string>& checks, std::optional<double> timeout,
            const std::optional<CompareOptions>& tolerances, const std::shared_ptr<Inbox>& inbox) {
  options.on_finding = [inbox](const Finding& finding) {
    const std::scoped_lock lock(inbox->mutex);
    inbox->findings.push_back(finding);
  };
  options.always_throw = true;
  if (timeout) options.timeout = Seconds(*timeout);
  for (const std::string& check : checks) support::add_checks(options.checks, check, "check");
  options.backend = support::backend_choice(backend, "backend");
  const WithoutLock unlocked;
  DeviceOptions second = options;
  if (against) {
    if (support::means_both(backend) || support::means_both(against->first))
      throw Error(Errc::invalid_argument,
                  "'against' compares two devices, so neither can be \"both\"");
    second.backend = support::backend_choice(against->first, "against");
    second.device = against->second;
  } else if (support::means_both(backend)) {
    options.backend = all_backends[0];
    second.backend = all_backends[1];
  } else if (tolerances) {
    throw Error(Errc::invalid_argument, "a tolerance needs the backend \"both\", or 'against'");
  } else {
    return open_device(options);
  }
  return open_comparing_device(options, second, tolerances.value_or(CompareOptions{}));
}

void bind_options(nb::module_& module) {
  nb::class_<Tolerance>(module, "Tolerance").def(nb::init<std::uint64_t, double, double>());
  nb::class_<CompareOptions>(module, "CompareOptions")
      .def(nb::init())
      .def_rw("tolerance", &CompareOptions::tolerance)
      .def_rw("by_label", &CompareOptions::by_label);
  nb::class_<DeviceOptions>(module, "DeviceOptions")
      .def(nb::init())
      .def_rw("device", &DeviceOptions::device)
      .def_rw("robust", &DeviceOptions::robust)
      .def_rw("validate", &DeviceOptions::validate)
      .def_rw("cache", &DeviceOptions::cache)
      .def_rw("capture", &DeviceOptions::capture)
      .def(
          "set_budgets",
          [](DeviceOptions& options, std::optional<std::uint32_t> loops,
             std::optional<std::uint64_t> reference) {
            options.checks.loop_budget = loops.value_or(options.checks.loop_budget);
            options.checks.reference_budget = reference.value_or(options.checks.reference_budget);
          },
          nb::arg().none(), nb::arg().none());
}

Image make_image(const Device& device, const std::string& format,
                 const std::vector<std::uint32_t>& sides, const std::string& label,
                 std::uint32_t levels, std::uint32_t layers, bool cube) {
  const Extent extent = sides.size() == 3   ? Extent(sides[0], sides[1], sides[2])
                        : sides.size() == 2 ? Extent(sides[0], sides[1])
                                            : Extent(sides.at(0));
  return device.image(to_format(format), extent, {label, levels, layers, cube});
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_options(module);
  nb::class_<Inbox>(module, "Inbox")
      .def(nb::new_([] { return std::make_shared<Inbox>(); }))
      .def("take", [](Inbox& inbox) {
        std::unique_lock lock(inbox.mutex);
        const std::vector<Finding> findings = std::exchange(inbox.findings, {});
        lock.unlock();
        nb::list result;
        for (const Finding& finding : findings) result.append(to_dict(finding));
        return result;
      });
  nb::class_<Device>(module, "Device")
      .def("info", [](const Device& device) { return to_dict(device.info()); })
      .def("memory_in_use", &Device::memory_in_use, Unlocked())
      .def(
          "buffer",
          [](const Device& device, std::size_t size, const std::string& label, bool shareable,
             bool mapped) {
            return AnyBuffer(device.buffer<std::byte>(size, {label, shareable, mapped}));
          },
          Unlocked())
      .def(
          "import_buffer",
          [](const Device& device, const AnyBuffer& buffer) {
            return AnyBuffer(device.import(buffer.as<std::byte>()));
          },
          Unlocked())
      .def("image", make_image, Unlocked())
      .def("kernel",
           [](const Device& device, const Shader& shader, const nb::dict& constants,
              std::uint32_t subgroup_size, bool full_subgroups) {
             const KernelOptions options{to_constants(constants), subgroup_size, full_subgroups};
             const WithoutLock unlocked;
             return device.kernel(shader, options);
           })
      .def("translate",
           [](const Device& device, const Shader& shader, const nb::dict& constants) {
             return device.translate(shader, {to_constants(constants)});
           })
      .def("commands", &Device::commands)
      .def("submit", &Device::submit, Unlocked())
      .def("wait", &Device::wait, Unlocked());
  module.def("open", open, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg());
  module.def("apis", [] {
    nb::list names;
    for (const Backend backend : all_backends) names.append(name(backend));
    return names;
  });
  module.def("list_devices", [](const std::string& backend) {
    nb::list result;
    for (const DeviceInfo& info : list_devices(parse_backend(backend).value()))
      result.append(to_dict(info));
    return result;
  });
}

}  // namespace crosskern::python
