// Follows each pointer into a region, and turns what uses it into accesses to words.
//
// Most pointers come straight from a variable, so that their region is known. Where a pointer can
// be selected, stored or passed on, it becomes a uvec2 of its region's number and its offset. An
// access through such a value tries each region that it might name.
#include <spirv/unified1/GLSL.std.450.h>

#include "emulate/word_access.hpp"
#include "spirv/lowered_access.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Words;

class Lowering {
 public:
  Lowering(Module& module, Regions& regions) : module_(module), regions_(regions) {
    for (Region& region : regions.all) {
      for (const Id variable : region.variables)
        known_[variable] = typed({.storage = region.storage, .region = &region}, variable);
    }
  }

  bool operator()(spirv::Builder& b, const Instruction& in) {
    Math m(module_, b);
    const bool is_chain =
        spirv::is_access_chain(in.op) || in.op == OpPtrAccessChain || in.op == OpCopyObject;
    if (is_chain && is_ours(in[0])) {
      follow(m, in);
    } else if (spirv::is_atomic(in.op) && is_ours(in[0])) {
      const Id result = in_each_region(m, find(m, in[0]), in.type, true, [&](const Pointer& each) {
        return run_atomic(m, regions_, each, in);
      });
      if (in.type != 0) m.replace(in, result);
    } else if (in.op == OpArrayLength && is_ours(in[0])) {
      measure(m, in);
    } else if (in.op >= OpPtrEqual && in.op <= OpPtrDiff && is_ours(in[0])) {
      compare(m, in);
    } else {
      return lower_access(m, in,
                          {[&](Id pointer) { return is_ours(pointer); },
                           [&](Id pointer) { return load(m, pointer); },
                           [&](Id pointer, Id value) { store(m, pointer, value); }});
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_ours(Id value) const {
    return known_.contains(value) || (module_[module_.type_of(value)].op == OpTypePointer &&
                                      regions_.has_variable_pointers(module_.storage(value)));
  }

  // An array of descriptors has its block's layout.
  Pointer typed(Pointer pointer, Id value) {
    pointer.type = module_.pointee(value);
    pointer.layout = &regions_.layout(
        pointer.storage, is_descriptors(pointer) ? module_[pointer.type][0] : pointer.type);
    return pointer;
  }

  [[nodiscard]] bool is_descriptors(const Pointer& pointer) const {
    const Instruction& type = module_[pointer.type];
    return pointer.storage != StorageClassWorkgroup && spirv::is_array(type.op) &&
           (module_.decoration(type[0], DecorationBlock) ||
            module_.decoration(type[0], DecorationBufferBlock));
  }

  Pointer find(Math& m, Id value) {
    if (const auto found = known_.find(value); found != known_.end()) return found->second;
    const Id uint = module_.uint_type();
    return typed({.storage = module_.storage(value),
                  .number = m.b.op(OpCompositeExtract, uint, {value, 0}),
                  .offset = m.b.op(OpCompositeExtract, uint, {value, 1}),
                  .is_aligned = false},
                 value);
  }

  Id number_of(Math& m, const Pointer& pointer) {
    const Id first =
        pointer.region != nullptr ? module_.uint_constant(pointer.region->number) : pointer.number;
    return pointer.element != 0 ? m.op(OpIAdd, first, pointer.element) : first;
  }

  Id as_uint(Math& m, Id index) {
    return m.resize(module_.uint_type(), index, is_signed(module_, m.type(index)));
  }

  // The distance between the elements that a pointer of that type steps through.
  [[nodiscard]] std::uint32_t stride_of(Id value, const Pointer& pointer) const {
    return module_.decoration(module_.type_of(value), DecorationArrayStride)
        .value_or(static_cast<std::uint32_t>(pointer.layout->size));
  }

  void follow(Math& m, const Instruction& in) {
    Pointer pointer = find(m, in[0]);
    std::span indices = std::span(in.operands).subspan(1);
    if (in.op == OpPtrAccessChain) {
      advance(m, pointer, m.resize(module_.uint_type(), in[1], true), stride_of(in[0], pointer));
      indices = indices.subspan(1);
    }
    for (const Id index : indices) {
      if (is_descriptors(pointer)) {
        pointer.element = as_uint(m, index);
        pointer.type = module_[pointer.type][0];
        continue;
      }
      const auto constant = module_.integer(index);
      if (!constant) advance(m, pointer, as_uint(m, index), pointer.layout->stride);
      pointer = part_of(module_, pointer, static_cast<std::uint32_t>(constant.value_or(0)));
    }
    known_[in.result] = pointer;
    if (regions_.has_variable_pointers(module_.storage(in.result))) {
      m.b.define(in.result, OpCompositeConstruct, in.type,
                 {number_of(m, pointer), offset_of(m, pointer)});
    }
  }

  // Runs `access` with the pointer's region known, and returns its result, which has that type.
  Id in_each_region(Math& m, const Pointer& pointer, Id type, bool writes,
                    const std::function<Id(const Pointer&)>& access) {
    if (pointer.region != nullptr) return access(pointer);
    const Id number = number_of(m, pointer);
    const Id result = type == 0 ? 0 : module_.add_variable(type, StorageClassPrivate);
    if (result != 0) m.b.store(result, module_.intern(OpConstantNull, type, {}));
    for (Region& region : regions_.all) {
      if (region.storage != pointer.storage || (writes && !region.is_written)) continue;
      // OpenGL picks a descriptor only by an index that all invocations share.
      for (std::uint32_t i = 0; i < std::max(region.elements, 1U); ++i) {
        Pointer each = pointer;
        each.region = &region;
        each.element = module_.uint_constant(i);
        m.b.when(m.test_with(OpIEqual, number, region.number + i), [&] {
          const Id value = access(each);
          if (result != 0) m.b.store(result, value);
          return Id{0};
        });
      }
    }
    return result == 0 ? 0 : m.b.load(result);
  }

  Id load(Math& m, Id from) {
    return in_each_region(m, find(m, from), module_.pointee(from), false,
                          [&](const Pointer& each) { return load_words(m, regions_, each); });
  }

  void store(Math& m, Id to, Id value) {
    in_each_region(m, find(m, to), 0, true, [&](const Pointer& each) {
      store_words(m, regions_, each, value);
      return Id{0};
    });
  }

  void measure(Math& m, const Instruction& in) {
    const Pointer array = part_of(module_, find(m, in[0]), in[1]);
    const Id size = in_each_region(m, array, module_.uint_type(), false, [&](const Pointer& each) {
      return regions_.bound_size(m, *each.region, each.element);
    });
    const Id start = offset_of(m, array);
    const Id bytes = m.op(OpISub, m.glsl(GLSLstd450UMax, {size, start}), start);
    m.replace(in, m.with(OpUDiv, bytes, array.layout->stride));
  }

  void compare(Math& m, const Instruction& in) {
    const Pointer left = find(m, in[0]);
    const Pointer right = find(m, in[1]);
    const Id distance = m.op(OpISub, offset_of(m, left), offset_of(m, right));
    if (in.op == OpPtrDiff) {
      const Id bytes = m.b.cast(module_.integers_like(in.type, 32, true), distance);
      m.replace(in, m.resize(in.type, m.with(OpSDiv, bytes, stride_of(in[0], left)), true));
      return;
    }
    const Id regions = m.op(OpBitwiseXor, number_of(m, left), number_of(m, right));
    m.replace(in, m.test_with(in.op == OpPtrEqual ? OpIEqual : OpINotEqual,
                              m.op(OpBitwiseOr, regions, distance), 0));
  }

  Module& module_;
  Regions& regions_;
  std::map<Id, Pointer> known_;
};

}  // namespace

void store_as_words(Module& module, const WordsOptions& options, Emulated& done) {
  Regions regions(module, options, done);
  module.capabilities.erase(CapabilityVariablePointers);
  module.capabilities.erase(CapabilityVariablePointersStorageBuffer);
  if (regions.all.empty() && !done.features.contains(Feature::variable_pointers)) return;
  // A binding in the older style becomes one of the StorageBuffer class.
  if (module.version < spirv::version_1_3)
    module.extensions.insert("SPV_KHR_storage_buffer_storage_class");
  Lowering lowering(module, regions);
  spirv::Builder::rewrite(module, std::ref(lowering));
  regions.finish();
}

}  // namespace crosskern::gl
