// Symptom: glslang follows `precise` back through assignments, but not through a call to the
// arguments that feed it, as GLSL asks (4.60, section 4.9).
#include <algorithm>
#include <unordered_map>

#include "frontend/repairs/repairs.hpp"
#include "spirv/layout.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

bool is_float_arithmetic(const Module& module, const Instruction& in) {
  return (in.op == spv::OpFNegate || (in.op >= spv::OpIAdd && in.op <= spv::OpDot)) &&
         module.scalar_type(in.type).op == spv::OpTypeFloat;
}

// Follows values back to all that they are computed from. Marking too much is harmless.
class Slice {
 public:
  Slice(const Module& module, const std::set<std::string>& names) : module_(module), names_(names) {
    module.for_each_instruction([&](const Instruction& in) { definitions_[in.result] = &in; });
    for (const spirv::Function& function : module.functions) {
      for (const Instruction& parameter : function.parameters) {
        sources_.emplace(function.head.result, parameter.result);
        if (is_precise(parameter.result)) with_precise_parameter_.insert(function.head.result);
      }
    }
    for (const spirv::Function& function : module.functions) {
      for (const spirv::Block& block : function.blocks) {
        for (const Instruction& in : block.code) index(function, in);
      }
    }
  }

  std::set<Id> find_arithmetic() {
    std::set<Id> seen;
    std::set<Id> found;
    while (!open_.empty()) {
      const Id id = open_.back();
      open_.pop_back();
      if (!seen.insert(id).second) continue;
      for (auto [each, end] = sources_.equal_range(id); each != end; ++each)
        open_.push_back(each->second);
      if (!definitions_.contains(id)) continue;
      const Instruction& in = *definitions_.at(id);
      if (is_float_arithmetic(module_, in)) found.insert(id);
      for (const std::uint16_t at : in.ids) open_.push_back(in[at]);
    }
    return found;
  }

 private:
  bool is_precise(Id id, std::uint32_t member = spirv::whole) const {
    const std::string name = module_.name_of(id, member);
    return names_.contains(name.substr(0, name.find('(')));
  }

  void index(const spirv::Function& function, const Instruction& in) {
    if (in.op == spv::OpReturnValue) {
      sources_.emplace(function.head.result, in[0]);
      if (is_precise(function.head.result)) open_.push_back(in[0]);
    }
    if (in.op == spv::OpFunctionCall) {
      if (with_precise_parameter_.contains(in[0])) open_.push_back(in.result);
      for (const Id argument : std::span(in.operands).subspan(1)) {
        if (!module_.is_plain_data(module_.type_of(argument)))
          sources_.emplace(argument, in.result);
      }
    }
    if (in.op != spv::OpStore) return;
    Id root = in[0];
    bool precise = false;
    while (definitions_.contains(root) && spirv::is_access_chain(definitions_.at(root)->op)) {
      const Instruction& chain = *definitions_.at(root);
      precise = precise || enters_precise_member(chain);
      root = chain[0];
    }
    if (precise || is_precise(root)) open_.push_back(in[1]);
    if (spirv::is_local(module_.storage(root))) sources_.emplace(root, in[1]);
  }

  bool enters_precise_member(const Instruction& chain) const {
    Id type = module_.pointee(chain[0]);
    for (const Id index : std::span(chain.operands).subspan(1)) {
      if (module_[type].op == spv::OpTypeStruct &&
          is_precise(type, static_cast<std::uint32_t>(*module_.integer(index))))
        return true;
      type = element_type(module_, type, index);
    }
    return false;
  }

  const Module& module_;
  const std::set<std::string>& names_;
  std::unordered_map<Id, const Instruction*> definitions_;
  // From a variable to the values and calls that write it, and from a function to what it returns
  // and to its parameters.
  std::unordered_multimap<Id, Id> sources_;
  std::set<Id> with_precise_parameter_;
  spirv::Words open_;
};

}  // namespace

void find_precise_names(const TokenList& tokens, std::set<std::string>& names) {
  for (std::size_t first = 0; first < tokens.size(); ++first) {
    if (tokens[first] != "precise") continue;
    bool in_value = false;
    for (std::size_t at = first; !support::contains(";){", tokens[at]); at = tokens.after(at)) {
      if (tokens[at] == "=" || tokens[at] == ",") in_value = tokens[at] == "=";
      if (!in_value && is_name(tokens[at]) && !is_name(tokens[at + 1])) names.emplace(tokens[at]);
    }
  }
}

void spread_precise(Module& module, const std::set<std::string>& names) {
  for (const Id value : Slice(module, names).find_arithmetic())
    module.decorate(value, spv::DecorationNoContraction);
}

}  // namespace crosskern::detail
