// Symptom: a read through one variable moves past a write to the same memory through another. GLSL
// lets variables share memory unless they are `restrict`, but SPIR-V assumes that they do not
// unless they are Aliased (2.18.2), and glslang never says so.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/tools.hpp"

namespace crosskern::spirv {
namespace {

Id inner_type(const Module& module, Id variable) {
  return module.without_arrays(module.pointee(variable));
}

// Blocks and texel buffers reach memory by different paths, which only a barrier orders.
void fence_writes(Module& module) {
  const auto wanted = [&](const Instruction& in) { return writes_resource(module, in); };
  Builder::replace_each(module, wanted, [](Builder& b, const Instruction& in) {
    b.memory_barrier();
    b.keep(in);
    b.memory_barrier();
  });
}

}  // namespace

bool is_restricted(const Module& module, Id variable) {
  return module.decoration(variable, spv::DecorationRestrict) ||
         module.decoration(inner_type(module, variable), spv::DecorationRestrict, 0);
}

void declare_aliases(Module& module, const std::map<Id, Alias>& aliases) {
  // A module that names Vulkan's memory model states the visibility of each access itself.
  const bool leaves_visibility_open = module.memory_model[1] != spv::MemoryModelVulkan;
  bool blocks = false;
  bool texels = false;
  for (const auto& [variable, alias] : aliases) {
    if (is_restricted(module, variable)) continue;
    module.decorate(variable, spv::DecorationAliased);
    const Instruction& type = module[inner_type(module, variable)];
    if (type.op == spv::OpTypeStruct) {  // Drivers read `readonly` blocks through stale caches.
      module.undecorate(variable, spv::DecorationNonWritable);
      module.undecorate(type.result, spv::DecorationNonWritable);
    }
    if (alias == Alias::same_descriptor || !leaves_visibility_open) continue;
    // To Vulkan's memory model, each descriptor is a reference with caches of its own.
    module.decorate(variable, spv::DecorationCoherent);
    blocks = blocks || type.op == spv::OpTypeStruct;
    texels = texels || (type.op == spv::OpTypeImage && type[1] == spv::DimBuffer);
  }
  if (blocks && texels) fence_writes(module);
}

}  // namespace crosskern::spirv
