// `crosskern shrink`: makes a failing case small.
#include "conformance/shrink/shrink.hpp"

#include <fmt/format.h>

#include "cli/sessions.hpp"
#include "cli/terminal.hpp"
#include "support/file.hpp"

namespace crosskern::cli {

using namespace conformance;
namespace fs = std::filesystem;

int shrink_command(const Options& options) {
  const std::string& file = options.paths[0];
  ShrinkOptions how{session_options(options), parse_sweeps(options.sweeps), options.frozen,
                    options.amber};
  how.session.jobs = 1;
  add_reference(how.session, options, checking_reference_budget);
  if (!how.session.device.checks.reference) refuse("shrink needs a --reference-budget over 0");

  std::error_code ignored;
  if (fs::is_directory(file, ignored)) refuse(fmt::format("{} is a folder, not a case", file));
  Inputs inputs;
  inputs.add_case(file, load_case_text(file), how.sweep);
  const auto check = [&](const std::string& path) {
    if (fs::is_directory(path, ignored)) refuse(fmt::format("{} is a folder, not a file", path));
    if (fs::exists(path, ignored) && inputs.contains(path))
      refuse(fmt::format("{} is an input of this run, so nothing is written over it", path));
  };
  check(options.out);
  if (options.amber != options.out.ends_with(".amber") && is_case_name(options.out))
    refuse(fmt::format("{} would hold {}, which its name denies", options.out,
                       options.amber ? "AmberScript" : "TOML"));
  // A path that cannot be written shows now, and not after minutes of work.
  if (!fs::exists(options.out, ignored)) {
    support::write_file(options.out, "");
    fs::remove(options.out, ignored);
  }

  catch_interrupts();
  Shrunk shrunk;
  {
    ProgressLine line;
    shrunk = shrink_case(file, how, [&](const ShrinkProgress& now) {
      line.show(now.first_lines - now.lines, now.first_lines,
                fmt::format("lines are gone and {} left, after {} tries", now.lines, now.tries));
    });
  }
  std::string out = options.out;
  if (!shrunk.no_amber.empty()) {
    while (out == options.out || fs::exists(out, ignored)) out += ".toml";
    print_error(fmt::format("{}, so the result is in TOML", shrunk.no_amber));
  }
  support::write_file(out, shrunk.text);
  print(printable(fmt::format("{}: {} lines, after {} tries. {}\n", out, shrunk.progress.lines,
                              shrunk.progress.tries, shrunk.failure),
                  true));
  if (shrunk.signal != 0) return 128 + shrunk.signal;
  return shrunk.no_amber.empty() ? 0 : static_cast<int>(Status::unsupported);
}

}  // namespace crosskern::cli
