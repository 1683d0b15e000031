#include "spirv/passes/addresses.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>
#include <bit>

#include "spirv/layout.hpp"
#include "spirv/lowered_access.hpp"
#include "spirv/math.hpp"
#include "spirv/newer.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

using namespace spv;

Id vector_of(Module& module, std::uint32_t words) {
  return module.intern(OpTypeVector, 0, {module.uint_type(), words});
}

Id table_type(Module& module, std::uint32_t rows) {
  const Id array = module.add(OpTypeArray, 0, {vector_of(module, 4), module.uint_constant(rows)});
  return module.add_block(array, sizeof(AddressRow));
}

struct Wide {
  Id low;
  Id high;
};

Wide halves(Math& m, Id pair) {
  const Id uint = m.module.uint_type();
  return {m.b.op(OpCompositeExtract, uint, {pair, 0}), m.b.op(OpCompositeExtract, uint, {pair, 1})};
}

Id as_number(Math& m, Id condition) { return m.b.convert(m.module.uint_type(), condition); }

// Finds the last buffer that starts at or before the address. It has no loop, since one would count
// against the iterations that some drivers allow.
Id search_table(Math& m, Id table, std::uint32_t rows, Id pair) {
  const Wide address = halves(m, pair);
  const Id zero = m.module.uint_constant(0);
  const Id pointer = m.module.pointer_type(StorageClassUniform, vector_of(m.module, 4));
  const auto row = [&](Id index) {
    return m.components(m.b.load(m.b.op(OpAccessChain, pointer, {table, zero, index})));
  };
  Id found = zero;
  for (std::uint32_t step = std::bit_floor(rows - 1); step != 0; step /= 2) {
    const Id next =
        m.glsl(GLSLstd450UMin, {m.with(OpIAdd, found, step), m.module.uint_constant(rows - 1)});
    const Words start = row(next);
    const Id is_reached = m.select(m.test(OpIEqual, address.high, start[1]),
                                   m.test(OpUGreaterThanEqual, address.low, start[0]),
                                   m.test(OpUGreaterThan, address.high, start[1]));
    found = m.select(is_reached, next, found);
  }
  const Words start = row(found);
  const Id borrow = as_number(m, m.test(OpULessThan, address.low, start[0]));
  const Id is_near = m.test(OpIEqual, address.high, m.op(OpIAdd, start[1], borrow));
  return m.compose({found, m.select(is_near, m.op(OpISub, address.low, start[0]), start[2])});
}

class Lowering {
 public:
  Lowering(Module& module, bool bounds_arrays)
      : module_(module), bounds_arrays_(bounds_arrays), pair_(vector_of(module, 2)) {}

  bool operator()(Builder& b, const Instruction& in) {
    Math m(module_, b);
    const bool is_chain =
        is_access_chain(in.op) || in.op == OpPtrAccessChain || in.op == OpInBoundsPtrAccessChain;
    const bool converts =
        in.op == OpConvertUToPtr || in.op == OpConvertPtrToU || in.op == OpBitcast;
    if (is_chain && is_ours(in[0])) {
      follow(m, in);
    } else if (converts && (is_ours(in[0]) || is_address(module_, in.type))) {
      convert(m, in);
    } else if ((is_atomic(in.op) || in.op == newer::op_matrix_load ||
                in.op == newer::op_matrix_store) &&
               is_ours(in[0])) {
      Instruction changed = in;
      changed.operands[0] = point(m, find(m, in[0]));
      b.keep(changed);
    } else {
      if (in.op == OpCopyObject && layouts_.contains(in[0])) layouts_[in.result] = layouts_[in[0]];
      return lower_access(
          m, in,
          {[&](Id pointer) { return is_ours(pointer); },
           [&](Id pointer) {
             return load(m, find(m, pointer), in.op == OpLoad ? flags_of(in, 1) : Words{});
           },
           [&](Id pointer, Id value) {
             store(m, find(m, pointer), value, in.op == OpStore ? flags_of(in, 2) : Words{});
           }});
    }
    return true;
  }

  AddressSearch search;

 private:
  // `offset` counts bytes from the start of the buffer, and `fixed` adds to it.
  struct Target {
    Id buffer = 0;
    Id offset = 0;
    std::uint32_t fixed = 0;
    Id type = 0;
    const Member* layout = nullptr;
  };

  [[nodiscard]] bool is_ours(Id value) const { return is_address(module_, module_.type_of(value)); }

  // A chain knows more than its type does, such as a matrix's stride.
  const Member& layout_of(Id pointer) {
    if (const auto known = layouts_.find(pointer); known != layouts_.end()) return *known->second;
    const Id type = module_.pointee(pointer);
    if (!types_.contains(type)) types_[type] = describe_type(module_, type);
    return types_[type];
  }

  static Words flags_of(const Instruction& in, std::ptrdiff_t first) {
    return {in.operands.begin() + first, in.operands.end()};
  }

  Id as_pair(Math& m, Id value) {
    if (is_ours(value)) return m.b.op(OpCopyObject, pair_, {value});
    if (module_[m.type(value)].op == OpTypeVector) return m.b.cast(pair_, value);
    if (m.width(value) == 64) return m.b.cast(pair_, m.bits(value));
    return m.compose({m.resize(module_.uint_type(), value, false), module_.uint_constant(0)});
  }

  void convert(Math& m, const Instruction& in) {
    const Id pair = as_pair(m, in[0]);
    if (is_address(module_, in.type)) return m.replace(in, pair);
    if (module_[in.type].op == OpTypeVector) return m.replace(in, m.b.cast(in.type, pair));
    if (module_[in.type][0] != 64)
      return m.replace(in, m.resize(in.type, halves(m, pair).low, false));
    m.replace(in, m.b.cast(in.type, m.b.cast(module_.integers_like(in.type, 64, false), pair)));
  }

  static Wide add(Math& m, Wide a, Wide b) {
    const Id low = m.op(OpIAdd, a.low, b.low);
    const Id carry = as_number(m, m.test(OpULessThan, low, a.low));
    return {low, m.op(OpIAdd, m.op(OpIAdd, a.high, b.high), carry)};
  }

  // SPIR-V takes every index as signed.
  Wide scale(Math& m, Id index, std::uint32_t stride) {
    const Id uint = module_.uint_type();
    Wide wide{};
    if (m.width(index) == 64) {
      wide = halves(m, as_pair(m, index));
    } else {
      wide.low = m.resize(uint, index, true);
      wide.high = m.with(OpShiftRightArithmetic, wide.low, 31);
    }
    if (product_ == 0) product_ = module_.add(OpTypeStruct, 0, {uint, uint});
    const Wide product =
        halves(m, m.b.op(OpUMulExtended, product_, {wide.low, module_.uint_constant(stride)}));
    return {product.low, m.op(OpIAdd, product.high, m.with(OpIMul, wide.high, stride))};
  }

  void follow(Math& m, const Instruction& in) {
    const Member* layout = &layout_of(in[0]);
    Wide address = halves(m, in[0]);
    std::uint64_t fixed = 0;
    const auto step = [&](Id index, std::uint32_t stride) {
      if (const auto constant = module_.integer(index)) {
        fixed += static_cast<std::uint64_t>(*constant) * stride;
      } else {
        address = add(m, address, scale(m, index, stride));
      }
    };
    std::span indices = std::span(in.operands).subspan(1);
    if (!is_access_chain(in.op)) {
      step(in[1], module_.decoration(m.type(in[0]), DecorationArrayStride)
                      .value_or(static_cast<std::uint32_t>(layout->size)));
      indices = indices.subspan(1);
    }
    for (const Id index : indices) {
      if (layout->shape == Member::Shape::structure) {
        layout = &layout->members.at(*module_.integer(index));
        fixed += layout->offset;
      } else {
        step(index, layout->stride);
        if (bounds_arrays_ && layout->count != 0) {
          const Id is_inside =
              m.test_with(OpULessThan, m.resize(module_.uint_type(), index, true), layout->count);
          address.high = m.select(is_inside, address.high, module_.uint_constant(~0U));
        }
        layout = layout->members.data();
      }
    }
    if (fixed != 0) {
      address = add(m, address,
                    {module_.uint_constant(static_cast<std::uint32_t>(fixed)),
                     module_.uint_constant(static_cast<std::uint32_t>(fixed >> 32U))});
    }
    layouts_[in.result] = layout;
    m.b.define(in.result, OpCompositeConstruct, in.type, {address.low, address.high});
  }

  Target find(Math& m, Id pointer) {
    if (search.function == 0) {
      search = {module_.fresh(pair_),
                module_.add_variable(table_type(module_, 1), StorageClassUniform)};
      module_.decorate(search.table, DecorationDescriptorSet, {address_set});
      module_.decorate(search.table, DecorationBinding, {1});
    }
    const auto [buffer, offset] =
        halves(m, m.b.op(OpFunctionCall, pair_, {search.function, pointer}));
    module_.decorate(buffer, DecorationNonUniform);
    return {buffer, offset, 0, module_.pointee(pointer), &layout_of(pointer)};
  }

  // The buffers as arrays of one type.
  Id view(Id type, std::uint32_t size) {
    Id& variable = views_[type];
    if (variable != 0) return variable;
    const Id block = module_.add_block(module_.add(OpTypeRuntimeArray, 0, {type}), size);
    module_.names[{block, whole}] = "addresses";
    module_.names[{block, 0}] = "memory at an address";
    variable = module_.add_variable(module_.add(OpTypeRuntimeArray, 0, {block}),
                                    StorageClassStorageBuffer);
    module_.decorate(variable, DecorationDescriptorSet, {address_set});
    module_.decorate(variable, DecorationBinding, {0});
    for (const auto kind : {DecorationCoherent, DecorationVolatile}) {
      if (some_block_is(kind)) module_.decorate(variable, kind);
    }
    return variable;
  }

  [[nodiscard]] bool some_block_is(spv::Decoration kind) const {
    return std::ranges::any_of(module_.globals(), [&](const Instruction& type) {
      if (!is_address(module_, type.result) || !module_.decorations.contains(type[1])) return false;
      return std::ranges::count(module_.decorations.at(type[1]), kind, &Decoration::kind) > 0;
    });
  }

  Id point(Math& m, const Target& to) {
    const auto size = static_cast<std::uint32_t>(to.layout->size);
    // An offset between two elements would be rounded down in silence.
    const Id offset = m.select(m.test_with(OpIEqual, m.with(OpUMod, to.offset, size), 0), to.offset,
                               module_.uint_constant(far_offset));
    const Id index = m.with(OpIAdd, m.with(OpUDiv, offset, size), to.fixed / size);
    const Id pointer =
        m.b.op(OpAccessChain, module_.pointer_type(StorageClassStorageBuffer, to.type),
               {view(to.type, size), to.buffer, module_.uint_constant(0), index});
    module_.decorate(pointer, DecorationNonUniform);
    return pointer;
  }

  // None for a number. An address in memory is two words.
  std::vector<Target> parts_of(const Target& whole_target) {
    static const Member word{.size = 4};
    const Member& layout = *whole_target.layout;
    const bool is_struct = layout.shape == Member::Shape::structure;
    const std::size_t count = layout.is_address ? 2
                              : is_struct       ? layout.members.size()
                                                : layout.count;
    std::vector<Target> parts(count, whole_target);
    for (std::uint32_t i = 0; i < count; ++i) {
      Target& part = parts[i];
      part.type = layout.is_address ? module_.uint_type() : module_[part.type][is_struct ? i : 0];
      part.layout = layout.is_address ? &word : &layout.members[is_struct ? i : 0];
      part.fixed += is_struct ? part.layout->offset : i * (layout.is_address ? 4 : layout.stride);
      // A module that only stores narrow numbers may not take them apart.
      if (module_.is_storage_only(part.type) && layout.shape == Member::Shape::vector) {
        const Instruction& number = module_[part.type];
        if (!is_bfloat16(number)) module_.capabilities.insert(capability_for(number));
      }
    }
    return parts;
  }

  static Words joined(Words operands, const Words& flags) {
    operands.insert(operands.end(), flags.begin(), flags.end());
    return operands;
  }

  Id load(Math& m, const Target& from, const Words& flags) {
    Words values;
    for (const Target& part : parts_of(from)) values.push_back(load(m, part, flags));
    return values.empty() ? m.b.op(OpLoad, from.type, joined({point(m, from)}, flags))
                          : m.b.op(OpCompositeConstruct, from.type, values);
  }

  void store(Math& m, const Target& to, Id value, const Words& flags) {
    const std::vector<Target> parts = parts_of(to);
    if (parts.empty()) m.b.op(OpStore, 0, joined({point(m, to), value}, flags));
    for (std::uint32_t i = 0; i < parts.size(); ++i)
      store(m, parts[i], m.b.op(OpCompositeExtract, parts[i].type, {value, i}), flags);
  }

  Module& module_;
  bool bounds_arrays_;
  Id pair_;
  Id product_ = 0;
  std::map<Id, Id> views_;
  std::map<Id, Member> types_;
  std::map<Id, const Member*> layouts_;  // By pointer.
};

void drop_alignments(Module& module) {
  module.edit_each_instruction([&](Instruction& in) {
    const std::size_t flags = in.op == OpLoad ? 1 : 2;
    if ((in.op != OpLoad && in.op != OpStore) || in.operands.size() <= flags ||
        (in[flags] & MemoryAccessAlignedMask) == 0)
      return;
    in.operands.erase(in.operands.begin() + static_cast<std::ptrdiff_t>(flags) + 1);
    if ((in.operands[flags] ^= MemoryAccessAlignedMask) == 0) in.operands.pop_back();
  });
  module.renew_ids();
}

// What was only pointed to is left over, and a driver or SPIRV-Cross might refuse it.
void remove_unused_types(Module& module) {
  std::set<Id> used;
  const auto note = [&](const Instruction& in) {
    used.insert(in.type);
    for (const std::uint16_t at : in.ids) used.insert(in[at]);
  };
  module.for_each_instruction(note);
  for (const Function& function : module.functions) note(function.head);
  std::set<Id> unused;
  for (auto each = module.globals().rbegin(); each != module.globals().rend(); ++each) {
    if (each->type == 0 && !used.contains(each->result)) {
      unused.insert(each->result);
    } else {
      note(*each);
    }
  }
  module.remove_globals(unused);
}

}  // namespace

AddressSearch bind_addresses(Module& module, bool bounds_arrays) {
  drop_alignments(module);
  copy_long_arrays_in_loops(module);  // Otherwise each number gets an access of its own.
  Lowering lowering(module, bounds_arrays);
  Builder::rewrite(module, std::ref(lowering));
  const AddressSearch search = lowering.search;
  if (search.function != 0) {
    size_address_search(module, search, 1);
    module.capabilities.insert({CapabilityShaderNonUniform, CapabilityRuntimeDescriptorArray,
                                CapabilityStorageBufferArrayNonUniformIndexing});
    if (module.version < version_1_5) module.extensions.insert("SPV_EXT_descriptor_indexing");
    if (module.version < version_1_3)
      module.extensions.insert("SPV_KHR_storage_buffer_storage_class");
  }
  for (auto& [id, list] : module.decorations) {
    const bool holds_one = is_address(module, module.type_of(id));
    std::erase_if(list, [&](const Decoration& each) {
      return holds_one || each.kind == DecorationAliasedPointer ||
             each.kind == DecorationRestrictPointer;
    });
  }
  const Id uint = module.uint_type();
  for (const Instruction& type : module.globals()) {
    if (!is_address(module, type.result)) continue;
    module.decorations.erase(type.result);
    module.edit(type.result) = {OpTypeVector, 0, type.result, {uint, 2}};
  }
  module.remove_globals({0});  // The forward declarations, which have no id.
  module.memory_model[0] = AddressingModelLogical;
  module.capabilities.erase(CapabilityPhysicalStorageBufferAddresses);
  module.extensions.erase("SPV_KHR_physical_storage_buffer");
  module.extensions.erase("SPV_EXT_physical_storage_buffer");
  merge_equal_types(module);
  remove_unused_types(module);
  return search;
}

void size_address_search(Module& module, const AddressSearch& search, std::uint32_t buffers) {
  Instruction table = module[search.table];
  table.type = module.pointer_type(StorageClassUniform, table_type(module, buffers));
  module.move_to_end(std::move(table));
  std::erase_if(module.functions,
                [&](const Function& each) { return each.head.result == search.function; });
  module.functions.push_back(
      make_function(module, {vector_of(module, 2)}, [&](Math& m, const Words& given) {
        return search_table(m, search.table, buffers, given[0]);
      }));
  module.functions.back().head.result = search.function;
  module.names[{search.function, whole}] = "find_buffer";
}

}  // namespace crosskern::spirv
