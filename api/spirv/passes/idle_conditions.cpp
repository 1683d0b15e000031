// Symptom: a loop whose last branch leads to its header either way gives wrong values.
#include "spirv/flow.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void drop_idle_conditions(Module& module) {
  for (Function& function : module.functions) {
    for (Block& block : function.blocks) {
      Instruction& end = block.code.back();
      if (end.op == spv::OpBranchConditional && end[1] == end[2] && merge_of(block) == nullptr)
        end = {spv::OpBranch, 0, 0, {end[1]}, end.place, {0}};
    }
  }
}

}  // namespace crosskern::spirv
