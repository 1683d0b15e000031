// Symptom: older compilers leave Offset and ArrayStride on the types of shared and local variables.
// Drivers ignore them there, but Vulkan now forbids them.
#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

class PlainTypes {
 public:
  explicit PlainTypes(Module& module) : module_(module) {}

  // The same type without a layout, which may be the type itself.
  Id operator()(Id id) {
    if (const auto found = made_.find(id); found != made_.end()) return found->second;
    const Instruction type = module_[id];
    if (type.op != spv::OpTypeArray && type.op != spv::OpTypeStruct) return id;
    Words parts = type.operands;
    for (Id& part : std::span(parts).first(type.op == spv::OpTypeArray ? 1 : parts.size()))
      part = (*this)(part);
    if (parts == type.operands && !module_.decoration(id, spv::DecorationArrayStride) &&
        !module_.decoration(id, spv::DecorationOffset, 0)) {
      return made_[id] = id;
    }
    const Id plain = module_.add(type.op, 0, parts);
    module_.names[{plain, whole}] = module_.name_of(id);
    for (std::uint32_t member = 0; type.op == spv::OpTypeStruct && member < parts.size(); ++member)
      module_.names[{plain, member}] = module_.name_of(id, member);
    return made_[id] = plain;
  }

 private:
  Module& module_;
  std::map<Id, Id> made_;
};

Id retype_constant(Module& module, Id id, Id type) {
  Instruction constant = module[id];
  if (constant.type == type) return id;
  for (std::uint32_t i = 0; i < constant.operands.size(); ++i) {
    constant.operands[i] = retype_constant(module, constant[i], part_type(module, type, i));
  }
  return module.add(constant.op, type, constant.operands);
}

}  // namespace

void drop_local_layouts(Module& module) {
  const bool has_shared_blocks =
      module.capabilities.contains(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR);
  PlainTypes plain(module);
  for (const Instruction& global : std::deque(module.globals())) {
    if (global.op != spv::OpTypePointer && global.op != spv::OpVariable) continue;
    if (!is_local(global[0]) && (global[0] != spv::StorageClassWorkgroup || has_shared_blocks)) {
      continue;
    }
    if (global.op == spv::OpTypePointer) {
      module.edit(global.result).operands[1] = plain(global[1]);
      module.undecorate(global.result, spv::DecorationArrayStride);
    } else if (global.operands.size() > 1) {
      module.edit(global.result).operands[1] =
          retype_constant(module, global[1], module.pointee(global.result));
    }
  }
  module.edit_each_instruction([&](Instruction& in) {
    if (in.op == spv::OpVariable && in.operands.size() > 1)
      in.operands[1] = retype_constant(module, in[1], module.pointee(in.result));
  });
  convert_at_loads_and_stores(module);
  module.sort_globals();
}

void convert_at_loads_and_stores(Module& module) {
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    if (in.op == spv::OpLoad && module.pointee(in[0]) != in.type) {
      b.define(in.result, spv::OpCopyObject, in.type, {b.convert(in.type, b.load(in[0]))});
    } else if (in.op == spv::OpStore && module.pointee(in[0]) != module.type_of(in[1])) {
      b.store(in[0], b.convert(module.pointee(in[0]), in[1]));
    } else if (in.op == spv::OpCopyMemory && module.pointee(in[0]) != module.pointee(in[1])) {
      b.store(in[0], b.convert(module.pointee(in[0]), b.load(in[1])));
    } else if (is_glsl(module, in, {GLSLstd450Modf}) && module.pointee(in[3]) != in.type) {
      const Id pair = module.add(spv::OpTypeStruct, 0, {in.type, in.type});
      const Id parts = b.glsl(GLSLstd450ModfStruct, pair, {in[2]});
      b.define(in.result, spv::OpCompositeExtract, in.type, {parts, 0});
      b.store(in[3],
              b.convert(module.pointee(in[3]), b.op(spv::OpCompositeExtract, in.type, {parts, 1})));
    } else {
      return false;
    }
    return true;
  });
}

}  // namespace crosskern::spirv
