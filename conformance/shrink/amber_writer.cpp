#include "conformance/shrink/amber_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <spirv-tools/optimizer.hpp>

#include "conformance/case/formats.hpp"
#include "conformance/shrink/amber_data.hpp"
#include "conformance/shrink/flatten.hpp"
#include "spirv/tools.hpp"
#include "support/number.hpp"
#include "support/round.hpp"
#include "support/text.hpp"

namespace crosskern::conformance::shrink {
namespace {

using namespace amber;

/// Amber enables only the features and extensions that a script names.
void add_requirements(const spirv::Module& module, std::set<std::string>& lines) {
  static const std::multimap<std::string, const char*> table{
      {"Int64", "FEATURE shaderInt64"},
      {"Int16", "FEATURE shaderInt16"},
      {"Float64", "FEATURE shaderFloat64"},
      {"Int8", "FEATURE Float16Int8Features.shaderInt8"},
      {"Int8", "EXTENSION VK_KHR_shader_float16_int8"},
      {"Float16", "FEATURE Float16Int8Features.shaderFloat16"},
      {"Float16", "EXTENSION VK_KHR_shader_float16_int8"},
      {"StorageBuffer8BitAccess", "FEATURE Storage8BitFeatures.storageBuffer8BitAccess"},
      {"UniformAndStorageBuffer8BitAccess",
       "FEATURE Storage8BitFeatures.uniformAndStorageBuffer8BitAccess"},
      {"StoragePushConstant8", "FEATURE Storage8BitFeatures.storagePushConstant8"},
      {"StorageBuffer16BitAccess", "FEATURE Storage16BitFeatures.storageBuffer16BitAccess"},
      {"UniformAndStorageBuffer16BitAccess",
       "FEATURE Storage16BitFeatures.uniformAndStorageBuffer16BitAccess"},
      {"StoragePushConstant16", "FEATURE Storage16BitFeatures.storagePushConstant16"},
      {"StorageImageExtendedFormats", "FEATURE shaderStorageImageExtendedFormats"},
      {"StorageImageReadWithoutFormat", "FEATURE shaderStorageImageReadWithoutFormat"},
      {"StorageImageWriteWithoutFormat", "FEATURE shaderStorageImageWriteWithoutFormat"},
      {"VariablePointers", "FEATURE VariablePointerFeatures.variablePointers"},
      {"VariablePointersStorageBuffer",
       "FEATURE VariablePointerFeatures.variablePointersStorageBuffer"},
      {"VulkanMemoryModel", "FEATURE VulkanMemoryModelFeatures.vulkanMemoryModel"},
      {"CooperativeMatrixKHR", "FEATURE CooperativeMatrixFeaturesKHR.cooperativeMatrix"},
      {"CooperativeMatrixKHR", "EXTENSION VK_KHR_cooperative_matrix"},
      {"Int64Atomics", "EXTENSION VK_KHR_shader_atomic_int64"},
      {"AtomicFloat32AddEXT", "EXTENSION VK_EXT_shader_atomic_float"},
      {"DotProduct", "EXTENSION VK_KHR_shader_integer_dot_product"}};
  module.for_each_instruction([&](const spirv::Instruction& in) {
    if (in.op < spv::OpGroupNonUniformAllEqual || in.op > spv::OpGroupNonUniformQuadSwap) return;
    const spirv::Id type =
        in.op == spv::OpGroupNonUniformAllEqual ? module.type_of(in[1]) : in.type;
    const spirv::Instruction& scalar = module.scalar_type(type);
    if (scalar.op == spv::OpTypeBool || scalar[0] == 32 ||
        (scalar.op == spv::OpTypeFloat && scalar[0] == 64))
      return;
    lines.insert(
        {"DEVICE_EXTENSION VK_KHR_shader_subgroup_extended_types\n",
         "DEVICE_FEATURE ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes\n"});
  });
  for (const std::uint32_t capability : module.capabilities) {
    for (auto [row, end] = table.equal_range(spirv::capability_name(capability)); row != end; ++row)
      lines.insert(fmt::format("DEVICE_{}\n", row->second));
  }
}

/// Drivers get the constants frozen from crosskern too, and Amber sets only those of 32 bits.
spirv::Module frozen_module(const Program& program) {
  std::unordered_map<std::uint32_t, std::string> values;
  for (const SpecializationConstant& constant :
       program.shader.reflect(program.options.constants).constants)
    values[constant.id] = to_string(constant.value);
  spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
  optimizer.RegisterPass(spvtools::CreateSetSpecConstantDefaultValuePass(values));
  optimizer.RegisterPass(spvtools::CreateFreezeSpecConstantValuePass());
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  spirv::Words words;
  if (!optimizer.Run(program.shader.spirv().data(), program.shader.spirv().size(), &words, options))
    cannot("these specialization constants");
  spirv::Module module = spirv::Module::parse(words, program.shader.name());
  module.strings.clear();
  module.notes.clear();
  return module;
}

class Writer {
 public:
  Writer(const Case& test, const CompilationLog& log) : test_(test), log_(log) {}

  std::string write(const std::vector<Expected>& expected) {
    for (std::size_t i = 0; i < test_.storage.size(); ++i) declare(i);
    for (const Step& step : test_.steps) {
      const std::string command =
          std::visit([&](const auto& action) { return add(action); }, step.action);
      commands_ +=
          step.repeat == 1 ? command : fmt::format("REPEAT {}\n  {}END\n", step.repeat, command);
    }
    for (const Expected& each : expected) {
      commands_ += expectations(each, test_.storage[each.storage], name_of(each.storage),
                                types_[each.storage]);
    }
    return fmt::format("{}\n{}{}\n{}{}", fmt::join(requirements_, ""), shaders_, buffers_,
                       pipelines_, commands_);
  }

 private:
  [[nodiscard]] std::string name_of(std::size_t storage) const {
    return fmt::format("data{}_{}", storage, support::plain_name(test_.storage[storage].name));
  }

  [[nodiscard]] std::optional<Format> texel_format(std::size_t storage) const {
    for (const Step& step : test_.steps) {
      const auto* dispatch = std::get_if<Dispatch>(&step.action);
      for (const Bind& bind : dispatch != nullptr ? dispatch->binds : std::vector<Bind>()) {
        for (const Bound& bound : bind.elements) {
          if (bound.range && bound.range->storage == storage && bound.texels) return bound.texels;
        }
      }
    }
    return std::nullopt;
  }

  void declare(std::size_t index) {
    const Storage& storage = test_.storage[index];
    if (storage.extent && !storage.image().is_plain())
      cannot(fmt::format("the contents of the levels, layers or faces of '{}'", storage.name));
    const Bytes bytes = generate(storage.contents, storage.scalar, storage.count);
    const std::optional<Format> format = storage.extent ? storage.format : texel_format(index);
    Scalar scalar = format ? describe(*format).stored : storage.scalar;
    // Amber does not keep denormals, infinities or every float of 16 bits.
    for (std::size_t at = 0; !format && is_float(scalar) && at < bytes.size();
         at += size_of(scalar)) {
      const double value = support::load_double(scalar, &bytes[at]);
      if (scalar == Scalar::f16 || (value != 0 && !std::isnormal(static_cast<float>(value))))
        scalar = unsigned_like(scalar);
    }
    types_.push_back(scalar);
    if (const auto& extent = storage.extent) {
      buffers_ += fmt::format("IMAGE {} FORMAT {} DIM_{}D WIDTH {} ", name_of(index),
                              vulkan_name(*format), extent->dimensions, extent->width);
      if (extent->dimensions > 1) buffers_ += fmt::format("HEIGHT {} ", extent->height);
      if (extent->dimensions > 2) buffers_ += fmt::format("DEPTH {} ", extent->depth);
    } else {
      buffers_ += fmt::format("BUFFER {} DATA_TYPE {} ", name_of(index),
                              format ? vulkan_name(*format) : type_name(scalar));
    }
    const bool is_zeros = !format && std::holds_alternative<Zeros>(storage.contents);
    buffers_ += is_zeros ? fmt::format("SIZE {} FILL 0\n", storage.count) : data(scalar, bytes);
  }

  std::string add_block(const Bytes& bytes) {
    const std::string name = fmt::format("values{}", made_++);
    buffers_ += fmt::format("BUFFER {} DATA_TYPE uint32 {}", name, data(Scalar::u32, bytes));
    return name;
  }

  std::string add_sampler(const Bound& bound) {
    const std::string name = fmt::format("sampler{}", made_++);
    const std::optional<Format> format =
        bound.range ? test_.storage[bound.range->storage].format : std::nullopt;
    buffers_ += fmt::format("SAMPLER {} {}\n", name,
                            sampler_words(bound.sampler.value_or(Sampler{}),
                                          describe(format.value_or(Format::r32f)).sampled));
    return name;
  }

  std::string bind(const Resource& resource, const std::vector<Bound>& elements) {
    static const std::map<ResourceKind, const char*> kinds{
        {ResourceKind::storage_buffer, "storage"},
        {ResourceKind::uniform_buffer, "uniform"},
        {ResourceKind::storage_image, "storage_image"},
        {ResourceKind::sampled_image, "combined_image_sampler"},
        {ResourceKind::texture, "sampled_image"},
        {ResourceKind::storage_texel_buffer, "storage_texel_buffer"},
        {ResourceKind::sampled_texel_buffer, "uniform_texel_buffer"}};
    const bool is_sampler = resource.kind == ResourceKind::sampler;
    std::string text = fmt::format("  BIND {}{}", is_sampler ? "SAMPLER" : "BUFFER",
                                   elements.size() > 1 ? "_ARRAY" : "");
    std::string offsets = " DESCRIPTOR_OFFSET";
    std::string sizes = " DESCRIPTOR_RANGE";
    bool has_parts = false;
    for (const Bound& bound : elements) {
      text += " " + (is_sampler ? add_sampler(bound) : name_of(bound.range->storage));
      if (is_sampler) continue;
      has_parts = has_parts || bound.range->offset != 0 || bound.range->size;
      offsets += fmt::format(" {}", bound.range->offset);
      sizes += bound.range->size ? fmt::format(" {}", *bound.range->size) : " -1";
    }
    if (has_parts && resource.block.members.empty()) cannot("a part of a buffer as texels");
    if (!is_sampler) text += fmt::format(" AS {}", kinds.at(resource.kind));
    if (resource.kind == ResourceKind::sampled_image)
      text += " SAMPLER " + add_sampler(elements[0]);
    return text + slot(resource) + (has_parts ? offsets + sizes : "") + "\n";
  }

  std::string slot(const Resource& resource) {
    const std::string text =
        fmt::format(" DESCRIPTOR_SET {} BINDING {}", resource.set, resource.binding.value_or(0));
    if (!slots_.insert(text).second)
      cannot(fmt::format("'{}', which shares its binding with another kind of resource",
                         resource.name));
    return text;
  }

  std::string add(const Dispatch& dispatch) {
    const Program& program = test_.programs[dispatch.program];
    const spirv::Module module = frozen_module(program);
    const spirv::Words words = module.write(false);
    const std::string& entry = module.entry_points[0].name;
    const std::string shader = fmt::format("shader{}", dispatch.program);
    if (written_.insert(dispatch.program).second) {
      add_requirements(module, requirements_);
      const Compilation* compilation = log_.find(program.shader);
      for (const Source& unit : compilation != nullptr && is_glsl(*compilation)
                                    ? compilation->units
                                    : std::vector<Source>()) {
        for (const std::string_view line : support::split(unit.text, '\n'))
          shaders_ += fmt::format("# {}\n", line);
      }
      std::string code = spirv::disassemble(words);
      support::replace_all(code, "END", "End");  // Amber would stop there, even inside a name.
      shaders_ += fmt::format("SHADER compute {} SPIRV-ASM TARGET_ENV spv1.{}\n{}END\n\n", shader,
                              module.version >> 8U & 0xffU, code);
    }

    const std::string pipeline = fmt::format("pipeline{}", made_++);
    std::string text = fmt::format("PIPELINE compute {}\n  ATTACH {}{}\n", pipeline, shader,
                                   entry == "main" ? "" : " ENTRY_POINT " + entry);
    // The first has the initializers, and the second the bindings that the shader left open.
    const Interface declared = program.shader.reflect(program.options.constants);
    const Interface numbered =
        Shader::from_spirv(words, {.entry = entry, .cache = false}).reflect();
    slots_.clear();
    for (const Resource& resource : declared.resources) {
      if (!resource.used) continue;
      const Resource* placed = find_resource(numbered, resource.name);
      const auto is_its = [&](const Bind& each) {
        return find_resource(declared, each.name) == &resource;
      };
      if (const auto given = std::ranges::find_if(dispatch.binds, is_its);
          given != dispatch.binds.end()) {
        text += bind(*placed, given->elements);
      } else {
        text += fmt::format("  BIND BUFFER {} AS uniform{}\n",
                            add_block(packed(resource.block, resource.aliases, dispatch)),
                            slot(*placed));
      }
    }
    if (const auto& block = declared.push_constants) {
      const bool is_given = dispatch.push_constants && !dispatch.push_constants->empty();
      Bytes bytes = is_given ? *dispatch.push_constants : packed(*block, {}, dispatch);
      bytes.resize(support::round_up(block->size, 4));
      text += fmt::format("  BIND BUFFER {} AS push_constant\n", add_block(bytes));
    }
    if (const KernelOptions& options = program.options;
        options.subgroup_size != 0 || options.full_subgroups) {
      requirements_.insert({"DEVICE_EXTENSION VK_EXT_subgroup_size_control\n",
                            "DEVICE_FEATURE SubgroupSizeControl.subgroupSizeControl\n",
                            "DEVICE_FEATURE SubgroupSizeControl.computeFullSubgroups\n"});
      text += fmt::format("  SUBGROUP {}\n    FULLY_POPULATED {}\n", shader,
                          options.full_subgroups ? "on" : "off");
      if (options.subgroup_size != 0)
        text += fmt::format("    REQUIRED_SIZE {}\n", options.subgroup_size);
      text += "  END\n";
    }
    pipelines_ += text + "END\n\n";

    if (const auto* groups = std::get_if<Groups>(&dispatch.grid))
      return fmt::format("RUN {} {} {} {}\n", pipeline, groups->x, groups->y, groups->z);
    const auto* threads = std::get_if<Threads>(&dispatch.grid);
    if (threads == nullptr) cannot("an indirect dispatch");
    const auto count = [&](std::uint64_t n, std::size_t axis) {
      return (n + declared.group_size[axis] - 1) / declared.group_size[axis];
    };
    return fmt::format("RUN {} {} {} {}\n", pipeline, count(threads->x, 0), count(threads->y, 1),
                       count(threads->z, 2));
  }

  std::string add(const Copy& copy) {
    const std::size_t from = copy.from.storage;
    const std::size_t to = copy.to.storage;
    const std::uint64_t size = test_.storage[from].size_bytes();
    if (copy.from.offset + copy.to.offset != 0 || copy.from.size.value_or(size) != size ||
        test_.storage[to].size_bytes() != size || types_[from] != types_[to]) {
      cannot("a copy of a part of a buffer, or between buffers of two types");
    }
    return fmt::format("COPY {} TO {}\n", name_of(from), name_of(to));
  }

  template <class Other>
  std::string add(const Other&) {
    cannot("a fill between steps");
  }

  const Case& test_;
  const CompilationLog& log_;
  std::vector<Scalar> types_;  ///< As each resource is declared.
  std::set<std::string> requirements_;
  std::set<std::size_t> written_;
  std::set<std::string> slots_;
  unsigned made_ = 0;
  std::string shaders_;
  std::string buffers_;
  std::string pipelines_;
  std::string commands_;
};

}  // namespace

std::string to_amber(const Case& test, const CompilationLog& log,
                     const std::vector<Expected>& expected) {
  if (std::ranges::any_of(test.storage, &Storage::address)) cannot("buffer addresses");
  return Writer(test, log).write(expected);
}

}  // namespace crosskern::conformance::shrink
