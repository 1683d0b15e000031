#include "record/reads.hpp"

#include "frontend/shader_state.hpp"
#include "support/handles.hpp"

namespace crosskern::detail {

const std::set<Path>& Reads::of(const Program& program, std::size_t block) {
  std::call_once(found_, [&] { find(program); });
  return paths_.at(block);
}

void Reads::find(const Program& program) {
  const Specialized shader =
      specialize(Handles::state(program.shader())->module, program.options().constants);
  const Reflection reflection = reflect(shader);

  // The pointers into the blocks, and the values that are loaded through them.
  struct Part {
    std::size_t block;
    Path path;
  };
  std::map<spirv::Id, Part> parts{{reflection.push_variable, {push_constants}}};
  paths_[push_constants] = {};
  for (std::size_t i = 0; i < reflection.details.size(); ++i) {
    if (reflection.interface.resources[i].kind != ResourceKind::uniform_buffer) continue;
    paths_[i] = {};
    parts[reflection.details[i].variables.at(0)] = {i};
  }

  shader.module.for_each_instruction([&](const spirv::Instruction& in) {
    const bool is_chain = spirv::is_access_chain(in.op);
    const bool is_extract = in.op == spv::OpCompositeExtract;
    const bool is_copy =
        in.op == spv::OpLoad || in.op == spv::OpCopyObject || in.op == spv::OpCopyLogical;
    if (!(is_chain || is_extract || is_copy) || !parts.contains(in[0])) return;
    Part part = parts.at(in[0]);
    for (std::size_t i = 1; !is_copy && i < in.operands.size(); ++i)
      part.path.emplace_back(is_chain ? shader.module.integer(in[i]) : in[i]);
    paths_[part.block].insert(part.path);
    parts[in.result] = std::move(part);
  });
}

}  // namespace crosskern::detail
