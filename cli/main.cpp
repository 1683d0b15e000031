// The flags of each command. docs/cli.md describes them.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <map>

#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "conformance/report/report.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace crosskern::cli {
namespace {

using conformance::Status;

std::vector<std::uint32_t> parse_sides(std::string_view text) {
  std::vector<std::uint32_t> sides;
  bool is_valid = !text.ends_with(',');
  for (const std::string_view side : support::split(text, ',')) {
    const auto [end, error] = std::from_chars(side.begin(), side.end(), sides.emplace_back());
    is_valid = is_valid && error == std::errc() && end == side.end();
  }
  if (!is_valid || sides.empty() || sides.size() > 3)
    throw CLI::ValidationError("--group-size must be X, X,Y or X,Y,Z");
  return sides;
}

CLI::Validator between(double low, double high, const std::string& rule) {
  return {[=](const std::string& text) -> std::string {
            char* end = nullptr;
            const double number = std::strtod(text.c_str(), &end);
            const bool fits = !text.empty() && *end == '\0' && number >= low && number <= high;
            return fits ? "" : "'" + text + "' is not " + rule;
          },
          ""};
}

/// An empty path is usually a shell variable that was not set, and would mean no file at all.
template <class Path>
void add_path(CLI::App& app, const std::string& name, Path& path, const std::string& type,
              const std::string& help) {
  app.add_option(name, path, help)->type_name(type)->check([](const std::string& text) {
    return std::string(text.empty() ? "the path is empty" : "");
  });
}

void add_repeatable(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                    const std::string& type, const std::string& help) {
  app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

CLI::Validator is_backend() {
  std::vector<std::string> names = support::names_of<Backend>();
  names.insert(names.end(), {"all", "both"});
  return CLI::IsMember(names);
}

void add_device_flags(CLI::App& app, Options& o) {
  app.add_option("--backend", o.backend, "The backend to use; both APIs by default")
      ->check(is_backend());
  add_repeatable(app, "--device", o.devices, "[BACKEND:]INDEX|NAME",
                 "A device, by index or part of its name; may be repeated");
  app.add_option("--timeout", o.timeout, "For one case on one device; 60 unless the case says")
      ->type_name("SECONDS")
      ->check(between(1e-3, 1e8, "a number of seconds above 0"));
  app.add_flag("--json", o.json, "Print JSON on standard output");
}

void add_report_flags(CLI::App& app, Options& o) {
  add_path(app, "--html", o.html, "FILE", "Write a self-contained page");
  add_path(app, "--junit", o.junit, "FILE", "Write JUnit XML");
  add_repeatable(app, "--filter", o.filters, "PATTERN",
                 "Only cases whose name holds this, with * and ? as wildcards; may be repeated");
  app.add_flag("--allow-unsupported", o.allow_unsupported,
               "Exit with 0 for unsupported cases, unless nothing ran");
}

void add_session_flags(CLI::App& app, Options& o) {
  add_device_flags(app, o);
  add_report_flags(app, o);
  app.add_flag("--list", o.list, "Name the cases and run nothing");
  app.add_option("--shard", o.shard, "Only part I of N, from 1; `compare` joins the parts")
      ->type_name("I/N");
}

void add_budget_flag(CLI::App& app, Options& o) {
  app.add_option("--reference-budget", o.reference_budget,
                 "Instructions that the reference may run for one case; 0 leaves it out")
      ->type_name("N|all")
      ->check(CLI::IsMember({"all"}).description("") |
              between(0, 1e19, "a number of instructions"));
}

void add_lcov_flag(CLI::App& app, Options& o) {
  add_path(app, "--lcov", o.lcov, "FILE",
           "Write the shaders' lines and branches that ran, as lcov");
}

void add_check_flags(CLI::App& app, Options& o) {
  app.add_flag(
      "--check", o.check,
      "Also check on the device, run the reference for longer, and fail on harmless faults");
  app.add_flag("--check-non-finite", o.check_non_finite,
               "--check, and the operation that first makes a NaN or an infinity");
  app.add_option("--loop-budget", o.loop_budget,
                 "--check, with this many iterations for an invocation")
      ->type_name("N")
      ->check(between(1, UINT32_MAX, "a number from 1 to 4294967295"));
  app.add_flag("--validate", o.validate,
               "Fail on reports of the Vulkan validation layer or GL debug output");
}

void add_test_flags(CLI::App& app, Options& o) {
  add_session_flags(app, o);
  add_budget_flag(app, o);
  app.add_option("--subgroup-sizes", o.subgroup_sizes,
                 "Find results that depend on the size of a subgroup")
      ->type_name("A,B,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({1, 2, 4, 8, 16, 32, 64, 128}).description(""));
  app.add_option("--jobs,-j", o.jobs, "Cases to run at once; one a core, up to 4, by default")
      ->type_name("N")
      ->check(between(1, 256, "a number from 1 to 256"));
  add_check_flags(app, o);
  add_path(app, "--known-failures", o.known_failures, "FILE",
           "A table of driver failures to expect");
}

void add_case_flags(CLI::App& app, Options& o) {
  add_repeatable(app, "--sweep", o.sweeps, "NAME=A,B,...",
                 "Values to try for a constant, macro, size or shader; may be repeated");
  app.add_flag("--frozen", o.frozen,
               "Run the modules that a capture saved, not the shaders' files");
}

int run(int argc, char** argv) {
  Options o;
  CLI::App app("Runs one compute shader on Vulkan and OpenGL, and compares results and speed.",
               "crosskern");
  app.set_version_flag("--version", "crosskern " + std::string(version()));
  app.footer("Exit status: 0 pass, 1 wrong, 2 invalid, 3 unsupported, 4 crashed, 5 unchecked.");
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, int (*)(const Options&)> commands;
  const auto command = [&](const char* name, const char* help,
                           int (*function)(const Options&)) -> CLI::App& {
    CLI::App* added = app.add_subcommand(name, help);
    commands[added] = function;
    return *added;
  };

  add_device_flags(
      command("devices", "List each API's devices, drivers, features and limits", devices_command),
      o);

  CLI::App& run =
      command("run", "Run cases, and compare them with their expectations and across backends",
              run_command);
  run.add_option("cases", o.paths, "TOML, piglit, Amber or VkScript files, or folders of them")
      ->required();
  add_test_flags(run, o);
  add_case_flags(run, o);
  add_lcov_flag(run, o);
  add_path(run, "--out", o.out, "DIR",
           "Write results as DIR/BACKEND/NAME.npy, and images as PNG too");
  run.add_flag("--accept", o.accept, "Write each case's present results into it as expectations")
      ->excludes("--known-failures");
  run.add_option("--repeat", o.repeat, "Run each case N times; one whose result varies is wrong")
      ->type_name("N")
      ->check(between(1, 1e9, "a number from 1 to 1000000000"));

  CLI::App& explain = command(
      "explain", "Show the lines and values that led to one output of a case", explain_command);
  explain.add_option("case", o.paths, "A case file")->required()->expected(1);
  explain.add_option("--element", o.element, "Such as 'y[5]'; the first wrong one by default")
      ->type_name("NAME");
  add_device_flags(explain, o);
  add_case_flags(explain, o);
  add_budget_flag(explain, o);

  CLI::App& generate =
      command("generate", "Write random, well-defined cases with their results", generate_command);
  generate.add_option("--seeds", o.seeds, "The first and last seed; each gives one case")
      ->type_name("A-B")
      ->required();
  add_path(generate, "--out", o.out, "DIR", "The folder for the cases");
  generate.get_option("--out")->required();

  CLI::App& shrink = command("shrink", "Make a failing case as small as it can be", shrink_command);
  shrink.add_option("case", o.paths, "A case file")->required()->expected(1);
  add_path(shrink, "--out", o.out, "FILE", "For the small case");
  shrink.get_option("--out")->required();
  shrink.add_flag("--amber", o.amber, "Write it as AmberScript");
  add_device_flags(shrink, o);
  shrink.remove_option(shrink.get_option("--json"));
  add_case_flags(shrink, o);
  add_budget_flag(shrink, o);
  add_check_flags(shrink, o);

  add_test_flags(
      command("conformance", "Run the built-in suite on every backend", conformance_command), o);

  CLI::App& bench =
      command("bench", "Check and time cases, or the built-in workloads", bench_command);
  bench.add_option("cases", o.paths, "Files or folders; the built-in workloads by default");
  add_session_flags(bench, o);
  add_case_flags(bench, o);
  bench.add_option("--time", o.time, "The sampling budget for each case; 2 by default")
      ->type_name("SECONDS")
      ->check(between(1e-3, 1e6, "a number of seconds above 0"));
  bench.add_flag("--cold-cache", o.cold_cache, "Empty the device's data caches before each sample");

  CLI::App& compare =
      command("compare", "Set saved results side by side, or join shards", compare_command);
  compare.add_option("results", o.paths, "Files that --json wrote; the first is the baseline")
      ->required();
  compare.add_option("--backend", o.backend, "Only the results of this API")->check(is_backend());
  compare.add_flag("--json", o.json, "Print JSON on standard output");
  add_report_flags(compare, o);
  add_lcov_flag(compare, o);
  double percent = 0;
  const CLI::Option* gate =
      compare
          .add_option("--fail-if-slower", percent,
                      "Exit with 1 if a case is clearly slower by more than this")
          ->type_name("PERCENT")
          ->check(between(0, 1e9, "a percentage of 0 or more, without the sign"));

  CLI::App& inspect =
      command("inspect", "Show a shader's interface, its GLSL for OpenGL and what would stop it",
              inspect_command);
  inspect
      .add_option("shader", o.paths, "GLSL (several files are linked), SPIR-V or SPIR-V assembly")
      ->required();
  add_device_flags(inspect, o);
  inspect.add_flag("--case", o.starter_case, "Print a case that runs the shader")
      ->excludes("--json");
  add_repeatable(inspect, "--define,-D", o.defines, "NAME[=TEXT]", "A macro; may be repeated");
  add_repeatable(inspect, "--include,-I", o.include_dirs, "DIR",
                 "A folder for #include; may be repeated");
  inspect.add_option("--preamble", o.preamble, "Text that the shader's host puts after #version")
      ->type_name("FILE");
  // As one word, so that a second --group-size is refused and does not add a side.
  inspect
      .add_option_function<std::string>(
          "--group-size", [&o](const std::string& text) { o.group_size = parse_sides(text); },
          "The work group of a shader that declares none")
      ->type_name("X,Y,Z");
  add_repeatable(inspect, "--constant", o.constants, "NAME=VALUE",
                 "A specialization constant; may be repeated");
  inspect.add_option("--entry", o.entry, "The entry point; main by default")->type_name("NAME");

  CLI::App& capture =
      command("capture", "Run a Vulkan program, and write its compute dispatches as cases",
              capture_command);
  capture.add_option("program", o.paths, "The program and its arguments, after --")->required();
  capture.positionals_at_end();
  add_path(capture, "--out", o.out, "DIR", "The folder for the cases");
  capture.get_option("--out")->required();
  add_repeatable(capture, "--filter", o.filters, "PATTERN",
                 "Only kernels whose name holds this, with * and ? as wildcards; may be repeated");
  capture.add_option("--count", o.count, "Dispatches to keep of each kernel; 1 by default")
      ->type_name("N")
      ->check(between(1, 1e9, "a number from 1 to 1000000000"));
  capture.add_option("--skip", o.skip, "Leave out the first N dispatches of each kernel")
      ->type_name("N")
      ->check(between(0, 1e18, "a number of 0 or more"));
  capture.add_option("--max-size", o.max_size, "The most that all cases take; 1024 by default")
      ->type_name("MIB")
      ->check(between(1e-6, 1e9, "a number of MiB above 0"));

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : static_cast<int>(Status::invalid);
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return static_cast<int>(Status::invalid);
  }
  if (gate->count() != 0) o.fail_if_slower = percent;
  return commands.at(app.get_subcommands()[0])(o);
}

}  // namespace
}  // namespace crosskern::cli

int main(int argc, char** argv) {
  using namespace crosskern;
  try {
    return cli::run(argc, argv);
  } catch (const Error& error) {
    cli::print_error(error.what());
    return static_cast<int>(conformance::status_of(error.code()));
  } catch (const std::bad_alloc&) {
    cli::print_error("the host is out of memory");
    return static_cast<int>(conformance::Status::unsupported);
  } catch (const std::exception& error) {
    cli::print_error(error.what());
    return static_cast<int>(conformance::Status::invalid);
  }
}
