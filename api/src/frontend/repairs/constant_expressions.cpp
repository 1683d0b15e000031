// Symptoms: in an expression of specialization constants, glslang writes `&&`, `||`, `?:` and a
// variable index as code in some function, to which other constants then refer. And it compares
// vectors with OpAll and OpAny, which no constant may use, and takes some vectors of such constants
// for plain ones.
#include <algorithm>
#include <unordered_map>

#include "frontend/repairs/repairs.hpp"
#include "spirv/flow.hpp"
#include "spirv/layout.hpp"

namespace crosskern::detail {
namespace {

using spirv::Block;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

Id constant_op(Module& module, spv::Op op, Id type, Words operands) {
  operands.insert(operands.begin(), op);
  return module.add(spv::OpSpecConstantOp, type, std::move(operands));
}

void expand_reduction(Module& module, const Instruction in) {
  const auto part = [&](std::uint32_t i) {
    return constant_op(module, spv::OpCompositeExtract, in.type, {in[0], i});
  };
  Id all = part(0);
  for (std::uint32_t i = 1; i < module[module.type_of(in[0])][1]; ++i)
    all = constant_op(module, in.op == spv::OpAll ? spv::OpLogicalAnd : spv::OpLogicalOr, in.type,
                      {all, part(i)});
  module.edit(in.result) = {spv::OpSpecConstantOp, in.type, in.result, module[all].operands};
}

// Turns each value of a function that chooses between constants into a constant with the same id.
class Hoister {
 public:
  Hoister(Module& module, spirv::Function& function) : module_(module), function_(function) {
    for (const Block& block : function.blocks) {
      const Instruction* merge = merge_of(block);
      if (merge != nullptr && block.code.back().op == spv::OpBranchConditional)
        headers_[(*merge)[0]] = &block;
      for (const Instruction& in : block.code) {
        definitions_[in.result] = &in;
        if (in.op == spv::OpStore) stores_[in[0]].push_back(in[1]);
        if (in.op == spv::OpVariable && in.operands.size() > 1) stores_[in.result].push_back(in[1]);
      }
    }
  }

  bool run() {
    std::set<Id> hoisted;
    for (const Block& block : function_.blocks) {
      for (const Instruction& in : block.code) {
        const Id value = as_constant(block, in);
        if (value == 0) continue;
        module_.move_to_end({module_[value].op, in.type, in.result, module_[value].operands});
        hoisted.insert(in.result);
      }
    }
    for (Block& block : function_.blocks)
      std::erase_if(block.code, [&](const Instruction& in) { return hoisted.contains(in.result); });
    return !hoisted.empty();
  }

 private:
  bool is_constant(Id id) const {
    return module_.find(id) != nullptr && module_[id].op != spv::OpVariable;
  }
  bool is_specialized(Id id) const {
    return is_constant(id) && module_[id].op >= spv::OpSpecConstantTrue;
  }

  // 0 if it is not one.
  Id as_constant(const Block& block, const Instruction& in) {
    if (in.op == spv::OpVectorExtractDynamic && is_specialized(in[1]))
      return pick(in[0], std::span(in.operands).subspan(1));
    if (in.op == spv::OpLoad && definitions_.contains(in[0]) &&
        spirv::is_access_chain(definitions_.at(in[0])->op)) {
      return look_up(*definitions_.at(in[0]));
    }
    const auto header = headers_.find(block.label);
    if (header == headers_.end()) return 0;
    const Id condition = header->second->code.back()[0];
    Words values;  // If the condition holds, and if not.
    if (in.op == spv::OpPhi && in.operands.size() == 4 && in[1] == header->second->label)
      values = {in[2], in[0]};
    // The result of `?:` passes through a variable without a name.
    if (in.op == spv::OpLoad && definitions_.contains(in[0]) && module_.name_of(in[0]).empty() &&
        &in == block.code.data()) {
      values = stores_[in[0]];
    }
    if (values.size() != 2 || !is_constant(condition) || !is_constant(values[0]) ||
        !is_constant(values[1]))
      return 0;
    return select(condition, values[0], values[1]);
  }

  // glslang puts a constant array into a variable of this name before it indexes it.
  Id look_up(const Instruction& chain) {
    const std::span indices = std::span(chain.operands).subspan(1);
    const auto is_fixed = [&](Id index) { return is_constant(index); };
    if (module_.name_of(chain[0]) != "indexable" || stores_[chain[0]].size() != 1 ||
        !std::ranges::all_of(indices, is_fixed)) {
      return 0;
    }
    return pick(stores_[chain[0]][0], indices);
  }

  Id pick(Id whole, std::span<const Id> indices) {
    if (!is_constant(whole)) return 0;
    if (indices.empty()) return whole;
    const Instruction type = module_[module_.type_of(whole)];
    const auto part = [&](std::int64_t number) {
      const auto i = static_cast<std::uint32_t>(number);
      return pick(constant_op(module_, spv::OpCompositeExtract, part_type(module_, type.result, i),
                              {whole, i}),
                  indices.subspan(1));
    };
    if (const auto index = module_.integer(indices[0])) return part(*index);
    const std::int64_t length =
        type.op == spv::OpTypeArray ? module_.integer(type[1]).value_or(0) : type[1];
    Id picked = length == 0 ? 0 : part(0);
    for (std::int64_t i = 1; i < length && picked != 0; ++i) {
      const Id number = module_.splat(module_.type_of(indices[0]), i);
      picked =
          select(constant_op(module_, spv::OpIEqual, module_.bool_type(), {indices[0], number}),
                 part(i), picked);
    }
    return picked;
  }

  Id select(Id condition, Id yes, Id no) {
    // Before SPIR-V 1.4, vectors are chosen by as many bools.
    if (const Instruction type = module_[module_.type_of(yes)]; type.op == spv::OpTypeVector) {
      const Id flags = module_.shaped_like(type.result, module_.bool_type());
      condition = module_.add(spv::OpSpecConstantComposite, flags, Words(type[1], condition));
    }
    return constant_op(module_, spv::OpSelect, module_.type_of(yes), {condition, yes, no});
  }

  Module& module_;
  spirv::Function& function_;
  std::unordered_map<Id, const Block*> headers_;  // By their merge blocks.
  std::unordered_map<Id, const Instruction*> definitions_;
  std::unordered_map<Id, Words> stores_;
};

void unwrap_constant_reductions(Words& words) {
  for (std::size_t at = 5; at < words.size() && words[at] >> 16U != 0; at += words[at] >> 16U) {
    if (words[at] != (5U << 16U | spv::OpSpecConstantOp)) continue;
    const std::uint32_t op = words[at + 3];
    if (op != spv::OpAll && op != spv::OpAny) continue;
    words[at] = 4U << 16U | op;
    words.erase(words.begin() + static_cast<std::ptrdiff_t>(at) + 3);
  }
}

// The code for the size of an array that no code accesses follows the last function's return.
void return_last(Words& words) {
  auto stop = words.end();
  for (auto at = words.begin() + 5; at < words.end() && *at >> 16U != 0; at += *at >> 16U) {
    const std::uint32_t op = *at & 0xffffU;
    const auto next = stop == words.end() ? stop : stop + (*stop >> 16U);
    if (op == spv::OpFunctionEnd) {
      std::rotate(stop, next, stop == words.end() ? stop : at);
      stop = words.end();
    } else if (at == next && op == spv::OpLabel) {
      stop = words.end();
    } else if (stop == words.end() && op >= spv::OpKill && op <= spv::OpUnreachable) {
      stop = at;
    }
  }
}

}  // namespace

void mend_constant_code(Words& words) {
  unwrap_constant_reductions(words);
  return_last(words);
}

void complete_constant_expressions(Module& module) {
  std::vector<Instruction> reductions;
  std::ranges::copy_if(module.globals(), std::back_inserter(reductions), [](const Instruction& in) {
    return in.op == spv::OpAll || in.op == spv::OpAny;
  });
  for (const Instruction& in : reductions) expand_reduction(module, in);
  bool changed = !reductions.empty();
  // A function may use a constant that a later one computes.
  for (bool again = true; again; changed = changed || again) {
    again = false;
    for (spirv::Function& function : module.functions)
      again = Hoister(module, function).run() || again;
  }
  if (changed) module.sort_globals();
  for (const Instruction& in : module.globals()) {
    const auto is_specialized = [&](Id part) {
      return module[part].op >= spv::OpSpecConstantTrue && module[part].op <= spv::OpSpecConstantOp;
    };
    if (in.op == spv::OpConstantComposite && std::ranges::any_of(in.operands, is_specialized))
      module.edit(in.result).op = spv::OpSpecConstantComposite;
  }
}

}  // namespace crosskern::detail
