// Lists of commands, and their submissions.
#include "bindings.hpp"

namespace crosskern::python {
namespace {

Binding to_binding(nb::handle object) {
  if (nb::isinstance<AnyBuffer>(object)) return nb::cast<AnyBuffer>(object);
  if (nb::isinstance<Image>(object)) return nb::cast<Image>(object);
  if (nb::isinstance<Sampled>(object)) return nb::cast<Sampled>(object);
  if (nb::isinstance<Sampler>(object)) return nb::cast<Sampler>(object);
  return nb::cast<Texels>(object);
}

Arguments to_arguments(const nb::dict& bindings, const nb::dict& values) {
  Arguments arguments;
  for (const auto [key, list] : bindings) {
    std::vector<Binding> elements;
    for (const nb::handle element : list) elements.push_back(to_binding(element));
    arguments.bind(nb::cast<std::string>(key), std::move(elements));
  }
  for (const auto [key, value] : values) arguments.set(nb::cast<std::string>(key), to_value(value));
  return arguments;
}

// A buffer of counts, or whether they count invocations and then the counts.
Grid to_grid(nb::handle grid) {
  if (nb::isinstance<AnyBuffer>(grid)) return Indirect{nb::cast<AnyBuffer>(grid)};
  const auto [threads, x, y, z] = nb::cast<std::array<std::uint64_t, 4>>(grid);
  return threads != 0 ? Grid(Threads{x, y, z}) : Grid(Groups{x, y, z});
}

// Calls `use` without the interpreter's lock.
template <class Use>
auto with_work(nb::handle grid, const nb::dict& bindings, const nb::dict& values, const Use& use) {
  const Grid counts = to_grid(grid);
  const Arguments arguments = to_arguments(bindings, values);
  const WithoutLock unlocked;
  return use(counts, arguments);
}

template <class From, class To>
void copy(Commands& commands, const From& from, const To& to) {
  commands.copy(from, to);
}

template <class Target>
void fill(Commands& commands, const Target& target, const ConstBytes& pattern) {
  commands.fill_bytes(target, std::as_bytes(std::span(pattern.data(), pattern.size())));
}

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<Dispatch<>>(module, "Dispatch")
      .def("set", [](const Dispatch<>& dispatch, nb::handle grid, const nb::dict& bindings,
                     const nb::dict& values) {
        with_work(grid, bindings, values,
                  [&](const Grid& counts, const Arguments& all) { dispatch.set(counts, all); });
      });
  nb::class_<Commands>(module, "Commands")
      .def("dispatch",
           [](Commands& commands, const Kernel<>& kernel, nb::handle grid, const nb::dict& bindings,
              const nb::dict& values) {
             with_work(grid, bindings, values, [&](const Grid& counts, const Arguments& all) {
               commands.dispatch(kernel, counts, all);
             });
           })
      .def("changeable_dispatch",
           [](Commands& commands, const Kernel<>& kernel, nb::handle grid, const nb::dict& bindings,
              const nb::dict& values) {
             return with_work(grid, bindings, values,
                              [&](const Grid& counts, const Arguments& all) {
                                return commands.changeable_dispatch(kernel, counts, all);
                              });
           })
      .def("copy", copy<AnyBuffer, AnyBuffer>, Unlocked())
      .def("copy", copy<AnyBuffer, Image>, Unlocked())
      .def("copy", copy<Image, AnyBuffer>, Unlocked())
      .def("copy", copy<Image, Image>, Unlocked())
      .def("fill", fill<AnyBuffer>, Unlocked())
      .def("fill", fill<Image>, Unlocked())
      .def(
          "timestamp", [](Commands& commands) { commands.timestamp(); }, Unlocked())
      .def(
          "label", [](Commands& commands, const std::string& text) { commands.label(text); },
          Unlocked());
  nb::class_<Submission>(module, "Submission")
      .def("wait", &Submission::wait, Unlocked())
      .def(
          "wait_for",
          [](const Submission& submission, double seconds) {
            return submission.wait_for(Seconds(seconds));
          },
          Unlocked())
      .def(
          "timestamps",
          [](const Submission& submission) {
            std::vector<double> times;
            for (const Seconds time : submission.timestamps()) times.push_back(time.count());
            return times;
          },
          Unlocked());
}

}  // namespace crosskern::python
