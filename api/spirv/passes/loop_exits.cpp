// Symptom: a value from inside a loop is overwritten in an invocation that has left the loop,
// unless it comes out through a phi. With an exit before the body, every such value needs one.
#include <algorithm>

#include "spirv/flow.hpp"
#include "spirv/math.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void add_early_loop_exits(Module& module) {
  const auto has_loop = [](const Function& function) {
    return std::ranges::any_of(function.blocks, is_loop_header);
  };
  if (std::ranges::none_of(module.functions, has_loop)) return;
  apply_passes(module, {{"sink_pointers_and_images", sink_pointers_and_images},
                        {"demote_values", demote_values}});
  const Id always = module.add_variable(module.bool_type(), spv::StorageClassPrivate);
  // Not opaque_truth(), which a compiler would then know inside every loop.
  prepend_to_entry(module, [&](Builder& b) {
    Math m(module, b);
    const Id rows = m.components(b.built_in(spv::BuiltInNumWorkgroups, 3))[1];
    b.store(always, m.test_with(spv::OpINotEqual, rows, 0));
  });
  for (Function& function : module.functions) {
    for (std::size_t i = function.blocks.size(); i-- > 0;) {
      Block& header = function.blocks[i];
      Instruction& end = header.code.back();
      if (!is_loop_header(header) || end.op != spv::OpBranch ||
          (*merge_of(header))[1] == header.label)
        continue;
      if (lets_values_out(function,
                          reachable_blocks(function, header.label, {(*merge_of(header))[0]})))
        continue;
      const Id condition = module.fresh(module.bool_type());
      const Block test{module.fresh(),
                       {{spv::OpLoad, module.bool_type(), condition, {always}, end.place},
                        {spv::OpBranchConditional,
                         0,
                         0,
                         {condition, end[0], (*merge_of(header))[0]},
                         end.place}}};
      end.operands[0] = test.label;
      function.blocks.insert(function.blocks.begin() + static_cast<std::ptrdiff_t>(i) + 1, test);
    }
  }
}

}  // namespace crosskern::spirv
