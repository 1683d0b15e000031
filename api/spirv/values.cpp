#include "spirv/values.hpp"

#include <algorithm>

#include "spirv/layout.hpp"

namespace crosskern::spirv {

Values::Values(const Module& module) : module_(module), paths_(find_paths(module)) {
  module.for_each_instruction([&](const Instruction& in) {
    if (in.result != 0) definitions_[in.result] = code_.size();
    for (const std::uint16_t at : in.ids) users_.emplace(in[at], code_.size());
    code_.push_back(in);
  });
}

const Instruction& Values::definition(Id id) const {
  static const Instruction none;
  const auto found = definitions_.find(id);
  return found == definitions_.end() ? none : code_[found->second];
}

std::vector<const Instruction*> Values::users(Id id) const {
  std::vector<const Instruction*> found;
  for (auto [each, end] = users_.equal_range(id); each != end; ++each)
    found.push_back(&code_[each->second]);
  return found;
}

Values::Path Values::path(Id pointer) const {
  const auto found = paths_.find(pointer);
  if (found == paths_.end()) return {pointer};
  return {found->second[0], {found->second.begin() + 1, found->second.end()}};
}

bool Values::stays_in_sight(Id pointer) const {
  return module_.storage(pointer) != spv::StorageClassUniformConstant &&
         std::ranges::all_of(users(pointer), [&](const Instruction* user) {
           if (is_access_chain(user->op)) return stays_in_sight(user->result);
           return (user->op == spv::OpLoad && !module_.is_storage_only(user->type)) ||
                  is_atomic(user->op) || (user->op == spv::OpStore && (*user)[1] != pointer);
         });
}

std::string Values::name(const Path& path, std::size_t depth) const {
  std::string text = module_.name_of(path.root);
  if (text == "indexable") text = "a constant or temporary array";  // glslang's name for its copy.
  Id type = module_.pointee(path.root);
  for (std::size_t i = 0; i < depth; type = element_type(module_, type, path.indices[i++])) {
    if (module_[type].op != spv::OpTypeStruct) continue;
    const auto member = static_cast<std::uint32_t>(*module_.integer(path.indices[i]));
    const std::string part = module_.name_of(type, member);
    text += (text.empty() ? "" : ".") + (part.empty() ? "_m" + std::to_string(member) : part);
  }
  return text.empty() ? "%" + std::to_string(path.root) : text;
}

std::string Values::image_name(Id image) const {
  const Instruction& in = definition(image);
  if (in.op == spv::OpLoad) return name(path(in[0]), 0);
  return in.op == spv::OpImage || in.op == spv::OpSampledImage || in.op == spv::OpCopyObject
             ? image_name(in[0])
             : "image";
}

}  // namespace crosskern::spirv
