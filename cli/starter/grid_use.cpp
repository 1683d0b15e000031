#include "cli/starter/grid_use.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <spirv/unified1/spirv.hpp>
#include <vector>

namespace crosskern::cli {
namespace {

using Id = std::uint32_t;
using Operands = std::span<const std::uint32_t>;

void raise(Slopes& slopes, const Slopes& other) {
  for (std::size_t axis = 0; axis < slopes.size(); ++axis)
    slopes[axis] = std::max(slopes[axis], other[axis]);
}

/// What a number was computed from.
struct Origin {
  unsigned axes = 0;
  Slopes slopes{};
  std::set<Slot> slots;
  std::map<Slot, unsigned> pitches;  ///< Of each term, the last slot that multiplied an id.
  double literal = 0;                ///< The value of an integer constant.

  void add(const Origin& other) {
    axes |= other.axes;
    raise(slopes, other.slopes);
    slots.insert(other.slots.begin(), other.slots.end());
    for (const auto& [slot, multiplied] : other.pitches) pitches[slot] |= multiplied;
  }
};

/// One for each component of a vector. A scalar has the same in all.
using Origins = std::array<Origin, 4>;

Origins spread(const Origin& origin) { return {origin, origin, origin, origin}; }

/// `position` after an operation whose other operand is `by`.
Origin apply(spv::Op op, Origin position, const Origin& by) {
  if (position.axes == 0) return position;
  double factor = 1;
  switch (op) {
    case spv::OpIMul:
      if (by.literal != 0) {
        factor = by.literal;
      } else {
        // Sizes gives a pitch the length of a side, so the y and z of such an index fit.
        position.slopes[1] = position.slopes[2] = 0;
        position.pitches.clear();
        if (by.axes == 0 && by.slots.size() == 1)
          position.pitches[*by.slots.begin()] = position.axes;
      }
      break;
    case spv::OpShiftLeftLogical: factor = std::exp2(std::min(by.literal, 32.0)); break;
    case spv::OpShiftRightLogical:
    case spv::OpShiftRightArithmetic: factor = std::exp2(-by.literal); break;
    case spv::OpUDiv:
    case spv::OpSDiv: factor = by.literal != 0 ? 1 / by.literal : 0; break;
    case spv::OpUMod:
    case spv::OpSMod:
    case spv::OpSRem:
    case spv::OpBitwiseAnd: factor = 0; break;
    default: break;
  }
  for (double& slope : position.slopes) slope *= factor;
  return position;
}

/// An integer type, or one that an access chain can go into.
struct Type {
  spv::Op op = spv::OpNop;
  std::vector<Id> parts;
  double length = 0;  ///< Of an array.
};

class Tracer {
 public:
  explicit Tracer(const std::array<std::uint32_t, 3>& group_size) : group_size_(group_size) {}

  void visit(spv::Op op, Operands in) {
    switch (op) {
      case spv::OpName: names_[in[0]] = reinterpret_cast<const char*>(&in[1]); break;
      case spv::OpMemberName:
        member_names_[{in[0], in[1]}] = reinterpret_cast<const char*>(&in[2]);
        break;
      case spv::OpDecorate: decorate(in); break;
      case spv::OpTypeInt: types_[in[0]] = {op}; break;
      case spv::OpTypeVector:
      case spv::OpTypeMatrix:
      case spv::OpTypeRuntimeArray: types_[in[0]] = {op, {in[1]}}; break;
      case spv::OpTypeArray: types_[in[0]] = {op, {in[1]}, origins_[in[2]][0].literal}; break;
      case spv::OpTypeStruct: types_[in[0]] = {op, {in.begin() + 1, in.end()}}; break;
      case spv::OpTypePointer: pointees_[in[0]] = in[2]; break;
      case spv::OpVariable: pointees_[in[1]] = pointees_[in[0]]; break;
      case spv::OpConstant:
      case spv::OpSpecConstant: constant(op, in); break;
      case spv::OpSpecConstantOp:
        if (in[2] != spv::OpCompositeExtract) combine(in[1], in.subspan(3));
        break;
      case spv::OpFunction: parameters_[function_ = in[1]].clear(); break;
      case spv::OpFunctionParameter: parameters_[function_].push_back(in[1]); break;
      case spv::OpReturnValue: flow(in[0], function_); break;
      case spv::OpFunctionCall: call(in[1], in[2], in.subspan(3)); break;
      case spv::OpStore: flow(in[1], in[0]); break;
      case spv::OpLoad: flow(in[2], in[1]); break;
      case spv::OpAccessChain:
      case spv::OpInBoundsAccessChain: chain(in[1], in[2], in.subspan(3)); break;
      case spv::OpCompositeExtract: origins_[in[1]] = spread(origins_[in[2]][in[3] % 4]); break;
      case spv::OpVectorShuffle: shuffle(in[1], in[2], in.subspan(4)); break;
      case spv::OpConstantComposite:
      case spv::OpCompositeConstruct: construct(in[1], in.subspan(2)); break;
      case spv::OpImageWrite: index_with(in[1]); break;
      case spv::OpImageRead:
      case spv::OpImageFetch:
      case spv::OpImageTexelPointer:
      case spv::OpImageSampleExplicitLod: index_with(in[3]); break;
      case spv::OpExtInst: combine(in[1], in.subspan(4)); break;
      case spv::OpSelect: combine(in[1], in.subspan(3)); break;
      case spv::OpPhi: combine(in[1], in.subspan(2)); break;
      case spv::OpUGreaterThan:
      case spv::OpSGreaterThan:
      case spv::OpFOrdGreaterThan:
      case spv::OpULessThanEqual:
      case spv::OpSLessThanEqual:
      case spv::OpFOrdLessThanEqual: compare(in[3], in[2]); break;
      case spv::OpULessThan:
      case spv::OpSLessThan:
      case spv::OpFOrdLessThan:
      case spv::OpUGreaterThanEqual:
      case spv::OpSGreaterThanEqual:
      case spv::OpFOrdGreaterThanEqual: compare(in[2], in[3]); break;
      default: compute(op, in);
    }
  }

  GridUse use;

 private:
  void decorate(Operands in) {
    if (in[1] == spv::DecorationBlock || in[1] == spv::DecorationBufferBlock) blocks_.insert(in[0]);
    if (in[1] != spv::DecorationBuiltIn) return;
    if (in[2] != spv::BuiltInGlobalInvocationId && in[2] != spv::BuiltInWorkgroupId) return;
    for (std::size_t axis = 0; axis < group_size_.size(); ++axis) {
      Origin& origin = origins_[in[0]][axis];
      origin.axes = 1U << axis;
      origin.slopes[axis] = in[2] == spv::BuiltInWorkgroupId ? 1.0 / group_size_[axis] : 1.0;
    }
  }

  /// A specialization constant of 0 or 1 stands in for a size that the host will give.
  void constant(spv::Op op, Operands in) {
    if (types_[in[0]].op != spv::OpTypeInt) return;
    if (op == spv::OpConstant) constants_[in[1]] = in[2];
    Origin origin;
    if (op == spv::OpSpecConstant && in[2] <= 1) {
      origin.slots = {{names_[in[1]], 0}};
    } else {
      origin.literal = std::max(static_cast<std::int32_t>(in[2]), 0);
    }
    origins_[in[1]] = spread(origin);
  }

  void flow(Id from, Id to) {
    const Origins source = origins_[from];
    for (std::size_t c = 0; c < source.size(); ++c) origins_[to][c].add(source[c]);
  }

  void combine(Id result, Operands operands) {
    for (const Id operand : operands) flow(operand, result);
  }

  void compute(spv::Op op, Operands in) {
    if ((op < spv::OpConvertFToU || op > spv::OpVectorTimesScalar) &&
        (op < spv::OpShiftRightLogical || op > spv::OpBitwiseAnd)) {
      return;
    }
    if (in.size() != 4) return combine(in[1], in.subspan(2));
    for (std::size_t c = 0; c < 4; ++c) {
      const Origin a = origins_[in[2]][c];
      const Origin b = origins_[in[3]][c];
      origins_[in[1]][c].add(apply(op, a, b));
      origins_[in[1]][c].add(op == spv::OpIMul || op == spv::OpBitwiseAnd ? apply(op, b, a) : b);
    }
  }

  /// The shader asks whether `less < more`, or the opposite.
  void compare(Id less, Id more) {
    for (std::size_t c = 0; c < 4; ++c) {
      bound(origins_[less][c], origins_[more][c], false);
      bound(origins_[more][c], origins_[less][c], true);
    }
  }

  void bound(const Origin& position, const Origin& limit, bool inclusive) {
    if (position.axes == 0 || limit.axes != 0) return;
    use.compared |= position.axes;
    for (const Slot& slot : limit.slots) {
      GridUse::Bound& bound = use.bounds[slot];
      bound.axes |= position.axes;
      bound.linear = bound.linear || !std::has_single_bit(position.axes);
      bound.inclusive = bound.inclusive || inclusive;
      bound.alone = bound.alone && limit.slots.size() == 1;
      raise(bound.slopes, position.slopes);
    }
  }

  void index_with(Id index) {
    for (const Origin& origin : origins_[index]) use.axes |= origin.axes;
  }

  void index_block(Id block, const Type& array, const Origin& index) {
    raise(use.indices[names_[block]], index.slopes);
    for (const auto& [slot, axes] : index.pitches) {
      // Beside a pitch for y, what multiplies x is the size of an element.
      if (axes != 1 || index.pitches.size() == 1) use.pitches[slot] |= axes;
    }
    if (array.length == 0 || index.axes != 1 || index.slopes[0] == 0) return;
    const auto fitting = static_cast<std::uint64_t>(std::min(array.length / index.slopes[0], 1e18));
    use.fitting = use.fitting == 0 ? fitting : std::min(use.fitting, fitting);
  }

  void chain(Id result, Id base, Operands indices) {
    for (const Id index : indices) index_with(index);
    if (indices.empty()) return;
    const Id block = pointees_[base];
    if (!blocks_.contains(block)) {
      if (constants_.contains(indices[0]))
        origins_[result] = spread(origins_[base][constants_[indices[0]] % 4]);
      return;
    }
    Slot slot;
    bool fixed = true;
    Id type = block;
    for (const Id index : indices) {
      const Type& outer = types_[type];
      const bool known = constants_.contains(index);
      const std::uint32_t part = known ? constants_[index] : 0;
      const bool is_struct = outer.op == spv::OpTypeStruct;
      if (outer.parts.size() <= (is_struct ? part : 0)) return;
      slot = is_struct ? Slot{member_names_[{type, part}], 0} : Slot{slot.first, part};
      if (!known) index_block(block, outer, origins_[index][0]);
      fixed = fixed && known;
      type = outer.parts[is_struct ? part : 0];
    }
    for (std::uint32_t c = 0; fixed && c < 4; ++c)
      origins_[result][c].slots = {types_[type].op == spv::OpTypeVector ? Slot{slot.first, c}
                                                                        : slot};
  }

  void shuffle(Id result, Id vector, Operands components) {
    for (std::size_t c = 0; c < 4; ++c)
      origins_[result][c] = origins_[vector][components[std::min(c, components.size() - 1)] % 4];
  }

  void construct(Id result, Operands parts) {
    for (std::size_t c = 0; c < 4 && !parts.empty(); ++c)
      origins_[result][c] = origins_[parts[std::min(c, parts.size() - 1)]][0];
  }

  void call(Id result, Id function, Operands arguments) {
    const std::vector<Id>& parameters = parameters_[function];
    for (std::size_t i = 0; i < parameters.size(); ++i) flow(arguments[i], parameters[i]);
    flow(function, result);
  }

  std::array<std::uint32_t, 3> group_size_;
  std::map<Id, Origins> origins_;  ///< Of values, of what pointers point to, and of returns.
  std::map<Id, std::string> names_;
  std::map<std::pair<Id, std::uint32_t>, std::string> member_names_;
  std::map<Id, Type> types_;
  std::map<Id, Id> pointees_;
  std::map<Id, std::uint32_t> constants_;
  std::map<Id, std::vector<Id>> parameters_;
  std::set<Id> blocks_;
  Id function_ = 0;
};

}  // namespace

GridUse find_grid_use(std::span<const std::uint32_t> spirv,
                      const std::array<std::uint32_t, 3>& group_size) {
  constexpr std::size_t header_words = 5;
  constexpr int passes = 6;  // Each takes values one call further, or once round a loop.
  Tracer tracer(group_size);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t at = header_words; at < spirv.size(); at += spirv[at] >> 16U)
      tracer.visit(static_cast<spv::Op>(spirv[at] & 0xffffU),
                   spirv.subspan(at + 1, (spirv[at] >> 16U) - 1));
  }
  return tracer.use;
}

}  // namespace crosskern::cli
