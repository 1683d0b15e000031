// A number that fills its words is stored plainly. One that shares a word is stored with two
// atomics, which clear and set only its own bits, so that a neighbour's store is never lost.
//
// A binding of narrow numbers may end inside a word. OpenGL is given that word whole, so the bytes
// past the end are guarded here.
#include "emulate/word_access.hpp"

#include "spirv/layout.hpp"
#include "support/fail.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Words;

std::uint32_t parts_in(const Member& layout) {
  return layout.shape == Member::Shape::structure
             ? static_cast<std::uint32_t>(layout.members.size())
             : layout.count;
}

std::uint64_t numbers_in(const Member& layout) {
  std::uint64_t count = layout.members.empty() ? 1 : 0;
  for (const Member& part : layout.members) count += numbers_in(part);
  return count * std::max(layout.count, 1U);
}

class Accessor {
 public:
  Accessor(Math& math, Regions& regions, const Pointer& start)
      : m_(math), module_(math.module), regions_(regions), start_(start) {}

  Id load(const Pointer& pointer) {
    if (pointer.layout->shape == Member::Shape::scalar) return load_number(pointer);
    if (is_long(pointer)) {
      const Id copy = module_.add_variable(pointer.type, StorageClassPrivate);
      for_each_element(pointer, copy, [&](const Pointer& element, Id in_copy) {
        m_.b.store(in_copy, load_words(m_, regions_, element));
      });
      return m_.b.load(copy);
    }
    Words parts;
    for (std::uint32_t i = 0; i < parts_in(*pointer.layout); ++i)
      parts.push_back(load(part_of(module_, pointer, i)));
    return m_.b.op(OpCompositeConstruct, pointer.type, parts);
  }

  void store(Id value) {
    gather(start_, value);
    const auto write_all = [&] {
      for (const auto& [fixed, piece] : pieces_) write(fixed, piece);
      return Id{0};
    };
    if (may_end_inside_word()) {
      m_.b.when(is_inside(), write_all);
    } else {
      write_all();
    }
  }

 private:
  // Bits to store. Unless the access is aligned, they start at bit 0 and are yet to be shifted.
  struct Piece {
    Id bits = 0;
    std::uint32_t mask = 0;
  };

  // Written out, such an array would take a driver many seconds to compile.
  [[nodiscard]] bool is_long(const Pointer& pointer) const {
    constexpr std::uint64_t most_written_out = 32;
    return regions_.may_add_loops && pointer.layout->shape == Member::Shape::array &&
           numbers_in(*pointer.layout) > most_written_out;
  }

  // A loop over an array, and over a variable of its type.
  void for_each_element(const Pointer& array, Id variable,
                        const std::function<void(const Pointer&, Id)>& visit) {
    const Id zero = module_.uint_constant(0);
    const Id count = m_.b.opaque(module_.uint_constant(array.layout->count));
    m_.b.count(zero, count, module_.uint_constant(1), [&](Id i) {
      Pointer element = part_of(module_, array, 0);
      advance(m_, element, i, array.layout->stride);
      visit(element, m_.b.op(OpAccessChain, module_.pointer_type(StorageClassPrivate, element.type),
                             {variable, i}));
    });
  }

  [[nodiscard]] bool may_end_inside_word() const {
    return start_.region->is_narrow && start_.region->size == 0;
  }

  Id is_inside() {
    if (inside_ == 0) {
      Pointer last = start_;
      last.fixed += static_cast<std::uint32_t>(start_.layout->size) - 1;
      inside_ = m_.test(OpULessThan, offset_of(m_, last),
                        regions_.bound_size(m_, *start_.region, start_.element));
    }
    return inside_;
  }

  Id bytes_to(std::uint32_t fixed) {
    Pointer pointer = start_;
    pointer.fixed = fixed;
    return offset_of(m_, pointer);
  }

  Id word_at(std::uint32_t fixed) {
    Id index = module_.uint_constant(fixed / 4);
    if (!start_.is_aligned) {
      index = m_.with(OpShiftRightLogical, bytes_to(fixed), 2);
    } else if (start_.offset != 0) {
      // A negative constant index stays negative, so that it still cancels a part of the offset.
      index = m_.with(OpIAdd, m_.with(OpShiftRightLogical, start_.offset, 2),
                      static_cast<std::int32_t>(fixed) >> 2);
    }
    return regions_.point(m_, *start_.region, start_.element, module_.uint_type(), index);
  }

  Id shift_at(std::uint32_t fixed) {
    if (start_.is_aligned) return module_.uint_constant(fixed % 4 * 8);
    return m_.with(OpShiftLeftLogical, m_.with(OpBitwiseAnd, bytes_to(fixed), 3), 3);
  }

  Id read(std::uint32_t fixed) {
    Id& word = words_[start_.is_aligned ? fixed & ~3U : fixed];
    if (word == 0) word = m_.b.load(word_at(fixed));
    return word;
  }

  Id pair_of(Id type) { return module_.intern(OpTypeVector, 0, {type, 2}); }

  // A module that only stores narrow numbers has not declared that it computes with them.
  void allow(const Instruction& number) { module_.capabilities.insert(capability_for(number)); }

  Id load_number(const Pointer& pointer) {
    const Instruction& type = module_[pointer.type];
    Id bits = read(pointer.fixed);
    if (type.op == OpTypeBool) return m_.b.convert(pointer.type, bits);
    if (type[0] == 64) bits = m_.compose({bits, read(pointer.fixed + 4)});
    if (type[0] >= 32) return m_.b.cast(pointer.type, bits);
    allow(type);
    bits = m_.op(OpShiftRightLogical, bits, shift_at(pointer.fixed));
    if (may_end_inside_word()) bits = m_.select(is_inside(), bits, module_.uint_constant(0));
    if (type.op == OpTypeInt)
      return m_.resize(pointer.type, bits, is_signed(module_, pointer.type));
    return m_.b.op(OpCompositeExtract, pointer.type, {m_.b.cast(pair_of(pointer.type), bits), 0});
  }

  void gather(const Pointer& pointer, Id value) {
    if (is_long(pointer)) {
      const Id copy = module_.add_variable(pointer.type, StorageClassPrivate);
      m_.b.store(copy, value);
      for_each_element(pointer, copy, [&](const Pointer& element, Id in_copy) {
        store_words(m_, regions_, element, m_.b.load(in_copy));
      });
      return;
    }
    if (pointer.layout->shape != Member::Shape::scalar) {
      for (std::uint32_t i = 0; i < parts_in(*pointer.layout); ++i) {
        const Pointer part = part_of(module_, pointer, i);
        gather(part, m_.b.op(OpCompositeExtract, part.type, {value, i}));
      }
      return;
    }
    const Instruction& type = module_[pointer.type];
    const Id uint = module_.uint_type();
    if (type.op == OpTypeBool || type[0] >= 32) {
      const Id bits = type.op == OpTypeBool
                          ? m_.b.convert(uint, value)
                          : m_.b.cast(type[0] == 64 ? pair_of(uint) : uint, value);
      std::uint32_t fixed = pointer.fixed;
      for (const Id word : m_.components(bits))
        pieces_[std::exchange(fixed, fixed + 4)] = {word, ~0U};
      return;
    }
    allow(type);
    Piece piece{.mask = (1U << type[0]) - 1};
    piece.bits = type.op == OpTypeInt
                     ? m_.resize(uint, value, false)
                     : m_.b.cast(uint, m_.compose({value, module_.splat(pointer.type, 0)}));
    if (!start_.is_aligned) {
      pieces_[pointer.fixed] = piece;
      return;
    }
    Piece& word = pieces_[pointer.fixed & ~3U];
    const Id shifted = m_.op(OpShiftLeftLogical, piece.bits, shift_at(pointer.fixed));
    word.bits = word.bits == 0 ? shifted : m_.op(OpBitwiseOr, word.bits, shifted);
    word.mask |= piece.mask << pointer.fixed % 4 * 8;
  }

  void write(std::uint32_t fixed, Piece piece) {
    if (piece.mask == ~0U) return m_.b.store(word_at(fixed), piece.bits);
    const Id shift = shift_at(fixed);
    const Id bits = m_.op(OpShiftLeftLogical, piece.bits, shift);
    const Id mask = m_.op(OpShiftLeftLogical, module_.uint_constant(piece.mask), shift);
    const Id uint = module_.uint_type();
    const Id scope = module_.uint_constant(ScopeDevice);
    const Id relaxed = module_.uint_constant(MemorySemanticsMaskNone);
    // The bits that stay set are never cleared, so that storing what is there changes nothing.
    const Id kept = m_.op(OpBitwiseOr, m_.b.op(OpNot, uint, {mask}), bits);
    m_.b.op(OpAtomicAnd, uint, {word_at(fixed), scope, relaxed, kept});
    m_.b.op(OpAtomicOr, uint, {word_at(fixed), scope, relaxed, bits});
  }

  Math& m_;
  spirv::Module& module_;
  Regions& regions_;
  const Pointer& start_;
  Id inside_ = 0;
  std::map<std::uint32_t, Id> words_;  // By their fixed offsets, as are the pieces.
  std::map<std::uint32_t, Piece> pieces_;
};

}  // namespace

Pointer part_of(const spirv::Module& module, Pointer pointer, std::uint32_t index) {
  const Member& whole = *pointer.layout;
  const bool is_struct = whole.shape == Member::Shape::structure;
  pointer.type = module[pointer.type][is_struct ? index : 0];
  pointer.layout = &whole.members[is_struct ? index : 0];
  pointer.fixed += is_struct ? pointer.layout->offset : index * whole.stride;
  return pointer;
}

void advance(Math& m, Pointer& pointer, Id steps, std::uint32_t stride) {
  const Id bytes = m.with(OpIMul, steps, stride);
  pointer.offset = pointer.offset == 0 ? bytes : m.op(OpIAdd, pointer.offset, bytes);
  pointer.is_aligned = pointer.is_aligned && stride % 4 == 0;
}

Id offset_of(Math& m, const Pointer& pointer) {
  if (pointer.offset == 0) return m.module.uint_constant(pointer.fixed);
  return pointer.fixed == 0 ? pointer.offset : m.with(OpIAdd, pointer.offset, pointer.fixed);
}

Id load_words(Math& math, Regions& regions, const Pointer& pointer) {
  return Accessor(math, regions, pointer).load(pointer);
}

void store_words(Math& math, Regions& regions, const Pointer& pointer, Id value) {
  Accessor(math, regions, pointer).store(value);
}

// GLSL's atomics work in the memory's own type. A buffer can be declared again with another, and
// shared memory cannot.
Id run_atomic(Math& m, Regions& regions, const Pointer& pointer, const Instruction& in) {
  const Instruction& own = m.module[pointer.type];
  const bool is_shared = pointer.storage == StorageClassWorkgroup;
  const bool needs_own_type = own.op == OpTypeFloat || own[0] == 64;
  if (needs_own_type && is_shared) {
    support::fail(Errc::unsupported,
                  "{}: on OpenGL, crosskern lacks atomics on floats and 64-bit integers in shared "
                  "memory that it emulates",
                  m.module.locate(in.place));
  }
  const bool compares_signed = in.op == OpAtomicSMin || in.op == OpAtomicSMax;
  const Id type =
      needs_own_type || (compares_signed && !is_shared) ? pointer.type : m.module.uint_type();
  Words operands = in.operands;
  operands[0] = regions.point(m, *pointer.region, pointer.element, type,
                              m.with(OpUDiv, offset_of(m, pointer), own[0] / 8));
  for (Id& value : std::span(operands).subspan(in.op == OpAtomicCompareExchange ? 4 : 3))
    value = m.b.cast(type, value);
  const Id result = m.b.op(in.op, in.type == 0 ? 0 : type, operands);
  return in.type == 0 ? 0 : m.b.cast(in.type, result);
}

}  // namespace crosskern::gl
