// Symptom: a compiler takes unpackHalf2x16(packHalf2x16(x)) for x, which is then never rounded.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/math.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

bool is_call(const Module& module, const Instruction& in, GLSLstd450 function) {
  return in.op == spv::OpExtInst && in[0] == module.import_of("GLSL.std.450") && in[1] == function;
}

bool widens_halves(const Module& module, const Instruction& in) {
  return is_call(module, in, GLSLstd450UnpackHalf2x16) ||
         (in.op == spv::OpFConvert && is_narrow(module, module.type_of(in[0])));
}

// For each id, those that its value may come from, through calls and memory too. A pointer shares
// its sources with the variable that it points into, and a function stands for what it returns.
std::multimap<Id, Id> find_sources(const Module& module) {
  std::multimap<Id, Id> sources;
  const auto pass_on = [&](Id to, Id from) {
    sources.emplace(to, from);
    const Instruction* type = module.find(module.type_of(to));
    if (type != nullptr && type->op == spv::OpTypePointer) sources.emplace(from, to);
  };
  std::map<Id, const Function*> functions;
  for (const Function& function : module.functions) functions[function.head.result] = &function;
  for (const Function& function : module.functions) {
    for (const Block& block : function.blocks) {
      for (const Instruction& in : block.code) {
        if (in.op == spv::OpStore || in.op == spv::OpCopyMemory) {
          sources.emplace(in[0], in[1]);
        } else if (in.op == spv::OpReturnValue) {
          sources.emplace(function.head.result, in[0]);
        } else if (in.op == spv::OpFunctionCall) {
          sources.emplace(in.result, in[0]);
          for (std::size_t i = 1; i < in.operands.size(); ++i)
            pass_on(functions.at(in[0])->parameters[i - 1].result, in[i]);
        } else if (is_access_chain(in.op)) {
          pass_on(in.result, in[0]);
        } else if (in.result != 0 && !is_call(module, in, GLSLstd450PackHalf2x16)) {
          for (const std::uint16_t at : in.ids) pass_on(in.result, in[at]);
        }
      }
    }
  }
  return sources;
}

}  // namespace

void hide_packed_halves(Module& module) {
  bool packs = false;
  Words due;
  module.for_each_instruction([&](const Instruction& in) {
    packs = packs || is_call(module, in, GLSLstd450PackHalf2x16);
    if (widens_halves(module, in)) due.push_back(in.result);
  });
  if (!packs) return;
  const std::multimap<Id, Id> sources = find_sources(module);
  std::set<Id> widened;
  while (!due.empty()) {
    const auto [first, last] = sources.equal_range(due.back());
    due.pop_back();
    for (auto each = first; each != last; ++each) {
      if (widened.insert(each->second).second) due.push_back(each->second);
    }
  }
  const auto wanted = [&](const Instruction& in) {
    return is_call(module, in, GLSLstd450PackHalf2x16) && widened.contains(in.result);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    // A compiler could move the unpacking into a choice between the word and a constant.
    const Id zero = b.op(spv::OpNot, in.type, {b.opaque(module.splat(in.type, -1))});
    b.define(in.result, spv::OpBitwiseXor, in.type, {b.op(in.op, in.type, in.operands), zero});
  });
}

}  // namespace crosskern::spirv
