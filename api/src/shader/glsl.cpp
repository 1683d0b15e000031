#include "shader/glsl.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include <list>
#include <mutex>

#include "shader/dialect.hpp"
#include "shader/includes.hpp"
#include "shader/notes.hpp"
#include "spirv/tools.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using spirv::Module;
using support::append_part;
using support::contains;

constexpr auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
constexpr int default_version = 460;
constexpr std::size_t most_errors = 10;

// Limits belong to the device, and are checked there.
TBuiltInResource generous_limits() {
  TBuiltInResource limits = *GetDefaultResources();
  limits.maxComputeWorkGroupSizeX = limits.maxComputeWorkGroupSizeY = 1 << 20;
  limits.maxComputeWorkGroupSizeZ = 1 << 20;
  limits.maxCombinedTextureImageUnits = 1 << 15;
  limits.maxAtomicCounterBindings = 64;
  return limits;
}

std::string describe_include(const std::optional<Source>& found) {
  return found ? found->name + '\n' + found->text : "";
}

class Includer : public glslang::TShader::Includer {
 public:
  explicit Includer(const CompileOptions& options) : options_(options) {}

  IncludeResult* includeLocal(const char* name, const char* includer, size_t depth) override {
    // glslang calls a whole unit by the name of its first string.
    return include(name, includer == unit->names[0] ? unit->file : includer, depth);
  }
  IncludeResult* includeSystem(const char* name, const char*, size_t depth) override {
    return include(name, "", depth);
  }
  void releaseInclude(IncludeResult*) override {}

  /// Each question and its answer, for a cached module to be checked against.
  std::string record;
  std::vector<std::string> files;
  const Unit* unit = nullptr;  ///< The one being compiled.

 private:
  IncludeResult* include(const std::string& name, const std::string& includer, size_t depth) {
    std::optional<Source> found;
    try {
      if (depth > max_include_depth || texts_.size() > max_includes ||
          bytes_ > support::max_text_size) {
        support::fail(Errc::invalid_shader,
                      "includes are over a limit: {} levels deep, {} files or {} bytes",
                      max_include_depth, max_includes, support::max_text_size);
      }
      found = find_include(name, includer, options_);
    } catch (const Error& error) {
      found = Source{error.what(), ""};  // glslang reports the text of a result without a name.
    }
    for (const std::string& part : {name, includer, describe_include(found)})
      append_part(record, part);
    if (!found) return nullptr;
    bytes_ += found->text.size();
    files.push_back(found->name);
    const std::string& text = texts_.emplace_back(with_known_extensions(found->text));
    return &results_.emplace_back(found->name, text.data(), text.size(), nullptr);
  }

  const CompileOptions& options_;
  std::list<std::string> texts_;
  std::list<IncludeResult> results_;
  std::size_t bytes_ = 0;
};

// Adds the name of each include that is found to `files`.
bool includes_unchanged(std::string_view record, const CompileOptions& options,
                        std::vector<std::string>& files) {
  while (!record.empty()) {
    const std::string name(support::take_part(record));
    const std::string includer(support::take_part(record));
    const std::optional<Source> found = find_include(name, includer, options);
    if (support::take_part(record) != describe_include(found)) return false;
    if (found) files.push_back(found->name);
  }
  return true;
}

// A glslang shader and the pointers that it borrows.
struct UnitCompiler {
  UnitCompiler(const Unit& unit, std::uint32_t target, bool relaxed = true) {
    static std::once_flag once;
    std::call_once(once, glslang::InitializeProcess);
    for (const std::string& text : unit.texts) texts.push_back(text.c_str());
    for (const std::string& name : unit.names) names.push_back(name.c_str());
    shader.setStringsWithLengthsAndNames(texts.data(), nullptr, names.data(),
                                         static_cast<int>(texts.size()));
    shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
    shader.setEnvClient(glslang::EShClientVulkan,
                        target == spirv::version_1_6   ? glslang::EShTargetVulkan_1_3
                        : target == spirv::version_1_5 ? glslang::EShTargetVulkan_1_2
                                                       : glslang::EShTargetVulkan_1_1);
    shader.setEnvTarget(glslang::EShTargetSpv,
                        static_cast<glslang::EShTargetLanguageVersion>(target));
    if (relaxed) shader.setEnvInputVulkanRulesRelaxed();
  }

  bool parse(Includer& includer, EShMessages more = EShMsgDefault) {
    static const TBuiltInResource limits = generous_limits();
    shader.setAutoMapBindings(true);  // While parsing, this only excuses a missing binding.
    const bool parsed = shader.parse(&limits, default_version, false,
                                     static_cast<EShMessages>(rules | more), includer);
    shader.setAutoMapBindings(false);
    return parsed;
  }

  std::vector<const char*> texts;
  std::vector<const char*> names;
  glslang::TShader shader{EShLangCompute};
};

struct Attempt {
  spirv::Words words;  // Empty after an error.
  std::string log;
};

Attempt run_glslang(const std::vector<Unit>& units, std::uint32_t target, Includer& includer,
                    bool relaxed = true) {
  Attempt attempt;
  std::list<UnitCompiler> compilers;
  glslang::TProgram program;
  for (const Unit& unit : units) {
    UnitCompiler& compiler = compilers.emplace_back(unit, target, relaxed);
    glslang::TShader& shader = compiler.shader;
    includer.unit = &unit;
    const bool parsed = compiler.parse(includer);
    attempt.log += shader.getInfoLog();
    if (!parsed) return attempt;
    for (int kind = 0; kind < glslang::EResCount; ++kind) {
      shader.setShiftBinding(static_cast<glslang::TResourceType>(kind), 1);
    }
    program.addShader(&shader);
  }
  const bool linked = program.link(rules) && program.mapIO();
  attempt.log += program.getInfoLog();
  if (!linked) return attempt;

  glslang::SpvOptions options;
  options.generateDebugInfo = true;
  spv::SpvBuildLogger logger;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), attempt.words, &logger, &options);
  if (const std::string messages = logger.getAllMessages();
      contains(messages, "Missing functionality") || contains(messages, "error: ")) {
    attempt = {{}, "ERROR: " + messages};
  }
  return attempt;
}

[[noreturn]] void report(const std::string& log, const std::string& name) {
  std::string text;
  std::size_t count = 0;
  for (std::string_view line : support::split(log, '\n')) {
    // An unknown extension that is only enabled is a warning, but it explains the errors.
    const bool explains =
        line.starts_with("WARNING: ") && contains(line, "extension not supported");
    if (!(explains || line.starts_with("ERROR: ")) || contains(line, "compilation terminated") ||
        contains(line, "compilation errors") || ++count > most_errors) {
      continue;
    }
    line.remove_prefix(line.find(' ') + 1);
    const bool generated = line.starts_with("<defines>") || line.starts_with("<preamble>") ||
                           line.starts_with("<entry>");
    const bool placed = !generated && !line.starts_with("Linking") && contains(line, ":");
    text += fmt::format("{}{}{}", text.empty() ? "" : "\n", placed ? "" : name + ": ",
                        line.substr(0, line.find_last_not_of(' ') + 1));
  }
  support::replace_all(text, ": '' :  ", ": ");
  support::replace_all(text, renamed_sampler, "sampler");
  // glslang turns every byte above 127 into this one.
  support::replace_all(
      text, "'\x80' : unexpected token",
      "a character that is not ASCII, such as a no-break space, outside a comment");
  support::replace_all(text, "<entry>:2", "the entry point");
  const bool lacking =
      contains(text, "extension not supported") || contains(text, "not yet implemented");
  throw Error(lacking ? Errc::unsupported : Errc::invalid_shader,
              text.empty() ? name + ": " + log : text);
}

// Under the relaxed rules, glslang drops a loose uniform whose name is taken. The strict rules find
// these, once told to go on after an error. Where the two types differ, glslang 12 crashes under
// the relaxed rules and glslang 16 can under the strict ones, so the version decides the order.
void refuse_taken_names(const std::vector<Unit>& units, std::uint32_t target,
                        const CompileOptions& options) {
  Includer includer(options);
  for (const Unit& unit : units) {
    UnitCompiler compiler(unit, target, false);
    includer.unit = &unit;
    compiler.parse(includer, EShMsgCascadingErrors);
    for (const std::string_view line : support::split(compiler.shader.getInfoLog(), '\n')) {
      if (line.starts_with("ERROR: ") &&
          (contains(line, ": redefinition") || contains(line, " redeclar") ||
           contains(line, "are reserved"))) {
        report(std::string(line), unit.file);
      }
    }
  }
}

void recover_initializers(Module& module, const std::vector<Unit>& units, Includer& includer) {
  std::vector<std::string> texts;
  for (const Unit& unit : units) {
    includer.unit = &unit;
    UnitCompiler(unit, module.version)
        .shader.preprocess(GetDefaultResources(), default_version, ENoProfile, false, false, rules,
                           &texts.emplace_back(), includer);
  }
  const std::set<std::string> names = make_initialized_uniforms_global(texts);
  std::vector<Unit> probes;
  for (const std::string& text : texts) probes.push_back({{text}, {module.name}});
  const Attempt probe = run_glslang(probes, module.version, includer);
  if (probe.words.empty()) report(probe.log, module.name);
  note_initializers(module, Module::parse(probe.words, module.name), names);
}

Module compile(const std::vector<Source>& sources, const CompileOptions& options,
               Includer& includer) {
  const std::string& name = sources[0].name;
  std::vector<Unit> units = make_units(sources, options, false);
  bool renamed = false;
  for (std::uint32_t target = spirv::version_1_3;;) {
    // OpenGL's dialect needs the relaxed rules, but they garble some samplers as arguments.
    Attempt attempt = run_glslang(units, target, includer, false);
    if (attempt.words.empty()) {
      if (GLSLANG_VERSION_MAJOR < 16) refuse_taken_names(units, target, options);
      attempt = run_glslang(units, target, includer);
      if (GLSLANG_VERSION_MAJOR >= 16 && !attempt.words.empty())
        refuse_taken_names(units, target, options);
    }
    const bool can_rise = target < spirv::version_1_6;
    if (attempt.words.empty()) {
      if (!renamed && contains(attempt.log, "unexpected SAMPLER")) {
        units = make_units(sources, options, renamed = true);
      } else if (can_rise && contains(attempt.log, "SPIR-V")) {
        target += 0x100;
      } else {
        report(attempt.log, name);
      }
      continue;
    }
    Module module = Module::parse(attempt.words, name);
    number_undeclared_bindings(module);
    for (const spirv::Instruction& global : module.globals()) {
      // OpenGL's dialect gives uniforms locations, which Vulkan forbids.
      if (global.op == spv::OpVariable && global[0] == spv::StorageClassUniformConstant) {
        module.undecorate(global.result, spv::DecorationLocation);
      }
      if (global.op == spv::OpTypeImage && global[1] == spv::DimRect) {
        support::fail(Errc::unsupported, "{}: rectangle images are not supported",
                      module.locate(spirv::first_use(module, global.result)));
      }
    }
    if (const auto violation = spirv::find_violation(module)) {
      // OpenGL allows this. On the current toolchain it is refused later, with the kernel.
      if (contains(violation->message, "require DerivativeGroup")) {
        support::fail(Errc::unsupported,
                      "{}: a derivative needs a derivative_group layout, which the shader lacks",
                      module.locate(violation->place));
      }
      if (!can_rise || !contains(violation->message, "SPIR-V version")) spirv::validate(module);
      target += 0x100;
      continue;
    }
    for (auto& [target_id, text] : module.names)
      support::replace_all(text, renamed_sampler, "sampler");
    if (contains(attempt.log, "Ignoring initializer"))
      recover_initializers(module, units, includer);
    return options.optimize ? spirv::optimize(module) : std::move(module);
  }
}

std::string cache_key(const std::vector<Source>& sources, const CompileOptions& options) {
  std::string key =
      fmt::format("glslang {}.{}.{} {} {}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR,
                  GLSLANG_VERSION_PATCH, sources.size(), options.optimize);
  for (const Unit& unit : make_units(sources, options, false)) {
    for (const std::string& text : unit.texts) append_part(key, text);
    for (const std::string& name : unit.names) append_part(key, name);
  }
  return key;
}

}  // namespace

Module compile_glsl(const std::vector<Source>& units, const CompileOptions& options,
                    std::vector<std::string>* included) {
  const bool cache = options.cache;
  const std::string key = cache_key(units, options);
  if (const auto entry = cache ? support::cache_load("spirv", key) : std::nullopt) {
    std::string_view rest = *entry;
    const std::string_view bytes = support::take_part(rest);
    if (std::vector<std::string> files; includes_unchanged(rest, options, files)) {
      if (included != nullptr) *included = std::move(files);
      spirv::Words words(bytes.size() / 4);
      bytes.copy(reinterpret_cast<char*>(words.data()), words.size() * 4);
      return Module::parse(words, units[0].name);
    }
  }
  Includer includer(options);
  Module module = compile(units, options, includer);
  if (included != nullptr) *included = includer.files;
  if (cache) {
    std::string entry;
    append_part(entry, support::as_text(module.write()));
    support::cache_store("spirv", key, entry + includer.record);
  }
  return module;
}

bool compiles_cooperative_matrices() {
  return GLSLANG_VERSION_MAJOR > 15 || (GLSLANG_VERSION_MAJOR == 15 && GLSLANG_VERSION_MINOR >= 1);
}

}  // namespace crosskern::detail
