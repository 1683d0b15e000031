#include "frontend/glsl.hpp"

#include "frontend/glslang.hpp"
#include "frontend/notes.hpp"
#include "frontend/repairs/repairs.hpp"
#include "frontend/waivers.hpp"
#include "spirv/pipeline.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/guarded.hpp"
#include "support/preamble.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using spirv::Module;
using support::append_part;
using support::contains;

std::vector<Unit> as_units(const std::vector<std::string>& texts, const std::string& name) {
  std::vector<Unit> units;
  for (const std::string& text : texts) units.push_back({{text}, {name}, name});
  return units;
}

void adapt_opengl_dialect(Module& module) {
  number_undeclared_bindings(module);
  for (const spirv::Instruction& global : module.globals()) {
    // OpenGL's dialect gives uniforms locations, which Vulkan forbids.
    if (global.op == spv::OpVariable && global[0] == spv::StorageClassUniformConstant) {
      module.undecorate(global.result, spv::DecorationLocation);
    }
    if (global.op == spv::OpTypeImage && global[1] == spv::DimRect) {
      support::fail(Errc::unsupported, "{}: needs rectangle images, which crosskern lacks",
                    module.locate(spirv::first_use(module, global.result)));
    }
  }
}

class Compilation {
 public:
  Compilation(const std::vector<Source>& sources, CompileOptions options, Includes& includes)
      : name_(sources[0].name), includes_(includes) {
    if (const auto size = std::exchange(options.group_size, std::nullopt)) {
      const auto texts = preprocess(make_units(sources, options, false), includes_);
      options.group_size = undeclared_sides(texts.value_or(std::vector<std::string>{}), *size);
    }
    prepare(make_units(sources, options, false));
    attempt(spirv::version_1_3);
    if (!module_ && contains(log_, "unexpected SAMPLER")) {
      prepare(make_units(sources, options, true));
      attempt(spirv::version_1_3);
    }
    if (!module_ && garbled_.empty()) rename_own_functions();
  }

  /// For the lowest version of SPIR-V that works.
  Module finish() {
    for (auto target = spirv::version_1_4; !is_sound() && target <= spirv::version_1_6;
         target += 0x100)
      attempt(target);
    if (!module_ && !garbled_.empty())
      support::fail_internally(name_, "glslang garbles it: {}", garbled_);
    if (!module_) refuse_source();
    if (violation_) refuse_module();
    if (contains(log_, "Ignoring initializer")) recover_initializers();
    return std::move(*module_);
  }

 private:
  void prepare(std::vector<Unit> units, const std::set<std::string>& own_functions = {}) {
    written_ = units_ = std::move(units);
    // Where that fails, compiling says why.
    preprocessed_ = preprocess(units_, includes_).value_or(std::vector<std::string>{});
    is_repaired_ = define_preamble_once(preprocessed_);
    is_repaired_ |= repair_source(
        preprocessed_, facts_, own_functions,
        [this](const auto& texts) { return parse(texts).trees; },
        [this](const auto& text, bool goes_on) {
          return goes_on ? find_all_errors(as_units({text}, name_)[0], includes_)
                         : parse({text}).log;
        });
    if (is_repaired_) units_ = as_units(preprocessed_, name_);
  }

  GlslangResult parse(const std::vector<std::string>& texts) {
    try {
      return run_glslang(as_units(texts, name_), spirv::version_1_6, includes_, Goal::trees);
    } catch (const Error&) {
      return {{}, "ERROR: "};  // Compiling says why, and with the right lines.
    }
  }

  // A function keeps its name if the shader also calls a built-in that has it.
  void rename_own_functions() {
    std::set<std::string> names = find_own_functions(preprocessed_);
    const auto is_unmatched = [&](const std::string& name) {
      return contains(log_, fmt::format("'{}{}' : no matching", renamed_prefix, name));
    };
    for (bool again = !names.empty(); again; again = std::erase_if(names, is_unmatched) != 0) {
      prepare(written_, names);
      attempt(spirv::version_1_3);
    }
    if (!module_) return;
    // With a new name, a function would also take the calls that a built-in matches better.
    give_names_back(names, std::vector(names.begin(), names.end()));
    module_.reset();
    prepare(written_, names);
    attempt(spirv::version_1_3);
  }

  // Takes each of `some` out of `renamed`, unless glslang needs it renamed.
  void give_names_back(std::set<std::string>& renamed, std::span<const std::string> some) {
    std::set<std::string> rest = renamed;
    for (const std::string& name : some) rest.erase(name);
    prepare(written_, rest);
    if (!parse(preprocessed_).trees.empty()) {
      renamed = std::move(rest);
    } else if (some.size() > 1) {
      give_names_back(renamed, some.first(some.size() / 2));
      give_names_back(renamed, some.subspan(some.size() / 2));
    }
  }

  void attempt(std::uint32_t target) {
    GlslangResult result = run_glslang(units_, target, includes_);
    if (module_ && result.words.empty()) return;  // An earlier version got further.
    log_ = result.log;
    if (result.words.empty()) return;
    mend_constant_code(result.words);
    std::vector<spirv::Pass> passes = module_repairs(facts_);
    passes.push_back({"adapt_opengl_dialect", adapt_opengl_dialect});
    try {
      Module module = Module::parse(result.words, name_);
      violation_ = try_passes(module, passes);
      module_ = std::move(module);
    } catch (const Error& error) {
      if (error.code() != Errc::invalid_shader) throw;
      garbled_ = error.what();  // For a later version, glslang may write other code.
    }
  }

  [[nodiscard]] bool is_sound() const {
    return module_ && !violation_ &&
           (module_->version >= spirv::version_1_4 || find_fixed_copies(*module_).empty());
  }

  [[noreturn]] void refuse_source() const {
    if (!is_repaired_ || facts_.has_other_values ||
        run_glslang(written_, spirv::version_1_6, includes_).words.empty())
      report_errors(log_, name_);
    try {
      report_errors(log_, name_);
    } catch (const Error& error) {
      support::fail_internally(name_, "glslang would get it wrong, and our repair fails: {}",
                               error.what());
    }
  }

  [[noreturn]] void refuse_module() const {
    const std::string place = module_->locate(violation_->place);
    // OpenGL allows this. On the current toolchain it is refused later, with the kernel.
    if (contains(violation_->message, "require DerivativeGroup")) {
      support::fail(Errc::unsupported,
                    "{}: a derivative needs a derivative_group layout, which the shader lacks",
                    place);
    }
    // glslang does not know all of Vulkan's rules, each of which has such a number.
    if (contains(violation_->message, "VUID-")) spirv::validate(*module_);
    support::fail_internally(place, "glslang makes invalid SPIR-V of it: {}", violation_->message);
  }

  void recover_initializers() {
    std::set<std::string> names;
    for (std::string name : make_initialized_uniforms_global(preprocessed_)) {
      restore_names(name);
      names.insert(name);
    }
    GlslangResult probe = run_glslang(as_units(preprocessed_, name_), module_->version, includes_);
    if (probe.words.empty()) report_errors(probe.log, name_);
    mend_constant_code(probe.words);
    Module values = Module::parse(probe.words, name_);
    for (auto& entry : values.names) restore_names(entry.second);
    note_initializers(*module_, values, names);
  }

  const std::string& name_;
  Includes& includes_;
  std::vector<Unit> written_;
  std::vector<std::string> preprocessed_;
  std::vector<Unit> units_;  // As written, unless that needed repairs.
  bool is_repaired_ = false;
  SourceFacts facts_;
  // Of the attempt that got furthest.
  std::string log_;
  std::string garbled_;  // Why its output could not even be read.
  std::optional<Module> module_;
  std::optional<spirv::Violation> violation_;
};

std::string cache_key(const std::vector<Source>& sources, const CompileOptions& options) {
  std::string key = fmt::format("glslang {} {}", glslang_version(), sources.size());
  for (const Unit& unit : make_units(sources, options, false)) {
    for (const std::string& text : unit.texts) append_part(key, text);
    for (const std::string& name : unit.names) append_part(key, name);
    append_part(key, unit.preamble.name);
    append_part(key, unit.preamble.text);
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
    if (auto files = Includes::files_if_unchanged(rest, options)) {
      if (included != nullptr) *included = std::move(*files);
      return Module::parse(support::as_words(bytes), units[0].name);
    }
  }
  Includes includes(options);
  Module module;
  support::run_guarded(units[0].name,
                       [&] { module = Compilation(units, options, includes).finish(); });
  for (const Source& unit : units) note_waivers(module, unit);
  note_waivers(module, support::preamble_of(options));
  includes.for_each([&](const Source& file) { note_waivers(module, file); });
  if (included != nullptr) *included = includes.files();
  if (cache) {
    std::string entry;
    append_part(entry, support::as_text(module.write()));
    support::cache_store("spirv", key, entry + includes.record());
  }
  return module;
}

}  // namespace crosskern::detail
