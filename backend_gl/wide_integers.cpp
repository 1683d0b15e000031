#include "wide_integers.hpp"

#include <algorithm>

#include "emulate/math.hpp"
#include "spirv/layout.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

bool is_wide(const Instruction& type) { return type.op == spv::OpTypeInt && type[0] == 64; }

// Whether a variable index picks a component of a local vector of doubles.
bool indexes_doubles(const Module& module) {
  bool found = false;
  module.for_each_instruction([&](const Instruction& in) {
    if (!spirv::is_access_chain(in.op) || spirv::is_laid_out(module.storage(in[0]))) return;
    Id type = module.pointee(in[0]);
    for (const Id index : std::span(in.operands).subspan(1)) {
      const Instruction& whole = module[type];
      const auto constant = module.integer(index);
      type = whole[whole.op == spv::OpTypeStruct ? constant.value_or(0) : 0];
      found = found || (!constant && whole.op == spv::OpTypeVector &&
                        module[type].op == spv::OpTypeFloat && module[type][0] == 64);
    }
  });
  return found;
}

// A uint64_t is held as a uvec2, and a vector of them as an array of those, so that an access chain
// keeps its indices. Where the driver could not index a vector of doubles, that is an array too.
class HeldTypes {
 public:
  explicit HeldTypes(Module& module) : module_(module), holds_doubles_(indexes_doubles(module)) {
    // A chain to a column would point to an array, which a matrix cannot hold.
    if (std::ranges::any_of(module.globals(), [&](const Instruction& type) {
          return type.op == spv::OpTypeMatrix &&
                 is_held_double(module.scalar_type(type.result).result);
        })) {
      holds_doubles_ = false;
    }
  }

  Id held(Id id) {
    if (const auto found = held_.find(id); found != held_.end()) return found->second;
    const Instruction type = module_[id];
    Id made = id;
    if (is_wide(type)) {
      made = module_.intern(spv::OpTypeVector, 0, {module_.uint_type(), 2});
    } else if (type.op == spv::OpTypeVector &&
               (is_wide(module_[type[0]]) || is_held_double(type[0]))) {
      made = module_.add(spv::OpTypeArray, 0, {held(type[0]), module_.uint_constant(type[1])});
    } else if (type.op == spv::OpTypeArray || type.op == spv::OpTypeStruct) {
      Words parts = type.operands;
      for (Id& part : std::span(parts).first(type.op == spv::OpTypeArray ? 1 : parts.size()))
        part = held(part);
      if (parts != type.operands) made = module_.add(type.op, 0, parts);
    }
    return held_[id] = made;
  }

  // Between a type and the one that it is held as, in either direction.
  Id convert(Builder& b, Id to, Id value) {
    const Id from = module_.type_of(value);
    if (from == to) return value;
    // SPIRV-Cross packs and unpacks only unsigned integers.
    if (is_wide(module_[from]) || is_wide(module_[to]))
      return b.cast(to, b.cast(module_.intern(spv::OpTypeInt, 0, {64, 0}), value));
    const Words old_types = parts_of(from);
    Words parts = parts_of(to);
    for (std::uint32_t i = 0; i < parts.size(); ++i)
      parts[i] = convert(b, parts[i], b.op(spv::OpCompositeExtract, old_types[i], {value, i}));
    return b.op(spv::OpCompositeConstruct, to, parts);
  }

 private:
  [[nodiscard]] bool is_held_double(Id id) const {
    return holds_doubles_ && module_[id].op == spv::OpTypeFloat && module_[id][0] == 64;
  }

  [[nodiscard]] Words parts_of(Id id) const {
    const Instruction& type = module_[id];
    return type.op == spv::OpTypeVector ? Words(type[1], type[0]) : part_types(module_, id);
  }

  Module& module_;
  bool holds_doubles_;
  std::map<Id, Id> held_;
};

bool has_wide_shared_atomics(const Module& module) {
  bool found = false;
  module.for_each_instruction([&](const Instruction& in) {
    found =
        found || (spirv::is_atomic(in.op) && module.storage(in[0]) == spv::StorageClassWorkgroup &&
                  is_wide(module[module.pointee(in[0])]));
  });
  return found;
}

// Takes each initializer off a variable whose type has changed, and stores it instead.
void store_initializers(Module& module, HeldTypes& types) {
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
      for (const auto& [variable, value] : std::exchange(due, {}))
        b.store(variable, types.convert(b, module.pointee(variable), value));
      return false;
    });
  }
}

}  // namespace

void hold_wide_integers_as_words(Module& module) {
  HeldTypes types(module);
  const bool keeps_shared = has_wide_shared_atomics(module);
  std::map<Id, Id> changes;  // By pointer type.
  bool is_needed = false;
  for (const Instruction& type : std::deque(module.globals())) {
    if (type.op != spv::OpTypePointer ||
        (type[0] != spv::StorageClassFunction && type[0] != spv::StorageClassPrivate &&
         (type[0] != spv::StorageClassWorkgroup || keeps_shared)) ||
        types.held(type[1]) == type[1]) {
      continue;
    }
    changes[type.result] = types.held(type[1]);
    is_needed = is_needed || !is_wide(module[type[1]]);
  }
  if (!is_needed) return;
  for (const auto& [pointer, to] : changes) module.edit(pointer).operands[1] = to;

  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    if (in.op == spv::OpLoad && module.pointee(in[0]) != in.type) {
      b.define(in.result, spv::OpCopyObject, in.type, {types.convert(b, in.type, b.load(in[0]))});
    } else if (in.op == spv::OpStore && module.pointee(in[0]) != module.type_of(in[1])) {
      b.store(in[0], types.convert(b, module.pointee(in[0]), in[1]));
    } else if (in.op == spv::OpCopyMemory && module.pointee(in[0]) != module.pointee(in[1])) {
      b.store(in[0], types.convert(b, module.pointee(in[0]), b.load(in[1])));
    } else {
      return false;
    }
    return true;
  });
  store_initializers(module, types);
  module.sort_globals();
}

void hide_wide_shift_counts(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op >= spv::OpShiftRightLogical && in.op <= spv::OpShiftLeftLogical &&
           module.scalar_type(in.type)[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id count = m.map(in[1], [&](Id each) {
      return m.select(b.opaque_truth(), each, module.splat(m.type(each), 0));
    });
    b.define(in.result, in.op, in.type, {in[0], count});
  });
}

void extend_signs_by_hand(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpSConvert && module.scalar_type(in.type)[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id words = m.resize(module.integers_like(in.type, 32, true), in[0], true);
    const Id wide = module.intern(spv::OpTypeInt, 0, {64, 0});
    const auto extend = [&](Id word) {
      const Id sign = m.with(spv::OpShiftRightArithmetic, word, 31);
      return b.cast(wide, m.bits(m.compose({word, sign})));
    };
    m.replace(in, b.cast(in.type, m.map(words, extend)));
  });
}

}  // namespace crosskern::gl
