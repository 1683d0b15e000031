#include "emulate/regions.hpp"

#include <algorithm>
#include <bit>

#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"
#include "support/round.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Words;
using support::round_up;

std::uint64_t smallest_number(const Member& member) {
  std::uint64_t least = member.members.empty() ? size_of(member.scalar) : 8;
  for (const Member& part : member.members) least = std::min(least, smallest_number(part));
  return least;
}

std::uint64_t alignment_of(const Member& member) {
  if (member.shape == Member::Shape::scalar) return member.size;
  if (member.shape == Member::Shape::vector)
    return std::bit_ceil(member.count) * size_of(member.scalar);
  if (member.shape == Member::Shape::matrix)
    return std::max(member.stride, member.members[0].stride);
  std::uint64_t most = 1;
  for (const Member& part : member.members) most = std::max(most, alignment_of(part));
  return most;
}

bool has_matrix_of_double_pairs(const Member& member) {
  if (member.shape == Member::Shape::matrix)
    return member.scalar == Scalar::f64 && alignment_of(member) == 16;
  return std::ranges::any_of(member.members, has_matrix_of_double_pairs);
}

bool can_declare(const Member& block, spirv::Packing packing) {
  if (spirv::packing_fault(block, packing)) return false;
  // SPIRV-Cross pads each column of a std140 matrix to four numbers, and not to 16 bytes.
  if (packing == spirv::Packing::std140 && has_matrix_of_double_pairs(block)) return false;
  // And it wants what follows a struct to be aligned as that struct is, even after a gap.
  for (std::size_t i = 1; i < block.members.size(); ++i) {
    const Member* before = &block.members[i - 1];
    while (before->shape == Member::Shape::array) before = before->members.data();
    const std::uint64_t least = packing == spirv::Packing::std140 ? 16 : 1;
    if (before->shape == Member::Shape::structure &&
        block.members[i].offset % std::max(alignment_of(*before), least) != 0) {
      return false;
    }
  }
  return true;
}

// Returns the alignment, which is that of the widest number.
std::uint64_t pack_tightly(Member& member) {
  if (member.shape == Member::Shape::scalar) return member.size;
  std::uint64_t alignment = 1;
  member.size = 0;
  for (Member& part : member.members) {
    const std::uint64_t own = pack_tightly(part);
    part.offset = static_cast<std::uint32_t>(round_up(member.size, own));
    member.size = part.offset + part.size;
    alignment = std::max(alignment, own);
  }
  member.size = round_up(member.size, alignment);
  if (member.shape != Member::Shape::structure) {
    member.stride = static_cast<std::uint32_t>(member.size);
    member.size *= member.count;
  }
  return alignment;
}

// On the variable itself, or anywhere inside its type.
bool has_anywhere(const Module& module, Id variable, Decoration kind) {
  return module.has_decoration(variable, kind) ||
         holds(module, module.pointee(variable),
               [&](const Instruction& type) { return module.has_decoration(type.result, kind); });
}

}  // namespace

Regions::Regions(Module& module, const WordsOptions& options, Emulated& done)
    : may_add_loops(options.may_add_loops), module_(module), done_(done) {
  find_variable_pointers();
  choose_buffers(options);
  choose_shared_memory(options);
}

void Regions::find_variable_pointers() {
  const auto note = [&](Id type) {
    if (type == 0 || module_[type].op != OpTypePointer) return;
    const auto storage = static_cast<StorageClass>(module_[type][0]);
    if (storage == StorageClassStorageBuffer || storage == StorageClassWorkgroup)
      variable_.insert(storage);
  };
  for (const Instruction& global : module_.globals()) {
    if (global.op == OpConstantNull || global.op == OpUndef) note(global.type);
    if (global.op == OpTypePointer) note(global[1]);
    if (global.op == OpTypeArray) note(global[0]);
    if (global.op == OpTypeStruct) std::ranges::for_each(global.operands, note);
  }
  for (const spirv::Function& function : module_.functions) {
    for (const Instruction& parameter : function.parameters) note(parameter.type);
  }
  module_.for_each_instruction([&](const Instruction& in) {
    if (in.op >= OpPtrEqual && in.op <= OpPtrDiff) note(module_.type_of(in[0]));
    if (!spirv::is_access_chain(in.op) && in.op != OpCopyObject) note(in.type);
  });
  if (!variable_.empty()) done_.features.insert(Feature::variable_pointers);
  for (const Instruction& type : module_.globals()) {
    if (type.op == OpTypePointer && has_variable_pointers(static_cast<StorageClass>(type[0])))
      old_pointer_types_.insert(type.result);
  }
}

void Regions::choose_buffers(const WordsOptions& options) {
  std::map<std::optional<std::uint32_t>, Words> by_slot;
  std::uint32_t blocks = 0;
  for (const Instruction& global : module_.globals()) {
    if (global.op != OpVariable || !spirv::is_laid_out(module_.storage(global.result))) continue;
    const auto slot = module_.decoration(global.result, DecorationBinding);
    by_slot[slot].push_back(global.result);
    if (slot && options.slots[*slot].kind == ResourceKind::storage_buffer)
      blocks += options.slots[*slot].count;
  }
  Words first_descriptors;
  for (const backend::Slot& slot : options.slots)
    first_descriptors.push_back(std::exchange(descriptors_, descriptors_ + slot.count));

  for (const auto& [slot, variables] : by_slot) {
    Region region{.storage = module_.storage(variables[0]), .variables = variables, .slot = slot};
    // OpenGL counts each view of a binding against its limit, and one array can stand for all.
    bool is_needed = variables.size() > 1 && blocks >= options.limits.storage_buffers;
    if (is_needed) done_.features.insert(Feature::scalar_layout);
    if (slot && options.slots[*slot].kind == ResourceKind::storage_buffer)
      region.storage = StorageClassStorageBuffer;
    for (const Id variable : variables) {
      const Member& block = layout(region.storage, block_of(variable));
      // This is the packing that convert_blocks() will pick.
      const bool is_std140 = region.storage == StorageClassStorageBuffer
                                 ? spirv::packing_fault(block, spirv::Packing::std430).has_value()
                                 : !spirv::packing_fault(block, spirv::Packing::std140);
      if (!can_declare(block, is_std140 ? spirv::Packing::std140 : spirv::Packing::std430)) {
        is_needed = true;
        done_.features.insert(Feature::scalar_layout);
      }
      region.is_narrow = region.is_narrow || smallest_number(block) < 4;
      if (region.storage == StorageClassStorageBuffer) {
        region.is_written =
            region.is_written || !has_throughout(module_, variable, DecorationNonWritable);
      } else {
        region.size = std::max(region.size, block.size);
      }
      if (block_of(variable) != module_.pointee(variable))
        region.elements = options.slots[slot.value_or(0)].count;
    }
    if (slot) region.first_descriptor = first_descriptors[*slot];
    if (is_needed || has_variable_pointers(region.storage) ||
        (region.is_narrow && options.lacks_narrow_types)) {
      add(std::move(region));
    }
  }
}

// Narrow numbers in shared memory take a word each, which needs no atomics, as long as that fits.
void Regions::choose_shared_memory(const WordsOptions& options) {
  std::vector<Region> shared;
  std::uint64_t widened = 0;
  for (const Instruction& global : module_.globals()) {
    if (global.op != OpVariable || global[0] != StorageClassWorkgroup) continue;
    const Id type = module_.pointee(global.result);
    has_shared_blocks_ = module_.decoration(type, DecorationBlock).has_value();
    if (shared.empty() || !has_shared_blocks_)
      shared.push_back({.storage = StorageClassWorkgroup, .is_written = true});
    Region& region = shared.back();
    region.variables.push_back(global.result);
    if (!has_shared_blocks_ && !options.lacks_narrow_types && variable_.empty()) continue;
    const Member& laid_out = layout(StorageClassWorkgroup, type);
    region.size = std::max(region.size, laid_out.size);
    region.is_narrow = region.is_narrow || smallest_number(laid_out) < 4;
    widened += round_up(spirv::shared_size(module_, type) *
                            (4 / std::min<std::uint64_t>(smallest_number(laid_out), 4)),
                        16);
  }
  if (has_shared_blocks_) done_.features.insert(Feature::shared_memory_blocks);
  const bool is_too_large = options.lacks_narrow_types && widened > options.limits.shared_memory;
  for (Region& region : shared) {
    if (has_shared_blocks_ || has_variable_pointers(StorageClassWorkgroup) ||
        (is_too_large && region.is_narrow)) {
      add(std::move(region));
    }
  }
}

void Regions::add(Region region) {
  region.number = all.empty() ? 1 : all.back().number + std::max(all.back().elements, 1U);
  if (region.is_narrow && region.slot) done_.padded_slots.insert(*region.slot);
  all.push_back(std::move(region));
}

Id Regions::block_of(Id variable) const {
  return module_.without_arrays(module_.pointee(variable));
}

const Member& Regions::layout(StorageClass storage, Id type) {
  const auto [entry, is_new] = layouts_.try_emplace({storage, type});
  if (is_new) {
    entry->second = spirv::describe_type(module_, type);
    if (storage == StorageClassWorkgroup && !has_shared_blocks_) pack_tightly(entry->second);
  }
  return entry->second;
}

// The module's own pointer types may be about to become values.
Id Regions::pointer_type(StorageClass storage, Id to) {
  Id& type = pointer_types_[{storage, to}];
  if (type == 0) type = module_.add(OpTypePointer, 0, {storage, to});
  return type;
}

Id Regions::declare(const Region& region, Id number) {
  const auto words = static_cast<std::uint32_t>(round_up(region.size, 4) / 4);
  const Id first = region.variables[0];
  Id type = region.size == 0 ? module_.add(OpTypeRuntimeArray, 0, {number})
                             : module_.add(OpTypeArray, 0, {number, module_.uint_constant(words)});
  if (region.storage != StorageClassWorkgroup) {
    type = module_.add_block(type, module_[number][0] / 8);
    module_.names[{type, spirv::whole}] = module_.name_of(block_of(first));
    module_.names[{type, 0}] = "words";
  }
  if (region.elements != 0)
    type = module_.add(OpTypeArray, 0, {type, module_.uint_constant(region.elements)});
  const Id variable = module_.add_variable(type, region.storage);
  module_.names[{variable, spirv::whole}] = module_.name_of(first);
  if (region.slot) {
    module_.decorate(variable, DecorationDescriptorSet, {0});
    module_.decorate(variable, DecorationBinding, {*region.slot});
  }
  return variable;
}

Id Regions::point(Math& m, Region& region, Id element, Id type, Id index) {
  Id& variable = region.views[type];
  if (variable == 0) variable = declare(region, type);
  Words chain{variable};
  if (region.elements != 0) chain.push_back(element != 0 ? element : module_.uint_constant(0));
  if (region.storage != StorageClassWorkgroup) chain.push_back(module_.uint_constant(0));
  chain.push_back(index);
  return m.b.op(OpAccessChain, pointer_type(region.storage, type), chain);
}

Id Regions::bound_size(Math& m, const Region& region, Id element) {
  const Id uint = module_.uint_type();
  if (done_.sizes == 0) {
    done_.sizes = module_.add_variable(
        module_.add(OpTypeArray, 0, {uint, module_.uint_constant(descriptors_)}),
        StorageClassUniformConstant);
  }
  Id index = module_.uint_constant(region.first_descriptor);
  if (element != 0) index = m.op(OpIAdd, index, element);
  return m.b.load(m.b.op(OpAccessChain, module_.pointer_type(StorageClassUniformConstant, uint),
                         {done_.sizes, index}));
}

void Regions::finish() {
  std::set<Id> replaced;
  for (const Region& region : all) {
    replaced.insert(region.variables.begin(), region.variables.end());
    if (region.storage != StorageClassStorageBuffer) continue;
    const auto some = [&](Decoration kind) {
      return std::ranges::any_of(region.variables,
                                 [&](Id old) { return has_anywhere(module_, old, kind); });
    };
    // Views of one binding are now one variable. With `coherent`, another binding may overlap it.
    const bool is_aliased = (some(DecorationAliased) && some(DecorationCoherent)) ||
                            (region.is_written && region.views.size() > 1);
    for (const auto& [type, variable] : region.views) {
      if (is_aliased) module_.decorate(variable, DecorationAliased);
      if (some(DecorationCoherent)) module_.decorate(variable, DecorationCoherent);
      if (some(DecorationVolatile)) module_.decorate(variable, DecorationVolatile);
      if (!region.is_written) module_.decorate(variable, DecorationNonWritable);
    }
  }
  module_.remove_globals(replaced);
  if (variable_.empty()) return;

  const Id pair = module_.intern(OpTypeVector, 0, {module_.uint_type(), 2});
  for (const Region& region : all) {
    if (!has_variable_pointers(region.storage)) continue;
    const Words start{module_.uint_constant(region.number), module_.uint_constant(0)};
    for (const Id variable : region.variables) {
      module_.decorations.erase(variable);
      module_.move_to_end({OpConstantComposite, pair, variable, start});
    }
  }
  for (const Id type : old_pointer_types_) {
    module_.decorations.erase(type);
    module_.edit(type) = {OpTypeVector, 0, type, module_[pair].operands};
  }
  spirv::merge_equal_types(module_);
}

}  // namespace crosskern::gl
