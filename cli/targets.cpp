#include "cli/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <crosskern/required.hpp>
#include <map>

#include "support/choices.hpp"
#include "support/text.hpp"

namespace crosskern::cli {
namespace {

using support::environment;

std::optional<Backend> only_backend(const Options& options) {
  return options.backend.empty()
             ? support::backend_choice(environment("CROSSKERN_BACKEND"), "CROSSKERN_BACKEND")
             : support::backend_choice(options.backend, "--backend");
}

/// The values of --device, or else CROSSKERN_DEVICE. An empty one leaves the choice to the library.
std::vector<std::string> device_names(const Options& options, std::optional<Backend> only) {
  if (!options.devices.empty()) return options.devices;
  const std::string given = environment("CROSSKERN_DEVICE");
  const auto named = support::device_choice(given).backend;
  const bool is_overridden = !options.backend.empty() && named && only && named != only;
  return {is_overridden ? "" : given};
}

/// The APIs number their devices differently, and two GPUs may share a name. So a device that is
/// named without its API is looked up in the first, and found by its UUID in the second.
void pair_by_uuid(const Options& options, const conformance::Target& first,
                  conformance::Target& second) {
  try {
    const std::string index = isolated(options, [&] {
      const Device device = open_device({.backend = first.backend, .device = first.device});
      for (const DeviceInfo& info : list_devices(second.backend)) {
        if (!info.uuid.empty() && info.uuid == device.info().uuid)
          return std::to_string(info.index);
      }
      return std::string();
    });
    if (!index.empty()) second.device = index;
  } catch (const Error&) {
    return;  // The session meets the same fault when it opens the device, and reports it.
  }
}

}  // namespace

std::vector<conformance::Target> choose_targets(const Options& options) {
  const std::optional<Backend> only = only_backend(options);
  const std::vector<std::string> devices = device_names(options, only);
  std::vector<conformance::Target> targets;
  std::map<std::string, std::size_t> firsts;  // The first target of each name.
  std::vector<Backend> backends = support::backends_to_try(only);
  const std::size_t unasked = backends.size();  // The rest run only where --device names them.
  for (const std::string& given : devices) {
    const auto named = support::device_choice(given).backend;
    if (named && std::ranges::count(backends, *named) == 0) backends.push_back(*named);
  }
  for (const Backend backend : backends) {
    const bool by_default = std::ranges::count(std::span(backends).first(unasked), backend) != 0;
    const bool required = crosskern::detail::is_required(backend) || only;
    std::size_t count = 0;
    for (const std::string& given : devices) {
      const auto [named, device] = support::device_choice(given);
      if (named && only && named != only) {
        throw Error(Errc::invalid_argument,
                    fmt::format("{} {} is not of backend {}",
                                options.devices.empty() ? "CROSSKERN_DEVICE" : "--device", given,
                                name(*only)));
      }
      if (named ? named != backend : !by_default) continue;
      std::string label(name(backend));
      if (++count > 1) label += fmt::format("-{}", count);
      targets.push_back({label, backend, device, required || named});
      const auto [first, is_new] = firsts.emplace(given, targets.size() - 1);
      if (!given.empty() && !is_new && targets[first->second].backend != backend)
        pair_by_uuid(options, targets[first->second], targets.back());
    }
  }
  return targets;
}

std::string isolated(const Options& options, const std::function<std::string()>& work) {
  // The answer's first byte is 0, or else an error's code.
  conformance::WorkerPool pool(1, [&](std::string_view, conformance::Watchdog&) {
    try {
      return '\0' + work();
    } catch (const Error& error) {
      return static_cast<char>(error.code()) + std::string(error.what());
    }
  });
  const auto reply =
      pool.call("", options.timeout > 0 ? options.timeout : conformance::default_timeout);
  if (!reply.answer) throw Error(Errc::driver, reply.failure);
  if (reply.answer->front() != 0)
    throw Error(static_cast<Errc>(reply.answer->front()), reply.answer->substr(1));
  return reply.answer->substr(1);
}

}  // namespace crosskern::cli
