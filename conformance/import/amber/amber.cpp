// AmberScript, the format of google/amber and of many Vulkan CTS tests.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "conformance/import/amber/amber_data.hpp"
#include "conformance/import/amber/amber_expect.hpp"
#include "conformance/import/amber/amber_pipeline.hpp"
#include "support/suggest.hpp"

namespace crosskern::conformance {
namespace {

/// A buffer with its copies on the device, of which `current` holds the latest contents.
struct Object {
  AmberBuffer buffer;
  std::array<std::optional<std::size_t>, 2> storage;  ///< As a buffer, and as an image.
  std::optional<std::size_t> current;
  bool changed = false;  ///< A step may have written it.
};

struct Pipeline {
  AmberPipeline declared;
  std::size_t program = 0;
  Interface interface;
};

template <class T>
T& find(std::map<std::string, T>& table, std::string_view name, std::string_view kind,
        const Place& place) {
  if (const auto found = table.find(std::string(name)); found != table.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : table) names.push_back(entry.first);
  place.fail(fmt::format("no {} is named '{:.60}'{}", kind, name, support::suggest(name, names)));
}

template <class T>
void declare(std::map<std::string, T>& table, const std::string& name, T value,
             const Place& place) {
  if (!table.emplace(name, std::move(value)).second) {
    place.fail(fmt::format("the name '{:.60}' is declared twice", name));
  }
}

/// A command of Amber's that crosskern lacks is unsupported, and any other word is a fault.
[[noreturn]] void refuse_unknown_command(const Words& words) {
  static const std::vector<std::string> commands{"ACCELERATION_STRUCTURE",
                                                 "BUFFER",
                                                 "CLEAR",
                                                 "CLEAR_COLOR",
                                                 "CLEAR_DEPTH",
                                                 "CLEAR_STENCIL",
                                                 "COPY",
                                                 "DEBUG",
                                                 "DERIVE_PIPELINE",
                                                 "DEVICE_EXTENSION",
                                                 "DEVICE_FEATURE",
                                                 "DEVICE_PROPERTY",
                                                 "EXPECT",
                                                 "IMAGE",
                                                 "INSTANCE_EXTENSION",
                                                 "PIPELINE",
                                                 "REPEAT",
                                                 "RUN",
                                                 "SAMPLER",
                                                 "SET",
                                                 "SHADER",
                                                 "STRUCT",
                                                 "VIRTUAL_FILE"};
  if (std::ranges::count(commands, words.peek()) != 0) words.unknown();
  words.place().fail(fmt::format("AmberScript has no command '{:.40}'{}", words.peek(),
                                 support::suggest(words.peek(), commands)));
}

class AmberReader {
 public:
  AmberReader(std::string_view text, const std::string& file, const ReadOptions& options)
      : test_{.file = file, .imported = true},
        lines_(text, file),
        options_{.cache = options.cache} {}

  Case read() {
    while (auto words = lines_.next()) {
      if (!declaration(*words)) command(*words);
      words->finish();
    }
    // Amber makes every pipeline, so one that never runs is still a test of the compiler.
    for (std::size_t i = 0; i < test_.programs.size(); ++i) {
      add({test_.file, test_.programs[i].line}, Link{.program = i});
    }
    if (test_.steps.empty()) lines_.place().fail("the script has no pipeline and no command");
    return std::move(test_);
  }

 private:
  bool declaration(Words& words) {
    const Place place = words.place();
    if (words.take("SHADER")) {
      read_shader(words);
    } else if (words.take("VIRTUAL_FILE")) {
      std::string path(words.word("a path"));
      if (path.size() > 1 && path.starts_with('"')) path = path.substr(1, path.size() - 2);
      declare(virtual_files_, path, read_inline_source(place), place);
      options_.includes[path] = virtual_files_[path].text;
    } else if (words.peek() == "BUFFER" || words.peek() == "IMAGE") {
      const bool image = words.word("") == "IMAGE";
      Object object{read_amber_buffer(words, lines_, image)};
      total_size_ = checked_size(total_size_ + object.buffer.size(), place);
      const std::string name = object.buffer.name;
      declare(objects_, name, std::move(object), place);
    } else if (words.take("SAMPLER")) {
      const std::string name(words.word("a name"));
      declare(samplers_, name, read_amber_sampler(words), place);
    } else if (words.take("PIPELINE compute")) {
      const std::string name(words.word("a name"));
      read_pipeline(name, {}, place);
    } else if (words.take("DERIVE_PIPELINE")) {
      const std::string name(words.word("a name"));
      words.expect("FROM");
      read_pipeline(name, find(pipelines_, words.word("a pipeline"), "pipeline", place).declared,
                    place);
    } else if (words.take("DEVICE_FEATURE") || words.take("DEVICE_EXTENSION") ||
               words.take("INSTANCE_EXTENSION") || words.take("DEVICE_PROPERTY")) {
      test_.requirements.push_back(vulkan_requirement(words.word("a name"), place.line));
    } else if (words.take("SET ENGINE_DATA fence_timeout_ms")) {
      test_.timeout = std::max(words.real("milliseconds") / 1000, 60.0);
    } else {
      return false;
    }
    return true;
  }

  Source read_inline_source(const Place& start) {
    Source source{.name = test_.file, .first_line = lines_.place().line + 1};
    while (const auto line = lines_.next_raw()) {
      if (trim(line->substr(0, line->find('#'))) == "END") return source;
      source.text.append(*line).push_back('\n');
    }
    start.fail("the text has no END");
  }

  void read_shader(Words& words) {
    const Place& place = words.place();
    if (!words.take("compute") && !words.take("multi")) {
      words.refuse_misspelling();
      place.unsupported(fmt::format("a {:.40} shader is not part of a compute test", words.peek()));
    }
    const std::string name(words.word("a name"));
    const std::string_view language = words.word("a language");
    constexpr std::array<std::string_view, 4> known{"GLSL", "SPIRV-ASM", "SPIRV-HEX", "SPIRV-BIN"};
    if (std::ranges::count(known, language) == 0) {
      place.unsupported(fmt::format("{:.40} shaders are not supported", language));
    }
    // The compiler picks the lowest version that the shader allows.
    if (words.take("TARGET_ENV")) words.word("an environment");
    Source source;
    if (words.take("VIRTUAL_FILE")) {
      std::string_view path = words.word("a path");
      if (path.size() > 1 && path.starts_with('"')) path = path.substr(1, path.size() - 2);
      source = find(virtual_files_, path, "virtual file", place);
    } else if (words.take("FILE")) {
      try {
        source =
            load_shader(std::filesystem::path(test_.file).parent_path() / words.word("a path"));
      } catch (const Error& error) {
        place.rethrow(error);
      }
    } else {
      source = read_inline_source(place);
    }
    if (language == "SPIRV-HEX")
      source.text = parse_spirv_hex({source.text, source.name, source.first_line});
    declare(shaders_, name, std::move(source), place);
  }

  void read_pipeline(const std::string& name, AmberPipeline declared, const Place& place) {
    declared.place = place;
    read_amber_pipeline(lines_, declared);
    for (const auto& [slot, binding] : declared.bindings) {
      for (const AmberBinding::Element& element : binding.elements) {
        if (!element.buffer.empty()) find(objects_, element.buffer, "buffer", binding.place);
        if (!element.sampler.empty()) find(samplers_, element.sampler, "sampler", binding.place);
      }
    }
    const Source& source = find(shaders_, declared.shader, "shader", place);
    const Program& program =
        test_.programs.emplace_back(make_program(test_, declared, source, options_));
    declare(
        pipelines_, name,
        {declared, test_.programs.size() - 1, program.shader.reflect(program.options.constants)},
        place);
  }

  void command(Words& words) {
    const Place& place = words.place();
    if (words.take("RUN")) {
      words.take("TIMED_EXECUTION");
      run(words);
    } else if (words.take("EXPECT")) {
      expect(words);
    } else if (words.take("COPY")) {
      Object& from = object(words);
      words.expect("TO");
      Object& to = object(words);
      if (to.buffer.size() != from.buffer.size()) resize(to, from.buffer, place);
      const std::size_t source = use(from, place);
      add(place, Copy{{source, 0, from.buffer.size()}, {use(to, place), 0, from.buffer.size()}});
      to.changed = true;
    } else if (words.take("REPEAT")) {
      repeat(words.whole("a count", UINT64_MAX), place);
    } else {
      refuse_unknown_command(words);
    }
  }

  /// COPY gives its target the source's size.
  void resize(Object& object, const AmberBuffer& source, const Place& place) {
    AmberBuffer& buffer = object.buffer;
    total_size_ = checked_size(total_size_ + source.size(), place);
    if (object.current) buffer.name += "'";  // The storage of the old size keeps the name.
    buffer.items = (source.size() + buffer.type.size() - 1) / buffer.type.size();
    buffer.extent = source.extent;
    buffer.pattern.clear();
    object.storage = {};
    object.current.reset();
  }

  void repeat(std::uint64_t count, const Place& place) {
    std::vector<Words> body;
    for (auto words = lines_.next(); !words || !words->take("END"); words = lines_.next()) {
      if (!words) place.fail("REPEAT has no END");
      if (words->peek() == "REPEAT") words->place().fail("REPEAT cannot hold another");
      body.push_back(std::move(*words));
    }
    std::uint64_t total = commands_;
    for (std::size_t i = 0; i < body.size(); ++i) count_commands(total, count, place);
    for (std::uint64_t i = 0; i < count && !body.empty(); ++i) {
      for (Words words : body) {
        command(words);
        words.finish();
      }
    }
  }

  void run(Words& words) {
    const Place& place = words.place();
    const Pipeline& pipeline = find(pipelines_, words.word("a pipeline"), "pipeline", place);
    if (!words.at_number()) words.unknown();
    Dispatch dispatch{.program = pipeline.program,
                      .grid = Groups{words.u32("x"), words.u32("y"), words.u32("z")}};
    dispatch.push_constants = fit_push_constants(pipeline.interface, {});
    if (!pipeline.declared.push_constants.empty()) {
      const Object& push = find(objects_, pipeline.declared.push_constants, "buffer", place);
      if (push.changed)
        place.unsupported("push constants cannot come from a buffer that a step wrote");
      const std::uint64_t size = std::min<std::uint64_t>(push.buffer.size(), 65536);
      dispatch.push_constants = fit_push_constants(
          pipeline.interface, generate(Pattern{push.buffer.pattern}, Scalar::u8, size));
    }
    for (const Resource& resource : pipeline.interface.resources) {
      const auto found =
          pipeline.declared.bindings.find({resource.set, resource.binding.value_or(0)});
      if (!resource.used || found == pipeline.declared.bindings.end()) continue;
      Bind& bind =
          dispatch.binds.emplace_back(Bind{.name = bind_name(pipeline.interface, resource)});
      for (const AmberBinding::Element& element : found->second.elements) {
        if (bind.elements.size() < resource.count || resource.count == 0)
          bind.elements.push_back(bound(found->second, element, resource));
      }
    }
    add(place, std::move(dispatch));
  }

  Bound bound(const AmberBinding& binding, const AmberBinding::Element& element,
              const Resource& resource) {
    // Vulkan lets a combined image and sampler serve as either half.
    const bool half =
        binding.kind == ResourceKind::sampled_image &&
        (resource.kind == ResourceKind::texture || resource.kind == ResourceKind::sampler);
    if (binding.kind != resource.kind && !half) {
      binding.place.fail(fmt::format("this binds a {}, but the shader's '{}' is a {}",
                                     name(binding.kind), resource.name, name(resource.kind)));
    }
    Bound bound;
    if (resource.kind == ResourceKind::sampled_image || resource.kind == ResourceKind::sampler)
      bound.sampler = samplers_.at(element.sampler);
    if (resource.kind == ResourceKind::sampler) return bound;
    Object& target = objects_.at(element.buffer);
    const bool texels = resource.kind == ResourceKind::storage_texel_buffer ||
                        resource.kind == ResourceKind::sampled_texel_buffer;
    const bool image = !texels && resource.dimensions != 0;
    bound.range = Range{use(target, binding.place, image), element.offset, element.size};
    if (image && element.base_level != 0) {
      if (resource.kind != ResourceKind::storage_image &&
          element.base_level + 1 < target.buffer.levels)
        binding.place.unsupported(
            "a view has one level or all of them, so BASE_MIP_LEVEL must be 0 or the last");
      bound.range->level = element.base_level;
    }
    if (texels) bound.texels = format_of(target.buffer, binding.place);
    target.changed = target.changed || writes(resource.access);
    return bound;
  }

  static Format format_of(const AmberBuffer& buffer, const Place& place) {
    if (!buffer.format)
      place.unsupported(fmt::format("the type of '{}' is not a texel format", buffer.name));
    return *buffer.format;
  }

  /// The object's storage as an image, as a buffer, or as whichever is current.
  std::size_t use(Object& object, const Place& place, std::optional<bool> as_image = {}) {
    if (!as_image && object.current) return *object.current;
    const AmberBuffer& buffer = object.buffer;
    const bool image = as_image.value_or(false);
    std::optional<std::size_t>& index = object.storage[image ? 1 : 0];
    if (!index) {
      Storage storage{.name = buffer.name + (object.current ? " (2)" : ""),
                      .line = buffer.line,
                      .scalar = buffer.type.scalar,
                      .count = buffer.size() / size_of(buffer.type.scalar)};
      if (!buffer.pattern.empty()) storage.contents = Pattern{buffer.pattern};
      if (image) {
        if (!buffer.extent)
          place.unsupported(fmt::format("'{}' takes its size from a framebuffer", buffer.name));
        storage.format = format_of(buffer, place);
        storage.extent = buffer.extent;
        add_levels(storage, buffer.levels, place);
      }
      index = test_.storage.size();
      test_.storage.push_back(std::move(storage));
    }
    const auto range = [&](std::size_t storage) {
      return Range{storage, 0, buffer.size(),
                   test_.storage[storage].levels > 1 ? std::optional(0U) : std::nullopt};
    };
    if (object.current && object.current != index)
      add(place, Copy{range(*object.current), range(*index)});
    object.current = index;
    return *index;
  }

  Object& object(Words& words) {
    return find(objects_, words.word("a buffer"), "buffer", words.place());
  }

  void expect(Words& words) {
    const Place& place = words.place();
    Object& target = object(words);
    Expectation expectation{.line = place.line};
    std::optional<bool> as_image;
    if (words.take("IDX")) {
      const std::uint32_t first = words.u32("an index");
      if (words.at_number()) {
        expectation.test = read_amber_colour(words, first, format_of(target.buffer, place));
        as_image = true;
      } else {
        expectation.test = read_amber_values(words, first, target.buffer.type);
      }
    } else {
      expectation.test = read_same(words, target.buffer);
    }
    expectation.storage = use(target, place, as_image);
    count_commands(commands_, 1, place);
    if (test_.steps.empty()) add(place, std::monostate{});
    test_.steps.back().expect.push_back(std::move(expectation));
  }

  ExpectSame read_same(Words& words, const AmberBuffer& buffer) {
    ExpectSame same{.numbers = buffer.type.select(0, {})};
    same.numbers.count = buffer.items * buffer.type.numbers();
    if (words.take("RMSE_BUFFER")) {
      same.metric = ExpectSame::Metric::rms_error;
    } else if (words.take("EQ_HISTOGRAM_EMD_BUFFER")) {
      same.metric = ExpectSame::Metric::histogram_distance;
    } else if (!words.take("EQ_BUFFER")) {
      words.refuse_misspelling();
      words.place().fail(fmt::format("'{}' needs IDX or a comparison of buffers", words.text()));
    }
    same.other = use(object(words), words.place());
    if (same.metric != ExpectSame::Metric::bytes) {
      words.expect("TOLERANCE");
      same.tolerance = words.real("a tolerance");
    }
    return same;
  }

  void add(const Place& place, decltype(Step::action) action) {
    count_commands(commands_, 1, place);
    test_.steps.push_back({.line = place.line, .action = std::move(action)});
  }

  Case test_;
  Lines lines_;
  CompileOptions options_;
  std::map<std::string, Source> shaders_;
  std::map<std::string, Source> virtual_files_;
  std::map<std::string, Object> objects_;
  std::map<std::string, Sampler> samplers_;
  std::map<std::string, Pipeline> pipelines_;
  std::uint64_t commands_ = 0;
  std::uint64_t total_size_ = 0;
};

}  // namespace

Case read_amber(std::string_view text, const std::string& file, const ReadOptions& options) {
  return AmberReader(text, file, options).read();
}

}  // namespace crosskern::conformance
