// Symptom: drivers copy a constant array that is indexed by a variable to each invocation's memory,
// with a store for each element. Some take minutes to compile that.
#include <algorithm>

#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

constexpr std::uint64_t least_words = 512;
constexpr std::uint64_t most_words_in_a_load = 64;

// In the buffer, numbers follow each other without gaps. 0 for a type that cannot go there.
std::uint64_t words_of(const Module& module, Id id) {
  const Instruction& type = module[id];
  switch (type.op) {
    case spv::OpTypeBool: return 1;
    case spv::OpTypeInt:
    case spv::OpTypeFloat: return type[0] / 32;
    case spv::OpTypeVector:
    case spv::OpTypeMatrix: return type[1] * words_of(module, type[0]);
    case spv::OpTypeArray: return array_length(module, id) * words_of(module, type[0]);
    case spv::OpTypeStruct: {
      std::uint64_t total = 0;
      for (const Id member : type.operands) {
        if (words_of(module, member) == 0) return 0;
        total += words_of(module, member);
      }
      return total;
    }
    default: return 0;
  }
}

class TableMover {
 public:
  TableMover(Module& module, Tables& tables) : module_(module), tables_(tables) {
    for (const Instruction& global : module.globals()) visit(global);
    module.for_each_instruction([&](const Instruction& in) { visit(in); });
    std::erase_if(contents_, [&](const auto& table) { return spoiled_.contains(table.first); });
  }

  void run() {
    if (contents_.empty()) return;
    add_buffer();
    std::set<Id> variables;
    for (const auto& [variable, constant] : contents_) {
      variables.insert(variable);
      if (starts_.try_emplace(constant, tables_.words.size()).second) append(constant);
    }
    Builder::rewrite(module_, [&](Builder& b, const Instruction& in) {
      if (in.op == spv::OpLoad && is_moved(in[0])) {
        b.define(in.result, spv::OpCopyObject, in.type, {load(b, in.type, offset(b, in[0]), 0)});
        return true;
      }
      return is_moved(in.op == spv::OpStore ? in[0] : in.result);
    });
    module_.remove_globals(variables);
  }

 private:
  // A table is a variable that gets one constant, and is then only read, a little at a time.
  void visit(const Instruction& in) {
    if (in.op == spv::OpVariable && is_local(in[0])) {
      if (words_of(module_, module_.pointee(in.result)) < least_words) return;
      roots_[in.result] = in.result;
      if (in.operands.size() > 1) fill(in.result, in[1]);
    }
    for (const std::uint16_t at : in.ids) {
      if (!roots_.contains(in[at])) continue;
      const Id root = roots_.at(in[at]);
      if (is_access_chain(in.op)) {
        roots_[in.result] = root;
        chains_[in.result] = in.operands;
      } else if (in.op == spv::OpStore && in[0] == root) {
        fill(root, in[1]);
      } else if (in.op != spv::OpLoad || words_of(module_, in.type) > most_words_in_a_load) {
        spoiled_.insert(root);
      }
    }
  }

  void fill(Id variable, Id value) {
    if (!is_plain_constant(value) || !contents_.emplace(variable, value).second)
      spoiled_.insert(variable);
  }

  bool is_plain_constant(Id id) const {
    const Instruction* in = module_.find(id);
    if (in == nullptr || in->op < spv::OpConstantTrue || in->op > spv::OpConstantComposite)
      return false;
    return in->op != spv::OpConstantComposite ||
           std::ranges::all_of(in->operands, [&](Id part) { return is_plain_constant(part); });
  }

  bool is_moved(Id pointer) const {
    return roots_.contains(pointer) && contents_.contains(roots_.at(pointer));
  }

  void append(Id constant) {
    const Instruction& in = module_[constant];
    if (in.op == spv::OpConstantComposite) {
      for (const Id part : in.operands) append(part);
    } else if (in.op == spv::OpConstant) {
      tables_.words.insert(tables_.words.end(), in.operands.begin(), in.operands.end());
    } else {
      tables_.words.push_back(in.op == spv::OpConstantTrue ? 1 : 0);
    }
  }

  void add_buffer() {
    const Id array = module_.add(spv::OpTypeRuntimeArray, 0, {module_.uint_type()});
    const Id block = module_.add_block(array, 4);
    module_.decorate(block, spv::DecorationNonWritable, {}, 0);
    module_.names[{block, whole}] = "ConstantTables";
    if (module_.version < version_1_3)
      module_.extensions.insert("SPV_KHR_storage_buffer_storage_class");
    tables_.variable = module_.add_variable(block, spv::StorageClassStorageBuffer);
    module_.decorate(tables_.variable, spv::DecorationDescriptorSet, {0});
    module_.decorate(tables_.variable, spv::DecorationBinding, {0});
  }

  Id number(std::uint64_t value) {
    return module_.uint_constant(static_cast<std::uint32_t>(value));
  }

  Id offset(Builder& b, Id pointer) {
    if (!chains_.contains(pointer)) return number(starts_.at(contents_.at(pointer)));
    const Words& chain = chains_.at(pointer);
    const Id uint = module_.uint_type();
    Id at = offset(b, chain[0]);
    Id type = module_.pointee(chain[0]);
    for (const Id index : std::span(chain).subspan(1)) {
      const Instruction composite = module_[type];
      if (composite.op == spv::OpTypeStruct) {
        const auto member = static_cast<std::size_t>(*module_.integer(index));
        for (const Id before : std::span(composite.operands).first(member))
          at = b.op(spv::OpIAdd, uint, {at, number(words_of(module_, before))});
        type = composite[member];
      } else {
        type = composite[0];
        const Id word =
            module_[module_.type_of(index)][0] == 32 ? index : b.op(spv::OpUConvert, uint, {index});
        at = b.op(spv::OpIAdd, uint,
                  {at, b.op(spv::OpIMul, uint, {word, number(words_of(module_, type))})});
      }
    }
    return at;
  }

  Id load(Builder& b, Id type, Id start, std::uint64_t skipped) {
    const Id uint = module_.uint_type();
    const auto word = [&](std::uint64_t at) {
      return b.load(
          b.op(spv::OpAccessChain, module_.pointer_type(spv::StorageClassStorageBuffer, uint),
               {tables_.variable, number(0), b.op(spv::OpIAdd, uint, {start, number(at)})}));
    };
    const Instruction wanted = module_[type];
    if (wanted.op == spv::OpTypeBool) return b.convert(type, word(skipped));
    if (!is_composite(wanted)) {
      if (wanted[0] == 32) return b.cast(type, word(skipped));
      const Id pair = module_.intern(spv::OpTypeVector, 0, {uint, 2});
      return b.cast(type,
                    b.op(spv::OpCompositeConstruct, pair, {word(skipped), word(skipped + 1)}));
    }
    Words parts = part_types(module_, type);
    for (Id& part : parts) {
      const std::uint64_t size = words_of(module_, part);
      part = load(b, part, start, skipped);
      skipped += size;
    }
    return b.op(spv::OpCompositeConstruct, type, parts);
  }

  Module& module_;
  Tables& tables_;
  std::map<Id, Id> roots_;      // From each pointer into a large variable to that variable.
  std::map<Id, Words> chains_;  // The operands of those pointers that are access chains.
  std::map<Id, Id> contents_;   // From each table to its constant.
  std::set<Id> spoiled_;
  std::map<Id, std::uint64_t> starts_;  // Of each constant in the buffer.
};

}  // namespace

void move_tables_to_buffer(Module& module, Tables& tables) { TableMover(module, tables).run(); }

}  // namespace crosskern::spirv
