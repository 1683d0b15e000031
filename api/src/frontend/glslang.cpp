#include "frontend/glslang.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "frontend/glsl.hpp"
#include "frontend/repairs/repairs.hpp"
#include "support/compile_error.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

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

// glslang writes the names of both files of an `#include` into `#line`, which has no escapes.
constexpr std::string_view unquotable = "\"\n";

void require_quotable(const std::string& path) {
  if (path.find_first_of(unquotable) != std::string::npos) {
    support::fail(Errc::invalid_shader,
                  "rename '{}', since a path with a quotation mark or a line break cannot take "
                  "part in an include",
                  path);
  }
}

// Serves one run over one unit, and holds that to the limits.
class Includer : public glslang::TShader::Includer {
 public:
  Includer(Includes& includes, const Unit& unit, bool preprocessing = false)
      : includes_(includes), unit_(unit), preprocessing_(preprocessing) {}

  IncludeResult* includeLocal(const char* name, const char* includer, size_t depth) override {
    return include(name, includer, true, depth);
  }
  IncludeResult* includeSystem(const char* name, const char* includer, size_t depth) override {
    return include(name, includer, false, depth);
  }
  void releaseInclude(IncludeResult*) override {}

 private:
  IncludeResult* include(const std::string& name, std::string includer, bool beside, size_t depth) {
    // glslang calls a whole unit by the name of its first string.
    if (includer == unit_.names[0]) includer = unit_.file;
    std::optional<Source> found;
    try {
      if (depth > max_include_depth || texts_.size() >= max_includes ||
          bytes_ > support::max_text_size) {
        support::fail(Errc::invalid_shader,
                      "includes are over a limit: {} levels deep, {} files or {} bytes",
                      max_include_depth, max_includes, support::max_text_size);
      }
      const bool is_preamble = name == preamble_include;
      if (!is_preamble) require_quotable(includer);
      found = is_preamble ? unit_.preamble : includes_.find(name, beside ? includer : "");
      if (found) require_quotable(found->name);
    } catch (const Error& error) {
      found = Source{error.what(), ""};  // glslang reports the text of a result without a name.
    }
    if (!found) return nullptr;
    bytes_ += found->text.size();
    const std::string& text =
        texts_.emplace_back(preprocessing_ ? hide_escapes(found->text) : found->text);
    return &results_.emplace_back(found->name, text.data(), text.size(), nullptr);
  }

  Includes& includes_;
  const Unit& unit_;
  bool preprocessing_;
  std::list<std::string> texts_;
  std::list<IncludeResult> results_;
  std::size_t bytes_ = 0;
};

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

GlslangResult compile_and_link(const std::vector<Unit>& units, std::uint32_t target,
                               Includes& includes, Goal goal, bool relaxed) {
  GlslangResult attempt;
  std::list<UnitCompiler> compilers;
  glslang::TProgram program;
  for (const Unit& unit : units) {
    UnitCompiler& compiler = compilers.emplace_back(unit, target, relaxed);
    glslang::TShader& shader = compiler.shader;
    Includer includer(includes, unit);
    const bool parsed = compiler.parse(includer, goal == Goal::trees ? EShMsgAST : EShMsgDefault);
    attempt.log += shader.getInfoLog();
    if (!parsed) return {{}, attempt.log};
    if (goal == Goal::trees) attempt.trees.emplace_back(shader.getInfoDebugLog());
    for (int kind = 0; kind < glslang::EResCount; ++kind) {
      shader.setShiftBinding(static_cast<glslang::TResourceType>(kind), 1);
    }
    program.addShader(&shader);
  }
  if (goal == Goal::trees) return attempt;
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

std::string parse_past_errors(const Unit& unit, std::uint32_t target, Includes& includes,
                              bool relaxed) {
  UnitCompiler compiler(unit, target, relaxed);
  Includer includer(includes, unit);
  compiler.parse(includer, EShMsgCascadingErrors);
  return compiler.shader.getInfoLog();
}

// Under the relaxed rules, glslang drops a loose uniform whose name is taken. The strict rules find
// these, once told to go on after an error. Where the two types differ, glslang 12 crashes under
// the relaxed rules and glslang 16 can under the strict ones, so the version decides the order.
void refuse_taken_names(const std::vector<Unit>& units, std::uint32_t target, Includes& includes) {
  for (const Unit& unit : units) {
    const std::string log = parse_past_errors(unit, target, includes, false);
    for (const std::string_view line : support::split(log, '\n')) {
      if (line.starts_with("ERROR: ") &&
          (contains(line, ": redefinition") || contains(line, " redeclar") ||
           contains(line, "are reserved"))) {
        report_errors(std::string(line), unit.file);
      }
    }
  }
}

}  // namespace

GlslangResult run_glslang(const std::vector<Unit>& units, std::uint32_t target, Includes& includes,
                          Goal goal) {
  // OpenGL's dialect needs the relaxed rules, but they garble some samplers as arguments.
  GlslangResult result = compile_and_link(units, target, includes, goal, false);
  if (!result.words.empty() || !result.trees.empty()) return result;
  // Going on after another error can crash glslang, and the relaxed rules stop there too.
  if (GLSLANG_VERSION_MAJOR < 16 && contains(result.log, "not allowed when"))
    refuse_taken_names(units, target, includes);
  result = compile_and_link(units, target, includes, goal, true);
  if (GLSLANG_VERSION_MAJOR >= 16 && !result.words.empty())
    refuse_taken_names(units, target, includes);
  return result;
}

std::string find_all_errors(const Unit& unit, Includes& includes) {
  // These are the rules under which a taken name does not crash this version.
  return parse_past_errors(unit, spirv::version_1_6, includes, GLSLANG_VERSION_MAJOR >= 16);
}

std::optional<std::vector<std::string>> preprocess(const std::vector<Unit>& units,
                                                   Includes& includes) {
  std::vector<std::string> texts;
  for (Unit unit : units) {
    for (std::size_t i = 0; i < unit.texts.size(); ++i) {
      unit.texts[i] = hide_escapes(unit.texts[i]);
      std::string name = unit.names[i];
      std::ranges::replace_if(
          name, [](char c) { return unquotable.find(c) != std::string::npos; }, '\'');
      if (i > 0) unit.texts[i].insert(0, fmt::format("#line 1 \"{}\"\n", name));
    }
    Includer includer(includes, unit, true);
    if (!UnitCompiler(unit, spirv::version_1_3)
             .shader.preprocess(GetDefaultResources(), default_version, ENoProfile, false, false,
                                rules, &texts.emplace_back(), includer)) {
      return std::nullopt;
    }
    show_escapes(texts.back());
  }
  return texts;
}

void report_errors(const std::string& log, const std::string& name) {
  std::string text;
  std::size_t count = 0;
  bool wants_function = false;
  for (std::string_view line : support::split(log, '\n')) {
    // The linker names a function on a line of its own, with its parameters in code.
    if (std::exchange(wants_function, false) && line.starts_with("    "))
      text += line.substr(3, line.find('(') - 3);
    // An unknown extension that is only enabled is a warning, but it explains the errors.
    const bool explains =
        line.starts_with("WARNING: ") && contains(line, "extension not supported");
    if (!(explains || line.starts_with("ERROR: ")) || contains(line, "compilation terminated") ||
        contains(line, "compilation errors") || ++count > most_errors) {
      continue;
    }
    line.remove_prefix(line.find(' ') + 1);
    wants_function = line.starts_with("Linking");
    const bool generated = line.starts_with("<defines>") || line.starts_with("<preamble>") ||
                           line.starts_with("<entry>");
    const bool placed = !generated && !line.starts_with("Linking") && contains(line, ":");
    text += fmt::format("{}{}{}", text.empty() ? "" : "\n", placed ? "" : name + ": ",
                        line.substr(0, line.find_last_not_of(' ') + 1));
  }
  support::replace_all(text, ": '' :  ", ": ");
  restore_names(text);
  // glslang turns every byte above 127 into this one.
  support::replace_all(
      text, "'\x80' : unexpected token",
      "a character that is not ASCII, such as a no-break space, outside a comment");
  support::replace_all(text, "<entry>:2", "the entry point");
  if (text.empty()) text = name + ": " + log;
  // These are glslang's words for valid GLSL that it has no code for.
  for (const char* lack :
       {"extension not supported", "not yet implemented", "Missing functionality",
        "'GL_ARB_bindless_texture' : not allowed", "'subroutine' : not allowed"}) {
    if (contains(text, lack))
      throw Error(Errc::unsupported, text + "\ncrosskern's GLSL compiler lacks this");
  }
  support::CompileError error(text);
  error.is_of_linking =
      contains(text, "Linking ") ||
      std::ranges::all_of(support::split(text, '\n'), [](std::string_view line) {
        return contains(line, "'derivative_group_") && contains(line, "multiple of");
      });
  error.lacks_function = contains(text, "no matching overloaded function");
  throw support::CompileError(error);
}

std::string glslang_version() {
  return fmt::format("{}.{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR,
                     GLSLANG_VERSION_PATCH);
}

bool compiles_bfloat16() { return GLSLANG_VERSION_MAJOR >= 16; }

bool compiles_cooperative_matrices() {
  return GLSLANG_VERSION_MAJOR > 15 || (GLSLANG_VERSION_MAJOR == 15 && GLSLANG_VERSION_MINOR >= 1);
}

}  // namespace crosskern::detail
