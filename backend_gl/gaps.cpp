#include "gaps.hpp"

#include "spirv/tools.hpp"
#include "support/fail.hpp"

namespace crosskern::gl {
namespace {

using spirv::Instruction;
using spirv::Module;

void refuse_missing_subgroup_parts(const Module& module, const DeviceInfo& info) {
  const auto refuse = [&](spirv::Place place, std::string_view what) {
    support::fail(Errc::unsupported, "{}: needs subgroup_basic ({}), which {} (gl) lacks",
                  module.locate(place), what, info.name);
  };
  for (const Instruction& global : module.globals()) {
    const auto built_in = module.decoration(global.result, spv::DecorationBuiltIn);
    if (built_in == spv::BuiltInSubgroupId)
      refuse(spirv::first_use(module, global.result), "gl_SubgroupID");
    if (built_in == spv::BuiltInNumSubgroups)
      refuse(spirv::first_use(module, global.result), "gl_NumSubgroups");
  }
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpControlBarrier && module.integer(in[0]) == spv::ScopeSubgroup)
      refuse(in.place, "subgroupBarrier");
  });
}

// OpenGL has a unit for each pair of texture and sampler, so the sampler must be known.
void refuse_sampler_arrays(const Module& module) {
  for (const Instruction& global : module.globals()) {
    if (global.op != spv::OpVariable) continue;
    const spirv::Id type = module.pointee(global.result);
    if (!spirv::is_array(module[type].op) ||
        module[module.without_arrays(type)].op != spv::OpTypeSampler)
      continue;
    support::fail(Errc::unsupported,
                  "{}: crosskern lacks arrays of separate samplers, such as '{}', on OpenGL",
                  module.locate(spirv::first_use(module, global.result)),
                  module.name_of(global.result));
  }
}

const char* missing_atomic(const Module& module, const Instruction& in) {
  const Instruction& type = module[module.pointee(in[0])];
  const bool is_texel = module.storage(in[0]) == spv::StorageClassImage;
  const bool is_float = type.op == spv::OpTypeFloat;
  if (is_float && type[0] != 32) return "atomics on floats of 16 or 64 bits";
  if ((in.op == spv::OpAtomicLoad || in.op == spv::OpAtomicStore) && (is_float || is_texel))
    return "atomic loads and stores of floats and texels";
  if ((in.op == spv::OpAtomicFMinEXT || in.op == spv::OpAtomicFMaxEXT) && is_texel)
    return "atomic minima and maxima on float images";
  return nullptr;
}

}  // namespace

void refuse_gaps(const Module& module, const backend::Traits& traits) {
  const DeviceInfo& info = traits.info;
  if (!traits.capabilities.contains(spv::CapabilityGroupNonUniform))
    refuse_missing_subgroup_parts(module, info);
  refuse_sampler_arrays(module);
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpAtomicExchange && module[in.type].op == spv::OpTypeFloat &&
        !info.extensions.contains("GL_NV_shader_atomic_float")) {
      support::fail(Errc::unsupported, "{}: needs float_atomics, which {} (gl) lacks",
                    module.locate(in.place), info.name);
    }
    if (const char* what = spirv::is_atomic(in.op) ? missing_atomic(module, in) : nullptr)
      support::fail(Errc::unsupported, "{}: crosskern lacks {} on OpenGL", module.locate(in.place),
                    what);
  });
}

}  // namespace crosskern::gl
