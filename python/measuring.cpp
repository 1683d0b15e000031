// Timing and tuning.
#include "bindings.hpp"
#include "layers/states.hpp"
#include "support/compare.hpp"
#include "support/handles.hpp"
#include "support/subjects.hpp"

namespace crosskern::python {
namespace {

void append(Commands& to, const Commands& from) {
  detail::CommandsState& list = *detail::Handles::state(from);
  if (list.device != detail::Handles::state(to)->device)
    throw Error(Errc::invalid_argument, "the commands belong to another device");
  const std::scoped_lock lock(list.mutex);
  detail::Handles::state(to)->append_work_of(list.steps);
}

nb::object to_fields(const support::Series& series) {
  if (series.samples.empty()) return nb::none();
  return nb::make_tuple(series.median, series.low, series.high,
                        nb::tuple(nb::cast(series.samples)));
}

nb::tuple bench(const Device& device, const Commands& work, const Commands& restore, double seconds,
                bool cold_cache) {
  const support::Timing timing = [&] {
    const WithoutLock unlocked;
    const support::SampleOptions options{seconds, cold_cache};
    support::Subject subject(
        0, device, [&](Commands& to) { append(to, work); },
        [&](Commands& to) { append(to, restore); }, options);
    support::sample({&subject, 1}, options, [](const support::Subject&, const auto& turn, double) {
      support::check_interrupt();
      turn();
      return true;
    });
    return subject.timing;
  }();
  return nb::make_tuple(to_fields(timing.gpu), to_fields(timing.wall));
}

nb::tuple to_fields(const Variant& variant) {
  nb::dict constants;
  for (const auto& [name, value] : variant.constants) constants[name.c_str()] = to_object(value);
  return nb::make_tuple(variant.defines, constants);
}

// `record` gives a list of commands, or else the reason for a rejection.
nb::list tune_kernel(const Device& device,
                     const std::map<std::string, std::vector<std::string>>& defines,
                     const nb::dict& constants, const nb::callable& record,
                     const nb::callable& find_fault, const nb::callable& on_progress) {
  TuneOptions options{.defines = defines};
  for (const auto [name, values] : constants) {
    std::vector<Value>& choices = options.constants[nb::cast<std::string>(name)];
    for (const nb::handle value : values) choices.push_back(to_value(value));
  }
  options.record = [&](const Variant& variant, Commands& commands) {
    const nb::gil_scoped_acquire locked;
    const nb::object made = record(*to_fields(variant));
    if (nb::isinstance<nb::str>(made)) throw Error(Errc::unsupported, nb::cast<std::string>(made));
    append(commands, nb::cast<Commands>(made));
  };
  options.is_right = [&] {
    const nb::gil_scoped_acquire locked;
    const auto fault = nb::cast<std::string>(find_fault());
    if (!fault.empty()) throw Error(Errc::check_failed, fault);
    return true;
  };
  options.on_progress = [&](const Candidate& candidate, std::size_t done, std::size_t total) {
    const nb::gil_scoped_acquire locked;
    on_progress(to_string(candidate.variant), done, total);
  };
  const std::vector<Candidate> candidates = [&] {
    const WithoutLock unlocked;
    return tune(device, options);
  }();
  nb::list result;
  for (const auto& [variant, time, rejection] : candidates) {
    const nb::tuple fields = to_fields(variant);
    result.append(nb::make_tuple(fields[0], fields[1],
                                 time ? std::optional(time->count()) : std::nullopt, rejection));
  }
  return result;
}

// The index of the first number that is off, and how many are.
nb::object compare_arrays(const ConstBytes& expected, const ConstBytes& actual,
                          const std::string& type, const std::optional<Tolerance>& tolerance) {
  const Scalar scalar = parse_scalar(type).value();
  const auto numbers = [&](const auto& visit) {
    for (std::uint64_t at = 0; at < std::min(expected.size(), actual.size()); at += size_of(scalar))
      visit({at, scalar});
  };
  const auto difference = support::compare_numbers(
      std::as_bytes(std::span(expected.data(), expected.size())),
      std::as_bytes(std::span(actual.data(), actual.size())), numbers, {tolerance, tolerance});
  if (!difference) return nb::none();
  return nb::make_tuple(difference->first.offset / size_of(scalar), difference->differing);
}

}  // namespace

void bind_measuring(nb::module_& module) {
  module.def("bench", bench);
  module.def("tune", tune_kernel);
  module.def("compare_arrays", compare_arrays, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace crosskern::python
