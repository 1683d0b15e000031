// Conversions between floats and 64-bit integers that use only those of 32-bit integers.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/math.hpp"

namespace crosskern::spirv {

/// The whole part of a float that is not negative, as a uint64_t. Each step is exact, since it only
/// scales by a power of two or drops digits.
inline Id truncate_by_words(Math& m, Id x) {
  const auto times = [&](Id value, double factor) {
    return m.op(spv::OpFMul, value, m.real(m.type(x), factor));
  };
  const auto word = [&](Id of) { return m.b.op(spv::OpConvertFToU, m.module.uint_type(), {of}); };
  const Id upper = m.glsl(GLSLstd450Trunc, {times(x, 0x1p-32)});
  const Id lower = m.op(spv::OpFSub, x, times(upper, 0x1p32));
  m.module.decorate(lower, spv::DecorationNoContraction);  // Both words must be of the same x.
  return m.b.cast(m.module.intern(spv::OpTypeInt, 0, {64, 0}),
                  m.compose({word(lower), word(upper)}));
}

/// A uint64_t as a float, within two roundings.
inline Id estimate_by_words(Math& m, Id x) {
  const Id pair = m.module.intern(spv::OpTypeVector, 0, {m.module.uint_type(), 2});
  const Words words =
      m.components(m.b.op(spv::OpConvertUToF, m.reals_like(pair, 32), {m.b.cast(pair, x)}));
  return m.op(spv::OpFAdd, words[0], m.op(spv::OpFMul, words[1], m.real(m.type(words[1]), 0x1p32)));
}

}  // namespace crosskern::spirv
