#include "program/reflect.hpp"

#include <algorithm>
#include <tuple>

#include "frontend/notes.hpp"
#include "program/usage.hpp"
#include "spirv/layout.hpp"
#include "spirv/tools.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

// In the order of SPIR-V's image formats, from 1.
using enum Format;
constexpr std::array spirv_formats{
    rgba32f,    rgba16f,    r32f,      rgba8,    rgba8_snorm, rg32f,    rg16f,    r11f_g11f_b10f,
    r16f,       rgba16,     rgb10_a2,  rg16,     rg8,         r16,      r8,       rgba16_snorm,
    rg16_snorm, rg8_snorm,  r16_snorm, r8_snorm, rgba32i,     rgba16i,  rgba8i,   r32i,
    rg32i,      rg16i,      rg8i,      r16i,     r8i,         rgba32ui, rgba16ui, rgba8ui,
    r32ui,      rgb10_a2ui, rg32ui,    rg16ui,   rg8ui,       r16ui,    r8ui};

Access declared_access(const Module& module, Id variable) {
  const auto has = [&](spv::Decoration kind) { return has_throughout(module, variable, kind); };
  return (has(spv::DecorationNonReadable) ? Access::none : Access::read) |
         (has(spv::DecorationNonWritable) ? Access::none : Access::write);
}

Member describe_block(const Module& module, Id type, const Usage* use) {
  Member block = spirv::describe_type(module, type);
  block.name = module.name_of(type);
  block.used = use != nullptr;
  for (std::uint32_t i = 0; i < block.members.size(); ++i) {
    block.members[i].used = use != nullptr && (use->all_members || use->members.contains(i));
  }
  if (block.name == loose_uniform_block) read_initializers(module, block);
  return block;
}

void describe_image(const Module& module, const Instruction& type, Resource& resource,
                    ResourceDetails& details) {
  const bool combined = type.op == spv::OpTypeSampledImage;
  const Instruction& image = combined ? module[type[0]] : type;
  const bool storage = image[5] == 2;
  if (image[1] == spv::DimBuffer) {
    resource.kind =
        storage ? ResourceKind::storage_texel_buffer : ResourceKind::sampled_texel_buffer;
  } else {
    resource.kind = storage    ? ResourceKind::storage_image
                    : combined ? ResourceKind::sampled_image
                               : ResourceKind::texture;
    resource.dimensions = image[1] <= spv::Dim3D ? image[1] + 1 : 2;
    resource.cube = image[1] == spv::DimCube;
    resource.layered = image[3] != 0;
    if (image[1] > spv::DimCube) details.unbindable = "a rectangle image";
    if (image[4] != 0) details.unbindable = "a multisampled image";
  }
  resource.sampled = spirv::scalar_of(module[image[0]]);
  if (resource.sampled == Scalar::f16) resource.sampled = Scalar::f32;
  resource.format = from_spirv_format(image[6]);
}

using Described = std::pair<Resource, ResourceDetails>;

Described describe(const Module& module, const Instruction& variable, const Usage* use) {
  const Id id = variable.result;
  const Instruction& outer = module[module.pointee(id)];
  const Instruction& type = module[module.without_arrays(outer.result)];
  Resource resource{.set = module.decoration(id, spv::DecorationDescriptorSet).value_or(0),
                    .binding = module.decoration(id, spv::DecorationBinding).value_or(0),
                    .used = use != nullptr};
  ResourceDetails details{.variables = {id},
                          .place = module.locate(use != nullptr ? use->first : spirv::Place{})};
  if (spirv::is_array(outer.op)) {
    resource.count = spirv::array_length(module, outer.result);
    if (outer[0] != type.result) details.unbindable = "an array of arrays of resources";
  }
  if (type.op == spv::OpTypeStruct && variable[0] != spv::StorageClassUniformConstant) {
    const bool storage = variable[0] == spv::StorageClassStorageBuffer ||
                         module.decoration(type.result, spv::DecorationBufferBlock);
    resource.kind = storage ? ResourceKind::storage_buffer : ResourceKind::uniform_buffer;
    resource.block = describe_block(module, type.result, use);
    resource.declarations = {{resource.block, module.name_of(id)}};
    for (const Member& member : resource.block.members) {
      if (member.used)
        details.needed_size = std::max(details.needed_size, member.offset + member.size);
    }
  } else if (type.op == spv::OpTypeSampler) {
    resource.kind = ResourceKind::sampler;
  } else if (type.op == spv::OpTypeImage || type.op == spv::OpTypeSampledImage) {
    describe_image(module, type, resource, details);
  } else {
    support::fail(Errc::unsupported, "{}: '{}' is neither a buffer, an image nor a sampler",
                  details.place, module.name_of(id));
  }
  const bool writable = resource.kind == ResourceKind::storage_buffer ||
                        resource.kind == ResourceKind::storage_image ||
                        resource.kind == ResourceKind::storage_texel_buffer;
  details.declared = writable ? declared_access(module, id) : Access::read;
  if (use != nullptr) {
    // glslang lets code read a writeonly buffer, so only readonly limits what is found.
    resource.access = use->access & (details.declared | Access::read);
    details.atomic = use->atomic;
    resource.compares = use->compares;
    details.samples_plainly = use->samples_plainly;
  }
  for (const std::string& name : {resource.block.name, module.name_of(id)}) {
    if (!name.empty()) resource.aliases.push_back(name);
  }
  return {std::move(resource), std::move(details)};
}

void merge(Described& into, Described other) {
  auto& [resource, details] = into;
  auto& [next, next_details] = other;
  if (!resource.used && next.used) {  // What is in use describes the binding.
    std::swap(into, other);
    std::swap(resource.aliases, next.aliases);
  }
  const auto append = [](auto& list, auto& more) {
    list.insert(list.end(), more.begin(), more.end());
  };
  append(resource.aliases, next.aliases);
  append(resource.declarations, next.declarations);
  details.declared = details.declared | next_details.declared;
  if (!next.used) return;
  if (std::tie(resource.count, resource.dimensions, resource.sampled, resource.format,
               resource.layered, resource.cube) !=
      std::tie(next.count, next.dimensions, next.sampled, next.format, next.layered, next.cube)) {
    details.unbindable = "declared twice, with different types";
  }
  if (details.unbindable.empty()) details.unbindable = next_details.unbindable;
  append(details.variables, next_details.variables);
  resource.access = resource.access | next.access;
  details.needed_size = std::max(details.needed_size, next_details.needed_size);
  resource.compares = resource.compares || next.compares;
  details.samples_plainly = details.samples_plainly || next_details.samples_plainly;
  details.atomic = details.atomic || next_details.atomic;
}

}  // namespace

std::optional<Format> from_spirv_format(std::uint32_t format) {
  if (format == 0 || format > spirv_formats.size()) return std::nullopt;
  return spirv_formats[format - 1];
}

spv::ImageFormat to_spirv_format(Format format) {
  return static_cast<spv::ImageFormat>(std::ranges::find(spirv_formats, format) -
                                       spirv_formats.begin() + 1);
}

Reflection reflect(const Specialized& shader) {
  const Module& module = shader.module;
  const std::map<Id, Usage> usage = find_usage(module);
  const std::set<Id> undeclared = undeclared_bindings(module);
  Reflection result{{.group_size = shader.group_size, .constants = shader.constants}};
  Interface& interface = result.interface;
  result.addresses = find_address_use(module);
  interface.through_addresses = result.addresses.access;
  std::map<std::tuple<std::uint32_t, std::uint32_t, ResourceKind>, Described> bindings;

  for (const Instruction& variable : module.globals()) {
    if (variable.op != spv::OpVariable) continue;
    const Id id = variable.result;
    const Usage* use = usage.contains(id) ? &usage.at(id) : nullptr;
    const Id type = module.pointee(id);
    // Shared blocks overlap, so one that nothing uses still clears the others.
    const bool is_used = use != nullptr || (variable[0] == spv::StorageClassWorkgroup &&
                                            variable.operands.size() > 1 &&
                                            module.decoration(type, spv::DecorationBlock));
    if (!is_used) result.unused_variables.insert(id);
    if (variable[0] == spv::StorageClassWorkgroup && is_used) {
      const std::uint64_t size = spirv::shared_size(module, type);
      interface.shared_memory = module.decoration(type, spv::DecorationBlock)  // Blocks overlap.
                                    ? std::max(interface.shared_memory, size)
                                    : interface.shared_memory + size;
    } else if (variable[0] == spv::StorageClassPushConstant && result.push_variable == 0) {
      interface.push_constants = describe_block(module, type, use);
      result.push_instance = module.name_of(id);
      if (use == nullptr) continue;
      result.push_variable = id;
      result.push_place = module.locate(use->first);
    } else if (variable[0] == spv::StorageClassStorageBuffer ||
               variable[0] == spv::StorageClassUniform ||
               variable[0] == spv::StorageClassUniformConstant) {
      Described described = describe(module, variable, use);
      const std::tuple key(described.first.set, *described.first.binding, described.first.kind);
      if (undeclared.contains(id)) described.first.binding.reset();
      if (bindings.contains(key)) {
        merge(bindings.at(key), std::move(described));
      } else {
        bindings.emplace(key, std::move(described));
      }
    }
  }

  for (auto& [key, described] : bindings) {
    Resource& resource = described.first;
    if (resource.aliases.empty()) {
      resource.name = fmt::format("{}.{}", std::get<0>(key), std::get<1>(key));
    } else {
      resource.name = resource.aliases[0];
      std::erase(resource.aliases, resource.name);
    }
    interface.resources.push_back(std::move(resource));
    result.details.push_back(std::move(described.second));
  }
  return result;
}

}  // namespace crosskern::detail
