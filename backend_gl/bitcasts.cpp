#include "bitcasts.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/builder.hpp"
#include "spirv/math.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

class Regrouper {
 public:
  Regrouper(Module& module, Builder& builder) : module_(module), b_(builder) {}

  void replace(const Instruction& in) {
    const Id from = module_.scalar_type(module_.type_of(in[0])).result;
    const Id to = module_.scalar_type(in.type).result;
    const Words given = components(in[0]);
    Words parts;
    if (width(from) > width(to)) {
      for (const Id wide : given) split(wide, to, parts);
    } else {
      const std::size_t each = width(to) / width(from);
      for (std::size_t i = 0; i < given.size(); i += each)
        parts.push_back(join(std::span(given).subspan(i, each), to));
    }
    b_.define(in.result, parts.size() == 1 ? spv::OpCopyObject : spv::OpCompositeConstruct, in.type,
              parts);
  }

 private:
  std::uint32_t width(Id scalar) const { return module_[scalar][0]; }
  Id unsigned_like(Id scalar) { return module_.intern(spv::OpTypeInt, 0, {width(scalar), 0}); }
  Id pair() { return module_.intern(spv::OpTypeVector, 0, {module_.uint_type(), 2}); }
  // A driver without 64-bit integers still has doubles.
  bool is_double_and_word(Id wide, Id narrow) const {
    return module_[wide].op == spv::OpTypeFloat && width(wide) == 64 && width(narrow) == 32;
  }

  Words components(Id value) { return spirv::Math(module_, b_).components(value); }

  void split(Id value, Id narrow, Words& parts) {
    const Id wide = module_.type_of(value);
    if (is_double_and_word(wide, narrow)) {
      for (const Id word : components(b_.glsl(GLSLstd450UnpackDouble2x32, pair(), {value})))
        parts.push_back(b_.cast(narrow, word));
      return;
    }
    const Id bits = b_.cast(unsigned_like(wide), value);
    for (std::uint32_t shift = 0; shift < width(wide); shift += width(narrow)) {
      const Id shifted = b_.op(spv::OpShiftRightLogical, unsigned_like(wide),
                               {bits, module_.uint_constant(shift)});
      parts.push_back(b_.cast(narrow, b_.op(spv::OpUConvert, unsigned_like(narrow), {shifted})));
    }
  }

  Id join(std::span<const Id> parts, Id wide) {
    const Id narrow = module_.type_of(parts[0]);
    Words bits;
    for (const Id part : parts) bits.push_back(b_.cast(unsigned_like(narrow), part));
    if (is_double_and_word(wide, narrow))
      return b_.glsl(GLSLstd450PackDouble2x32, wide,
                     {b_.op(spv::OpCompositeConstruct, pair(), bits)});
    const Id type = unsigned_like(wide);
    Id all = 0;
    for (std::uint32_t i = 0; i < bits.size(); ++i) {
      const Id shifted = b_.op(
          spv::OpShiftLeftLogical, type,
          {b_.op(spv::OpUConvert, type, {bits[i]}), module_.uint_constant(i * width(narrow))});
      all = i == 0 ? shifted : b_.op(spv::OpBitwiseOr, type, {all, shifted});
    }
    return b_.cast(wide, all);
  }

  Module& module_;
  Builder& b_;
};

}  // namespace

void regroup_bitcasts(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpBitcast) return false;
    const Id from = module.type_of(in[0]);
    // SPIRV-Cross has packFloat2x16 and its reverse.
    const auto is_half_pair = [&](Id halves, Id word) {
      return module.scalar_type(halves).op == spv::OpTypeFloat && word == module.uint_type();
    };
    return module.width(from) != module.width(in.type) && !is_half_pair(from, in.type) &&
           !is_half_pair(in.type, from);
  };
  Builder::replace_each(
      module, wanted, [&](Builder& b, const Instruction& in) { Regrouper(module, b).replace(in); });
}

}  // namespace crosskern::gl
