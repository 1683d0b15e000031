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
    if (in.op < spv::OpGroupNonUniformAllEqual || in.op > spv::OpGroupNonUniformBroadcastFirst)
      return;
    const Instruction& type = module[module.type_of(in[1])];
    const Instruction& scalar = module.scalar_type(type.result);
    if (type.op == spv::OpTypeBool && in.op == spv::OpGroupNonUniformAllEqual) return;
    if (scalar.op == spv::OpTypeBool || scalar[0] != 32)
      refuse(in.place, "sharing a value that is no 32-bit number");
  });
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

void refuse_gaps(const Module& module, const DeviceInfo& info) {
  if (!info.extensions.contains("GL_KHR_shader_subgroup"))
    refuse_missing_subgroup_parts(module, info);
  // GL_NV_gpu_shader5 has 16-bit floats and their vectors only.
  for (const Instruction& type : module.globals()) {
    if (type.op == spv::OpTypeMatrix && module.scalar_type(type.result)[0] == 16 &&
        !info.extensions.contains("GL_AMD_gpu_shader_half_float")) {
      support::fail(Errc::unsupported, "{}: needs float16 (matrices), which {} (gl) lacks",
                    module.locate(spirv::first_use(module, type.result)), info.name);
    }
  }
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
