// Symptom: in a block, a bool is a uint. glslang converts one that is read on its own, but not one
// inside a struct that is compared, copied or selected whole. It then mixes the two types, or takes
// two different words that are both true for unequal.
#include <algorithm>

#include "frontend/repairs/repairs.hpp"
#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

class Converter {
 public:
  Converter(Module& module, const std::set<std::string>& members) : module_(module) {
    module.for_each_instruction([&](const Instruction& in) {
      if (in.op != spv::OpCompositeExtract) return;
      const Id whole = module.type_of(in[0]);
      if (stored_.contains(in[0]) ||
          members.contains(module.name_of(whole) + "." + module.name_of(whole, in[1]))) {
        stored_.insert(in.result);
      }
    });
  }

  bool is_wrong(const Instruction& in) {
    const Words types = operand_types(in);
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (types[i] != 0 && types[i] != module_.type_of(in[i])) return true;
    }
    return false;
  }

  void replace(Builder& b, Instruction in) {
    const Words types = operand_types(in);
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (types[i] != 0) in.operands[i] = b.convert(types[i], in[i]);
    }
    if (in.op == spv::OpIEqual) in.op = spv::OpLogicalEqual;
    if (in.op == spv::OpINotEqual) in.op = spv::OpLogicalNotEqual;
    if (in.op == spv::OpCopyLogical) in.op = spv::OpCopyObject;
    b.keep(in);
  }

 private:
  bool is_boolean(Id value) const {
    return module_.scalar_type(module_.type_of(value)).op == spv::OpTypeBool ||
           stored_.contains(value);
  }

  // The type that each operand must have, or 0 where any will do.
  Words operand_types(const Instruction& in) {
    switch (in.op) {
      case spv::OpIEqual:
      case spv::OpINotEqual:
        if (!is_boolean(in[0]) || !is_boolean(in[1])) return {};
        [[fallthrough]];
      case spv::OpLogicalEqual:
      case spv::OpLogicalNotEqual: return {in.type, in.type};
      case spv::OpSelect:
        return {module_.shaped_like(module_.type_of(in[0]), module_.bool_type()), in.type, in.type};
      case spv::OpStore: return {0, module_.pointee(in[0])};
      case spv::OpCopyLogical:
        return {holds_bool(module_, in.type) == holds_bool(module_, module_.type_of(in[0]))
                    ? 0
                    : in.type};
      case spv::OpCompositeConstruct: {
        const Instruction& type = module_[in.type];
        if (type.op == spv::OpTypeArray) return Words(in.operands.size(), type[0]);
        return type.op == spv::OpTypeStruct ? type.operands : Words{};
      }
      default: return {};
    }
  }

  Module& module_;
  std::set<Id> stored_;  // The parts of structs that the source calls bool.
};

}  // namespace

void find_boolean_members(const TokenList& tokens, std::set<std::string>& members) {
  for (std::size_t first = 0; first < tokens.size(); ++first) {
    if (tokens[first] != "struct") continue;
    const bool has_name = tokens[first + 1] != "{";
    const std::size_t open = first + (has_name ? 2 : 1);
    const std::string prefix = std::string(has_name ? tokens[first + 1] : "") + ".";
    bool is_boolean = false;
    for (std::size_t at = open + 1; at < tokens.after(open); at = tokens.after(at)) {
      const std::string_view token = tokens[at];
      if (is_boolean && is_name(token)) members.insert(prefix + std::string(token));
      is_boolean = token != ";" && (is_boolean || token == "bool" || token == "bvec2" ||
                                    token == "bvec3" || token == "bvec4");
    }
  }
}

void convert_stored_booleans(Module& module, const std::set<std::string>& members) {
  Converter converter(module, members);
  Builder::replace_each(
      module, [&](const Instruction& in) { return converter.is_wrong(in); },
      [&](Builder& b, const Instruction& in) { converter.replace(b, in); });
}

}  // namespace crosskern::detail
