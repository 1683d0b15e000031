// The module itself, its errors and its shaders.
#include <nanobind/stl/filesystem.h>

#include <algorithm>

#include "bindings.hpp"
#include "support/resources.hpp"

namespace crosskern::python {
namespace {

constexpr int deepest_value = 64;

void bind_shaders(nb::module_& module) {
  nb::class_<Shader>(module, "Shader")
      .def("name", &Shader::name)
      .def("includes", &Shader::includes)
      .def("spirv",
           [](const Shader& shader) {
             return nb::bytes(shader.spirv().data(), shader.spirv().size_bytes());
           })
      .def("takes",
           [](const Shader& shader, const std::string& name) {
             const Interface interface = shader.reflect();
             const auto& push = interface.push_constants;
             return !support::find_resources(interface, name).empty() ||
                    (push && std::ranges::count(push->members, name, &Member::name) > 0) ||
                    std::ranges::any_of(interface.resources, [&](const Resource& each) {
                      return std::ranges::count(each.block.members, name, &Member::name) > 0;
                    });
           })
      .def("reflect", [](const Shader& shader, const nb::dict& constants) {
        return to_dict(shader.reflect(to_constants(constants)));
      });
  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(nb::init())
      .def_rw("defines", &CompileOptions::defines)
      .def_rw("include_dirs", &CompileOptions::include_dirs)
      .def_rw("includes", &CompileOptions::includes)
      .def_rw("preamble", &CompileOptions::preamble)
      .def_rw("entry", &CompileOptions::entry)
      .def_rw("optimize", &CompileOptions::optimize)
      .def_rw("cache", &CompileOptions::cache)
      .def_rw("group_size", &CompileOptions::group_size)
      .def("set_language", [](CompileOptions& options, const std::string& text) {
        static const std::map<std::string, Language> languages{
            {"glsl", Language::glsl}, {"hlsl", Language::hlsl}, {"slang", Language::slang}};
        if (!languages.contains(text))
          throw Error(Errc::invalid_argument, "'" + text + "' is not one of glsl, hlsl, slang");
        options.language = languages.at(text);
      });
  module.def("compile_file", &Shader::from_file, Unlocked());
  module.def("compile_sources",
             [](const std::vector<nb::bytes>& texts, const CompileOptions& options) {
               std::vector<Source> units;
               for (const nb::bytes& text : texts) units.push_back({{text.c_str(), text.size()}});
               const WithoutLock unlocked;
               return Shader::from_sources(units, options);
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

Value to_value(nb::handle object, int depth) {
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

Constants to_constants(const nb::dict& constants) {
  Constants values;
  for (const auto [key, value] : constants)
    values.emplace(nb::cast<std::string>(key), to_value(value));
  return values;
}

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
  bind_commands(module);
  bind_devices(module);
  bind_measuring(module);
  bind_tensors(module);
  bind_kernels(module);
}
