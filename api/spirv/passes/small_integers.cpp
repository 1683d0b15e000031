// Many operations read more of an 8- or 16-bit integer than its low bits. Each gets operands that
// are extended as it reads them, whatever their own types say.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

enum class Reads : std::uint8_t { low_bits, as_signed, as_unsigned };

bool is_signed_type(const Module& module, Id type) {
  const Instruction& scalar = module.scalar_type(type);
  return scalar.op == spv::OpTypeInt && scalar[1] != 0;
}

Reads how_it_reads(const Module& module, const Instruction& in) {
  switch (in.op) {
    case spv::OpSDiv:
    case spv::OpSRem:
    case spv::OpSMod:
    case spv::OpShiftRightArithmetic:
    case spv::OpSLessThan:
    case spv::OpSLessThanEqual:
    case spv::OpSGreaterThan:
    case spv::OpSGreaterThanEqual:
    case spv::OpConvertSToF: return Reads::as_signed;
    case spv::OpUDiv:
    case spv::OpUMod:
    case spv::OpShiftRightLogical:
    case spv::OpULessThan:
    case spv::OpULessThanEqual:
    case spv::OpUGreaterThan:
    case spv::OpUGreaterThanEqual:
    case spv::OpConvertUToF: return Reads::as_unsigned;
    case spv::OpBitcast:
      if (module.scalar_type(in.type).op != spv::OpTypeInt ||
          module.width(in.type) != module.width(module.type_of(in[0]))) {
        return Reads::low_bits;
      }
      [[fallthrough]];
    case spv::OpIEqual:
    case spv::OpINotEqual:
      return is_signed_type(module, module.type_of(in[0])) ? Reads::as_signed : Reads::as_unsigned;
    default: break;
  }
  if (in.op != spv::OpExtInst || in[0] != module.import_of("GLSL.std.450")) return Reads::low_bits;
  switch (in[1]) {
    case GLSLstd450SAbs:
    case GLSLstd450SSign:
    case GLSLstd450SMin:
    case GLSLstd450SMax:
    case GLSLstd450SClamp: return Reads::as_signed;
    case GLSLstd450UMin:
    case GLSLstd450UMax:
    case GLSLstd450UClamp: return Reads::as_unsigned;
    default: return Reads::low_bits;
  }
}

void widen(Module& module, bool only_extremes) {
  const auto is_small = [&](Id type) {
    const Instruction& scalar = module.scalar_type(type);
    return scalar.op == spv::OpTypeInt && scalar[0] < 32;
  };
  const auto first_value = [](const Instruction& in) { return in.op == spv::OpExtInst ? 2U : 0U; };
  const auto wanted = [&](const Instruction& in) {
    if (only_extremes && (in.op != spv::OpExtInst || in[1] < GLSLstd450FMin)) return false;
    return how_it_reads(module, in) != Reads::low_bits &&
           is_small(module.type_of(in[first_value(in)]));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const bool is_signed = how_it_reads(module, in) == Reads::as_signed;
    const spv::Op convert = is_signed ? spv::OpSConvert : spv::OpUConvert;
    Words operands = in.operands;
    for (Id& value : std::span(operands).subspan(first_value(in))) {
      const Id type = module.type_of(value);
      if (is_small(type)) value = b.op(convert, module.integers_like(type, 32, is_signed), {value});
    }
    if (!is_small(in.type)) {
      b.define(in.result, in.op, in.type, operands);
      return;
    }
    const bool gives_signed = is_signed_type(module, in.type);
    const Id type = module.integers_like(in.type, 32, gives_signed);
    b.define(in.result, gives_signed ? spv::OpSConvert : spv::OpUConvert, in.type,
             {b.op(in.op, type, operands)});
  });
}

}  // namespace

void widen_small_integers(Module& module) { widen(module, false); }
void widen_small_extremes(Module& module) { widen(module, true); }

}  // namespace crosskern::spirv
