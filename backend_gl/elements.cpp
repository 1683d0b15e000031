#include "elements.hpp"

#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/paths.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

bool is_wide(const Instruction& type) { return type.op == spv::OpTypeInt && type[0] == 64; }
bool is_double(const Instruction& type) { return type.op == spv::OpTypeFloat && type[0] == 64; }

bool needs_words(const Module& module, spv::StorageClass storage) {
  // Those need the integer itself.
  const bool has_atomics = has_instruction(module, [&](const Instruction& in) {
    return spirv::is_atomic(in.op) && module.storage(in[0]) == storage &&
           is_wide(module[module.pointee(in[0])]);
  });
  return !has_atomics && std::ranges::any_of(module.globals(), [&](const Instruction& type) {
    return type.op == spv::OpTypePointer && type[0] == storage && !is_wide(module[type[1]]) &&
           holds(module, type[1], is_wide);
  });
}

bool needs_arrays_of_doubles(const Module& module, spv::StorageClass storage) {
  const bool found = has_instruction(module, [&](const Instruction& in) {
    return spirv::is_access_chain(in.op) && indexed_doubles(module, in.operands) != 0 &&
           module.storage(in[0]) == storage;
  });
  if (found || storage != spv::StorageClassWorkgroup) return found;
  const auto is_long = [&](const Instruction& type) {
    return type.op == spv::OpTypeVector && type[1] > 2 && is_double(module[type[0]]);
  };
  return std::ranges::any_of(module.globals(), [&](const Instruction& type) {
    return type.op == spv::OpTypePointer && type[0] == storage && holds(module, type[1], is_long);
  });
}

// A uint64_t is held as a uvec2, and a vector or matrix as an array, so that an access chain keeps
// its indices.
class HeldTypes {
 public:
  HeldTypes(Module& module, Unheld unheld) : module_(module), unheld_(unheld) {}

  Id held(Id id) {
    if (const auto found = held_.find(id); found != held_.end()) return found->second;
    const Instruction type = module_[id];
    const Instruction number = module_.scalar_type(id);
    const bool holds_words = unheld_.wide_integers && is_wide(number);
    Id made = id;
    if (unheld_.bools && number.op == spv::OpTypeBool) {
      made = module_.shaped_like(id, module_.uint_type());
    } else if (holds_words && number.result == id) {
      made = module_.intern(spv::OpTypeVector, 0, {module_.uint_type(), 2});
    } else if (number.result != id && (holds_words || (unheld_.doubles && is_double(number)))) {
      made = module_.add(spv::OpTypeArray, 0, {held(type[0]), module_.uint_constant(type[1])});
    } else if (type.op == spv::OpTypeArray || type.op == spv::OpTypeStruct) {
      Words parts = type.operands;
      for (Id& part : std::span(parts).first(type.op == spv::OpTypeArray ? 1 : parts.size()))
        part = held(part);
      if (parts != type.operands) made = module_.add(type.op, 0, parts);
    }
    return held_[id] = made;
  }

 private:
  Module& module_;
  Unheld unheld_;
  std::map<Id, Id> held_;
};

// The integers that come from one bool and constants, and the variables that are given one.
std::set<Id> find_converted_bools(const Module& module) {
  std::set<Id> found;
  module.for_each_instruction([&](const Instruction& in) {
    Words variable;
    for (const std::uint16_t at : in.ids) {
      const Instruction* global = module.find(in[at]);
      const bool is_set = in.op == spv::OpExtInst && at == 0;
      if (!is_set && (global == nullptr || global->op == spv::OpVariable))
        variable.push_back(in[at]);
    }
    if (in.op == spv::OpStore) {
      if (found.contains(in[1])) found.insert(in[0]);
    } else if (in.result != 0 && variable.size() == 1 &&
               (in.op == spv::OpSelect || found.contains(variable[0]))) {
      found.insert(in.result);
    }
  });
  return found;
}

// Takes each initializer off a variable whose type has changed, and stores it instead.
void store_initializers(Module& module) {
  const auto is_stale = [&](const Instruction& in) {
    return in.op == spv::OpVariable && in.operands.size() > 1 &&
           module.type_of(in[1]) != module.pointee(in.result);
  };
  for (spirv::Function& function : module.functions) {
    std::vector<std::pair<Id, Id>> due;
    for (const Instruction& global : module.globals()) {
      if (&function != &module.entry() || !is_stale(global)) continue;
      due.emplace_back(global.result, global[1]);
      module.edit(global.result).operands.resize(1);
    }
    Builder::rewrite(module, function, [&](Builder& b, const Instruction& in) {
      if (is_stale(in)) {
        due.emplace_back(in.result, in[1]);
        b.define(in.result, in.op, in.type, {in[0]});
        return true;
      }
      if (in.op == spv::OpVariable) return false;
      for (const auto& [variable, value] : std::exchange(due, {})) b.store(variable, value);
      return false;
    });
  }
}

// A struct that a load has converted would otherwise stay, with its 64-bit members. The driver
// moves it to memory for the sake of an array beside those, and then rejects its own assembly.
void extract_from_sources(Module& module) {
  std::map<Id, Words> parts;
  module.edit_each_instruction([&](Instruction& in) {
    while (in.op == spv::OpCompositeExtract && parts.contains(in[0])) {
      const Id part = parts.at(in[0])[in[1]];
      in.operands.erase(in.operands.begin());
      in.operands[0] = part;
      if (in.operands.size() == 1) in.op = spv::OpCopyObject;
    }
    if (in.op == spv::OpCopyObject && parts.contains(in[0])) parts[in.result] = parts.at(in[0]);
    if (in.op == spv::OpCompositeConstruct && module[in.type].op != spv::OpTypeVector)
      parts[in.result] = in.operands;
  });
}

}  // namespace

std::uint32_t indexed_doubles(const Module& module, std::span<const Id> path) {
  const Id vector = indexed_vector(module, path);
  return vector != 0 && is_double(module.scalar_type(vector)) ? module[vector][1] : 0;
}

void hold_in_plain_types(Module& module, Unheld unheld) {
  std::map<Id, Id> changes;  // By pointer type.
  for (const spv::StorageClass storage :
       {spv::StorageClassFunction, spv::StorageClassPrivate, spv::StorageClassWorkgroup}) {
    HeldTypes types(module, {unheld.wide_integers && needs_words(module, storage),
                             unheld.doubles && needs_arrays_of_doubles(module, storage),
                             unheld.bools && storage == spv::StorageClassWorkgroup});
    for (const Instruction& type : std::deque(module.globals())) {
      if (type.op == spv::OpTypePointer && type[0] == storage && types.held(type[1]) != type[1])
        changes[type.result] = types.held(type[1]);
    }
  }
  if (changes.empty()) return;
  for (const auto& [pointer, to] : changes) module.edit(pointer).operands[1] = to;
  store_initializers(module);
  convert_at_loads_and_stores(module);
  extract_from_sources(module);
  module.sort_globals();
}

void hide_boolean_indices(Module& module) {
  const std::set<Id> converted = find_converted_bools(module);
  const auto is_converted = [&](Id index) { return converted.contains(index); };
  const auto wanted = [&](const Instruction& in) {
    return spirv::is_access_chain(in.op) && spirv::is_local(module.storage(in[0])) &&
           std::ranges::any_of(std::span(in.operands).subspan(1), is_converted);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Words operands = in.operands;
    for (Id& index : std::span(operands).subspan(1)) {
      if (is_converted(index)) index = b.opaque(index);
    }
    b.define(in.result, in.op, in.type, operands);
  });
}

}  // namespace crosskern::gl
