#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/variant.h>

#include <cstring>
#include <mutex>

#include "bindings.hpp"
#include "support/choices.hpp"

namespace crosskern::python {
namespace {

using Bytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using ConstBytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr int deepest_value = 64;

// Findings arrive on threads that do not hold the interpreter's lock, so they wait here.
struct Inbox {
  std::mutex mutex;
  std::vector<Finding> findings;
};

Value to_value(nb::handle object, int depth = 0) {
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (std::int64_t number = 0; nb::try_cast(object, number, false)) return number;
  if (std::uint64_t number = 0; nb::try_cast(object, number, false)) return number;
  if (!nb::isinstance<nb::list>(object) || depth == deepest_value) {
    throw Error(Errc::invalid_argument, std::string(nb::repr(object).c_str()) +
                                            " is no number of 64 bits, nor a list of them");
  }
  Value::List items;
  for (const nb::handle item : object) items.push_back(to_value(item, depth + 1));
  return items;
}

Device open(const std::optional<std::string>& backend, const std::string& device,
            const std::vector<std::string>& checks, bool validate, std::optional<double> timeout,
            const std::optional<std::array<double, 3>>& tolerance,
            const std::shared_ptr<Inbox>& inbox) {
  DeviceOptions options{
      .device = device, .validate = validate, .on_finding = [inbox](const Finding& finding) {
        const std::scoped_lock lock(inbox->mutex);
        inbox->findings.push_back(finding);
      }};
  options.always_throw = true;
  if (timeout) options.timeout = Seconds(*timeout);
  for (const std::string& check : checks) support::add_checks(options.checks, check, "check");
  options.backend = support::backend_choice(backend.value_or(""), "backend");
  const WithoutLock unlocked;
  if (!support::means_both(backend.value_or(""))) {
    if (tolerance) throw Error(Errc::invalid_argument, "a tolerance needs the backend \"both\"");
    return open_device(options);
  }
  DeviceOptions second = options;
  options.backend = all_backends[0];
  second.backend = all_backends[1];
  CompareOptions how;
  if (tolerance)
    how.tolerance = {static_cast<std::uint64_t>((*tolerance)[0]), (*tolerance)[1], (*tolerance)[2]};
  return open_comparing_device(options, second, how);
}

void bind_shaders(nb::module_& module) {
  const nb::class_<Shader> opaque(module, "Shader");
  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(nb::init())
      .def_rw("defines", &CompileOptions::defines)
      .def_rw("include_dirs", &CompileOptions::include_dirs)
      .def_rw("preamble", &CompileOptions::preamble)
      .def_rw("entry", &CompileOptions::entry)
      .def_rw("optimize", &CompileOptions::optimize)
      .def_rw("group_size", &CompileOptions::group_size);
  module.def("compile_file", &Shader::from_file, Unlocked());
  module.def(
      "compile_source",
      [](const std::string& text, const CompileOptions& options) {
        return Shader::from_source(text, options);
      },
      Unlocked());
}

void bind_memory(nb::module_& module) {
  nb::class_<AnyBuffer>(module, "Buffer")
      .def(
          "read",
          [](const AnyBuffer& buffer, const Bytes& out) {
            buffer.as<std::uint8_t>().read({out.data(), out.size()});
          },
          Unlocked())
      .def(
          "write",
          [](const AnyBuffer& buffer, const ConstBytes& data) {
            buffer.as<std::uint8_t>().write({data.data(), data.size()});
          },
          Unlocked());
  nb::class_<Image>(module, "Image")
      .def(
          "read",
          [](const Image& image, const Bytes& out) {
            const std::vector<std::byte> bytes = image.read<std::byte>();
            std::memcpy(out.data(), bytes.data(), std::min(bytes.size(), out.size()));
          },
          Unlocked())
      .def(
          "write",
          [](const Image& image, const ConstBytes& data) {
            image.write(std::as_bytes(std::span(data.data(), data.size())));
          },
          Unlocked());
  module.def("describe_format", [](const std::string& text) {
    const FormatInfo& format = describe(to_format(text));
    return nb::make_tuple(name(format.stored), format.channels);
  });

  nb::class_<Sampler>(module, "Sampler")
      .def("__init__", [](Sampler* self, const std::string& filter, const std::string& address) {
        new (self) Sampler{choose<Filter>(filter, {"nearest", "linear"}),
                           choose<Address>(address, {"clamp_to_edge", "clamp_to_border", "repeat",
                                                     "mirrored_repeat"})};
      });
  nb::class_<Sampled>(module, "Sampled").def(nb::init<Image, Sampler>());
  nb::class_<Texels>(module, "Texels")
      .def("__init__", [](Texels* self, const AnyBuffer& buffer, const std::string& format) {
        new (self) Texels{buffer, to_format(format)};
      });
}

Binding to_binding(nb::handle object) {
  if (nb::isinstance<AnyBuffer>(object)) return nb::cast<AnyBuffer>(object);
  if (nb::isinstance<Image>(object)) return nb::cast<Image>(object);
  if (nb::isinstance<Sampled>(object)) return nb::cast<Sampled>(object);
  if (nb::isinstance<Sampler>(object)) return nb::cast<Sampler>(object);
  return nb::cast<Texels>(object);
}

void dispatch(Commands& commands, const Kernel<>& kernel, bool threads,
              const std::array<std::uint64_t, 3>& counts, const nb::dict& bindings,
              const nb::dict& values) {
  Arguments arguments;
  for (const auto [key, list] : bindings) {
    std::vector<Binding> elements;
    for (const nb::handle element : list) elements.push_back(to_binding(element));
    arguments.bind(nb::cast<std::string>(key), std::move(elements));
  }
  for (const auto [key, value] : values) arguments.set(nb::cast<std::string>(key), to_value(value));
  const auto [x, y, z] = counts;
  const WithoutLock unlocked;
  commands.dispatch(kernel, threads ? Grid(Threads{x, y, z}) : Grid(Groups{x, y, z}), arguments);
}

void bind_devices(nb::module_& module) {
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
  nb::class_<Commands>(module, "Commands").def("dispatch", dispatch);
  nb::class_<Device>(module, "Device")
      .def("info", [](const Device& device) { return to_dict(device.info()); })
      .def(
          "buffer",
          [](const Device& device, std::size_t size, const std::string& label) {
            return AnyBuffer(device.buffer<std::byte>(size, {.label = label}));
          },
          Unlocked())
      .def(
          "image",
          [](const Device& device, const std::string& format,
             const std::vector<std::uint32_t>& sides, const std::string& label) {
            const Extent extent = sides.size() == 3   ? Extent(sides[0], sides[1], sides[2])
                                  : sides.size() == 2 ? Extent(sides[0], sides[1])
                                                      : Extent(sides.at(0));
            return device.image(to_format(format), extent, {label});
          },
          Unlocked())
      .def("kernel",
           [](const Device& device, const Shader& shader, const nb::dict& constants) {
             KernelOptions options;
             for (const auto [key, value] : constants)
               options.constants.emplace(nb::cast<std::string>(key), to_value(value));
             const WithoutLock unlocked;
             return device.kernel(shader, options);
           })
      .def("commands", &Device::commands)
      .def(
          "submit", [](const Device& device, const Commands& commands) { device.submit(commands); },
          Unlocked())
      .def(
          "run",
          [](const Device& device, const Commands& commands) { device.submit(commands).wait(); },
          Unlocked())
      .def("wait", &Device::wait, Unlocked());
  module.def("open", open, nb::arg("backend").none(), nb::arg("device"), nb::arg("checks"),
             nb::arg("validate"), nb::arg("timeout").none(), nb::arg("tolerance").none(),
             nb::arg("inbox"));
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

void raise_error(const Error& error) {
  nb::list findings;
  if (const auto* failed = dynamic_cast<const CheckError*>(&error)) {
    for (const Finding& finding : failed->findings()) findings.append(to_dict(finding));
  }
  // A path in the message need not be UTF-8.
  SleepIfEnded guard;
  const nb::object exception =
      nb::module_::import_("crosskern._errors")
          .attr("from_code")(name(error.code()), nb::bytes(error.what()), findings);
  guard.survived();
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_error(error);
  }
}

}  // namespace
}  // namespace crosskern::python

NB_MODULE(_core, module) {
  using namespace crosskern::python;
  nb::set_leak_warnings(false);  // A device may well live until the interpreter exits.
  nb::register_exception_translator(translate_error);
  watch_interpreter();
  module.attr("version") = crosskern::version();
  bind_shaders(module);
  bind_interfaces(module);
  bind_memory(module);
  bind_devices(module);
  bind_kernels(module);
}
