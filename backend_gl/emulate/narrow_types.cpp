// An 8- or 16-bit integer is held in 32 bits, extended as its type says. A half is held in a float
// of the same value. So moving one needs no change, and whatever computes one is narrowed after.
//
// The instructions are rewritten first, while the types still tell which numbers are narrow. Until
// the types follow, a wide value may stand where a narrow one is declared.
#include <spirv/unified1/GLSL.std.450.h>

#include <bit>

#include "emulate/halves.hpp"
#include "emulate/passes.hpp"
#include "emulate/rounding.hpp"
#include "spirv/passes/passes.hpp"
#include "support/number.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Routines;
using spirv::Words;

// Whether its result is made of its operands' numbers, or is else sure to fit their type.
bool stays_narrow(const Instruction& in) {
  switch (in.op) {
    case spv::OpUndef:
    case spv::OpLoad:
    case spv::OpFunctionCall:
    case spv::OpSelect:
    case spv::OpFNegate: return true;
    case spv::OpExtInst: break;
    default: return in.op >= spv::OpVectorExtractDynamic && in.op <= spv::OpTranspose;
  }
  switch (in[1]) {
    case GLSLstd450Round:
    case GLSLstd450RoundEven:
    case GLSLstd450Trunc:
    case GLSLstd450FAbs:
    case GLSLstd450FSign:
    case GLSLstd450Floor:
    case GLSLstd450Ceil:
    case GLSLstd450Modf:
    case GLSLstd450FMin:
    case GLSLstd450FMax:
    case GLSLstd450FClamp:
    case GLSLstd450Step:
    case GLSLstd450Frexp:
    case GLSLstd450NMin:
    case GLSLstd450NMax:
    case GLSLstd450NClamp: return true;
    default: return false;
  }
}

class Widener {
 public:
  Widener(Module& module, spirv::Builder& b, Routines& routines)
      : module_(module), m_(module, b), routines_(routines) {}

  bool rewrite(const Instruction& in) {
    const bool converts = in.op >= spv::OpUConvert && in.op <= spv::OpFConvert;
    if ((converts || in.op == spv::OpBitcast) &&
        (is_narrow(module_, in.type) || is_narrow(module_, m_.type(in[0])))) {
      m_.replace(in, in.op == spv::OpBitcast    ? cast(in)
                     : in.op == spv::OpFConvert ? convert_real(in)
                                                : convert_integer(in));
    } else if ((in.op == spv::OpIAddCarry || in.op == spv::OpISubBorrow) &&
               is_narrow(module_, m_.type(in[0]))) {
      carry(in);
    } else if (is_narrow(module_, in.type) && !stays_narrow(in)) {
      m_.replace(in, is_real(module_, in.type) ? compute_real(in) : compute_integer(in));
    } else {
      return false;
    }
    return true;
  }

 private:
  Id wide_type(Id type) {
    if (!is_narrow(module_, type)) return type;
    if (module_[type].op == spv::OpTypeMatrix)
      return module_.intern(spv::OpTypeMatrix, 0, {wide_type(module_[type][0]), module_[type][1]});
    return is_real(module_, type) ? m_.reals_like(type, 32)
                                  : module_.integers_like(type, 32, is_signed(module_, type));
  }

  // The same value, under the type that it will have.
  Id wide(Id value) {
    const Id type = wide_type(m_.type(value));
    return type == m_.type(value) ? value : m_.b.op(spv::OpCopyObject, type, {value});
  }

  // The low bits of a 32-bit integer, extended again.
  Id extend(Id value, std::uint32_t width, bool with_sign) {
    const Id type = module_.integers_like(m_.type(value), 32, with_sign);
    return m_.b.op(
        with_sign ? spv::OpBitFieldSExtract : spv::OpBitFieldUExtract, type,
        {m_.b.cast(type, value), module_.uint_constant(0), module_.uint_constant(width)});
  }

  Id narrowed(Id type, Id value) {
    return extend(value, module_.width(type), is_signed(module_, type));
  }

  bool cuts(const Instruction& in) const {
    if (const auto mode = module_.decoration(in.result, spv::DecorationFPRoundingMode))
      return *mode == spv::FPRoundingModeRTZ;
    return has_float_mode(module_, spv::ExecutionModeRoundingModeRTZ, 16);
  }

  Id convert_integer(const Instruction& in) {
    const bool with_sign = in.op == spv::OpSConvert;
    const Id from = m_.type(in[0]);
    Id value = wide(in[0]);
    if (is_narrow(module_, from) && is_signed(module_, from) != with_sign)
      value = extend(value, m_.width(in[0]), with_sign);
    value = m_.resize(wide_type(in.type), value, with_sign);
    return is_narrow(module_, in.type) ? narrowed(in.type, value) : value;
  }

  Id convert_real(const Instruction& in) {
    if (!is_narrow(module_, in.type)) return m_.resize_real(wide(in[0]), module_.width(in.type));
    return round_to_half(m_, routines_, m_.width(in[0]) == 64 ? round_to_odd(m_, in[0]) : in[0],
                         cuts(in));
  }

  // Between numbers of one width, or between two halves and a uint.
  Id cast(const Instruction& in) {
    const bool from_half = is_real(module_, m_.type(in[0]));
    Id bits = from_half ? bits_of_half(m_, routines_, wide(in[0])) : m_.bits(wide(in[0]));
    if (!is_narrow(module_, in.type)) {
      const Words pair = m_.components(bits);
      return m_.op(spv::OpBitwiseOr, pair[0], m_.with(spv::OpShiftLeftLogical, pair[1], 16));
    }
    if (!is_narrow(module_, m_.type(in[0])))
      bits = m_.compose({bits, m_.with(spv::OpShiftRightLogical, bits, 16)});
    return is_real(module_, in.type) ? half_from_bits(m_, routines_, bits)
                                     : narrowed(in.type, bits);
  }

  void carry(const Instruction& in) {
    const Id type = m_.type(in[0]);
    const Id result =
        m_.op(in.op == spv::OpIAddCarry ? spv::OpIAdd : spv::OpISub, wide(in[0]), wide(in[1]));
    const Id above = m_.with(spv::OpShiftRightLogical, result, m_.width(in[0]));
    m_.b.define(in.result, spv::OpCompositeConstruct, in.type,
                {narrowed(type, result), m_.with(spv::OpBitwiseAnd, above, 1)});
  }

  Id compute_integer(const Instruction& in) {
    const std::uint32_t width = module_.width(in.type);
    Id result = m_.b.op(in.op, wide_type(in.type), in.operands);
    if (in.op == spv::OpBitReverse) result = m_.with(spv::OpShiftRightLogical, result, 32 - width);
    return narrowed(in.type, result);
  }

  // A float has over twice a half's digits, so a sum, product, quotient or root that is rounded
  // twice is the same as one that is rounded once.
  Id compute_real(const Instruction& in) {
    if (!cuts(in) || !is_correctly_rounded(module_, in))
      return round_to_half(m_, routines_, m_.b.op(in.op, wide_type(in.type), in.operands),
                           cuts(in));
    Instruction widened = in;
    for (Id& operand : std::span(widened.operands).subspan(in.op == spv::OpExtInst ? 2 : 0))
      operand = wide(operand);
    return round_to_half(m_, routines_, compute_toward_zero(m_, widened), true);
  }

  Module& module_;
  Math m_;
  Routines& routines_;
};

std::uint32_t widen_constant(const Instruction& type, std::uint32_t bits) {
  const std::uint32_t unused = 32 - type[0];
  if (type.op == spv::OpTypeInt) {
    return type[1] != 0
               ? static_cast<std::uint32_t>(static_cast<std::int32_t>(bits << unused) >> unused)
               : bits << unused >> unused;
  }
  if ((bits & 0x7c00U) == 0x7c00U)  // An infinity, or a NaN that keeps its bits.
    return (bits & 0x8000U) << 16U | 0x7f800000U | (bits & 0x3ffU) << 13U;
  const double value = support::load_double(Scalar::f16, reinterpret_cast<std::byte*>(&bits));
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

}  // namespace

void widen_narrow_types(Module& module) {
  Routines routines;
  spirv::Builder::rewrite(module, [&](spirv::Builder& b, const Instruction& in) {
    return Widener(module, b, routines).rewrite(in);
  });
  routines.add_to(module);

  for (const Instruction& global : module.globals()) {
    if (global.op == spv::OpConstant && is_narrow(module, global.type))
      module.edit(global.result).operands[0] = widen_constant(module[global.type], global[0]);
  }
  for (const Instruction& global : module.globals()) {
    if (global.op == spv::OpTypeInt || global.op == spv::OpTypeFloat)
      module.edit(global.result).operands[0] = std::max(global[0], 32U);
  }
  spirv::merge_equal_types(module);
  for (const auto each : {spv::CapabilityFloat16, spv::CapabilityInt8, spv::CapabilityInt16})
    module.capabilities.erase(each);
}

}  // namespace crosskern::gl
