// Symptom: SPIRV-Cross refuses debugPrintfEXT, and Vulkan needs an extension to ignore it.
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void drop_printf(Module& module) {
  module.extensions.erase("SPV_KHR_non_semantic_info");
  const Id set = module.import_of(printf_set);
  if (set == 0) return;
  module.imports.erase(set);
  for (Function& function : module.functions) {
    for (Block& block : function.blocks) {
      std::erase_if(block.code,
                    [&](const auto& in) { return in.op == spv::OpExtInst && in[0] == set; });
    }
  }
}

}  // namespace crosskern::spirv
