// Symptom: glslang copies an array between a block and a variable element by element, as many as
// its specialization constant has by default. From SPIR-V 1.4 it copies the array whole, unless the
// elements hold a bool.
#include <unordered_set>

#include "frontend/repairs/repairs.hpp"

namespace crosskern::detail {

using spirv::Id;
using spirv::Instruction;

std::vector<FixedCopy> find_fixed_copies(const spirv::Module& module) {
  std::map<Id, FixedCopy> copies;  // By the value that is taken apart.
  std::unordered_set<Id> loaded;
  // For the elements that the source itself names, glslang loads only those.
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpLoad) loaded.insert(in.result);
    if (in.op != spv::OpCompositeExtract || in.operands.size() != 2 || !loaded.contains(in[0]))
      return;
    loaded.insert(in.result);
    const Instruction& type = module[module.type_of(in[0])];
    if (module.is_from_glslang() && type.op == spv::OpTypeArray && !module.integer(type[1]))
      copies[in[0]] = {type.result, std::int64_t{in[1]} + 1, in.place};
  });
  std::vector<FixedCopy> list;
  for (const auto& entry : copies) list.push_back(entry.second);
  return list;
}

}  // namespace crosskern::detail
