// VkScript: VkRunner's scripts, and Amber's dialect of them.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>

#include "conformance/case/toml/expression.hpp"
#include "conformance/import/script.hpp"

namespace crosskern::conformance {
namespace {

struct Layout {
  bool std140 = false;
  bool row_major = false;
};

/// Values with their places in a buffer.
struct Placed {
  Selection selection;
  Bytes values;
  std::uint64_t end = 0;  ///< With the last item's padding.
};

Placed place_values(Words& words, DataType type, std::uint64_t offset, Layout layout) {
  Bytes values = words.numbers(type.scalar, Words::Hex::bits, type.numbers());
  if (layout.row_major && type.columns > 1) {
    const Bytes by_column = values;
    const std::size_t size = size_of(type.scalar);
    for (std::size_t i = 0; i < values.size() / size; ++i) {
      const std::size_t within = i % type.numbers();
      const std::size_t to = i - within + within % type.rows * type.columns + within / type.rows;
      std::memcpy(&values[to * size], &by_column[i * size], size);
    }
    std::swap(type.rows, type.columns);
  }
  const Selection selection = type.laid_out(layout.std140).select(offset, values);
  const std::uint64_t end = offset + selection.count / selection.run * selection.stride;
  return {selection, std::move(values), checked_size(end, words.place())};
}

DataType read_type(Words& words) {
  const std::string_view name = words.word("a type");
  const auto type = parse_glsl_type(name);
  if (!type) words.place().unsupported(fmt::format("the type '{:.40}' is not supported", name));
  return *type;
}

class VkScriptReader {
 public:
  VkScriptReader(const std::string& file, const ReadOptions& options)
      : test_{.file = file, .imported = true}, options_{.cache = options.cache} {}

  Case read(std::string_view text, std::string_view file) {
    std::vector<Section> tests;
    for (const Section& section : split_sections(text, file)) {
      const std::string_view name = section.name;
      if (name == "require") {
        for (Lines lines = section.lines(); auto words = lines.next();) require(*words);
      } else if (name == "compute shader" || name == "compute shader spirv") {
        units_.push_back(section.source());
      } else if (name == "compute shader spirv hex" || name == "compute shader binary") {
        units_.push_back({parse_spirv_hex(section.lines()), test_.file});
      } else if (name == "test") {
        tests.push_back(section);
      } else if (name != "comment") {
        refuse_section(section);
      }
    }
    for (const Section& section : tests) {
      for (Lines lines = section.lines(); auto words = lines.next(" \t\r,");) {
        command(*words);
        words->finish();
      }
    }
    // A shader that never runs is still a test of the compiler.
    const bool runs = std::ranges::any_of(test_.steps, [](const Step& step) {
      return std::holds_alternative<Dispatch>(step.action);
    });
    if (test_.steps.empty() || (!runs && !units_.empty()))
      test_.steps.push_back({.line = 1, .action = Link{.program = program({file, 1})}});
    bind_buffers();
    return std::move(test_);
  }

 private:
  using Key = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;  // Set, binding, element.

  void require(Words& words) {
    const std::uint32_t line = words.place().line;
    if (words.take("fence_timeout")) {
      test_.timeout = std::max(words.real("milliseconds") / 1000, 60.0);
    } else if (words.take("subgroup_size")) {
      kernel_.subgroup_size = words.u32("a size");
    } else if (words.take("vulkan") || words.take("framebuffer") || words.take("depthstencil") ||
               words.take("fbsize")) {
      // The shader's own needs stand in for a version, and a probe of the framebuffer is refused.
      while (!words.done()) words.word("");
    } else {
      test_.requirements.push_back(vulkan_requirement(words.word("a feature"), line));
    }
    words.finish();
  }

  void command(Words& words) {
    if (words.take("compute entrypoint")) {
      options_.entry = words.word("a name");
    } else if (words.take("compute")) {
      const Groups groups{words.u32("x"), words.u32("y"), words.u32("z")};
      const std::size_t index = program(words.place());
      add(words, Dispatch{.program = index,
                          .push_constants = fit_push_constants(interfaces_[index], push_),
                          .grid = groups});
    } else if (words.take("probe ssbo")) {
      probe(words);
    } else if (words.take("tolerance")) {
      tolerances_.clear();
      while (!words.done()) tolerances_.push_back(words.tolerance());
      if (tolerances_.size() != 1 && tolerances_.size() != 4) {
        words.place().fail("'tolerance' takes one value or four");
      }
    } else if (words.take("ssbo layout")) {
      ssbo_layout_ = read_layout(words, false);
    } else if (words.take("push layout")) {
      push_layout_ = read_layout(words, false);
    } else if (words.take("ubo layout")) {
      ubo_layout_ = read_layout(words, true);
    } else if (words.take("uniform ubo")) {
      uniform_ubo(words);
    } else if (words.take("uniform") || words.take("push")) {
      const DataType type = read_type(words);
      const Placed placed =
          place_values(words, type, words.whole("an offset", 65536), push_layout_);
      scatter(placed.selection, placed.values, push_);
    } else if (words.take("ssbo")) {
      size_or_subdata(words, ssbo_layout_);
    } else if (words.take("ubo")) {
      size_or_subdata(words, ubo_layout_.value_or(Layout{.std140 = true}));
    } else {
      words.unknown();
    }
  }

  static Layout read_layout(Words& words, bool std140) {
    Layout layout{.std140 = std140};
    while (true) {
      if (words.take("std140")) {
        layout.std140 = true;
      } else if (words.take("std430")) {
        layout.std140 = false;
      } else if (words.take("row_major")) {
        layout.row_major = true;
      } else if (!words.take("column_major")) {
        return layout;
      }
    }
  }

  /// "BINDING", "SET:BINDING" or "SET:BINDING.ELEMENT".
  static Key read_key(Words& words) {
    const std::string_view text = words.word("a binding");
    const std::size_t colon = text.find(':');
    const std::size_t dot = text.find('.');
    const auto part = [&](std::string_view digits) {
      return Words({digits}, words.place()).u32("a set or binding");
    };
    return {colon == std::string_view::npos ? 0 : part(text.substr(0, colon)),
            part(text.substr(0, dot).substr(colon < dot ? colon + 1 : 0)),
            dot == std::string_view::npos ? 0 : part(text.substr(dot + 1))};
  }

  std::size_t buffer(const Key& key, std::uint64_t size, const Place& place) {
    const auto [found, added] = buffers_.emplace(key, test_.storage.size());
    if (added) {
      const auto [set, binding, element] = key;
      std::string name = fmt::format("buffer {}:{}", set, binding);
      if (element != 0) name += fmt::format(".{}", element);
      test_.storage.push_back({.name = name, .line = place.line});
    }
    std::uint64_t& count = test_.storage[found->second].count;
    count = std::max(count, checked_size(size, place));
    return found->second;
  }

  void size_or_subdata(Words& words, Layout layout) {
    const Key key = read_key(words);
    if (words.take("subdata")) {
      const DataType type = read_type(words);
      write(words, key, place_values(words, type, words.u32("an offset"), layout));
    } else {
      const std::uint64_t size = words.whole("a size", UINT64_MAX);
      stated_sizes_[buffer(key, size, words.place())] = size;
    }
  }

  /// VkRunner spaces several scalars or vec2s as a std140 array, where Amber packs them and leaves
  /// padding to the script. They are spaced if the shader has an array there that is long enough.
  void uniform_ubo(Words& words) {
    const Key key = read_key(words);
    const DataType type = read_type(words);
    const std::uint32_t offset = words.u32("an offset");
    Placed placed = place_values(words, type, offset, ubo_layout_.value_or(Layout{.std140 = true}));
    const std::uint64_t items = placed.selection.count / type.numbers();
    if (!ubo_layout_ && type.columns == 1 && items > 1 && !has_array(words, key, offset, items)) {
      placed.selection.stride = type.stride;
      placed.end = offset + items * type.stride;
    }
    write(words, key, placed);
  }

  bool has_array(const Words& words, const Key& key, std::uint32_t offset, std::uint64_t items) {
    for (const Resource& resource : interfaces_[program(words.place())].resources) {
      if (resource.set != std::get<0>(key) || resource.binding != std::get<1>(key)) continue;
      return std::ranges::any_of(resource.block.members, [&](const Member& member) {
        return member.shape == Member::Shape::array && member.stride == 16 &&
               member.offset <= offset &&
               offset + items * 16 <= member.offset + std::uint64_t{member.count} * 16;
      });
    }
    return false;
  }

  void write(const Words& words, const Key& key, Placed placed) {
    const std::size_t storage = buffer(key, placed.end, words.place());
    const std::uint64_t offset = std::exchange(placed.selection.offset, 0);
    Bytes bytes;
    scatter(placed.selection, placed.values, bytes);
    const std::uint64_t size = bytes.size();
    add(words, Fill{{storage, offset, size}, std::move(bytes)});
  }

  void probe(Words& words) {
    const DataType type = read_type(words);
    const auto found = buffers_.find(read_key(words));
    if (found == buffers_.end())
      words.place().fail("no earlier command made the buffer that is probed");
    const std::uint32_t offset = words.u32("an offset");
    const bool fuzzy = words.take("~=");
    ExpectValues expect{.relation = fuzzy ? Relation::equal : words.relation()};
    if (fuzzy && is_float(type.scalar)) expect.tolerances = tolerances_;
    Placed placed = place_values(words, type, offset, ssbo_layout_);
    expect.selection = placed.selection;
    expect.values = std::move(placed.values);

    // VkRunner's sizes are bytes, and Amber's are items of the type that is used later.
    std::uint64_t& count = test_.storage[found->second].count;
    if (end_of(expect.selection) > count && stated_sizes_.contains(found->second)) {
      count =
          std::max(count, checked_size(stated_sizes_[found->second] * type.size(), words.place()));
    }
    if (test_.steps.empty()) add(words, std::monostate{});
    test_.steps.back().expect.push_back({found->second, words.place().line, std::move(expect)});
  }

  std::size_t program(const Place& place) {
    if (units_.empty()) place.fail("the script has no [compute shader]");
    if (!programs_.contains(options_.entry)) {
      const Shader shader = compile_shader(test_, units_, options_);
      programs_[options_.entry] = test_.programs.size();
      test_.programs.push_back({.shader = shader, .options = kernel_, .line = place.line});
      interfaces_.push_back(shader.reflect());
    }
    return programs_[options_.entry];
  }

  void add(const Words& words, decltype(Step::action) action) {
    count_commands(commands_, 1, words.place());
    test_.steps.push_back({.line = words.place().line, .action = std::move(action)});
  }

  /// Every buffer of the script exists, at its full size, from the first command on.
  void bind_buffers() {
    for (Step& step : test_.steps) {
      auto* dispatch = std::get_if<Dispatch>(&step.action);
      if (dispatch == nullptr) continue;
      const Interface& interface = interfaces_[dispatch->program];
      for (const Resource& resource : interface.resources) {
        Bind bind{.name = bind_name(interface, resource)};
        for (std::uint32_t i = 0; resource.used && (i < resource.count || resource.count == 0);
             ++i) {
          const auto found = buffers_.find({resource.set, resource.binding.value_or(0), i});
          if (found == buffers_.end()) break;
          bind.elements.push_back({.range = Range{.storage = found->second}});
        }
        if (!bind.elements.empty()) dispatch->binds.push_back(std::move(bind));
      }
    }
  }

  Case test_;
  CompileOptions options_;
  KernelOptions kernel_;
  std::vector<Source> units_;
  std::map<std::string, std::size_t> programs_;  ///< By entry point.
  std::vector<Interface> interfaces_;
  std::map<Key, std::size_t> buffers_;
  std::map<std::size_t, std::uint64_t> stated_sizes_;
  Bytes push_;
  Layout push_layout_;
  Layout ssbo_layout_;
  std::optional<Layout> ubo_layout_;
  std::vector<Tolerance> tolerances_{{.abs = 0.01}};
  std::uint64_t commands_ = 0;
};

}  // namespace

Case read_vkscript(std::string_view text, const std::string& file, const ReadOptions& options) {
  return VkScriptReader(file, options).read(text, file);
}

}  // namespace crosskern::conformance
