#include "conformance/case/read.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "conformance/case/compilations.hpp"
#include "conformance/case/formats.hpp"
#include "conformance/case/limits.hpp"
#include "conformance/import/script.hpp"
#include "support/file.hpp"
#include "support/timer.hpp"

namespace crosskern::conformance {

void Place::fail(std::string_view cause, Errc code) const {
  throw Error(code, fmt::format("{}:{}: {}", file, std::max(line, 1U), cause));
}

void Place::rethrow(const Error& error) const {
  const std::string_view message = error.what();
  const std::string_view rest = message.substr(std::min(file.size(), message.size()));
  if (!message.starts_with(file) || !rest.starts_with(':')) fail(message, error.code());
  if (rest.starts_with(": ")) fail(rest.substr(2), error.code());
  throw error;
}

Shader compile_shader(const std::vector<Source>& units, const CompileOptions& options) {
  // The library ignores them, but in a case or on a command line they are a mistake.
  if (units.size() == 1 &&
      (!options.defines.empty() || !options.preamble.empty() || options.group_size) &&
      (is_spirv(units[0].text) || support::is_spirv_assembly(units[0].text))) {
    throw Error(Errc::invalid_argument,
                units[0].name + ": this is SPIR-V, which takes no macros, preamble or group size");
  }
  return Shader::from_sources(units, options);
}

Shader compile_shader(Case& test, const std::vector<Source>& units, const CompileOptions& options) {
  CompilationLog::note_start(units, options);
  // A process's first compile also sets the compiler up, which is no part of a shader's cost.
  static std::once_flag once;
  if (!options.cache) std::call_once(once, [&] { compile_shader(units, options); });
  const support::Stopwatch watch;
  Shader shader = compile_shader(units, options);
  CompilationLog::note_result(shader);
  test.compile_seconds += watch.seconds();
  for (const Source& unit : units) {
    if (!is_spirv(unit.text)) test.sources.insert(unit.name);
  }
  for (const std::string& name : shader.includes()) {
    if (!options.includes.contains(name)) test.sources.insert(name);
  }
  return shader;
}

void pad_to_blocks(Case& test) {
  std::vector<Interface> interfaces;
  for (const Program& program : test.programs)
    interfaces.push_back(program.shader.reflect(program.options.constants));
  for (const Step& step : test.steps) {
    const auto* dispatch = std::get_if<Dispatch>(&step.action);
    if (dispatch == nullptr) continue;
    for (const Bind& bind : dispatch->binds) {
      const Resource* resource = find_resource(interfaces[dispatch->program], bind.name);
      for (const Bound& bound : bind.elements) {
        if (resource == nullptr || !bound.range || bound.range->size) continue;
        Storage& buffer = test.storage[bound.range->storage];
        const std::uint64_t needed = bound.range->offset + resource->block.size;
        if (buffer.extent || needed <= buffer.size_bytes()) continue;
        const std::uint64_t missing =
            checked_size(needed, {test.file, step.line}) - buffer.size_bytes();
        const std::uint64_t more = (missing + size_of(buffer.scalar) - 1) / size_of(buffer.scalar);
        buffer.count += more;
        buffer.padding += more;
      }
    }
  }
}

void count_commands(std::uint64_t& total, std::uint64_t more, const Place& place) {
  if (more > limits::commands - total) {
    place.fail(fmt::format("the steps and their repeats are over the limit of {} in one case",
                           limits::commands),
               Errc::limit_exceeded);
  }
  total += more;
}

CaseFormat detect_format(std::string_view text) {
  if (trim(text).starts_with("#!amber")) return CaseFormat::amber;
  bool script = false;
  Lines lines(text, "");
  while (const auto raw = lines.next_raw()) {
    const std::string_view line = trim(*raw);
    if (line.starts_with("[[steps]]")) return CaseFormat::toml;
    script = script || line.starts_with("[require]") || line.starts_with("[test]") ||
             (line.starts_with('[') && line.find(" shader") < line.find(']') &&
              line.find('"') == std::string_view::npos);
    // piglit's runner insists on a version; VkScript has none.
    const bool version = (line.starts_with("GL ") || line.starts_with("GLSL ")) &&
                         line.find_first_of("<>=") != std::string_view::npos;
    if (script && version) return CaseFormat::piglit;
  }
  return script ? CaseFormat::vkscript : CaseFormat::toml;
}

std::string load_case_text(const std::filesystem::path& path) {
  const std::string bytes = support::read_file(path, limits::case_file);
  const std::string extension = path.extension().string();
  if (is_spirv(bytes) || extension == ".comp" || extension == ".glsl" || extension == ".hlsl" ||
      extension == ".slang") {
    throw Error(Errc::invalid_argument,
                fmt::format("{0}: this is a shader, not a case; `crosskern inspect --case {0}` "
                            "prints a case for it",
                            path.string()));
  }
  return support::decode_text(bytes, path.string());
}

Case read_case(std::string_view text, const std::string& file, const ReadOptions& options) {
  const CaseFormat format = detect_format(text);
  if (format != CaseFormat::toml && !options.variant.empty()) {
    Place{file, 1}.fail("only TOML cases can be swept");
  }
  if (format != CaseFormat::amber && file.ends_with(".amber") && text.find("SHADER") < text.size())
    Place{file, 1}.fail("AmberScript must start with #!amber");
  if (format == CaseFormat::toml) return read_toml(text, file, options);
  const auto read = format == CaseFormat::piglit  ? read_piglit
                    : format == CaseFormat::amber ? read_amber
                                                  : read_vkscript;
  Case test = read(text, file, options);
  pad_to_blocks(test);
  return test;
}

std::vector<Variant> list_variants(std::string_view text, const std::string& file,
                                   const Sweep& extra) {
  Sweep sweep;
  if (text.find("sweep") != std::string_view::npos && detect_format(text) == CaseFormat::toml) {
    sweep = read_toml_sweep(text, file);
  }
  for (const auto& axis : extra) {
    const auto same = std::ranges::find(sweep, axis.first, &Sweep::value_type::first);
    (same == sweep.end() ? sweep.emplace_back() : *same) = axis;
  }
  std::vector<Variant> variants(1);
  for (const auto& [name, values] : sweep) {
    if (variants.size() * values.size() > limits::variants) {
      Place{file, 1}.fail(
          fmt::format("the sweep is over the limit of {} variants", limits::variants),
          Errc::limit_exceeded);
    }
    std::vector<Variant> longer;
    for (const Variant& variant : variants) {
      for (const std::string& value : values)
        longer.emplace_back(variant).emplace_back(name, value);
    }
    variants = std::move(longer);
  }
  return variants;
}

}  // namespace crosskern::conformance
