#include "spirv/builder.hpp"

#include <algorithm>
#include <utility>

#include "spirv/layout.hpp"

namespace crosskern::spirv {
namespace {

bool is_merge(spv::Op op) { return op == spv::OpLoopMerge || op == spv::OpSelectionMerge; }

// Back edges go to a loop's header, so its merge instruction must stay in that block. This leaves
// only the phis and the merge there, and moves the rest to a block that may be split freely.
void isolate_loop_headers(Module& module, Function& function, std::map<Id, Id>& moved) {
  std::vector<Block> blocks;
  for (Block& block : function.blocks) {
    std::vector<Instruction>& code = block.code;
    const auto first = std::ranges::find_if(code, [](auto& in) { return in.op != spv::OpPhi; });
    if (code.size() < 2 || code.end()[-2].op != spv::OpLoopMerge ||
        (first == code.end() - 2 && code.back().op == spv::OpBranch &&
         code.end()[-2][1] != block.label)) {
      blocks.push_back(std::move(block));
      continue;
    }
    Instruction merge = code.end()[-2];
    Block body{module.fresh(), {first, code.end() - 2}};
    Instruction branch = code.back();
    code.erase(first, code.end());
    const bool single_block = merge[1] == block.label;
    if (single_block) merge.operands[1] = body.label;
    const auto leaves = [&](Id target) {
      return target == merge[0] || target == merge[1] || target == block.label;
    };
    std::optional<Block> unreachable;
    if (branch.op == spv::OpBranchConditional && !leaves(branch[1]) && !leaves(branch[2])) {
      // A header may branch two ways without a merge of its own, and other blocks may not.
      unreachable = Block{module.fresh(), {{spv::OpUnreachable}}};
      body.code.push_back({spv::OpSelectionMerge, 0, 0, {unreachable->label, 0}, branch.place});
    }
    body.code.push_back(std::move(branch));
    code.push_back(merge);
    code.push_back({spv::OpBranch, 0, 0, {body.label}, merge.place});
    moved[block.label] = body.label;
    blocks.push_back(std::move(block));
    blocks.push_back(std::move(body));
    if (unreachable) blocks.push_back(std::move(*unreachable));
  }
  function.blocks = std::move(blocks);
}

void rename_predecessors(Instruction& phi, const std::map<Id, Id>& moved) {
  for (std::size_t i = 1; i < phi.operands.size(); i += 2) {
    if (const auto found = moved.find(phi[i]); found != moved.end())
      phi.operands[i] = found->second;
  }
}

Id convert_numbers(Module& module, Builder& b, Id type, Id value) {
  const Id from = module.type_of(value);
  if (module.scalar_type(type).op == spv::OpTypeBool)
    return b.op(spv::OpINotEqual, type, {value, module.splat(from, 0)});
  if (module.scalar_type(from).op == spv::OpTypeBool)
    return b.op(spv::OpSelect, type, {value, module.splat(type, 1), module.splat(type, 0)});
  const auto is_wide = [&](Id id) {
    return module[id].op == spv::OpTypeInt && module[id][0] == 64;
  };
  // SPIRV-Cross packs and unpacks only unsigned integers.
  if (is_wide(from) || is_wide(type))
    return b.cast(type, b.cast(module.intern(spv::OpTypeInt, 0, {64, 0}), value));
  return value;  // Validation will say what is wrong.
}

}  // namespace

void Builder::rewrite(Module& module, Function& function, const Visit& visit) {
  std::map<Id, Id> isolated;
  isolate_loop_headers(module, function, isolated);
  Builder builder(module);
  std::map<Id, Id> split;  // From each block to the one that now holds its end.
  std::set<Id> phis;
  for (Block& block : function.blocks) {
    builder.start(block.label);
    for (std::size_t i = 0; i < block.code.size(); ++i) {
      const Instruction& in = block.code[i];
      builder.place_ = in.place;
      if (in.op == spv::OpPhi) phis.insert(in.result);
      const bool offered = in.op != spv::OpPhi && (i == 0 || !is_merge(block.code[i - 1].op));
      if (!offered || !visit(builder, in)) builder.keep(in);
    }
    split[block.label] = builder.label();
  }
  function.blocks = std::move(builder.blocks_);
  for (Block& block : function.blocks) {
    for (Instruction& in : block.code) {
      if (in.op != spv::OpPhi || !phis.contains(in.result)) continue;
      rename_predecessors(in, isolated);
      rename_predecessors(in, split);
    }
  }
}

void Builder::rewrite(Module& module, const Visit& visit) {
  for (Function& function : module.functions) rewrite(module, function, visit);
}

void Builder::replace_each(Module& module, const std::function<bool(const Instruction&)>& wanted,
                           const std::function<void(Builder&, const Instruction&)>& replace) {
  bool found = false;
  module.for_each_instruction([&](const Instruction& in) { found = found || wanted(in); });
  if (!found) return;
  rewrite(module, [&](Builder& b, const Instruction& in) {
    if (!wanted(in)) return false;
    replace(b, in);
    return true;
  });
}

void Builder::split() {
  const Id next = module_.fresh();
  op(spv::OpBranch, 0, {next});
  start(next);
}

Id Builder::cast(Id type, Id value) {
  return module_.type_of(value) == type ? value : op(spv::OpBitcast, type, {value});
}

Id Builder::convert(Id type, Id value) {
  const Id from = module_.type_of(value);
  if (from == type) return value;
  const Instruction target = module_[type];
  const auto is_aggregate = [&](Id id) {
    return module_[id].op == spv::OpTypeArray || module_[id].op == spv::OpTypeStruct;
  };
  if (!is_aggregate(type) && !is_aggregate(from))
    return convert_numbers(module_, *this, type, value);
  if (target.op == spv::OpTypeArray && !module_.integer(target[1])) {
    // A specialization constant gives the length, and only a variable can be indexed in a loop.
    const Id source = module_.add_variable(from, spv::StorageClassPrivate);
    const Id copy = module_.add_variable(type, spv::StorageClassPrivate);
    const auto element = [&](Id array, Id index) {
      const Id part = module_[module_.pointee(array)][0];
      return op(spv::OpAccessChain, module_.pointer_type(spv::StorageClassPrivate, part),
                {array, index});
    };
    store(source, value);
    count(module_.uint_constant(0), target[1], module_.uint_constant(1),
          [&](Id i) { store(element(copy, i), convert(target[0], load(element(source, i)))); });
    return load(copy);
  }
  const Words old_types = part_types(module_, from);
  Words parts = part_types(module_, type);
  if (parts.size() != old_types.size()) return value;  // Validation will say what is wrong.
  for (std::uint32_t i = 0; i < parts.size(); ++i)
    parts[i] = convert(parts[i], op(spv::OpCompositeExtract, old_types.at(i), {value, i}));
  return op(spv::OpCompositeConstruct, type, parts);
}

Id Builder::op(spv::Op op, Id type, Words operands) {
  const Id result = type == 0 ? 0 : module_.fresh(type);
  define(result, op, type, std::move(operands));
  return result;
}

void Builder::define(Id result, spv::Op op, Id type, Words operands) {
  // Few instructions may have these.
  module_.undecorate(result, spv::DecorationNoSignedWrap);
  module_.undecorate(result, spv::DecorationNoUnsignedWrap);
  keep({op, type, result, std::move(operands), place_});
}

Id Builder::glsl(std::uint32_t function, Id type, Words operands) {
  operands.insert(operands.begin(), {module_.require_import("GLSL.std.450"), function});
  return op(spv::OpExtInst, type, std::move(operands));
}

Id Builder::built_in(spv::BuiltIn which, std::uint32_t size) {
  const Id uint = module_.uint_type();
  const Id type = size == 1 ? uint : module_.intern(spv::OpTypeVector, 0, {uint, size});
  return cast(type, load(module_.input(which, type)));
}

void Builder::barrier() {
  const Id group = module_.uint_constant(spv::ScopeWorkgroup);
  op(spv::OpControlBarrier, 0,
     {group, group,
      module_.uint_constant(spv::MemorySemanticsAcquireReleaseMask |
                            spv::MemorySemanticsWorkgroupMemoryMask)});
}

void Builder::memory_barrier() {
  op(spv::OpMemoryBarrier, 0,
     {module_.uint_constant(spv::ScopeDevice),
      module_.uint_constant(
          spv::MemorySemanticsAcquireReleaseMask | spv::MemorySemanticsUniformMemoryMask |
          spv::MemorySemanticsWorkgroupMemoryMask | spv::MemorySemanticsImageMemoryMask)});
}

Id Builder::opaque_one() {
  if (module_.witness == 0) {
    module_.witness = module_.add_variable(module_.uint_type(), spv::StorageClassPrivate,
                                           module_.uint_constant(1));
  }
  return load(module_.witness);
}

Id Builder::opaque_truth() {
  return op(spv::OpINotEqual, module_.bool_type(), {opaque_one(), module_.uint_constant(0)});
}

Id Builder::opaque(Id value) {
  const Id type = module_.type_of(value);
  Id truth = opaque_truth();
  if (module_[type].op == spv::OpTypeVector) {
    truth = op(spv::OpCompositeConstruct, module_.shaped_like(type, module_.bool_type()),
               Words(module_[type][1], truth));
  }
  const Id zero = module_.splat(type, 0);
  const bool is_zero = value == zero || module_.integer(value) == 0;
  return op(spv::OpSelect, type, {truth, value, is_zero ? module_.splat(type, 1) : zero});
}

void Builder::when(Id condition, const std::function<Id()>& then, Id result) {
  const Id before = label();
  const Id taken = module_.fresh();
  const Id after = module_.fresh();
  op(spv::OpSelectionMerge, 0, {after, 0});
  op(spv::OpBranchConditional, 0, {condition, taken, after});
  start(taken);
  const Id value = then();
  const Id last = label();
  op(spv::OpBranch, 0, {after});
  start(after);
  if (result == 0) return;
  const Id type = module_.type_of(result);
  define(result, spv::OpPhi, type,
         {value, last, module_.intern(spv::OpConstantNull, type, {}), before});
}

void Builder::count(Id first, Id end, Id step, const std::function<void(Id)>& body) {
  const Id uint = module_.uint_type();
  const Id before = label();
  const Id header = module_.fresh();
  const Id inside = module_.fresh();
  const Id advance = module_.fresh();
  const Id after = module_.fresh();
  const Id next = module_.fresh(uint);
  op(spv::OpBranch, 0, {header});
  start(header);
  const Id index = op(spv::OpPhi, uint, {first, before, next, advance});
  const Id more = op(spv::OpULessThan, module_.bool_type(), {index, end});
  op(spv::OpLoopMerge, 0, {after, advance, 0});
  op(spv::OpBranchConditional, 0, {more, inside, after});
  start(inside);
  body(index);
  op(spv::OpBranch, 0, {advance});
  start(advance);
  define(next, spv::OpIAdd, uint, {index, step});
  op(spv::OpBranch, 0, {header});
  start(after);
}

void prepend_to_entry(Module& module, const std::function<void(Builder&)>& build) {
  bool done = false;
  Builder::rewrite(module, module.entry(), [&](Builder& builder, const Instruction& in) {
    if (!done && in.op != spv::OpVariable) {
      build(builder);
      done = true;
    }
    return false;
  });
}

// Inside a branch, a compiler knows the values that its condition tests. So the witness is no value
// that a shader would test, and is worked out before any branch.
void set_witness(Module& module) {
  const Id witness = std::exchange(module.witness, 0);
  if (witness == 0) return;
  prepend_to_entry(module, [&](Builder& b) {
    const Id uint = module.uint_type();
    const Id groups = b.built_in(spv::BuiltInNumWorkgroups, 3);
    const Id bits = b.op(spv::OpBitwiseOr, uint,
                         {b.op(spv::OpCompositeExtract, uint, {groups, 0}),
                          b.op(spv::OpCompositeExtract, uint, {groups, 2})});
    // It is odd, so the product is not zero either. What two passes hide must not cancel, so each
    // has its own.
    const std::uint32_t odd = 40503 + 2 * witness;
    const Id product = b.op(spv::OpIMul, uint, {bits, module.uint_constant(odd)});
    const Id negative = b.op(spv::OpISub, uint, {module.uint_constant(0), product});
    // One bit is left, so their count is 1.
    const Id lowest_bit = b.op(spv::OpBitwiseAnd, uint, {product, negative});
    b.store(witness, b.op(spv::OpBitCount, uint, {lowest_bit}));
  });
}

}  // namespace crosskern::spirv
