#include "conformance/shrink/flatten.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "conformance/shrink/glsl_text.hpp"
#include "spirv/tools.hpp"
#include "support/language.hpp"
#include "support/number.hpp"
#include "support/sampler.hpp"
#include "support/shader_text.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance::shrink {
namespace {

namespace toml = support::toml;
using Entries = std::vector<std::string>;

std::string table(const Entries& entries) {
  return fmt::format("{{ {} }}", fmt::join(entries, ", "));
}

std::string entry(std::string_view key, std::string_view value) {
  return fmt::format("{} = {}", toml::key(key), value);
}

template <class Pairs>
std::string table_of_values(const Pairs& pairs) {
  Entries entries;
  for (const auto& [name, value] : pairs) entries.push_back(entry(name, toml::value(value)));
  return table(entries);
}

void add_sampler(const Sampler& sampler, Entries& entries) {
  for (const auto& [key, value] : support::sampler_keys(sampler))
    entries.push_back(entry(key, value));
}

/// A NaN would lose its bits as text, and those may be an integer's.
Scalar written_type(const Storage& storage) {
  const auto* pattern = std::get_if<Pattern>(&storage.contents);
  if (pattern == nullptr || storage.extent || !is_float(storage.scalar)) return storage.scalar;
  const std::size_t size = size_of(storage.scalar);
  for (std::size_t at = 0; at + size <= pattern->bytes.size(); at += size) {
    if (std::isnan(support::load_double(storage.scalar, &pattern->bytes[at])))
      return size == 2 ? Scalar::u16 : size == 4 ? Scalar::u32 : Scalar::u64;
  }
  return storage.scalar;
}

std::string describe(const Storage& storage) {
  const Scalar scalar = written_type(storage);
  Entries entries;
  const auto* pattern = std::get_if<Pattern>(&storage.contents);
  const bool repeats = pattern != nullptr && pattern->bytes.size() == size_of(scalar);
  if (storage.extent) {
    const Extent& extent = *storage.extent;
    const std::array sides{extent.width, extent.height, extent.depth};
    entries.push_back(entry("format", toml::quote(name(*storage.format))));
    entries.push_back(
        fmt::format("size = [{}]", fmt::join(std::span(sides).first(extent.dimensions), ", ")));
    if (storage.levels > 1) entries.push_back(fmt::format("levels = {}", storage.levels));
    if (storage.layers != 0) entries.push_back(fmt::format("layers = {}", storage.layers));
    if (storage.cube) entries.emplace_back("cube = true");
  } else {
    entries.push_back(entry("type", toml::quote(name(scalar))));
    if (pattern == nullptr || repeats) entries.push_back(fmt::format("count = {}", storage.count));
  }
  if (repeats) {
    entries.push_back(entry("fill", toml::number(scalar, pattern->bytes.data())));
  } else if (pattern != nullptr) {
    entries.push_back(
        entry("values", toml::numbers(scalar, generate(storage.contents, scalar, storage.count))));
  } else if (const auto* random = std::get_if<Random>(&storage.contents)) {
    entries.push_back(fmt::format(
        "random = {{ seed = {}, min = {}, max = {} }}", toml::value(random->seed),
        toml::number(scalar, random->min.data()), toml::number(scalar, random->max.data())));
  }
  return entry(storage.name, table(entries)) + "\n";
}

std::string describe(const Compilation& compilation) {
  Entries units;
  for (const Source& unit : compilation.units)
    units.push_back(toml::quote(self_contained(unit, compilation.options)));
  const CompileOptions& options = compilation.options;
  std::string text = "source = " + (units.size() == 1 ? units[0] : toml::list(units)) + "\n";
  if (options.entry != "main") text += entry("entry", toml::quote(options.entry)) + "\n";
  if (options.optimize) text += "optimize = true\n";
  if (options.group_size)
    text += fmt::format("group_size = [{}]\n", fmt::join(*options.group_size, ", "));
  return text;
}

class Writer {
 public:
  Writer(const Case& test, const CompilationLog& log) : test_(test), log_(log) {}

  std::string write() {
    for (const Step& step : test_.steps) {
      std::visit([&](const auto& action) { add(action); }, step.action);
      if (step.repeat != 1) text_ += fmt::format("repeat = {}\n", step.repeat);
    }
    for (const bool is_image : {false, true}) {
      text_ += is_image ? "[images]\n" : "[buffers]\n";
      for (const Storage& storage : test_.storage) {
        if (storage.extent.has_value() == is_image) text_ += describe(storage);
      }
    }
    text_ += "[addresses]\n";
    for (const Storage& storage : test_.storage) {
      if (storage.address != 0)
        text_ +=
            entry(storage.name, fmt::format("{{ start = {} }}\n", toml::value(storage.address)));
    }
    text_ += "[expect]\n";
    for (const Expectation& expectation : test_.expect) add(expectation);
    return text_;
  }

 private:
  /// Only what says how far the backends may differ.
  void add(const Expectation& expectation) {
    const auto* agree = std::get_if<ExpectAgreement>(&expectation.test);
    if (agree == nullptr) return;
    const std::string& name = test_.storage[expectation.storage].name;
    if (agree->exempt) {
      text_ += entry(name, "{ compare = false }\n");
    } else if (const auto& limit = agree->tolerance) {
      text_ += entry(name, fmt::format("{{ ulp = {}, abs = {}, rel = {} }}\n", limit->ulp,
                                       toml::value(limit->abs), toml::value(limit->rel)));
    }
  }

  [[nodiscard]] std::string spell(const Bound& bound) const {
    Entries entries;
    if (const auto& range = bound.range) {
      const Storage& storage = test_.storage[range->storage];
      entries.push_back(entry(storage.extent ? "image" : "buffer", toml::quote(storage.name)));
      if (!storage.extent && range->offset != 0)
        entries.push_back(fmt::format("offset = {}", range->offset));
      if (!storage.extent && range->size) entries.push_back(fmt::format("size = {}", *range->size));
      if (range->level) entries.push_back(fmt::format("level = {}", *range->level));
      if (range->layer) entries.push_back(fmt::format("layer = {}", *range->layer));
      if (range->face) entries.push_back(fmt::format("face = {}", *range->face));
      if (bound.texels) entries.push_back(entry("format", toml::quote(name(*bound.texels))));
      const bool is_plain = !bound.sampler || *bound.sampler == Sampler{};
      if (entries.size() == 1 && is_plain) return toml::quote(storage.name);
    }
    if (bound.sampler) add_sampler(*bound.sampler, entries);
    return table(entries);
  }

  void add_program(const Program& program) {
    text_ += "[[steps]]\n";
    const Compilation* compilation = log_.find(program.shader);
    if (compilation != nullptr && is_glsl(*compilation)) {
      text_ += describe(*compilation);
    } else {
      const std::span<const std::uint32_t> words = program.shader.spirv();
      spirv::Module module = spirv::Module::parse(words, program.shader.name());
      module.strings.clear();
      text_ += entry("source", toml::quote(spirv::disassemble(module.write(false)))) + "\n";
      if (const std::string& name = module.entry_points[0].name; name != "main")
        text_ += entry("entry", toml::quote(name)) + "\n";
    }
    if (compilation != nullptr && !compilation->waived.empty()) {
      Entries kinds;
      for (const Finding::Kind kind : compilation->waived) kinds.push_back(toml::quote(name(kind)));
      text_ += entry("allow", toml::list(kinds)) + "\n";
    }
    const KernelOptions& options = program.options;
    if (!options.constants.empty())
      text_ += entry("constants", table_of_values(options.constants)) + "\n";
    if (options.subgroup_size != 0)
      text_ += fmt::format("subgroup_size = {}\n", options.subgroup_size);
    if (options.full_subgroups) text_ += "full_subgroups = true\n";
  }

  void add(const Dispatch& dispatch) {
    add_program(test_.programs[dispatch.program]);
    Entries binds;
    for (const Bind& bind : dispatch.binds) {
      Entries elements;
      for (const Bound& bound : bind.elements) elements.push_back(spell(bound));
      binds.push_back(entry(bind.name, elements.size() == 1 ? elements[0] : toml::list(elements)));
    }
    text_ += entry("bind", table(binds)) + "\n";
    if (!dispatch.params.empty()) text_ += entry("params", table_of_values(dispatch.params)) + "\n";
    if (dispatch.push_constants)
      text_ += entry("push_constants", toml::numbers(Scalar::u8, *dispatch.push_constants)) + "\n";
    std::visit(
        [&]<class Grid>(const Grid& grid) {
          if constexpr (std::is_same_v<Grid, Range>) {
            text_ += entry("indirect", spell({grid})) + "\n";
          } else {
            std::vector<std::uint64_t> sides{grid.x, grid.y, grid.z};
            while (sides.size() > 1 && sides.back() == 1) sides.pop_back();
            text_ += fmt::format("{} = [{}]\n", std::is_same_v<Grid, Groups> ? "groups" : "threads",
                                 fmt::join(sides, ", "));
          }
        },
        dispatch.grid);
  }

  void add(const Copy& copy) {
    text_ += "[[steps]]\n" + toml::copy_line(spell({copy.from}), spell({copy.to}));
  }

  void add(const Fill& fill) {
    text_ += "[[steps]]\n" + toml::fill_line(spell({fill.target}), fill.pattern);
  }

  /// A shader that never runs can still crash a compiler.
  void add(const Link& link) {
    const auto runs = [&](const Step& step) {
      const auto* dispatch = std::get_if<Dispatch>(&step.action);
      return dispatch != nullptr && dispatch->program == link.program;
    };
    if (!link.succeeds || std::ranges::any_of(test_.steps, runs)) return;
    add_program(test_.programs[*link.program]);
    text_ += "groups = [0]\n";
  }

  void add(std::monostate) {}

  const Case& test_;
  const CompilationLog& log_;
  std::string text_;
};

}  // namespace

bool is_glsl(const Compilation& compilation) {
  const std::string& text = compilation.units[0].text;
  return support::language_of(compilation.units[0], compilation.options) == Language::glsl &&
         !support::is_spirv(text) && !support::is_spirv_assembly(text);
}

std::string flatten(const Case& test, const CompilationLog& log) {
  return Writer(test, log).write();
}

std::string flatten(const Compilation& compilation) {
  return "[[steps]]\n" + describe(compilation) + "groups = [1]\n";
}

}  // namespace crosskern::conformance::shrink
