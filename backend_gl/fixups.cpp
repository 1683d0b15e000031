#include "fixups.hpp"

#include <algorithm>
#include <utility>

#include "spirv/builder.hpp"
#include "support/blocks.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Packing;
using support::contains;
using support::replace_all;

// Makes storage buffers of these variables, and of the pointers that come from them.
void move_to_storage(Module& module, std::set<Id> pointers) {
  const auto moved = [&](Id pointer) {
    return module.pointer_type(spv::StorageClassStorageBuffer, module.pointee(pointer));
  };
  for (const Id variable : pointers)
    module.move_to_end(
        {spv::OpVariable, moved(variable), variable, {spv::StorageClassStorageBuffer}});
  module.edit_each_instruction([&](Instruction& in) {
    if ((!spirv::is_access_chain(in.op) && in.op != spv::OpCopyObject) || !pointers.contains(in[0]))
      return;
    in.type = moved(in.result);
    pointers.insert(in.result);
  });
  module.extensions.insert("SPV_KHR_storage_buffer_storage_class");
}

template <class Edit>
void edit_lines(std::string& text, const Edit& edit) {
  std::string result;
  for (const std::string_view view : support::split(text, '\n')) {
    std::string line(view);
    edit(line);
    result += line + '\n';
  }
  text = std::move(result);
}

}  // namespace

std::map<Id, BlockForm> convert_blocks(Module& module) {
  for (const Instruction& global : module.globals()) {
    if ((global.op == spv::OpTypePointer || global.op == spv::OpVariable) &&
        global[0] == spv::StorageClassPushConstant) {
      module.edit(global.result).operands[0] = spv::StorageClassUniform;
    }
  }
  if (module.capabilities.contains(spv::CapabilityStoragePushConstant8))
    module.capabilities.insert(spv::CapabilityUniformAndStorageBuffer8BitAccess);
  if (module.capabilities.contains(spv::CapabilityStoragePushConstant16))
    module.capabilities.insert(spv::CapabilityUniformAndStorageBuffer16BitAccess);
  std::map<Id, BlockForm> forms;
  std::set<Id> moved;
  for (const Instruction& variable : module.globals()) {
    if (variable.op != spv::OpVariable || (variable[0] != spv::StorageClassUniform &&
                                           variable[0] != spv::StorageClassStorageBuffer)) {
      continue;
    }
    const Id id = variable.result;
    const Id type = module.without_arrays(module.pointee(id));
    const Member block = spirv::describe_type(module, type);
    BlockForm& form = forms[id];
    form.storage = variable[0] == spv::StorageClassStorageBuffer ||
                   module.decoration(type, spv::DecorationBufferBlock);
    if (!form.storage && spirv::packing_fault(block, Packing::std140)) {
      form.storage = true;
      moved.insert(id);
      module.decorate(id, spv::DecorationNonWritable);
    }
    if (form.storage && !spirv::packing_fault(block, Packing::std430))
      form.packing = Packing::std430;
    if (const Member* array = support::unsized_array(block)) {
      form.unsized_offset = array->offset;
      form.gap_before_unsized = spirv::has_gap_before_last(block, form.packing);
    }
    for (const Id each : {id, type}) {
      // glslang lets code read a writeonly buffer, and Mesa does not.
      module.undecorate(each, spv::DecorationNonReadable);
      form.is_volatile = form.is_volatile || module.has_decoration(each, spv::DecorationVolatile);
      // SPIRV-Cross keeps only a qualifier that the whole block has.
      if (module.has_decoration(each, spv::DecorationCoherent))
        module.decorate(id, spv::DecorationCoherent);
    }
  }
  if (!moved.empty()) move_to_storage(module, moved);
  return forms;
}

void fence_ordered_atomics(Module& module) {
  const std::uint32_t ordering = spv::MemorySemanticsAcquireMask | spv::MemorySemanticsReleaseMask |
                                 spv::MemorySemanticsAcquireReleaseMask |
                                 spv::MemorySemanticsSequentiallyConsistentMask;
  const auto is_ordered = [&](const Instruction& in) {
    return spirv::is_atomic(in.op) && (module.integer(in[2]).value_or(0) & ordering) != 0;
  };
  spirv::Builder::replace_each(module, is_ordered, [&](spirv::Builder& b, const Instruction& in) {
    b.memory_barrier();
    b.keep(in);
    b.memory_barrier();
  });
}

void correct_block_qualifiers(std::string_view shader, std::string& glsl,
                              std::map<std::string, BlockForm> forms) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) support::fail_internally(shader, "cannot correct {} in the GLSL", what);
  };
  BlockForm current;
  edit_lines(glsl, [&](std::string& line) {
    if (current.unsized_offset && contains(line, "[]")) {
      const std::uint32_t offset = *std::exchange(current.unsized_offset, std::nullopt);
      const std::string padding =
          fmt::format("layout(offset = {}) uint {}; ", offset - 4, padding_member);
      replace_all(line, fmt::format(", offset = {})", offset), ")");
      replace_all(line, fmt::format("layout(offset = {}) ", offset), "");
      require(!contains(line, "offset ="), "an offset");
      if (current.gap_before_unsized) line.insert(line.find_first_not_of(' '), padding);
    }
    if (line.starts_with('}')) require(!current.unsized_offset, "an unsized array");
    if (!line.starts_with("layout(binding") || !contains(line, " buffer ")) return;
    const auto found = forms.find(line.substr(line.rfind(' ') + 1));
    require(found != forms.end(), "an unknown block");
    current = forms.extract(found).mapped();
    const bool is_std140 = current.packing == Packing::std140;
    replace_all(line, is_std140 ? "std430)" : "std140)", is_std140 ? "std140)" : "std430)");
    if (current.is_volatile) replace_all(line, " buffer ", " volatile buffer ");
    require(contains(line, is_std140 ? "std140)" : "std430)"), "a block's packing");
  });
  for (const auto& [name, form] : forms) require(!form.storage, "block " + name);
}

void correct_extensions(std::string& glsl, const DeviceInfo& info) {
  replace_all(glsl, "GL_ARB_shader_int64", "GL_ARB_gpu_shader_int64");
  replace_all(glsl, "#extension GL_EXT_shader_atomic_float : require",
              "#extension GL_NV_shader_atomic_float : enable");
  replace_all(glsl, "#extension GL_EXT_shader_atomic_int64",
              "#extension GL_NV_shader_atomic_int64");
  edit_lines(glsl, [&](std::string& line) {
    if (line.starts_with("#error No extension available for Int") &&
        info.extensions.contains("GL_NV_gpu_shader5")) {
      line = "#extension GL_NV_gpu_shader5 : require";
    }
    // GL_ARB_shader_ballot has no doubles, but the stand-ins for subgroup functions include them.
    const bool is_stand_in =
        contains(line, "InvocationARB(") || line.starts_with("_SPIRV_CROSS_SUBGROUP");
    const bool has_doubles = line.starts_with("double subgroup") || line.starts_with("dvec") ||
                             line.ends_with("WORKAROUND(double)") ||
                             contains(line, "WORKAROUND(dvec");
    if (is_stand_in && has_doubles) line.clear();
  });
}

}  // namespace crosskern::gl
