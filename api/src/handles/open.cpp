// Chooses and opens a device, from the options and the environment.
#include <algorithm>
#include <cctype>
#include <crosskern/device.hpp>

#include "backend/registry.hpp"
#include "handles/options.hpp"
#include "handles/preference.hpp"
#include "layers/comparison.hpp"
#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "support/choices.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/process.hpp"
#include "support/suggest.hpp"
#include "support/text.hpp"

namespace crosskern {
namespace {

using detail::by_preference;
using detail::preferred_uuids;
using detail::shared_with;
using support::environment;
using support::fail;

std::string lower(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

// Listing starts each driver, so it is done once.
std::vector<backend::Traits> known_devices(Backend backend) {
  support::require_own_drivers();
  static std::mutex mutex;
  static std::map<Backend, std::vector<backend::Traits>> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(backend)) {
    // A device is opened by this name, so no backend may give it another's.
    for (backend::Traits& traits :
         known.emplace(backend, detail::driver_for(backend).list()).first->second)
      traits.info.backend = backend;
  }
  return known.at(backend);
}

std::vector<backend::Traits> devices_if_any(Backend backend) {
  try {
    return known_devices(backend);
  } catch (const Error&) {
    return {};
  }
}

// Only Vulkan can tell a discrete GPU from an integrated one, so its order counts for both APIs. It
// is started for that only where there is a choice.
std::vector<std::string> default_uuids(const std::vector<backend::Traits>& candidates) {
  return preferred_uuids(candidates).size() > 1 ? preferred_uuids(devices_if_any(Backend::vulkan))
                                                : std::vector<std::string>();
}

bool matches(const DeviceInfo& info, const std::string& wanted) {
  const bool is_index = !wanted.empty() && wanted.size() < 3 &&
                        wanted.find_first_not_of("0123456789") == std::string::npos;
  return is_index ? std::to_string(info.index) == wanted
                  : support::contains(lower(info.name), lower(wanted));
}

DeviceOptions with_environment(DeviceOptions options) {
  const bool is_given = !options.device.empty();
  const auto [named, device] =
      support::device_choice(is_given ? options.device : environment("CROSSKERN_DEVICE"));
  if (!options.backend)
    options.backend =
        support::backend_choice(environment("CROSSKERN_BACKEND"), "CROSSKERN_BACKEND");
  if (!options.backend) options.backend = named;
  const bool is_of_another = named && named != options.backend;
  if (is_given && is_of_another) {
    fail(Errc::invalid_argument, "device '{}' is not of backend {}", options.device,
         name(*options.backend));
  }
  options.device = is_of_another ? "" : device;
  return detail::with_checks_from_environment(std::move(options));
}

class Chooser {
 public:
  // The GPUs in `uuids`, if there are any, are tried first.
  Chooser(const DeviceOptions& options, std::vector<std::string> uuids)
      : options_(options), uuids_(std::move(uuids)) {}

  std::unique_ptr<backend::Device> open() {
    support::require_own_drivers();
    // A second API is started only when the first has no hardware that opens.
    for (const Backend backend : support::backends_to_try(options_.backend)) {
      add_candidates(backend);
      if (auto device = open_first(hardware_)) return device;
    }
    if (auto device = open_first(software_)) return device;
    throw Error(code_, "no device could be opened" + reasons_);
  }

 private:
  void add_candidates(Backend backend) {
    try {
      const std::vector<backend::Traits> all = known_devices(backend);
      for (const auto& each : by_preference(all, uuids_.empty() ? default_uuids(all) : uuids_)) {
        if (matches(each.info, options_.device)) {
          (each.info.software ? software_ : hardware_).push_back(each.info);
        } else {
          reasons_ += fmt::format("\n{} {}, {}: is not '{}'", name(backend), each.info.index,
                                  each.info.name, options_.device);
        }
      }
    } catch (const Error& error) {
      reasons_ += fmt::format("\n{}: {}", name(backend), error.what());
    }
  }

  std::unique_ptr<backend::Device> open_first(std::vector<DeviceInfo>& candidates) {
    for (const DeviceInfo& info : std::exchange(candidates, {})) {
      try {
        return detail::driver_for(info.backend)
            .open(info.index,
                  {options_.robust, options_.validate, options_.cache, options_.timeout});
      } catch (const Error& error) {
        reasons_ +=
            fmt::format("\n{} {}, {}: {}", name(info.backend), info.index, info.name, error.what());
        code_ = error.code();
      }
    }
    return nullptr;
  }

  const DeviceOptions& options_;
  std::vector<std::string> uuids_;
  std::vector<DeviceInfo> hardware_;
  std::vector<DeviceInfo> software_;
  std::string reasons_;
  Errc code_ = Errc::no_device;
};

std::shared_ptr<detail::DeviceState> open_state(const DeviceOptions& options,
                                                std::vector<std::string> uuids = {}) {
  return support::make_driver_owner<detail::DeviceState>(Chooser(options, std::move(uuids)).open(),
                                                         options);
}

}  // namespace

std::vector<DeviceInfo> list_devices(Backend backend) {
  std::vector<DeviceInfo> infos;
  for (const backend::Traits& traits : known_devices(backend))
    infos.push_back(detail::complete_info(traits));
  return infos;
}

Device open_device(const DeviceOptions& options) {
  if (!options.backend && support::means_both(environment("CROSSKERN_BACKEND"))) {
    DeviceOptions first = options;
    DeviceOptions second = options;
    first.backend = all_backends[0];
    second.backend = all_backends[1];
    return open_comparing_device(first, second);
  }
  return detail::Handles::make<Device>(open_state(with_environment(options)));
}

Device open_comparing_device(const DeviceOptions& first, const DeviceOptions& second,
                             const CompareOptions& options) {
  const DeviceOptions leading = with_environment(first);
  // The second device repeats the work, so it neither captures nor prints it again.
  DeviceOptions quiet = with_environment(second);
  quiet.capture.clear();
  quiet.checks.print = false;

  // Two APIs number and name their devices differently, so a GPU is matched by its UUID.
  const bool one_gpu = leading.backend && quiet.backend && leading.backend != quiet.backend &&
                       (quiet.device.empty() || quiet.device == leading.device);
  std::vector<backend::Traits> others;
  std::vector<std::string> in_both;
  if (one_gpu) {
    others = devices_if_any(*quiet.backend);
    const std::vector<backend::Traits> own = devices_if_any(*leading.backend);
    in_both = shared_with(default_uuids(own), others);
  }
  auto state = open_state(leading, in_both);
  const auto twin = std::ranges::find_if(others, [&](const backend::Traits& each) {
    return !each.info.uuid.empty() && each.info.uuid == state->info.uuid;
  });
  if (twin != others.end()) quiet.device = std::to_string(twin->info.index);
  state->layers.add(std::make_unique<detail::Comparison>(*state, open_state(quiet), options));
  return detail::Handles::make<Device>(std::move(state));
}

}  // namespace crosskern
