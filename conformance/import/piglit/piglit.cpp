// piglit's .shader_test files, as its shader_runner reads them.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>

#include "conformance/import/piglit/piglit_state.hpp"
#include "support/compile_error.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::string_view separators = " \t\r(),;";

/// OpenGL holds a derivative group against the local size when it links, and glslang within each
/// unit. So a unit that has only the group gets another unit's size, on the same line.
void share_local_size(std::vector<Source>& units) {
  constexpr auto npos = std::string::npos;
  for (const Source& from : units) {
    const std::size_t size = from.text.find("local_size_x");
    const std::size_t start = from.text.rfind("layout", size);
    if (size == npos || start == npos) continue;
    std::string statement = from.text.substr(start, from.text.find(';', size) - start) + "; ";
    std::ranges::replace(statement, '\n', ' ');
    for (Source& to : units) {
      const std::size_t group = to.text.find("derivative_group_");
      if (group == npos || to.text.find("local_size_") != npos) continue;
      if (const std::size_t at = to.text.rfind("layout", group); at != npos)
        to.text.insert(at, statement);
    }
  }
}

class PiglitReader {
 public:
  PiglitReader(const std::string& file, const ReadOptions& options)
      : test_{.file = file, .imported = true}, options_{.cache = options.cache} {}

  Case read(std::string_view text, std::string_view file) {
    const std::vector<Section> sections = split_sections(text, file);
    std::vector<Source> assembly;
    for (const Section& section : sections) {
      if (section.name == "compute shader") {
        units_.push_back(section.source());
      } else if (section.name == "compute shader spirv") {
        assembly.push_back(section.source());
      } else if (section.name != "require" && section.name != "test") {
        refuse_section(section);
      }
    }
    std::string version;
    bool spirv_only = units_.empty();
    for (const Section& section : sections) {
      if (section.name == "require")
        version = read_piglit_requirements(section, units_, test_, spirv_only);
    }
    for (Source& unit : units_) {
      if (unit.text.find("#version") != std::string::npos || version.empty()) continue;
      unit.text.insert(0, version);
      --unit.first_line;
    }
    share_local_size(units_);
    if (spirv_only || units_.empty()) units_ = assembly;
    if (units_.empty()) Place{file, 1}.unsupported("the script has no [compute shader]");
    compile(spirv_only);

    for (const Section& section : sections) {
      if (section.name != "test") continue;
      for (Lines lines = section.lines(); auto words = lines.next(separators);) {
        command(*words);
        words->finish();
      }
    }
    // Unless the script says otherwise, its shader must link.
    if (!link_checked_) add({file, units_[0].first_line}, Link{.program = program()});
    return std::move(test_);
  }

 private:
  void compile(bool spirv) {
    try {
      const Shader shader = compile_shader(test_, units_, options_);
      compiled_ = true;
      if (!spirv) link_as_opengl_does();
      test_.programs.push_back({.shader = shader, .line = units_[0].first_line});
      state_.emplace(shader.reflect(), units_);
    } catch (const Error& error) {
      if (error.code() != Errc::invalid_shader) throw;
      if (spirv) {
        Place{test_.file, units_[0].first_line}.unsupported(
            fmt::format("this SPIR-V is for OpenGL alone: {}", error.what()));
      }
      const auto* cause = dynamic_cast<const support::CompileError*>(&error);
      // glslang has only part of some vendors' extensions, such as Intel's float atomicCompSwap.
      if (cause != nullptr && cause->lacks_function &&
          (mentioned("GL_INTEL_") || mentioned("GL_NV_") || mentioned("GL_AMD_"))) {
        throw Error(Errc::unsupported,
                    fmt::format("{}; the compiler may lack this part of the vendor's extension",
                                error.what()));
      }
      compile_error_ = error;
      compiled_ = compiled_ || (cause != nullptr && cause->is_of_linking);
    }
  }

  [[nodiscard]] bool mentioned(std::string_view text) const {
    return std::ranges::any_of(
        units_, [&](const Source& unit) { return unit.text.find(text) != std::string::npos; });
  }

  /// Two rules of OpenGL's linker that glslang does not have.
  void link_as_opengl_does() const {
    const Place place{test_.file, units_[0].first_line};
    if (!mentioned("local_size_")) place.fail("the shader has no local size", Errc::invalid_shader);
    if (units_.size() > 1 && mentioned("derivative_group_linear") &&
        mentioned("derivative_group_quads")) {
      place.fail("the units name different derivative groups", Errc::invalid_shader);
    }
  }

  std::size_t program() const {
    if (compile_error_) throw Error(*compile_error_);
    return 0;
  }
  PiglitState& state() {
    program();
    return *state_;
  }

  void command(Words& words) {
    if (words.take("uniform")) {
      state().set_uniform(words);
    } else if (words.take("compute")) {
      if (!words.at_number()) words.unknown();
      Dispatch dispatch = state().dispatch(words.place());
      dispatch.grid = Groups{words.u32("x"), words.u32("y"), words.u32("z")};
      add(words.place(), std::move(dispatch));
      link_checked_ = true;
    } else if (words.take("link success")) {
      add(words.place(), Link{.program = program()});
      link_checked_ = true;
    } else if (words.take("link error")) {
      Link link{.succeeds = false};
      if (!compile_error_) link.program = 0;
      if (!compiled_) link.compile_error = compile_error_->what();
      add(words.place(), std::move(link));
      link_checked_ = true;
    } else if (words.take("memory barrier")) {
      while (!words.done()) words.word("");  // Steps already behave as if every barrier were there.
    } else if (!buffer_command(words) && !texture_command(words) && !colour_command(words)) {
      words.unknown();
    }
  }

  bool buffer_command(Words& words) {
    if (words.take("ssbo")) {
      const std::uint32_t index = words.u32("an index");
      if (words.take("subdata")) {
        const DataType type = read_type(words);
        write(words, at(state().storage_buffers, index, words), type, words.u32("an offset"));
      } else {
        state().storage_buffers[index] = buffer("ssbo", index, words.u32("a size"), words);
      }
    } else if (words.take("probe ssbo")) {
      const DataType type = read_type(words);
      const std::size_t storage = at(state().storage_buffers, words.u32("an index"), words);
      probe(words, storage, type, words.u32("an offset"));
    } else if (words.take("atomic counters")) {
      state().counter_buffers[0] = buffer("counters", 0, words.whole("a count") * 4, words);
    } else if (words.take("atomic counter buffer")) {
      const std::uint32_t index = words.u32("a binding");
      state().counter_buffers[index] = buffer("counters", index, words.whole("a count") * 4, words);
    } else if (words.take("atomic counter")) {
      const std::size_t storage = at(state().counter_buffers, words.u32("a binding"), words);
      write(words, storage, {Scalar::u32}, words.whole("an index") * 4);
    } else if (words.take("probe atomic counter buffer")) {
      const std::size_t storage = at(state().counter_buffers, words.u32("a binding"), words);
      probe(words, storage, {Scalar::u32}, words.u32("an offset"));
    } else if (words.take("probe atomic counter")) {
      const std::size_t storage = at(state().counter_buffers, 0, words);
      probe(words, storage, {Scalar::u32}, words.whole("an index") * 4);
    } else {
      return false;
    }
    return true;
  }

  bool texture_command(Words& words) {
    if (words.take("texture")) {
      const std::string_view kind = words.peek();
      auto [unit, image] = read_piglit_texture(words);
      // Only `storage` leaves OpenGL's defaults in place, and integers cannot be filtered.
      const bool linear = kind == "storage" && describe(*image.format).sampled == Scalar::f32;
      Sampler sampler = repeating_sampler;
      if (linear) sampler.filter = sampler.level_filter = Filter::linear;
      sampler.min_filter = Filter::nearest;
      if (kind != "storage")
        sampler.address_y = sampler.address_z = sampler.address = Address::clamp_to_edge;
      state().textures[unit] = {declare(std::move(image), "texture", unit), sampler};
      active_unit_ = unit;
    } else if (words.take("image texture")) {
      active_unit_ = words.u32("a unit");
      const std::size_t storage = at(state().textures, active_unit_, words).storage;
      if (read_gl_format(words) != test_.storage[storage].format) {
        words.place().unsupported("an image cannot be viewed in another format");
      }
      state().images[active_unit_] = storage;
    } else if (words.take("texparameter")) {
      set_sampler(words, texture(active_unit_, words.word("a target"), words).sampler);
    } else if (words.take("fb")) {
      bind_framebuffer(words);
    } else {
      return false;
    }
    return true;
  }

  static void set_sampler(Words& words, Sampler& sampler) {
    const std::string_view parameter = words.word("a parameter");
    const std::string_view value = words.word("a value");
    const std::size_t mipmap = value.find("_mipmap_");
    const auto filter = support::find_named<Filter>(value.substr(0, mipmap));
    const auto between =
        support::find_named<Filter>(mipmap == value.npos ? "nearest" : value.substr(mipmap + 8));
    const auto mode = support::find_named<Address>(value);
    if (parameter == "mag" && filter && mipmap == value.npos) {
      sampler.filter = *filter;
    } else if (parameter == "min" && filter && between) {
      sampler.min_filter = filter;
      sampler.level_filter = *between;
      // A quarter of a level still minifies, but stays in level 0.
      sampler.max_level = mipmap == value.npos ? 0.25F : Sampler{}.max_level;
    } else if (parameter == "wrap_s" && mode) {
      sampler.address = *mode;
    } else if ((parameter == "wrap_t" || parameter == "wrap_r") && mode) {
      (parameter == "wrap_t" ? sampler.address_y : sampler.address_z) = mode;
    } else {
      words.unknown();
    }
  }

  /// `fb` binds a texture to be cleared, to be probed, or both.
  void bind_framebuffer(Words& words) {
    const bool draw_only = words.take("draw");
    const bool read_only = !draw_only && words.take("read");
    if (!words.take("tex 2d")) words.unknown();
    const std::size_t storage = texture(words.u32("a unit"), "2D", words).storage;
    if (!read_only) cleared_ = storage;
    if (!draw_only) probed_ = storage;
  }

  PiglitTexture& texture(std::uint32_t unit, std::string_view target, const Words& words) {
    PiglitTexture& found = at(state().textures, unit, words);
    const Storage& image = test_.storage[found.storage];
    const std::string kind = (image.cube ? "Cube" : fmt::format("{}D", image.extent->dimensions)) +
                             (image.layers != 0 ? "Array" : "");
    if (target != kind) {
      words.place().unsupported(
          fmt::format("unit {} holds a {} texture, and no {:.20} one", unit, kind, target));
    }
    return found;
  }

  bool colour_command(Words& words) {
    if (words.take("clear color")) {
      clear_colour_ = reals(words, 4);
    } else if (words.take("clear")) {
      // It needs a `clear color`. Without `fb` it clears the window, whose probes are refused.
      if (!cleared_ || clear_colour_.empty()) return true;
      const Format format = *test_.storage[*cleared_].format;
      add(words.place(), Fill{{*cleared_}, encode_texel(format, clear_colour_, words.place())});
    } else if (words.take("tolerance")) {
      tolerances_ = reals(words, 4);
    } else if (words.take("relative probe")) {
      probe_colour(words, true);
    } else if (words.take("probe")) {
      probe_colour(words, false);
    } else {
      return false;
    }
    return true;
  }

  void probe_colour(Words& words, bool relative) {
    const bool all = words.take("all");
    const bool rect = words.take("rect");
    const bool alpha = words.take("rgba");
    if (!alpha && !words.take("rgb")) words.unknown();
    const bool exact = words.take("int");
    if (!probed_) words.place().unsupported("the probe reads the window, as a graphics test does");
    const Extent extent = *test_.storage[*probed_].extent;
    const auto coordinate = [&](std::uint32_t side, std::uint32_t last) -> std::uint32_t {
      if (!relative) return words.u32("a coordinate");
      const double scaled = words.real("a coordinate") * side;
      return scaled >= last ? last : scaled > 0 ? static_cast<std::uint32_t>(scaled) : 0;
    };
    ExpectColour expect{.tolerances = exact ? std::vector{0.0} : tolerances_};
    if (all) {
      expect.width = extent.width;
      expect.height = extent.height;
    } else {
      expect.x = coordinate(extent.width, extent.width - 1);
      expect.y = coordinate(extent.height, extent.height - 1);
    }
    if (rect) {
      expect.width = coordinate(extent.width, extent.width);
      expect.height = coordinate(extent.height, extent.height);
    }
    expect.colour = reals(words, alpha ? 4 : 3);
    // piglit's generators write an alpha after `rgb`, which by definition is no part of the probe.
    if (!alpha && words.at_number()) words.real("");
    expect_after_last_step(words, *probed_, std::move(expect));
  }

  static std::vector<double> reals(Words& words, std::size_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = words.real("a channel");
    return values;
  }

  static DataType read_type(Words& words) {
    const auto type = parse_glsl_type(words.word("a type"));
    if (!type) words.unknown();
    return *type;
  }

  template <class T>
  static T& at(std::map<std::uint32_t, T>& table, std::uint32_t index, const Words& words) {
    if (!table.contains(index)) {
      words.place().fail(
          fmt::format("'{}' uses number {}, which no earlier command made", words.text(), index));
    }
    return table.at(index);
  }

  std::size_t declare(Storage storage, std::string_view kind, std::uint32_t index) {
    storage.name = fmt::format("{} {}", kind, index);
    if (const int earlier = names_[storage.name]++)
      storage.name += fmt::format(" ({})", earlier + 1);
    total_size_ = checked_size(total_size_ + storage.size_bytes(), {test_.file, storage.line});
    test_.storage.push_back(std::move(storage));
    return test_.storage.size() - 1;
  }

  std::size_t buffer(std::string_view kind, std::uint32_t index, std::uint64_t size,
                     const Words& words) {
    return declare({.line = words.place().line, .count = size}, kind, index);
  }

  void write(Words& words, std::size_t storage, const DataType& type, std::uint64_t offset) {
    Bytes bytes = words.numbers(type.scalar, Words::Hex::bits, type.numbers());
    const std::uint64_t size = bytes.size();
    add(words.place(), Fill{{storage, offset, size}, std::move(bytes)});
  }

  void probe(Words& words, std::size_t storage, const DataType& type, std::uint64_t offset) {
    ExpectValues expect{.relation = words.relation()};
    // piglit's runner takes doubles for equal if they differ by less than DBL_EPSILON.
    if (type.scalar == Scalar::f64) expect.tolerances = {{.abs = std::nextafter(DBL_EPSILON, 0.0)}};
    expect.values = words.numbers(type.scalar, Words::Hex::bits, type.numbers());
    expect.selection = type.select(offset, expect.values);
    expect_after_last_step(words, storage, std::move(expect));
  }

  void expect_after_last_step(const Words& words, std::size_t storage,
                              decltype(Expectation::test) test) {
    if (test_.steps.empty()) add(words.place(), std::monostate{});
    test_.steps.back().expect.push_back({storage, words.place().line, std::move(test)});
  }

  void add(const Place& place, decltype(Step::action) action) {
    count_commands(commands_, 1, place);
    test_.steps.push_back({.line = place.line, .action = std::move(action)});
  }

  Case test_;
  CompileOptions options_;
  std::vector<Source> units_;
  std::optional<Error> compile_error_;
  std::optional<PiglitState> state_;
  bool compiled_ = false;  ///< Each unit did, whether or not they link.
  bool link_checked_ = false;
  std::map<std::string, int> names_;
  std::uint32_t active_unit_ = 0;
  std::optional<std::size_t> cleared_;
  std::optional<std::size_t> probed_;
  std::vector<double> clear_colour_;
  std::vector<double> tolerances_{0.01, 0.01, 0.01, 0.01};
  std::uint64_t commands_ = 0;
  std::uint64_t total_size_ = 0;
};

}  // namespace

Case read_piglit(std::string_view text, const std::string& file, const ReadOptions& options) {
  return PiglitReader(file, options).read(text, file);
}

}  // namespace crosskern::conformance
