#include "aliases.hpp"

#include "spirv/builder.hpp"
#include "spirv/tools.hpp"

namespace crosskern::gl {

void order_aliased_accesses(spirv::Module& module) {
  bool any = false;
  for (const spirv::Instruction& global : module.globals()) {
    if (!module.decoration(global.result, spv::DecorationAliased)) continue;
    module.decorate(global.result, spv::DecorationVolatile);
    any = true;
  }
  if (!any) return;
  const auto wanted = [&](const spirv::Instruction& in) { return writes_resource(module, in); };
  spirv::Builder::replace_each(
      module, wanted, [&](spirv::Builder& b, const spirv::Instruction& in) {
        b.when(
            b.opaque_truth(), [&] { return b.op(in.op, in.type, in.operands); }, in.result);
      });
}

}  // namespace crosskern::gl
