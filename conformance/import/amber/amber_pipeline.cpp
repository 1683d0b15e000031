#include "conformance/import/amber/amber_pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <spirv-tools/optimizer.hpp>

#include "conformance/import/amber/amber_data.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

template <class Read>
void read_block(Lines& lines, const Place& start, Read read) {
  while (auto words = lines.next()) {
    const bool end = words->take("END");
    if (!end) read(*words);
    words->finish();
    if (end) return;
  }
  start.fail("the block has no END");
}

void read_attach(Words& words, AmberPipeline& pipeline) {
  const std::string_view shader = words.word("a shader");
  if (shader != pipeline.shader) pipeline.options.constants.clear();
  pipeline.shader = shader;
  words.take("TYPE compute");
  if (words.take("ENTRY_POINT")) pipeline.entry = words.word("a name");
  while (words.take("SPECIALIZE")) {
    const std::string id = std::to_string(words.u32("an id"));
    words.expect("AS");
    const auto type = parse_amber_type(words.word("a type"), false);
    if (!type || type->size() != 4) words.place().fail("SPECIALIZE takes a 32-bit type");
    Bytes stored;
    words.number(type->scalar, Words::Hex::number, stored);
    pipeline.options.constants.insert_or_assign(id,
                                                support::load_number(type->scalar, stored.data()));
  }
}

void read_offsets(Words& words, std::vector<AmberBinding::Element>& elements) {
  while (true) {
    if (words.take("OFFSET") || words.take("DESCRIPTOR_OFFSET")) {
      for (auto& element : elements) element.offset += words.u32("an offset");
    } else if (words.take("DESCRIPTOR_RANGE")) {
      for (auto& element : elements) {
        if (!words.take("-1")) element.size = words.u32("a range");
      }
    } else if (words.take("BASE_MIP_LEVEL")) {
      const std::uint32_t level = words.u32("a level");
      for (auto& element : elements) element.base_level = level;
    } else {
      return;
    }
  }
}

ResourceKind read_kind(Words& words) {
  static const std::map<std::string_view, ResourceKind> kinds{
      {"storage", ResourceKind::storage_buffer},
      {"storage_dynamic", ResourceKind::storage_buffer},
      {"uniform", ResourceKind::uniform_buffer},
      {"uniform_dynamic", ResourceKind::uniform_buffer},
      {"storage_image", ResourceKind::storage_image},
      {"combined_image_sampler", ResourceKind::sampled_image},
      {"sampled_image", ResourceKind::texture},
      {"storage_texel_buffer", ResourceKind::storage_texel_buffer},
      {"uniform_texel_buffer", ResourceKind::sampled_texel_buffer}};
  for (const auto& [word, kind] : kinds) {
    if (words.take(word)) return kind;
  }
  words.word("a type");
  words.unknown();
}

void read_bind(Words& words, AmberPipeline& pipeline) {
  AmberBinding binding{.place = words.place()};
  const auto read_name = [&](std::string_view what) {
    if (words.peek() == "KERNEL") words.unknown();  // An argument of OpenCL C.
    return std::string(words.word(what));
  };
  if (words.take("SAMPLER") || words.take("SAMPLER_ARRAY")) {
    do {
      binding.elements.push_back({.sampler = read_name("a sampler")});
    } while (words.peek() != "DESCRIPTOR_SET");
  } else if (words.take("BUFFER") || words.take("BUFFER_ARRAY")) {
    do {
      binding.elements.push_back({.buffer = read_name("a buffer")});
    } while (!words.take("AS"));
    if (words.take("push_constant")) {
      pipeline.push_constants = binding.elements[0].buffer;
      return;
    }
    binding.kind = read_kind(words);
    if (binding.kind == ResourceKind::sampled_image) {
      words.expect("SAMPLER");
      const std::string_view sampler = words.word("a sampler");
      for (auto& element : binding.elements) element.sampler = sampler;
    }
  } else {
    words.unknown();
  }
  if (!words.take("DESCRIPTOR_SET")) words.unknown();
  const std::uint32_t set = words.u32("a set");
  words.expect("BINDING");
  const std::uint32_t number = words.u32("a binding");
  read_offsets(words, binding.elements);
  pipeline.bindings[{set, number}] = std::move(binding);
}

void read_subgroup(Words& words, AmberPipeline& pipeline) {
  if (words.take("FULLY_POPULATED")) {
    pipeline.options.full_subgroups = words.take("on");
    if (!pipeline.options.full_subgroups) words.expect("off");
  } else if (words.take("VARYING_SIZE")) {
    if (!words.take("on")) words.expect("off");  // A size that may vary may also stay as it is.
  } else if (words.take("REQUIRED_SIZE MIN")) {
    pipeline.subgroup_size = Program::SubgroupSize::smallest;
  } else if (words.take("REQUIRED_SIZE MAX")) {
    pipeline.subgroup_size = Program::SubgroupSize::largest;
  } else if (words.take("REQUIRED_SIZE")) {
    pipeline.options.subgroup_size = words.u32("a size");
  }
}

Shader run_passes(const Shader& shader, const AmberPipeline& pipeline,
                  const CompileOptions& options) {
  spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
  std::string log;
  optimizer.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                                   const char* text) { log = text; });
  spvtools::OptimizerOptions settings;
  settings.set_run_validator(false);
  settings.set_preserve_bindings(true);
  std::vector<std::uint32_t> words;
  if (!optimizer.RegisterPassesFromFlags(pipeline.passes) ||
      !optimizer.Run(shader.spirv().data(), shader.spirv().size(), &words, settings)) {
    pipeline.place.unsupported("SHADER_OPTIMIZATION failed: " + log);
  }
  return Shader::from_spirv(words, options, shader.name());
}

/// Vulkan takes a constant as 32 bits, whatever the script calls them, and skips an unknown id.
Constants fit_constants(const Constants& given, const Shader& shader) {
  Constants constants;
  for (const SpecializationConstant& constant : shader.reflect().constants) {
    const auto found = given.find(std::to_string(constant.id));
    if (found == given.end()) continue;
    std::array<std::byte, 4> bits{};
    const bool real = std::holds_alternative<double>(found->second.get());
    if (!support::store_number(found->second, real ? Scalar::f32 : Scalar::u32, bits.data())) {
      (void)support::store_number(found->second, Scalar::i32, bits.data());
    }
    const auto type = parse_glsl_type(constant.type);
    Value value = found->second;
    if (constant.type == "bool") value = bits != std::array<std::byte, 4>{};
    if (type && type->size() == 4) value = support::load_number(type->scalar, bits.data());
    constants.emplace(found->first, value);
  }
  return constants;
}

}  // namespace

void read_amber_pipeline(Lines& lines, AmberPipeline& pipeline) {
  read_block(lines, pipeline.place, [&](Words& words) {
    if (words.take("ATTACH")) {
      read_attach(words, pipeline);
    } else if (words.take("BIND")) {
      read_bind(words, pipeline);
    } else if (words.take("SUBGROUP")) {
      words.expect(pipeline.shader);
      read_block(lines, words.place(), [&](Words& option) { read_subgroup(option, pipeline); });
    } else if (words.take("SHADER_OPTIMIZATION")) {
      words.expect(pipeline.shader);
      read_block(lines, words.place(), [&](Words& passes) {
        while (!passes.done()) pipeline.passes.emplace_back(passes.word(""));
      });
    } else if (words.take("FRAMEBUFFER_SIZE")) {  // Only colour attachments take this size.
      words.u32("a width");
      words.u32("a height");
    } else {
      words.unknown();
    }
  });
  if (pipeline.shader.empty()) pipeline.place.fail("the pipeline has no ATTACH");
}

Program make_program(Case& test, const AmberPipeline& pipeline, const Source& source,
                     CompileOptions options) {
  options.entry = pipeline.entry;
  Program program{compile_shader(test, {source}, options), pipeline.options, pipeline.subgroup_size,
                  pipeline.place.line};
  if (!pipeline.passes.empty()) program.shader = run_passes(program.shader, pipeline, options);
  program.options.constants = fit_constants(pipeline.options.constants, program.shader);
  return program;
}

}  // namespace crosskern::conformance
