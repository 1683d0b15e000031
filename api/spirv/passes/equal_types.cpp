// SPIR-V allows one declaration of each type that is no array, struct or pointer. A pass that
// changes types in place can leave several.
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void merge_equal_types(Module& module) {
  module.sort_globals();
  std::map<Id, Id> kept;
  const auto redirect = [&](Instruction& in) {
    if (kept.contains(in.type)) in.type = kept.at(in.type);
    for (const std::uint16_t at : in.ids) {
      if (kept.contains(in[at])) in.operands[at] = kept.at(in[at]);
    }
  };
  std::map<std::pair<spv::Op, Words>, Id> first;
  std::set<Id> repeated;
  for (const Instruction& each : module.globals()) {
    if (each.op == spv::OpTypeForwardPointer) continue;
    Instruction& global = module.edit(each.result);
    redirect(global);
    if (global.op != spv::OpTypeInt && global.op != spv::OpTypeFloat &&
        global.op != spv::OpTypeVector && global.op != spv::OpTypeMatrix &&
        global.op != spv::OpTypeFunction) {
      continue;
    }
    const auto [entry, is_first] = first.try_emplace({global.op, global.operands}, global.result);
    if (is_first) continue;
    kept[global.result] = entry->second;
    repeated.insert(global.result);
  }
  module.remove_globals(repeated);
  for (Function& function : module.functions) {
    redirect(function.head);
    for (Instruction& parameter : function.parameters) redirect(parameter);
  }
  module.edit_each_instruction(redirect);
  // What the module knows of its types is stale now.
  module = Module::parse(module.write(), module.name);
}

}  // namespace crosskern::spirv
