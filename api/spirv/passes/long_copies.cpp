// Symptom: a compiler writes out the copy of an array element by element, and then takes minutes
// over an array of a few thousand numbers.
#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

void copy(Module& module, Builder& b, Id to, Id from) {
  const Instruction type = module[module.pointee(from)];
  if (!is_long(module, type.result)) return b.store(to, b.load(from));
  const auto copy_part = [&](Id part, Id index) {
    const auto inside = [&](Id whole) {
      return b.op(spv::OpAccessChain, module.pointer_type(module.storage(whole), part),
                  {whole, index});
    };
    const Id source = inside(from);
    copy(module, b, inside(to), source);
  };
  if (type.op == spv::OpTypeStruct) {
    for (std::uint32_t i = 0; i < type.operands.size(); ++i)
      copy_part(type[i], module.uint_constant(i));
    return;
  }
  b.count(module.uint_constant(0), module.uint_constant(array_length(module, type.result)),
          module.uint_constant(1), [&](Id i) { copy_part(type[0], i); });
}

// Between two types of array, glslang extracts, points to and stores each element in turn. Returns
// the pointer to the whole array if `code` starts with that, or else 0.
Id find_written_out_store(const Module& module, std::span<const Instruction> code) {
  if (code.size() < 3 || code[0].op != spv::OpCompositeExtract || !is_access_chain(code[1].op))
    return 0;
  const Id value = code[0][0];
  const Id target = code[1][0];
  if (module[module.type_of(value)].op != spv::OpTypeArray) return 0;
  const std::uint32_t length = array_length(module, module.type_of(value));
  if (code.size() / 3 < length) return 0;
  for (std::uint32_t i = 0; i < length; ++i) {
    const std::span three = code.subspan(std::size_t{3} * i, 3);
    if (three[0].op != spv::OpCompositeExtract || three[0].operands != Words{value, i} ||
        !is_access_chain(three[1].op) || three[1].operands.size() != 2 || three[1][0] != target ||
        module.integer(three[1][1]) != i || three[2].op != spv::OpStore ||
        three[2].operands != Words{three[1].result, three[0].result}) {
      return 0;
    }
  }
  return target;
}

// Finds the long values that are loaded, and then only stored.
class Copies {
 public:
  explicit Copies(const Module& module) {
    module.for_each_instruction([&](const Instruction& in) {
      if (in.op != spv::OpLoad || in.operands.size() != 1 || !module.is_plain_data(in.type)) return;
      const Id inside = module.without_arrays(in.type);
      if (is_long(module, in.type) && !module.decoration(inside, spv::DecorationBlock) &&
          !module.decoration(inside, spv::DecorationBufferBlock))
        values.insert(in.result);
    });
    if (values.empty()) return;
    for (const Function& function : module.functions) {
      for (const Block& block : function.blocks) scan(module, block.code);
    }
  }

  std::set<Id> values;
  std::map<Id, Id> parts;    // The ids that a written-out store defines, each with its value.
  std::map<Id, Id> targets;  // By the first of those.

 private:
  void scan(const Module& module, std::span<const Instruction> code) {
    for (std::size_t at = 0; at < code.size(); ++at) {
      const Instruction& in = code[at];
      if (in.op == spv::OpStore && in.operands.size() == 2 && !parts.contains(in[0]) &&
          !parts.contains(in[1]))
        continue;
      if (const Id target = find_written_out_store(module, code.subspan(at))) {
        targets[in.result] = target;
        const std::size_t size = std::size_t{3} * array_length(module, module.type_of(in[0]));
        for (const Instruction& each : code.subspan(at, size)) parts[each.result] = in[0];
        parts.erase(0);
        at += size - 1;
        continue;
      }
      for (const std::uint16_t operand : in.ids)
        values.erase(parts.contains(in[operand]) ? parts.at(in[operand]) : in[operand]);
    }
  }
};

}  // namespace

void copy_long_arrays_in_loops(Module& module) {
  const Copies copies(module);
  // Each value waits in a variable, since its source may change before it is stored.
  std::map<Id, Id> variables;
  for (const Id value : copies.values)
    variables[value] = module.add_variable(module.type_of(value), spv::StorageClassPrivate);
  const auto wanted = [&](const Instruction& in) {
    const Id value = in.op == spv::OpStore ? in[1] : in.result;
    return variables.contains(copies.parts.contains(value) ? copies.parts.at(value) : value);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    module.decorations.erase(in.result);
    module.names.erase({in.result, whole});
    if (in.op == spv::OpLoad) {
      copy(module, b, variables.at(in.result), in[0]);
    } else if (copies.targets.contains(in.result)) {
      copy(module, b, copies.targets.at(in.result), variables.at(in[0]));
    } else if (in.op == spv::OpStore && variables.contains(in[1])) {
      copy(module, b, in[0], variables.at(in[1]));
    }
  });
}

}  // namespace crosskern::spirv
