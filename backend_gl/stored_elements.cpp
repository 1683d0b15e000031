#include "stored_elements.hpp"

#include "spirv/layout.hpp"
#include "spirv/math.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

struct Index {
  std::size_t operand = 0;
  std::uint32_t length = 0;
};

// The chain's first variable index into a short array of structs or arrays.
std::optional<Index> find_index(const Module& module, const Instruction& chain) {
  constexpr std::uint32_t most_branches = 16;
  Id type = module.pointee(chain[0]);
  for (std::size_t at = 1; at < chain.operands.size(); ++at) {
    const Instruction& whole = module[type];
    type = element_type(module, type, chain[at]);
    if (module.integer(chain[at]) || whole.op != spv::OpTypeArray) continue;
    const std::uint32_t length = spirv::array_length(module, whole.result);
    const bool is_nested =
        module[type].op == spv::OpTypeStruct || module[type].op == spv::OpTypeArray;
    if (is_nested && length <= most_branches) return Index{at, length};
  }
  return std::nullopt;
}

}  // namespace

void branch_on_stored_elements(Module& module) {
  std::map<Id, Instruction> chains;
  std::set<Id> assigned;
  module.for_each_instruction([&](const Instruction& in) {
    if (spirv::is_access_chain(in.op)) chains[in.result] = in;
    if (in.op == spv::OpStore && !chains.contains(in[0])) assigned.insert(in[0]);
  });
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpStore || !chains.contains(in[0])) return false;
    const Instruction& chain = chains.at(in[0]);
    return spirv::is_local(module.storage(in[0])) && assigned.contains(chain[0]) &&
           find_index(module, chain).has_value();
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    const Instruction& chain = chains.at(in[0]);
    const Index index = find_index(module, chain).value();
    spirv::Words operands = chain.operands;
    for (std::uint32_t i = 0; i < index.length; ++i) {
      operands[index.operand] = module.uint_constant(i);
      b.when(spirv::Math(module, b).test_with(spv::OpIEqual, chain[index.operand], i), [&] {
        b.store(b.op(spv::OpAccessChain, chain.type, operands), in[1]);
        return Id{0};
      });
    }
  });
}

}  // namespace crosskern::gl
