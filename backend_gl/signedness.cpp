#include "signedness.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/math.hpp"
#include "spirv/origins.hpp"

namespace crosskern::gl {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

void make_bit_counts_signed(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450FindUMsb}) ||
           ((in.op == spv::OpBitCount || is_glsl(module, in, {GLSLstd450FindILsb})) &&
            !is_signed(module, module.type_of(in.operands.back())));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    spirv::Math m(module, b);
    if (is_glsl(module, in, {GLSLstd450FindUMsb}))
      return m.replace(in, b.opaque(b.op(in.op, in.type, in.operands)));
    spirv::Words operands = in.operands;
    Id& value = operands.back();
    value = b.cast(module.integers_like(m.type(value), m.width(value), true), value);
    b.define(in.result, in.op, in.type, operands);
  });
}

void disguise_unsigned_conversions(Module& module) {
  const auto width = [&](const Instruction& in) { return module.width(module.type_of(in[0])); };
  std::set<std::uint32_t> signed_widths;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpConvertSToF && width(in) >= 32) signed_widths.insert(width(in));
  });
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpConvertUToF && signed_widths.contains(width(in));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    spirv::Math m(module, b);
    b.define(in.result, in.op, in.type, {as_field(m, in[0])});
  });
}

}  // namespace crosskern::gl
