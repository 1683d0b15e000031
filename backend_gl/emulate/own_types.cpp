// Decides whether a module can keep a driver's own 8- and 16-bit types. It keeps all or none.
#include <algorithm>

#include "backend/quirks.hpp"
#include "emulate/passes.hpp"
#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/newer.hpp"
#include "spirv/origins.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

bool has_type(const Module& module, Op op, std::uint32_t width) {
  return std::ranges::any_of(module.globals(), [&](const Instruction& type) {
    return type.op == op && module.width(type.result) == width;
  });
}

// Whether the rounding of some half is not left to the driver.
bool asks_to_round_halves(const Module& module, FPRoundingMode mode) {
  bool found = has_float_mode(
      module,
      mode == FPRoundingModeRTE ? ExecutionModeRoundingModeRTE : ExecutionModeRoundingModeRTZ, 16);
  module.for_each_instruction([&](const Instruction& in) {
    found = found || module.decoration(in.result, DecorationFPRoundingMode) == mode;
  });
  return found;
}

// What a driver with Quirk::partial_small_types is trusted to do with a number of that type.
bool is_plain_use(const Module& module, const Instruction& in, Id type) {
  switch (in.op) {
    case OpLoad:
    case OpStore:
    case OpCopyObject:
    case OpPhi:
    case OpFunctionCall:
    case OpReturnValue:
    case OpCompositeExtract:
    case OpCompositeConstruct: return true;
    case OpUConvert: return module[type].op != OpTypeVector;
    case OpSConvert:
      return module[type].op != OpTypeVector && !is_narrow(module, module.type_of(in[0]));
    default:
      return is_real(module, type) && module[type].op != OpTypeMatrix &&
             (is_copy(in) || is_arithmetic(in)) && !stores_second_result(module, in);
  }
}

// It finds a vector's component by the width of another number in the block.
bool mixes_widths(const Module& module, const Instruction& pointer) {
  if (pointer.op != OpTypePointer || !spirv::is_laid_out(static_cast<StorageClass>(pointer[0])))
    return false;
  std::set<std::uint32_t> widths;
  bool has_vector = false;
  holds(module, pointer[1], [&](const Instruction& part) {
    if (part.op == OpTypeInt || part.op == OpTypeFloat) widths.insert(part[0]);
    has_vector = has_vector || part.op == OpTypeVector;
    return false;
  });
  return has_vector && widths.size() > 1;
}

// Once a shader has a narrow type, such a driver also gets 64-bit numbers wrong, and what passes
// between lanes. Only with halves alone are the reductions and scans of floats right.
bool has_only_plain_uses(const Module& module) {
  if (has_type(module, OpTypeInt, 64) || has_type(module, OpTypeFloat, 64)) return false;
  if (std::ranges::any_of(module.globals(),
                          [&](const Instruction& type) { return mixes_widths(module, type); }))
    return false;
  const bool has_integers = has_type(module, OpTypeInt, 8) || has_type(module, OpTypeInt, 16);
  const auto is_wrong_between_lanes = [&](const Instruction& in) {
    if (in.op >= OpGroupNonUniformIAdd && in.op <= OpGroupNonUniformLogicalXor)
      return has_integers || !is_real(module, in.type);
    return (in.op >= OpGroupNonUniformAllEqual && in.op <= OpGroupNonUniformQuadSwap) ||
           in.op == OpGroupNonUniformRotateKHR;
  };
  return !has_instruction(module, [&](const Instruction& in) {
    spirv::Words types{in.type};
    for (const std::uint16_t at : in.ids) types.push_back(module.type_of(in[at]));
    return is_wrong_between_lanes(in) || std::ranges::any_of(types, [&](Id type) {
             return is_narrow(module, type) && !is_plain_use(module, in, type);
           });
  });
}

}  // namespace

bool lacks_narrow_types(const Module& module, const backend::Traits& traits) {
  const auto lacks = [&](Capability each) { return traits.emulated_capabilities.contains(each); };
  const bool has_bytes = has_type(module, OpTypeInt, 8);
  const bool has_16_bits = has_type(module, OpTypeFloat, 16) || has_type(module, OpTypeInt, 16);
  if (!has_bytes && !has_16_bits) return false;
  if (module.capabilities.contains(spirv::newer::cooperative_matrix) ||
      (has_bytes && lacks(CapabilityInt8)) ||
      (has_16_bits && (lacks(CapabilityInt16) || lacks(CapabilityFloat16))) ||
      (has_quirk(traits.info, backend::Quirk::partial_small_types) &&
       !has_only_plain_uses(module))) {
    return true;
  }
  // GL_NV_gpu_shader5 has 16-bit floats and their vectors only.
  if (has_type(module, OpTypeMatrix, 16) &&
      !traits.info.extensions.contains("GL_AMD_gpu_shader_half_float")) {
    return true;
  }
  return asks_to_round_halves(module, FPRoundingModeRTZ) ||
         (asks_to_round_halves(module, FPRoundingModeRTE) &&
          !backend::rounds_packed_halves(traits.info));
}

bool keeps_narrow_types(const Module& module, const backend::Traits& traits) {
  return (has_type(module, OpTypeInt, 8) || has_type(module, OpTypeInt, 16) ||
          has_type(module, OpTypeFloat, 16)) &&
         !lacks_narrow_types(module, traits);
}

}  // namespace crosskern::gl
