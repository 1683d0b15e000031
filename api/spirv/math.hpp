// Short ways to write arithmetic with a Builder. Results have the shape of the first operand.
#pragma once

#include "spirv/builder.hpp"

namespace crosskern::spirv {

class Math {
 public:
  Math(Module& of, Builder& builder) : module(of), b(builder) {}

  Id op(spv::Op code, Id left, Id right) { return b.op(code, type(left), {left, right}); }
  /// With an integer constant on the right, as in `test_with`.
  Id with(spv::Op code, Id left, std::int64_t right) {
    return op(code, left, module.splat(type(left), right));
  }
  Id test(spv::Op code, Id left, Id right) { return b.op(code, flags(left), {left, right}); }
  Id test_with(spv::Op code, Id left, std::int64_t right) {
    return test(code, left, module.splat(type(left), right));
  }
  Id select(Id condition, Id yes, Id no) {
    return b.op(spv::OpSelect, type(yes), {condition, yes, no});
  }
  /// `taken` where the index equals `place`, and otherwise `kept`.
  Id pick(Id index, std::uint32_t place, Id taken, Id kept) {
    if (const auto known = module.integer(index)) return *known == place ? taken : kept;
    return select(test_with(spv::OpIEqual, index, place), taken, kept);
  }
  Id glsl(std::uint32_t function, const Words& operands) {
    return b.glsl(function, type(operands[0]), operands);
  }

  /// A constant in each component of a type of 32- or 64-bit floats.
  Id real(Id of_type, double value);
  /// The same bits as unsigned integers.
  Id bits(Id value) {
    return b.cast(module.integers_like(type(value), width(value), false), value);
  }
  /// An integer's value in another type: extended as `is_signed` says, or cut.
  Id resize(Id to, Id value, bool is_signed);
  /// A float's value in another width.
  Id resize_real(Id value, std::uint32_t to_width);
  Id reals_like(Id of_type, std::uint32_t of_width) {
    return module.shaped_like(of_type, module.intern(spv::OpTypeFloat, 0, {of_width}));
  }

  /// A vector's components, or a scalar alone.
  Words components(Id value);
  /// The reverse of that.
  Id compose(const Words& parts);
  /// `change` applied to each component.
  Id map(Id value, const std::function<Id(Id)>& change);
  /// `change` applied to the components two at a time. An odd one is paired with itself.
  Id map_pairs(Id value, const std::function<Id(Id)>& change);
  /// Likewise for the words that hold halves. A shader with halves need not have 16-bit integers.
  Id map_words(Id halves, const std::function<Id(Id)>& change);

  [[nodiscard]] Id type(Id value) const { return module.type_of(value); }
  [[nodiscard]] std::uint32_t width(Id value) const { return module.width(type(value)); }
  Id flags(Id value) { return module.shaped_like(type(value), module.bool_type()); }
  /// Gives `in`'s result this value.
  void replace(const Instruction& in, Id value) {
    b.define(in.result, spv::OpCopyObject, in.type, {value});
  }

  Module& module;
  Builder& b;
};

/// Whether it is an 8- or 16-bit number, or a vector or matrix of them.
bool is_narrow(const Module& module, Id type);
bool is_real(const Module& module, Id type);
bool is_signed(const Module& module, Id type);

/// All ones where an integer's top bit is set, and otherwise zero.
inline Id sign_bits(Math& m, Id value) {
  return m.with(spv::OpShiftRightArithmetic, value, m.width(value) - 1);
}
/// Negates the value where `sign` is all ones, and keeps it where that is zero.
inline Id with_sign(Math& m, Id value, Id sign) {
  return m.op(spv::OpISub, m.op(spv::OpBitwiseXor, value, sign), sign);
}

using FunctionBody = std::function<Id(Math&, const Words& parameters)>;
/// A function with parameters of those types, which returns what `body` does. The caller adds it.
Function make_function(Module& module, Words types, const FunctionBody& body);

/// Functions that a pass adds to a module, so that long sequences stand there once.
class Routines {
 public:
  /// `body` is used once for each name and list of types.
  Id call(Math& math, const std::string& name, const Words& arguments, const FunctionBody& body);
  /// Call this once the pass has gone through the module's functions.
  void add_to(Module& module);

 private:
  std::map<std::pair<std::string, Words>, Function> made_;
};

}  // namespace crosskern::spirv
