#include "frontend/slang.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "frontend/waivers.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/language.hpp"
#include "support/preamble.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

namespace fs = std::filesystem;
using spirv::Module;
using support::fail;

constexpr std::size_t most_errors = 10;

/// Holds the compiler's inputs and outputs, closed to other users.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::error_code error;
    std::string name = fs::canonical(fs::temp_directory_path(error), error) / "crosskern-XXXXXX";
    if (error || mkdtemp(name.data()) == nullptr) {
      fail(Errc::io, "cannot make a temporary folder for slangc: {}",
           error ? error.message() : std::strerror(errno));
    }
    path = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

// The host may ignore SIGCHLD, which loses the exit status. So the files tell how it went.
void run_slangc(std::vector<std::string> words, const fs::path& log, const std::string& shader) {
  words.insert(words.begin(), "slangc");
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, 1, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&streams, 1, 2);
  pid_t child = 0;
  const int error = posix_spawnp(&child, "slangc", &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) {
    fail(Errc::unsupported,
         "{}: HLSL and Slang need `slangc` on PATH, and it cannot be run: {}. It comes with the "
         "Vulkan SDK, with Slang's own releases, and in the bin folder of `pip install --no-deps "
         "slangtorch`",
         shader, std::strerror(error));
  }
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// Each line of the log is: code, severity, file, line, column, last line, last column and text. An
// error has only a title, and the "span" after it has the details.
[[noreturn]] void report_errors(const std::string& log, const std::string& name) {
  std::vector<std::string> errors;
  bool is_title = false;
  for (const std::string_view line : support::split(log, '\n')) {
    const auto fields = support::split(line, '\t');
    if (fields.size() < 8) continue;
    const bool is_error = fields[1].ends_with("error");
    const bool is_detail = std::exchange(is_title, is_error) && fields[1] == "span";
    if (!is_error && !is_detail) continue;
    const std::string place = fields[3] == "0" ? name : fmt::format("{}:{}", fields[2], fields[3]);
    (is_error ? errors.emplace_back() : errors.back()) = fmt::format("{}: {}", place, fields[7]);
  }
  if (log.empty()) fail(Errc::internal, "{}: slangc ended without a module or a message", name);
  if (errors.empty()) fail(Errc::unsupported, "{}: slangc gave no module: {}", name, log);
  errors.resize(std::min(errors.size(), most_errors));
  std::string text;
  for (const std::string& error : errors) text += (text.empty() ? "" : "\n") + error;
  throw Error(Errc::invalid_shader, text);
}

// A rule in Make's syntax.
std::vector<std::string> read_dependencies(std::string_view rule) {
  std::vector<std::string> files(1);
  for (std::size_t i = 0; i < rule.size(); ++i) {
    if (rule[i] == ' ' || rule[i] == '\n') {
      if (!files.back().empty()) files.emplace_back();
    } else {
      if ((rule[i] == '\\' || rule[i] == '$') && i + 1 < rule.size()) ++i;
      files.back() += rule[i];
    }
  }
  files.erase(files.begin());
  std::erase(files, "");
  return files;
}

// The text of a unit need not be a file, nor start its file.
std::string with_place(const Source& source) {
  std::string name = source.name;
  support::replace_all(name, "\\", "\\\\");
  support::replace_all(name, "\"", "\\\"");
  return fmt::format("#line {} \"{}\"\n{}\n", source.first_line, name, source.text);
}

bool is_buffer(const spirv::Instruction& global) {
  return global.op == spv::OpVariable &&
         (global[0] == spv::StorageClassStorageBuffer || global[0] == spv::StorageClassUniform ||
          global[0] == spv::StorageClassPushConstant);
}

// Resources of different kinds may share a number, but two storage buffers would be one.
bool has_buffers_at_one_binding(const Module& module) {
  std::set<std::pair<std::optional<std::uint32_t>, std::optional<std::uint32_t>>> taken;
  return std::ranges::any_of(module.globals(), [&](const spirv::Instruction& global) {
    return is_buffer(global) && global[0] == spv::StorageClassStorageBuffer &&
           !taken
                .emplace(module.decoration(global.result, spv::DecorationDescriptorSet),
                         module.decoration(global.result, spv::DecorationBinding))
                .second;
  });
}

// The compiler makes up the names of blocks. Without them, a buffer goes by the user's name for it.
void drop_block_names(Module& module) {
  for (const spirv::Instruction& global : module.globals()) {
    if (!is_buffer(global)) continue;
    const spirv::Id block = module.without_arrays(module.pointee(global.result));
    module.names.erase({block, spirv::whole});
    if (module.name_of(block, 0) == "__member0") module.names.erase({block, 0});
  }
}

}  // namespace

Module compile_slang(const std::vector<Source>& units, const CompileOptions& options,
                     std::vector<std::string>& included) {
  const Source& unit = units[0];
  if (units.size() > 1)
    fail(Errc::invalid_argument, "{}: HLSL and Slang are not linked; use #include or import",
         unit.name);
  if (options.group_size)
    fail(Errc::invalid_argument, "{}: HLSL and Slang take their group size from [numthreads]",
         unit.name);
  const ScratchFolder scratch;
  const fs::path sources = scratch.path / "sources";
  for (const auto& [name, text] : options.includes) {
    const fs::path path = fs::path(name).lexically_normal();
    if (path.empty() || path.is_absolute() || *path.begin() == "..")
      fail(Errc::invalid_argument, "{}: the name of the include '{}' must lead downwards",
           unit.name, name);
    support::write_file(sources / path, with_place({text, name}));
  }
  const bool is_hlsl = support::language_of(unit, options) == Language::hlsl;
  const fs::path main = sources / (is_hlsl ? "crosskern-unit.hlsl" : "crosskern-unit.slang");
  const Source preamble = support::preamble_of(options);
  support::write_file(main, with_place(preamble) + with_place(unit));

  const fs::path output = scratch.path / "module.spv";
  const fs::path rule = scratch.path / "module.d";
  const fs::path log = scratch.path / "log";
  std::vector<std::string> words{main,
                                 "-entry",
                                 options.entry,
                                 "-stage",
                                 "compute",
                                 "-target",
                                 "spirv",
                                 "-g1",
                                 "-O0",
                                 "-preserve-params",
                                 "-o",
                                 output,
                                 "-depfile",
                                 rule,
                                 "-enable-machine-readable-diagnostics",
                                 "-I",
                                 sources,
                                 "-I",
                                 fs::absolute(unit.name).parent_path()};
  if (preamble.name != support::unnamed_preamble)
    words.insert(words.end(), {"-I", fs::absolute(preamble.name).parent_path()});
  for (const fs::path& folder : options.include_dirs) words.insert(words.end(), {"-I", folder});
  for (const auto& [name, text] : options.defines)
    words.push_back(fmt::format("-D{}={}", name, text));
  const auto compile = [&] {
    fs::remove(output);
    run_slangc(words, log, unit.name);
    // This flag keeps unused resources, but crashes slangc if a parameter points to a struct.
    if (!fs::exists(output) && fs::is_empty(log) && std::erase(words, "-preserve-params") != 0)
      run_slangc(words, log, unit.name);
    if (!fs::exists(output))
      report_errors(support::read_file(log, support::max_text_size), unit.name);
    return Module::parse(support::as_words(support::read_file(output, support::max_text_size)),
                         unit.name);
  };
  Module module = compile();
  if (has_buffers_at_one_binding(module)) {
    // In HLSL, t0 is not u0. Once one kind has a shift, those without lose their numbers.
    words.insert(words.end(), {"-fvk-t-shift", "1000", "all"});
    for (const char* flag : {"-fvk-b-shift", "-fvk-s-shift", "-fvk-u-shift"})
      words.insert(words.end(), {flag, "0", "all"});
    module = compile();
  }
  drop_block_names(module);

  note_waivers(module, unit);
  for (const auto& [name, text] : options.includes) note_waivers(module, {text, name});
  for (const std::string& file : read_dependencies(support::read_text(rule))) {
    if (file.starts_with(scratch.path.string())) continue;
    included.push_back(file);
    if (!file.ends_with(".slang-module")) note_waivers(module, {support::read_text(file), file});
  }
  // The temporary name would differ from run to run.
  for (auto& [id, text] : module.strings) {
    if (text.starts_with(sources.string()))
      text = text == main ? unit.name : fs::path(text).lexically_relative(sources).string();
  }
  return module;
}

}  // namespace crosskern::detail
