#include "cli/starter/grid_use.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp>
#include <vector>

namespace crosskern::cli {
namespace {

using Id = std::uint32_t;
using Operands = std::span<const std::uint32_t>;

/// What a number was computed from.
struct Origin {
  unsigned axes = 0;
  std::set<std::string> members;

  void add(const Origin& other) {
    axes |= other.axes;
    members.insert(other.members.begin(), other.members.end());
  }
};

/// One for each component of a vector. A scalar has the same in all.
using Origins = std::array<Origin, 4>;

Origins spread(const Origin& origin) { return {origin, origin, origin, origin}; }

class Tracer {
 public:
  void visit(spv::Op op, Operands in) {
    switch (op) {
      case spv::OpMemberName:
        member_names_[{in[0], in[1]}] = reinterpret_cast<const char*>(&in[2]);
        break;
      case spv::OpDecorate:
        if (in[1] == spv::DecorationBuiltIn &&
            (in[2] == spv::BuiltInGlobalInvocationId || in[2] == spv::BuiltInWorkgroupId)) {
          origins_[in[0]] = {Origin{1}, Origin{2}, Origin{4}, Origin{}};
        }
        if (in[1] == spv::DecorationBlock || in[1] == spv::DecorationBufferBlock)
          blocks_.insert(in[0]);
        break;
      case spv::OpTypePointer: pointees_[in[0]] = in[2]; break;
      case spv::OpVariable: pointees_[in[1]] = pointees_[in[0]]; break;
      case spv::OpConstant: constants_[in[1]] = in[2]; break;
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
      case spv::OpCompositeConstruct: construct(in[1], in.subspan(2)); break;
      case spv::OpImageWrite: index_with(in[1]); break;
      case spv::OpImageRead:
      case spv::OpImageFetch:
      case spv::OpImageTexelPointer:
      case spv::OpImageSampleExplicitLod: index_with(in[3]); break;
      case spv::OpExtInst: combine(in[1], in.subspan(4)); break;
      case spv::OpSelect: combine(in[1], in.subspan(3)); break;
      case spv::OpPhi: combine(in[1], in.subspan(2)); break;
      default: compute(op, in);
    }
  }

  GridUse use;

 private:
  void flow(Id from, Id to) {
    const Origins source = origins_[from];
    for (std::size_t c = 0; c < source.size(); ++c) origins_[to][c].add(source[c]);
  }

  void combine(Id result, Operands operands) {
    for (const Id operand : operands) flow(operand, result);
  }

  void compute(spv::Op op, Operands in) {
    if ((op >= spv::OpConvertFToU && op <= spv::OpVectorTimesScalar) ||
        (op >= spv::OpShiftRightLogical && op <= spv::OpBitwiseAnd)) {
      combine(in[1], in.subspan(2));
    } else if (op >= spv::OpUGreaterThan && op <= spv::OpSLessThanEqual) {
      bound(in[2], in[3]);
      bound(in[3], in[2]);
    }
  }

  void bound(Id position, Id limit) {
    for (std::size_t c = 0; c < 4; ++c) {
      const unsigned axes = origins_[position][c].axes;
      if (axes == 0 || origins_[limit][c].axes != 0) continue;
      const std::set<std::string>& members = origins_[limit][c].members;
      use.bounds.insert(members.begin(), members.end());
      if (!std::has_single_bit(axes)) use.linear.insert(members.begin(), members.end());
    }
  }

  void index_with(Id index) {
    for (const Origin& origin : origins_[index]) use.axes |= origin.axes;
  }

  void chain(Id result, Id base, Operands indices) {
    for (const Id index : indices) index_with(index);
    const bool fixed = std::ranges::all_of(indices, [&](Id i) { return constants_.contains(i); });
    if (indices.empty() || !fixed) return;
    const Id type = pointees_[base];
    const std::uint32_t first = constants_[indices[0]];
    origins_[result] = spread(blocks_.contains(type) ? Origin{0, {member_names_[{type, first}]}}
                                                     : origins_[base][first % 4]);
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

  std::map<Id, Origins> origins_;  ///< Of values, of what pointers point to, and of returns.
  std::map<std::pair<Id, std::uint32_t>, std::string> member_names_;
  std::map<Id, Id> pointees_;
  std::map<Id, std::uint32_t> constants_;
  std::map<Id, std::vector<Id>> parameters_;
  std::set<Id> blocks_;
  Id function_ = 0;
};

}  // namespace

GridUse find_grid_use(std::span<const std::uint32_t> spirv) {
  constexpr std::size_t header_words = 5;
  constexpr int passes = 6;  // Each takes values one call further, or once round a loop.
  Tracer tracer;
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t at = header_words; at < spirv.size(); at += spirv[at] >> 16U)
      tracer.visit(static_cast<spv::Op>(spirv[at] & 0xffffU),
                   spirv.subspan(at + 1, (spirv[at] >> 16U) - 1));
  }
  return tracer.use;
}

}  // namespace crosskern::cli
