// Symptom: SPIRV-Tools folds only some constant expressions, and those only in 32 bits. Sizes of
// arrays and groups need them all, and SPIRV-Cross writes the rest as GLSL that may not compile.
#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"
#include "support/number.hpp"

namespace crosskern::spirv {
namespace {

/// An integer or a boolean, in both readings.
struct Number {
  std::uint64_t bits = 0;
  std::int64_t value = 0;
};

std::int64_t sign_extend(std::uint64_t bits, std::uint32_t width) {
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

// What SPIR-V leaves undefined gives some number, since the shader may never use it.
std::optional<std::uint64_t> evaluate(spv::Op op, Number a, Number b) {
  const std::uint64_t count = b.bits % 64;
  const std::int64_t rest = b.value == 0 || b.value == -1 ? 0 : a.value % b.value;
  switch (op) {
    case spv::OpSConvert: return a.value;
    case spv::OpUConvert: return a.bits;
    case spv::OpSNegate: return 0 - a.bits;
    case spv::OpNot: return ~a.bits;
    case spv::OpIAdd: return a.bits + b.bits;
    case spv::OpISub: return a.bits - b.bits;
    case spv::OpIMul: return a.bits * b.bits;
    case spv::OpUDiv: return b.bits == 0 ? 0 : a.bits / b.bits;
    case spv::OpUMod: return b.bits == 0 ? 0 : a.bits % b.bits;
    case spv::OpSDiv: return b.value == 0 || b.value == -1 ? 0 - a.bits : a.value / b.value;
    case spv::OpSRem: return rest;
    case spv::OpSMod: return rest != 0 && (rest < 0) != (b.value < 0) ? rest + b.value : rest;
    case spv::OpShiftLeftLogical: return a.bits << count;
    case spv::OpShiftRightLogical: return a.bits >> count;
    case spv::OpShiftRightArithmetic: return a.value >> count;
    case spv::OpLogicalOr:
    case spv::OpBitwiseOr: return a.bits | b.bits;
    case spv::OpLogicalAnd:
    case spv::OpBitwiseAnd: return a.bits & b.bits;
    case spv::OpBitwiseXor: return a.bits ^ b.bits;
    case spv::OpLogicalNot: return a.bits == 0;
    case spv::OpLogicalEqual:
    case spv::OpIEqual: return a.bits == b.bits;
    case spv::OpLogicalNotEqual:
    case spv::OpINotEqual: return a.bits != b.bits;
    case spv::OpULessThan: return a.bits < b.bits;
    case spv::OpULessThanEqual: return a.bits <= b.bits;
    case spv::OpUGreaterThan: return a.bits > b.bits;
    case spv::OpUGreaterThanEqual: return a.bits >= b.bits;
    case spv::OpSLessThan: return a.value < b.value;
    case spv::OpSLessThanEqual: return a.value <= b.value;
    case spv::OpSGreaterThan: return a.value > b.value;
    case spv::OpSGreaterThanEqual: return a.value >= b.value;
    default: return std::nullopt;
  }
}

// Each function returns the id of a plain constant, or 0 for what it leaves to the driver.
class Folder {
 public:
  explicit Folder(Module& module) : module_(module) {}

  Id fold(const Instruction& in) {
    if (!std::ranges::all_of(in.ids, [&](std::uint16_t at) { return is_constant(in[at]); }))
      return 0;
    if (in.op == spv::OpSpecConstantComposite) return composite(in.type, in.operands);
    const std::span operands = std::span(in.operands).subspan(1);
    switch (const auto op = static_cast<spv::Op>(in[0])) {
      case spv::OpCompositeExtract: {
        Id value = operands[0];
        for (const std::uint32_t index : operands.subspan(1)) value = part(value, index);
        return value;
      }
      case spv::OpCompositeInsert: return insert(operands[0], operands[1], operands.subspan(2));
      case spv::OpVectorShuffle: return shuffle(in.type, operands);
      default: return apply(op, in.type, operands);
    }
  }

 private:
  bool is_constant(Id id) const {
    const spv::Op op = module_[id].op;
    return (op >= spv::OpConstantTrue && op <= spv::OpConstantComposite) ||
           op == spv::OpConstantNull || op == spv::OpUndef;
  }

  std::uint32_t size_of(Id type) const {
    const Instruction& whole = module_[type];
    if (whole.op == spv::OpTypeStruct) return static_cast<std::uint32_t>(whole.operands.size());
    return whole.op == spv::OpTypeArray ? array_length(module_, type) : whole[1];
  }

  Id part(Id value, std::uint32_t index) {
    const Instruction whole = module_[value];
    if (whole.op == spv::OpConstantComposite && index < whole.operands.size()) return whole[index];
    return module_.intern(spv::OpConstantNull, part_type(module_, whole.type, index), {});
  }

  Id composite(Id type, const Words& parts) {
    if (std::ranges::count(parts, 0) > 0) return 0;
    return module_.intern(spv::OpConstantComposite, type, parts);
  }

  Id insert(Id object, Id whole, std::span<const std::uint32_t> path) {
    if (path.empty()) return object;
    Words parts(size_of(module_.type_of(whole)));
    for (std::uint32_t i = 0; i < parts.size(); ++i)
      parts[i] = i == path[0] ? insert(object, part(whole, i), path.subspan(1)) : part(whole, i);
    return composite(module_.type_of(whole), parts);
  }

  Id shuffle(Id type, std::span<const std::uint32_t> operands) {
    const std::uint32_t first_size = size_of(module_.type_of(operands[0]));
    Words parts;
    for (const std::uint32_t i : operands.subspan(2))
      parts.push_back(i < first_size ? part(operands[0], i) : part(operands[1], i - first_size));
    return composite(type, parts);
  }

  Id apply(spv::Op op, Id type, std::span<const Id> operands) {
    if (op == spv::OpSelect && module_[module_.type_of(operands[0])].op == spv::OpTypeBool)
      return operands[number(operands[0]).bits != 0 ? 1 : 2];
    if (module_[type].op == spv::OpTypeVector) {
      Words parts;
      for (std::uint32_t i = 0; i < size_of(type); ++i) {
        Words each;
        for (const Id operand : operands) each.push_back(part(operand, i));
        parts.push_back(apply(op, module_[type][0], each));
      }
      return composite(type, parts);
    }
    if (op == spv::OpFConvert) return convert_float(type, operands[0]);
    const auto bits = evaluate(op, number(operands.front()), number(operands.back()));
    return bits ? constant(type, *bits) : 0;
  }

  Id convert_float(Id type, Id value) {
    const std::uint64_t from = number(value).bits;
    std::uint64_t to = 0;
    const bool fits =
        support::store_number(support::load_number(scalar_of(module_[module_.type_of(value)]),
                                                   reinterpret_cast<const std::byte*>(&from)),
                              scalar_of(module_[type]), reinterpret_cast<std::byte*>(&to));
    return fits ? constant(type, to) : 0;
  }

  Number number(Id id) const {
    const Instruction& in = module_[id];
    if (in.op == spv::OpConstantTrue) return {1, 1};
    if (in.op != spv::OpConstant) return {};
    const std::uint32_t width = module_[in.type][0];
    const std::uint64_t bits = width == 64 ? std::uint64_t{in[1]} << 32U | in[0] : in[0];
    return {bits << (64 - width) >> (64 - width), sign_extend(bits, width)};
  }

  Id constant(Id type, std::uint64_t bits) {
    const Instruction& scalar = module_[type];
    if (scalar.op == spv::OpTypeBool)
      return module_.intern(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, type, {});
    const std::uint32_t spare = 64 - scalar[0];
    const bool is_signed = scalar.op == spv::OpTypeInt && scalar[1] != 0;
    return module_.splat(type, is_signed ? sign_extend(bits, scalar[0])
                                         : static_cast<std::int64_t>(bits << spare >> spare));
  }

  Module& module_;
};

}  // namespace

void fold_constants(Module& module) {
  std::vector<Id> expressions;
  for (const Instruction& global : module.globals()) {
    if (global.op == spv::OpSpecConstantOp || global.op == spv::OpSpecConstantComposite)
      expressions.push_back(global.result);
  }
  if (expressions.empty()) return;
  for (const Id id : expressions) {
    const Id folded = Folder(module).fold(module[id]);
    if (folded == 0) continue;
    module.edit(id).op = module[folded].op;
    module.edit(id).operands = Words(module[folded].operands);
  }
  module.sort_globals();  // The parts of new vectors were added last.
}

}  // namespace crosskern::spirv
