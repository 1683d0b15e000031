// A ballot says which lanes are active, and a broadcast from a constant lane reads one of them.
// Both stay right in divergent code. A shuffle or a sum reads every lane in turn, and keeps those
// that it wants. That is written out, since some drivers count loops' iterations, unless the driver
// has shuffles of its own.
#include <fmt/format.h>
#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>
#include <limits>

#include "emulate/passes.hpp"
#include "spirv/math.hpp"
#include "spirv/passes/subgroups.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Routines;
using spirv::Words;

bool is_arithmetic(Op op) {
  return op >= OpGroupNonUniformIAdd && op <= OpGroupNonUniformLogicalXor;
}

// Which operand is the value that lanes exchange, if there is one.
std::optional<std::size_t> value_operand(Op op) {
  if (is_arithmetic(op)) return 2;
  const bool exchanges =
      (op >= OpGroupNonUniformAllEqual && op <= OpGroupNonUniformBroadcastFirst) ||
      (op >= OpGroupNonUniformShuffle && op <= OpGroupNonUniformShuffleDown) ||
      op == OpGroupNonUniformQuadBroadcast || op == OpGroupNonUniformQuadSwap ||
      op == OpGroupNonUniformRotateKHR;
  return exchanges ? std::optional<std::size_t>(1) : std::nullopt;
}

std::pair<Capability, Feature> needs_of(const Instruction& in) {
  if (is_arithmetic(in.op)) {
    if (in[1] == GroupOperationClusteredReduce)
      return {CapabilityGroupNonUniformClustered, Feature::subgroup_clustered};
    return {CapabilityGroupNonUniformArithmetic, Feature::subgroup_arithmetic};
  }
  switch (in.op) {
    case OpGroupNonUniformAllEqual: return {CapabilityGroupNonUniformVote, Feature::subgroup_vote};
    case OpGroupNonUniformShuffle:
    case OpGroupNonUniformShuffleXor:
      return {CapabilityGroupNonUniformShuffle, Feature::subgroup_shuffle};
    case OpGroupNonUniformShuffleUp:
    case OpGroupNonUniformShuffleDown:
      return {CapabilityGroupNonUniformShuffleRelative, Feature::subgroup_shuffle};
    case OpGroupNonUniformQuadBroadcast:
    case OpGroupNonUniformQuadSwap: return {CapabilityGroupNonUniformQuad, Feature::subgroup_quad};
    case OpGroupNonUniformRotateKHR:
      return {CapabilityGroupNonUniformRotateKHR, Feature::subgroup_rotate};
    default: return {CapabilityGroupNonUniformBallot, Feature::subgroup_ballot};
  }
}

// The number that leaves any other as it is, in the operation of this instruction.
Id identity(Math& m, Op op, Id type) {
  if (m.module.scalar_type(type).op == OpTypeBool) {
    const Id one =
        m.module.intern(op == OpGroupNonUniformLogicalAnd ? OpConstantTrue : OpConstantFalse,
                        m.module.bool_type(), {});
    return m.compose(Words(m.module[type].op == OpTypeVector ? m.module[type][1] : 1, one));
  }
  const std::int64_t largest =
      std::numeric_limits<std::int64_t>::max() >> (64 - m.module.width(type));
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case OpGroupNonUniformIMul: return m.module.splat(type, 1);
    case OpGroupNonUniformFMul: return m.real(type, 1);
    case OpGroupNonUniformSMin: return m.module.splat(type, largest);
    case OpGroupNonUniformSMax: return m.module.splat(type, ~largest);
    case OpGroupNonUniformFMin: return m.real(type, infinity);
    case OpGroupNonUniformFMax: return m.real(type, -infinity);
    case OpGroupNonUniformUMin:
    case OpGroupNonUniformBitwiseAnd: return m.module.splat(type, -1);
    default: return m.module.splat(type, 0);
  }
}

Id combine(Math& m, Op op, Id left, Id right) {
  const auto pick = [&](Op keeps_left) {
    return m.select(m.test(keeps_left, left, right), left, right);
  };
  switch (op) {
    case OpGroupNonUniformIAdd: return m.op(OpIAdd, left, right);
    case OpGroupNonUniformFAdd: return m.op(OpFAdd, left, right);
    case OpGroupNonUniformIMul: return m.op(OpIMul, left, right);
    case OpGroupNonUniformFMul: return m.op(OpFMul, left, right);
    case OpGroupNonUniformSMin: return pick(OpSLessThan);
    case OpGroupNonUniformUMin: return pick(OpULessThan);
    case OpGroupNonUniformFMin: return m.glsl(GLSLstd450FMin, {left, right});
    case OpGroupNonUniformSMax: return pick(OpSGreaterThan);
    case OpGroupNonUniformUMax: return pick(OpUGreaterThan);
    case OpGroupNonUniformFMax: return m.glsl(GLSLstd450FMax, {left, right});
    case OpGroupNonUniformBitwiseAnd: return m.op(OpBitwiseAnd, left, right);
    case OpGroupNonUniformBitwiseOr: return m.op(OpBitwiseOr, left, right);
    case OpGroupNonUniformBitwiseXor: return m.op(OpBitwiseXor, left, right);
    case OpGroupNonUniformLogicalAnd: return m.op(OpLogicalAnd, left, right);
    case OpGroupNonUniformLogicalOr: return m.op(OpLogicalOr, left, right);
    default: return m.op(OpLogicalNotEqual, left, right);
  }
}

// Drivers move only 32-bit numbers between lanes. `move` gets each word of the value in turn.
Id by_words(Math& m, Id value, const std::function<Id(Id)>& move) {
  const Id uint = m.module.uint_type();
  return m.map(value, [&](Id number) {
    const Id type = m.type(number);
    if (m.module[type].op == OpTypeBool) return m.b.convert(type, move(m.b.convert(uint, number)));
    const Id words = m.width(number) == 64 ? m.module.intern(OpTypeVector, 0, {uint, 2}) : uint;
    return m.b.cast(type, m.map(m.b.cast(words, number), move));
  });
}

Id select_whole(Math& m, Id condition, Id yes, Id no) {
  const Instruction& type = m.module[m.type(yes)];
  return m.select(m.compose(Words(type.op == OpTypeVector ? type[1] : 1, condition)), yes, no);
}

class Subgroups {
 public:
  Subgroups(Module& module, const backend::Traits& traits)
      : module_(module),
        traits_(traits),
        lanes_(traits.info.subgroup_size),
        has_own_subgroups_(traits.info.extensions.contains("GL_KHR_shader_subgroup")) {}

  [[nodiscard]] bool is_lacking(const Instruction& in) const {
    const auto at = value_operand(in.op);
    if (!at) return false;
    if (traits_.emulated_capabilities.contains(needs_of(in).first)) return true;
    const Instruction& number = module_.scalar_type(module_.type_of(in[*at]));
    if (has_own_subgroups_) return number.op == OpTypeInt && number[0] == 64;
    // The stand-ins of SPIRV-Cross take 32-bit numbers.
    return number.op == OpTypeBool || number[0] == 64;
  }

  // GLSL broadcasts only from a constant lane. GL_ARB_shader_ballot allows others, but a driver may
  // then take the lane's number from an invocation that is not active.
  [[nodiscard]] bool needs_shuffle(const Instruction& in) const {
    return (in.op == OpGroupNonUniformBroadcast || in.op == OpGroupNonUniformQuadBroadcast) &&
           lanes_ != 0 && !module_.integer(in[2]);
  }

  Id emulate(Math& m, const Instruction& in) {
    module_.capabilities.insert(CapabilityGroupNonUniformBallot);
    if (is_arithmetic(in.op)) return reduce(m, in);
    if (in.op == OpGroupNonUniformBroadcastFirst) return from_first(m, in[1]);
    if (in.op == OpGroupNonUniformAllEqual) return all_equal(m, in[1]);
    const Id lane = source_lane(m, in);
    const bool is_uniform =
        in.op == OpGroupNonUniformBroadcast && (module_.integer(lane) || lanes_ == 0);
    return by_words(m, in[1], [&](Id word) {
      return is_uniform ? read(m, word, lane) : shuffle(m, word, lane);
    });
  }

  Routines routines;

 private:
  Id scope() { return module_.uint_constant(ScopeSubgroup); }
  static Id own_lane(Math& m) { return m.b.built_in(BuiltInSubgroupLocalInvocationId, 1); }

  Id read(Math& m, Id word, Id lane) {
    return m.b.op(OpGroupNonUniformBroadcast, m.type(word), {scope(), word, lane});
  }

  Id from_first(Math& m, Id value) {
    return by_words(m, value, [&](Id word) {
      return m.b.op(OpGroupNonUniformBroadcastFirst, m.type(word), {scope(), word});
    });
  }

  Id all_equal(Math& m, Id value) {
    const Op number = module_.scalar_type(m.type(value)).op;
    const Op equal = number == OpTypeBool  ? OpLogicalEqual
                     : number == OpTypeInt ? OpIEqual
                                           : OpFOrdEqual;
    Id same = m.test(equal, from_first(m, value), value);
    if (m.type(same) != module_.bool_type()) same = m.b.op(OpAll, module_.bool_type(), {same});
    return m.b.op(OpGroupNonUniformAll, module_.bool_type(), {scope(), same});
  }

  Id source_lane(Math& m, const Instruction& in) {
    const auto constant = module_.integer(in[2]);
    const Id given = constant ? module_.uint_constant(static_cast<std::uint32_t>(*constant))
                              : m.resize(module_.uint_type(), in[2], false);
    // Lane `within` of the cluster of that size which holds this invocation.
    const auto in_cluster = [&](std::int64_t size, Id within) {
      return m.op(OpBitwiseOr, m.with(OpBitwiseAnd, own_lane(m), -size),
                  m.with(OpBitwiseAnd, within, size - 1));
    };
    switch (in.op) {
      case OpGroupNonUniformShuffleXor: return m.op(OpBitwiseXor, own_lane(m), given);
      case OpGroupNonUniformShuffleUp: return m.op(OpISub, own_lane(m), given);
      case OpGroupNonUniformShuffleDown: return m.op(OpIAdd, own_lane(m), given);
      case OpGroupNonUniformQuadBroadcast: return in_cluster(4, given);
      case OpGroupNonUniformQuadSwap:
        return m.op(OpBitwiseXor, own_lane(m), m.with(OpIAdd, given, 1));
      case OpGroupNonUniformRotateKHR:
        return in_cluster(in.operands.size() > 3 ? module_.integer(in[3]).value_or(1) : lanes_,
                          m.op(OpIAdd, own_lane(m), given));
      default: return given;
    }
  }

  Id shuffle(Math& math, Id word, Id lane) {
    if (!traits_.emulated_capabilities.contains(CapabilityGroupNonUniformShuffle)) {
      module_.capabilities.insert(CapabilityGroupNonUniformShuffle);
      return math.b.op(OpGroupNonUniformShuffle, math.type(word), {scope(), word, lane});
    }
    return routines.call(math, "shuffle", {word, lane}, [&](Math& m, const Words& in) {
      Id result = module_.uint_constant(0);
      for (std::uint32_t i = 0; i < lanes_; ++i) {
        result = m.select(m.test_with(OpIEqual, in[1], i), read(m, in[0], module_.uint_constant(i)),
                          result);
      }
      return result;
    });
  }

  // The lanes from the first up to the second count for this invocation, where they are active.
  std::pair<Id, Id> counted_lanes(Math& m, const Instruction& in) {
    const Id zero = module_.uint_constant(0);
    switch (in[1]) {
      case GroupOperationInclusiveScan: return {zero, m.with(OpIAdd, own_lane(m), 1)};
      case GroupOperationExclusiveScan: return {zero, own_lane(m)};
      case GroupOperationClusteredReduce: {
        const std::int64_t size = module_.integer(in[3]).value_or(1);
        const Id first = m.with(OpBitwiseAnd, own_lane(m), -size);
        return {first, m.with(OpIAdd, first, size)};
      }
      default: return {zero, module_.uint_constant(lanes_)};
    }
  }

  Id reduce(Math& math, const Instruction& in) {
    const auto [first, end] = counted_lanes(math, in);
    const auto body = [&](Math& m, const Words& given) {
      const Id value = given[0];
      const Id active =
          m.b.op(OpGroupNonUniformBallot, module_.intern(OpTypeVector, 0, {module_.uint_type(), 4}),
                 {scope(), module_.intern(OpConstantTrue, module_.bool_type(), {})});
      const Id count = m.op(OpISub, given[2], given[1]);
      const auto take = [&](Id result, Id lane, Id word_of_ballot, Id other) {
        const Id bit = m.op(OpShiftRightLogical, word_of_ballot, m.with(OpBitwiseAnd, lane, 31));
        const Id counts =
            m.op(OpLogicalAnd, m.test_with(OpINotEqual, m.with(OpBitwiseAnd, bit, 1), 0),
                 m.test(OpULessThan, m.op(OpISub, lane, given[1]), count));
        return select_whole(m, counts, combine(m, in.op, result, other), result);
      };
      Id result = identity(m, in.op, m.type(value));
      if (has_own_subgroups_) {
        const Id total = module_.add_variable(m.type(value), StorageClassPrivate);
        const Id zero = module_.uint_constant(0);
        const Id lanes = m.b.opaque(module_.uint_constant(lanes_));
        m.b.store(total, result);
        m.b.count(zero, lanes, module_.uint_constant(1), [&](Id lane) {
          const Id word = m.b.op(OpVectorExtractDynamic, module_.uint_type(),
                                 {active, m.with(OpUDiv, lane, 32)});
          const Id other = by_words(m, value, [&](Id each) { return shuffle(m, each, lane); });
          m.b.store(total, take(m.b.load(total), lane, word, other));
        });
        return m.b.load(total);
      }
      const Words words = m.components(active);
      for (std::uint32_t i = 0; i < lanes_; ++i) {
        const Id lane = module_.uint_constant(i);
        const Id other = by_words(m, value, [&](Id each) { return read(m, each, lane); });
        result = take(result, lane, words[i / 32], other);
      }
      return result;
    };
    return routines.call(math, fmt::format("reduce{}", in.op - OpGroupNonUniformIAdd),
                         {in[2], first, end}, body);
  }

  Module& module_;
  const backend::Traits& traits_;
  std::uint32_t lanes_;
  bool has_own_subgroups_;
};

}  // namespace

void widen_subgroup_operands(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    const auto at = value_operand(in.op);
    return at && is_narrow(module, module.type_of(in[*at]));
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    Math m(module, b);
    Words operands = in.operands;
    Id& value = operands[*value_operand(in.op)];
    const Id given = m.type(value);
    // A half that is only moved goes as its bits, which a conversion could change in a NaN.
    if (!is_arithmetic(in.op) && in.op != OpGroupNonUniformAllEqual) {
      module.capabilities.insert(m.width(value) == 16 ? CapabilityInt16 : CapabilityInt8);
      value = m.bits(value);
    }
    const Id narrow = m.type(value);
    const std::uint32_t width = m.width(value);
    const bool with_sign = in.op == OpGroupNonUniformSMin || in.op == OpGroupNonUniformSMax;
    value = is_real(module, narrow)
                ? m.resize_real(value, 32)
                : m.resize(module.integers_like(narrow, 32, with_sign), value, with_sign);
    if (in.op == OpGroupNonUniformAllEqual) return b.define(in.result, in.op, in.type, operands);
    Id result = b.op(in.op, m.type(value), operands);
    if (with_sign) {  // The first lane of an exclusive scan gets the narrow type's own limit.
      const std::int64_t largest = (std::int64_t{1} << (width - 1)) - 1;
      result = m.glsl(GLSLstd450SClamp, {result, module.splat(m.type(value), ~largest),
                                         module.splat(m.type(value), largest)});
    }
    m.replace(in, is_real(module, narrow) ? m.resize_real(result, 16)
                                          : b.cast(given, m.resize(narrow, result, with_sign)));
  });
}

void emulate_subgroups(Module& module, const backend::Traits& traits, Emulated& done) {
  Subgroups subgroups(module, traits);
  spirv::Builder::replace_each(
      module,
      [&](const Instruction& in) {
        return subgroups.is_lacking(in) || subgroups.needs_shuffle(in);
      },
      [&](spirv::Builder& b, const Instruction& in) {
        Math math(module, b);
        math.replace(in, subgroups.emulate(math, in));
        if (subgroups.is_lacking(in)) done.features.insert(needs_of(in).second);
      });
  subgroups.routines.add_to(module);
  if (!traits.emulated_capabilities.contains(CapabilityGroupNonUniform)) return;

  if (replace_subgroup_barriers(module)) done.features.insert(Feature::subgroup_basic);
  if (compute_subgroup_inputs(module, traits.info.subgroup_size))
    done.features.insert(Feature::subgroup_basic);
}

}  // namespace crosskern::gl
