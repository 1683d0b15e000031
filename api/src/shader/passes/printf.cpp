// Symptom: SPIRV-Cross refuses debugPrintfEXT, and Vulkan needs an extension to ignore it.
#include "shader/passes/passes.hpp"

namespace crosskern::detail {

void drop_printf(spirv::Module& module) {
  module.extensions.erase("SPV_KHR_non_semantic_info");
  const spirv::Id set = module.import_of(spirv::printf_set);
  if (set == 0) return;
  module.imports.erase(set);
  for (spirv::Function& function : module.functions) {
    for (spirv::Block& block : function.blocks) {
      std::erase_if(block.code,
                    [&](const auto& in) { return in.op == spv::OpExtInst && in[0] == set; });
    }
  }
}

}  // namespace crosskern::detail
