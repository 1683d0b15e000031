#include <algorithm>

#include "instrument/passes.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using Kind = Finding::Kind;

enum class Mode : std::uint8_t { report_all, guard_local_arrays };

class BoundsChecker {
 public:
  BoundsChecker(Runtime& runtime, const spirv::Values& values, const LoopAnalysis& analysis,
                bool robust, Mode mode)
      : runtime_(runtime),
        module_(runtime.module),
        values_(values),
        maxima_(analysis.maxima),
        robust_(robust),
        mode_(mode) {}

  bool operator()(Builder& b, const Instruction& in) {
    if (mode_ == Mode::guard_local_arrays && !is_local_access(in)) return false;
    if (spirv::is_access_chain(in.op))
      return !values_.stays_in_sight(in.result) && clamp_chain(b, in);
    if (spirv::is_atomic(in.op) && values_.definition(in[0]).op == spv::OpImageTexelPointer) {
      const Instruction& texel = values_.definition(in[0]);
      const std::string name = values_.name(values_.path(texel[0]), 0);
      return guard(b, in, in_image(b, in, b.load(texel[0]), texel[1], name, "atomic on"));
    }
    if (spirv::is_atomic(in.op)) return guard(b, in, in_arrays(b, in, "atomic on"));
    switch (in.op) {
      case spv::OpLoad: return guard(b, in, in_arrays(b, in, "read of"));
      case spv::OpStore: return guard(b, in, in_arrays(b, in, "write to"));
      case spv::OpImageRead:
        return guard(b, in, in_image(b, in, in[0], in[1], values_.image_name(in[0]), "read of"));
      case spv::OpImageWrite:
        return guard(b, in, in_image(b, in, in[0], in[1], values_.image_name(in[0]), "write to"));
      case spv::OpVectorExtractDynamic: return guard(b, in, in_vector(b, in));
      case spv::OpVectorInsertDynamic: return keep_vector(b, in);
      case spv::OpImageFetch: {
        const Id inside =
            in_image(b, in, in[0], fetched_texel(b, in), values_.image_name(in[0]), "fetch from");
        return !robust_ && guard(b, in, inside);
      }
      default: return false;
    }
  }

 private:
  bool is_local_access(const Instruction& in) const {
    if (in.op != spv::OpLoad && in.op != spv::OpStore && !spirv::is_atomic(in.op) &&
        !spirv::is_access_chain(in.op)) {
      return false;
    }
    const spv::StorageClass storage = module_.storage(in[0]);
    return storage == spv::StorageClassWorkgroup || spirv::is_local(storage);
  }

  // Runs the access only if `inside` holds. Otherwise its result is zero.
  bool guard(Builder& b, const Instruction& in, Id inside) {
    if (inside == 0) return false;
    b.when(
        inside, [&] { return b.op(in.op, in.type, in.operands); }, in.result);
    return true;
  }

  // Whether index number `depth` of the path is in range, or 0 if it must be.
  Id check_index(Builder& b, const spirv::Values::Path& path, std::size_t depth, spirv::Place place,
                 const char* action) {
    Id type = module_.pointee(path.root);
    Id parent = 0;
    for (std::size_t i = 0; i < depth; ++i)
      type = element_type(module_, parent = type, path.indices[i]);
    const Id index = path.indices[depth];
    const Instruction composite = module_[type];
    Id bound = 0;
    if (composite.op == spv::OpTypeRuntimeArray) {
      if (parent == 0) return 0;  // An unsized array of resources.
      bound = unsized_length(b, path, depth, parent);
    } else if (composite.op == spv::OpTypeArray || composite.op == spv::OpTypeVector ||
               composite.op == spv::OpTypeMatrix) {
      const std::uint32_t length =
          composite.op == spv::OpTypeArray ? spirv::array_length(module_, type) : composite[1];
      if (maxima_.contains(index) && maxima_.at(index) < length) return 0;
      bound = runtime_.number(length);
      // Where uniforms alone decide many branches, the driver that needs these guards compiles the
      // shader again for each dispatch, and never frees it.
      if (spirv::Math m(module_, b); mode_ == Mode::guard_local_arrays) bound = conceal(m, bound);
    } else {
      return 0;
    }
    const std::uint32_t site =
        runtime_.add_site({.variable = values_.name(path, depth),
                           .text = action,
                           .is_signed = module_[module_.type_of(index)][1] != 0},
                          place);
    return in_extent(b, site, index, bound);
  }

  // For a vector that is a value, and so has no pointer.
  Id in_vector(Builder& b, const Instruction& in) {
    const Id index = in.operands.back();
    const std::uint32_t length = module_[module_.type_of(in[0])][1];
    if (maxima_.contains(index) && maxima_.at(index) < length) return 0;
    const Instruction& source = values_.definition(in[0]);
    const std::string name = source.op == spv::OpLoad ? values_.name(values_.path(source[0]), 0)
                                                      : module_.name_of(in[0]);
    const std::uint32_t site =
        runtime_.add_site({.variable = name.empty() ? "a vector" : name,
                           .text = in.op == spv::OpVectorExtractDynamic ? "read of" : "write to",
                           .is_signed = module_[module_.type_of(index)][1] != 0},
                          in.place);
    return in_extent(b, site, index, runtime_.number(length));
  }

  bool keep_vector(Builder& b, const Instruction& in) {
    const Id inside = in_vector(b, in);
    if (inside == 0) return false;
    const Id type = module_.type_of(in[2]);
    const Id index =
        b.op(spv::OpSelect, type, {inside, in[2], module_.intern(spv::OpConstantNull, type, {})});
    const Id number = module_.type_of(in[1]);
    const Id value = b.op(spv::OpSelect, number,
                          {inside, in[1], b.op(spv::OpCompositeExtract, number, {in[0], 0})});
    b.define(in.result, in.op, in.type, {in[0], value, index});
    return true;
  }

  Id unsized_length(Builder& b, const spirv::Values::Path& path, std::size_t depth, Id block_type) {
    const Id uint = module_.uint_type();
    Id block = path.root;
    if (depth > 1) {  // In an array of blocks, whose own index is checked apart.
      Id which = runtime_.to_uint(b, path.indices[0]);
      if (const std::uint32_t count = spirv::array_length(module_, module_.pointee(block))) {
        which = b.op(spv::OpUMod, uint, {which, runtime_.number(count)});
      }
      block = b.op(spv::OpAccessChain, module_.pointer_type(module_.storage(block), block_type),
                   {block, which});
      if (module_.decoration(path.indices[0], spv::DecorationNonUniform))
        module_.decorate(block, spv::DecorationNonUniform);
    }
    return b.op(spv::OpArrayLength, uint,
                {block, static_cast<std::uint32_t>(*module_.integer(path.indices[depth - 1]))});
  }

  Id in_arrays(Builder& b, const Instruction& in, const char* action) {
    if (!spirv::is_access_chain(values_.definition(in[0]).op)) return 0;
    const spirv::Values::Path path = values_.path(in[0]);
    // Indices of the chains that clamp_chain() has seen are already safe.
    Id clamped = in[0];
    while (clamped != path.root && values_.stays_in_sight(clamped))
      clamped = values_.definition(clamped)[0];
    Id inside = 0;
    for (std::size_t depth = values_.path(clamped).indices.size(); depth < path.indices.size();
         ++depth) {
      const Id each = check_index(b, path, depth, in.place, action);
      inside = inside == 0 || each == 0
                   ? inside + each
                   : b.op(spv::OpLogicalAnd, module_.bool_type(), {inside, each});
    }
    return inside;
  }

  // Where the access itself cannot be guarded, an index that is out of range becomes 0.
  bool clamp_chain(Builder& b, const Instruction& in) {
    const spirv::Values::Path path = values_.path(in.result);
    spirv::Words operands = in.operands;
    for (std::size_t i = 1; i < operands.size(); ++i) {
      const Id inside =
          check_index(b, path, path.indices.size() - (operands.size() - i), in.place, "use of");
      if (inside == 0) continue;
      const Id type = module_.type_of(in[i]);
      operands[i] =
          b.op(spv::OpSelect, type, {inside, in[i], module_.intern(spv::OpConstantNull, type, {})});
      if (module_.decoration(in[i], spv::DecorationNonUniform))
        module_.decorate(operands[i], spv::DecorationNonUniform);
    }
    b.define(in.result, in.op, in.type, operands);
    return true;
  }

  Id fetched_texel(Builder& b, const Instruction& in) {
    const std::uint32_t mask = in.operands.size() > 2 ? in[2] : 0;
    if ((mask &
         (std::uint32_t{spv::ImageOperandsConstOffsetMask} | spv::ImageOperandsOffsetMask)) == 0)
      return in[1];
    const Id type = module_.type_of(in[1]);
    Id offset = in[(mask & spv::ImageOperandsLodMask) != 0 ? 4 : 3];
    if (module_[module_.type_of(in[0])][3] != 0) {  // A layer has no offset.
      const Id number = module_.scalar_type(module_.type_of(offset)).result;
      offset = b.op(spv::OpCompositeConstruct,
                    module_.intern(spv::OpTypeVector, 0, {number, module_[type][1]}),
                    {offset, module_.intern(spv::OpConstantNull, number, {})});
    }
    return b.op(spv::OpIAdd, type, {in[1], offset});
  }

  // The bounds of a texel's coordinates. A level that the image lacks has no texels.
  Id image_size(Builder& b, const Instruction& in, Id image, const Instruction& type) {
    module_.capabilities.insert(spv::CapabilityImageQuery);
    const Id number = module_.intern(spv::OpTypeInt, 0, {32, 1});
    const auto vector = [&](std::uint32_t count) {
      return count == 1 ? number : module_.intern(spv::OpTypeVector, 0, {number, count});
    };
    const auto constant = [&](std::uint32_t n) {
      return module_.intern(spv::OpConstant, number, {n});
    };
    const Id sides = vector(spirv::coordinate_count(type));
    if (type[1] == spv::DimCube) {
      const Id size = b.op(spv::OpImageQuerySize, vector(2 + type[3]), {image});
      const Id side = b.op(spv::OpCompositeExtract, number, {size, 0});
      const Id cubes =
          type[3] != 0 ? b.op(spv::OpCompositeExtract, number, {size, 2}) : constant(1);
      return b.op(spv::OpCompositeConstruct, sides,
                  {side, side, b.op(spv::OpIMul, number, {cubes, constant(6)})});
    }
    if (in.op != spv::OpImageFetch || type[1] == spv::DimBuffer)
      return b.op(spv::OpImageQuerySize, sides, {image});
    const bool has_level = in.operands.size() > 2 && (in[2] & spv::ImageOperandsLodMask) != 0;
    if (!has_level || module_.integer(in[3]) == 0)
      return b.op(spv::OpImageQuerySizeLod, sides, {image, constant(0)});
    const Id level = b.op(spv::OpCompositeExtract, module_.intern(spv::OpTypeInt, 0, {32, 0}),
                          {runtime_.to_uvec3(b, in[3], 0), 0});
    const Id exists = b.op(spv::OpULessThan, module_.bool_type(),
                           {level, b.op(spv::OpImageQueryLevels, number, {image})});
    const Id one = b.op(spv::OpSelect, number, {exists, constant(1), constant(0)});
    const Id size =
        b.op(spv::OpImageQuerySizeLod, sides, {image, b.op(spv::OpIMul, number, {level, one})});
    const std::vector<Id> ones(spirv::coordinate_count(type), one);
    return b.op(spv::OpIMul, sides,
                {size, ones.size() == 1 ? one : b.op(spv::OpCompositeConstruct, sides, ones)});
  }

  Id in_image(Builder& b, const Instruction& in, Id image, Id texel, const std::string& name,
              const char* action) {
    const Instruction type = module_[module_.type_of(image)];
    if ((type[1] > spv::DimCube && type[1] != spv::DimBuffer) || type[4] != 0) return 0;
    const std::uint32_t dimensions = spirv::coordinate_count(type);
    const bool is_fetch = in.op == spv::OpImageFetch;
    const Id size = image_size(b, in, image, type);
    const std::uint32_t site =
        runtime_.add_site({.kind = is_fetch ? Kind::out_of_range_fetch : Kind::out_of_range,
                           .variable = name,
                           .text = action,
                           .dimensions = dimensions,
                           .is_signed = true},
                          in.place);
    return in_extent(b, site, texel, size);
  }

  Id in_extent(Builder& b, std::uint32_t site, Id index, Id bound) {
    const Id flag = module_.bool_type();
    const Id at = runtime_.to_uvec3(b, index, 0);
    const Id size = runtime_.to_uvec3(b, bound, 1);
    const Id outside = b.op(spv::OpAny, flag,
                            {b.op(spv::OpUGreaterThanEqual,
                                  module_.intern(spv::OpTypeVector, 0, {flag, 3}), {at, size})});
    if (mode_ == Mode::report_all) runtime_.note(b, "note", site, {outside, at, size});
    return b.op(spv::OpLogicalNot, flag, {outside});
  }

  Runtime& runtime_;
  spirv::Module& module_;
  const spirv::Values& values_;
  const std::unordered_map<Id, std::uint64_t>& maxima_;
  bool robust_;
  Mode mode_;
};

}  // namespace

void check_bounds(Runtime& runtime, const spirv::Values& values, const LoopAnalysis& analysis,
                  bool robust) {
  Builder::rewrite(runtime.module,
                   BoundsChecker(runtime, values, analysis, robust, Mode::report_all));
}

void guard_local_arrays(spirv::Module& module) {
  LogLayout unused;
  Runtime runtime(module, unused);
  const LoopAnalysis analysis = analyze_loops(module);
  const spirv::Values values(module);
  Builder::rewrite(module,
                   BoundsChecker(runtime, values, analysis, true, Mode::guard_local_arrays));
}

}  // namespace crosskern::detail
