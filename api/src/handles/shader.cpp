#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <crosskern/shader.hpp>

#include "frontend/glsl.hpp"
#include "frontend/shader_state.hpp"
#include "frontend/slang.hpp"
#include "program/reflect.hpp"
#include "program/specialize.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/pipeline.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/handles.hpp"
#include "support/language.hpp"
#include "support/shader_text.hpp"
#include "support/suggest.hpp"
#include "support/text.hpp"

namespace crosskern {
namespace {

using spirv::Instruction;
using spirv::Module;
using support::fail;

constexpr std::uint32_t swapped_magic = 0x03022307;

void keep_only_entry(Module& module, const std::string& name) {
  std::vector<std::string> names;
  std::erase_if(module.entry_points, [&](const Module::EntryPoint& point) {
    if (point.model != spv::ExecutionModelGLCompute) return true;
    names.push_back(point.name);
    return point.name != name;
  });
  if (names.empty()) fail(Errc::unsupported, "{}: it is not a compute shader", module.name);
  if (module.entry_points.empty()) {
    fail(Errc::invalid_argument, "{}: no entry point '{}'{}", module.name, name,
         support::suggest(name, names));
  }
  module.entry_points[0].name = "main";
  std::erase_if(module.modes, [&](const Instruction& mode) {
    return mode[0] != module.entry_points[0].function;
  });
  std::set<spirv::Id> kept;
  for (const spirv::Function* function : module.reachable()) kept.insert(function->head.result);
  std::erase_if(module.functions, [&](const spirv::Function& function) {
    return !kept.contains(function.head.result);
  });
}

// SPIR-V that was made for OpenGL follows other rules, so "invalid" would be the wrong word.
void refuse_opengl_spirv(const Module& module) {
  for (const Instruction& global : module.globals()) {
    if (global.op != spv::OpVariable) continue;
    const bool is_loose = global[0] == spv::StorageClassUniformConstant &&
                          module.decoration(global.result, spv::DecorationLocation) &&
                          !module.decoration(global.result, spv::DecorationBinding);
    if (is_loose || global[0] == spv::StorageClassAtomicCounter) {
      fail(
          Errc::unsupported,
          "{}: '{}' is a loose uniform or atomic counter of SPIR-V made for OpenGL; give the GLSL, "
          "or SPIR-V made for Vulkan",
          module.locate(spirv::first_use(module, global.result)), module.name_of(global.result));
    }
  }
}

Module optimized(Module module, bool cache) {
  const std::string key(support::as_text(module.write()));
  if (const auto entry = cache ? support::cache_load("optimized", key) : std::nullopt)
    return Module::parse(support::as_words(*entry), module.name);
  spirv::optimize(module);
  if (cache) support::cache_store("optimized", key, support::as_text(module.write()));
  return module;
}

Shader finish(Module module, const std::string& entry, const CompileOptions& options,
              std::vector<std::string> includes, detail::Recipe recipe) {
  detail::ShaderState state{.includes = std::move(includes), .recipe = std::move(recipe)};
  keep_only_entry(module, entry);
  if (options.optimize) state.unoptimized = module;
  state.module = options.optimize ? optimized(std::move(module), options.cache) : std::move(module);
  state.words = state.module.write();
  return detail::Handles::make<Shader>(
      std::make_shared<const detail::ShaderState>(std::move(state)));
}

// Mends a module that breaks only VUID-StandaloneSpirv-None-10684, on layouts. Returns what else
// is wrong.
std::optional<spirv::Violation> repair_foreign(Module& module) {
  auto violation = spirv::find_violation(module);
  if (!violation || !support::contains(violation->message, "10684")) return violation;
  Module repaired = module;
  try {
    if (try_passes(repaired, {{"drop_local_layouts", spirv::drop_local_layouts}})) return violation;
  } catch (const std::exception&) {
    return violation;  // It is too broken for the pass to follow.
  }
  module = std::move(repaired);
  return std::nullopt;
}

Shader finish_foreign(Module module, const CompileOptions& options) {
  detail::Recipe recipe = detail::take_recipe(module);
  refuse_opengl_spirv(module);
  if (repair_foreign(module)) spirv::validate(module);
  return finish(std::move(module), options.entry, options, {}, std::move(recipe));
}

// The line of each instruction: of each word that starts with "Op", outside comments and strings.
std::vector<std::uint32_t> instruction_lines(std::string_view text, std::uint32_t line) {
  std::vector<std::uint32_t> lines;
  bool in_comment = false;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') {
      ++line;
      in_comment = false;
    } else if (in_string) {
      in_string = text[i] != '"';
      if (text[i] == '\\') ++i;
    } else if (!in_comment) {
      in_comment = text[i] == ';';
      in_string = text[i] == '"';
      const bool starts_word = i == 0 || std::isspace(static_cast<unsigned char>(text[i - 1])) != 0;
      if (starts_word && text.substr(i).starts_with("Op") && i + 2 < text.size() &&
          std::isupper(static_cast<unsigned char>(text[i + 2])) != 0) {
        lines.push_back(line);
      }
    }
  }
  return lines;
}

Shader from_binary(const Source& unit, const CompileOptions& options) {
  if (unit.text.size() % 4 != 0) {
    fail(Errc::invalid_shader, "{}: not valid SPIR-V: {} bytes are not whole words", unit.name,
         unit.text.size());
  }
  spirv::Words words(unit.text.size() / 4);
  unit.text.copy(reinterpret_cast<char*>(words.data()), unit.text.size());
  return Shader::from_spirv(words, options, unit.name);
}

}  // namespace

Shader Shader::from_file(const std::filesystem::path& path, const CompileOptions& options) {
  return from_sources({support::load_shader(path)}, options);
}

Shader Shader::from_source(std::string_view glsl, const CompileOptions& options) {
  return from_sources({{std::string(glsl)}}, options);
}

Shader Shader::from_sources(const std::vector<Source>& units, const CompileOptions& options) {
  if (units.empty()) fail(Errc::invalid_argument, "a shader needs at least one source");
  if (options.group_size && std::ranges::min(*options.group_size) == 0)
    fail(Errc::invalid_argument, "{}: each side of a work group must be at least 1", units[0].name);
  std::vector<Source> decoded = units;
  for (Source& unit : decoded) {
    const bool is_binary = support::is_spirv(unit.text);
    if (!is_binary) unit.text = support::decode_text(unit.text, unit.name);
    if (!is_binary && !support::is_spirv_assembly(unit.text)) continue;
    if (units.size() > 1)
      fail(Errc::invalid_argument, "{}: SPIR-V cannot be linked with other units", unit.name);
    detail::ShaderState state =
        *(is_binary ? from_binary(unit, options) : from_spirv_assembly(unit, options)).state_;
    state.recipe =
        detail::recipe_of(decoded, {.entry = options.entry, .optimize = options.optimize});
    return Shader(std::make_shared<const detail::ShaderState>(std::move(state)));
  }
  std::vector<std::string> includes;
  const bool is_glsl = support::language_of(decoded[0], options) == Language::glsl;
  Module module = is_glsl ? detail::compile_glsl(decoded, options, &includes)
                          : detail::compile_slang(decoded, options, includes);
  if (!is_glsl && repair_foreign(module)) spirv::validate(module);
  Shader shader = finish(std::move(module), "main", options, std::move(includes),
                         detail::recipe_of(decoded, options));
  if (options.group_size && shader.reflect().group_size != *options.group_size) {
    fail(Errc::invalid_argument,
         "{}: it declares a work group of {}, so it cannot be given one of {}", shader.name(),
         fmt::join(shader.reflect().group_size, " x "), fmt::join(*options.group_size, " x "));
  }
  return shader;
}

Shader Shader::from_spirv(std::span<const std::uint32_t> words, const CompileOptions& options,
                          std::string_view name) {
  spirv::Words native(words.begin(), words.end());
  if (!words.empty() && words[0] == swapped_magic) {
    for (std::uint32_t& word : native) word = __builtin_bswap32(word);
  }
  return finish_foreign(Module::parse(native, name), options);
}

Shader Shader::from_spirv_assembly(const Source& source, const CompileOptions& options) {
  const std::string text = support::decode_text(source.text, source.name);
  Module module = Module::parse(spirv::assemble(text, source.name, source.first_line), source.name,
                                instruction_lines(text, source.first_line));
  // Assembly names no version. Take the lowest that works, or else the one that got furthest.
  std::uint32_t best = spirv::version_1_3;
  std::size_t furthest = 0;
  for (module.version = best; module.version <= spirv::version_1_6; module.version += 0x100) {
    const auto violation = repair_foreign(module);
    if (!violation || violation->position > furthest) best = module.version;
    if (!violation) break;
    furthest = std::max(furthest, violation->position);
  }
  module.version = best;
  return finish_foreign(std::move(module), options);
}

const std::string& Shader::name() const { return state_->module.name; }

const std::vector<std::string>& Shader::includes() const { return state_->includes; }

std::span<const std::uint32_t> Shader::spirv() const { return state_->words; }

Interface Shader::reflect(const Constants& constants) const {
  return detail::reflect(detail::specialize(state_->module, constants)).interface;
}

}  // namespace crosskern
