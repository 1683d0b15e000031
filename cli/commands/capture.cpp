// `crosskern capture`: runs a Vulkan program, and writes its compute dispatches as cases.
#include "capture_layer/recorder/capture.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "conformance/report/known_failures.hpp"

namespace crosskern::cli {
namespace {

std::string counted(std::uint64_t count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", count, count == 1 ? one : several);
}

void report(const capture::Summary& summary, const Options& options) {
  for (const auto& [kernel, reason, count] : summary.missed) {
    print_error(fmt::format("{}: {} not captured: {}", kernel,
                            counted(count, "dispatch", "dispatches"), reason));
  }
  if (!summary.has_layer) {
    print_error(
        "nothing was captured: the program made no instance through the Vulkan loader. Some, such "
        "as ncnn, load a driver directly when VK_DRIVER_FILES or VK_ICD_FILENAMES is set; use "
        "VK_ADD_DRIVER_FILES for those");
  } else if (summary.kernels == 0) {
    print_error("nothing was captured: the program recorded no compute dispatch");
  } else if (summary.wanted_kernels == 0) {
    print_error(fmt::format("nothing was captured: --filter matches none of {}",
                            counted(summary.kernels, "kernel", "kernels")));
  } else {
    print_error(fmt::format("captured {} of {}, as {} in {}", summary.captured_kernels,
                            counted(summary.wanted_kernels, "kernel", "kernels"),
                            counted(summary.cases, "case", "cases"), options.out));
  }
  if (!summary.write_error.empty())
    print_error("the capture is incomplete, but each case in it is whole: " + summary.write_error);
}

// Whoever started the tool sees it end as the program did.
int end_by_signal(int number, const std::string& program) {
  print_error(fmt::format("{} was ended by signal {} ({}); the cases so far are whole", program,
                          number, strsignal(number)));
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);  // A dump of the tool would replace the program's.
  std::signal(number, SIG_DFL);
  std::raise(number);
  return 128 + number;
}

}  // namespace

int capture_command(const Options& options) {
  const auto wants = [&](const std::string& kernel) {
    return options.filters.empty() ||
           std::ranges::any_of(options.filters, [&](const auto& pattern) {
             return conformance::matches(pattern, kernel);
           });
  };
  const capture::Summary summary = capture::capture_program(
      options.paths, {options.out, wants, options.skip, options.count,
                      static_cast<std::uint64_t>(options.max_size * (1U << 20U))});
  report(summary, options);
  const int status = summary.wait_status;
  if (WIFSIGNALED(status)) return end_by_signal(WTERMSIG(status), options.paths[0]);
  if (WEXITSTATUS(status) == 0 && !summary.write_error.empty())
    return static_cast<int>(conformance::Status::invalid);
  return WEXITSTATUS(status);
}

}  // namespace crosskern::cli
