// Runs the kernels on a photograph through every API that has a device, checks each result against
// the CPU, writes it as a picture, and prints the times side by side.
#include <fmt/format.h>

#include <cstdio>
#include <optional>

#include "conformance/kernels/checks.hpp"
#include "effects.hpp"
#include "support/timer.hpp"

namespace {

namespace ck = crosskern;
using examples::Effect;

std::vector<ck::Device> open_devices() {
  std::vector<ck::Device> devices;
  for (const ck::Backend backend : ck::all_backends) {
    try {
      const ck::DeviceInfo& info =
          devices.emplace_back(ck::open_device({.backend = backend})).info();
      fmt::print("{:<7} {}, {}{}\n", name(backend), info.name, info.driver,
                 info.software ? " (software: these are CPU times)" : "");
    } catch (const ck::Error& error) {
      fmt::print("{:<7} {}\n", name(backend), error.what());
    }
  }
  return devices;
}

// Seconds a run, or nothing if the result is wrong.
std::optional<double> run(const Effect& effect, const ck::Device& device,
                          const std::filesystem::path& folder) {
  const ck::conformance::Job job = effect.make(device);
  const ck::support::Timer timer(device, job.record, device.info().software ? 1 : 20);
  timer();
  const std::vector<float> result = job.read();
  const std::string_view backend = name(device.info().backend);
  examples::write_png(folder / backend / (effect.name + ".png"), effect.draw(result));
  try {
    job.judge(result);
  } catch (const ck::conformance::Mismatch& wrong) {
    fmt::print(stderr, "{} on {}: {}\n", effect.name, backend, wrong.what());
    return std::nullopt;
  }
  ck::support::warm_up(device, timer);
  return ck::support::median_of(5, timer);
}

int demonstrate(const std::filesystem::path& photograph, const std::filesystem::path& folder) {
  const examples::Photo photo = examples::read_photo(photograph);
  const std::vector<ck::Device> devices = open_devices();
  if (devices.empty()) return 3;

  fmt::print("\n{:<11}{:<24}", "picture", "kernel");
  for (const ck::Device& device : devices) fmt::print("{:>17}", name(device.info().backend));
  fmt::print("{}\n", devices.size() == 2 ? "  gl/vulkan" : "");
  bool all_right = true;
  for (const Effect& effect : examples::effects_on(photo)) {
    std::string row = fmt::format("{:<11}{:<24}", effect.name, effect.kernel);
    std::vector<double> times;
    for (const ck::Device& device : devices) {
      const std::optional<double> seconds = run(effect, device, folder);
      row += seconds ? fmt::format("{:>9.3f} ms pass", 1e3 * *seconds)
                     : fmt::format("{:>17}", "WRONG");
      if (seconds) times.push_back(*seconds);
    }
    all_right = all_right && times.size() == devices.size();
    fmt::print("{}{}\n", row,
               times.size() == 2 ? fmt::format("{:>11.2f}", times[1] / times[0]) : "");
    std::fflush(stdout);
  }
  fmt::print("\n\"pass\" means that the result matches the CPU's. The pictures are in {}\n",
             folder.string());
  return all_right ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3) return demonstrate(argv[1], argv[2]);
  fmt::print(stderr, "usage: crosskern-demo PHOTOGRAPH OUT_DIR\n");
  return 2;
} catch (const std::exception& error) {
  fmt::print(stderr, "crosskern-demo: {}\n", error.what());
  return 2;
}
