#include "aliases.hpp"

#include "spirv/builder.hpp"
#include "spirv/tools.hpp"

namespace crosskern::gl {
namespace {

// Mesa moves reads only within a block, so these instructions get blocks of their own.
void isolate(spirv::Module& module, const std::function<bool(const spirv::Instruction&)>& wanted) {
  spirv::Builder::replace_each(
      module, wanted, [&](spirv::Builder& b, const spirv::Instruction& in) {
        b.when(
            b.opaque_truth(), [&] { return b.op(in.op, in.type, in.operands); }, in.result);
      });
}

}  // namespace

void order_aliased_accesses(spirv::Module& module) {
  bool any = false;
  for (const spirv::Instruction& global : module.globals()) {
    if (!module.decoration(global.result, spv::DecorationAliased)) continue;
    module.decorate(global.result, spv::DecorationVolatile);
    any = true;
  }
  if (any)
    isolate(module, [&](const spirv::Instruction& in) { return writes_resource(module, in); });
}

void isolate_barriers(spirv::Module& module) {
  isolate(module, [](const spirv::Instruction& in) {
    return in.op == spv::OpControlBarrier || in.op == spv::OpMemoryBarrier;
  });
}

void isolate_atomics(spirv::Module& module) {
  isolate(module, [](const spirv::Instruction& in) { return spirv::is_atomic(in.op); });
}

}  // namespace crosskern::gl
