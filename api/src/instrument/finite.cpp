#include <spirv/unified1/GLSL.std.450.h>

#include "instrument/passes.hpp"
#include "program/reflect.hpp"
#include "spirv/layout.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;

constexpr std::uint32_t most_array_elements = 256;  // Of an array that is stored in one piece.

class FiniteChecker {
 public:
  FiniteChecker(Runtime& runtime, const spirv::Values& values)
      : runtime_(runtime), module_(runtime.module), values_(values) {}

  bool operator()(Builder& b, const Instruction& in) {
    Site site{.kind = Finding::Kind::non_finite, .dimensions = 0, .is_signed = true};
    Id index = runtime_.number(0);
    if (in.op == spv::OpImageWrite) {
      const Instruction image = module_[module_.type_of(in[0])];
      const auto format = from_spirv_format(image[6]);
      site.variable = values_.image_name(in[0]);
      site.dimensions = spirv::coordinate_count(image);
      const bool is_packed = !format || describe(*format).packed;
      check(b, in[2], {site, in.place, in[1]}, is_packed ? 4 : describe(*format).channels);
    } else if (in.op == spv::OpStore && (module_.storage(in[0]) == spv::StorageClassStorageBuffer ||
                                         module_.storage(in[0]) == spv::StorageClassUniform)) {
      const spirv::Values::Path path = values_.path(in[0]);
      site.variable = values_.name(path, path.indices.size());
      Id type = module_.pointee(path.root);
      for (std::size_t i = 0; i < path.indices.size();
           type = element_type(module_, type, path.indices[i++])) {
        if (i == 0 || site.dimensions != 0 || !spirv::is_array(module_[type].op)) continue;
        index = path.indices[i];
        site.dimensions = 1;
      }
      check(b, in[1], {site, in.place, index}, most_array_elements);
    }
    return false;
  }

 private:
  struct Store {
    const Site& site;
    spirv::Place place;
    Id index;
  };

  void check(Builder& b, Id value, const Store& store, std::uint32_t most_parts) {
    const Instruction type = module_[module_.type_of(value)];
    if (type.op == spv::OpTypeFloat) return check_number(b, value, type[0], store);
    const bool is_struct = type.op == spv::OpTypeStruct;
    std::uint32_t count = is_struct ? static_cast<std::uint32_t>(type.operands.size()) : 0;
    if (type.op == spv::OpTypeVector || type.op == spv::OpTypeMatrix) count = type[1];
    if (type.op == spv::OpTypeArray) count = spirv::array_length(module_, type.result);
    for (std::uint32_t i = 0; i < std::min(count, most_parts); ++i) {
      check(b, b.op(spv::OpCompositeExtract, type[is_struct ? i : 0], {value, i}), store,
            most_array_elements);
    }
  }

  void check_number(Builder& b, Id value, std::uint32_t width, const Store& store) {
    const Id uint = module_.uint_type();
    if (width == 16)
      value = b.op(spv::OpFConvert, module_.intern(spv::OpTypeFloat, 0, {32}), {value});
    const Id bits = width == 64
                        ? b.op(spv::OpCompositeExtract, uint,
                               {b.glsl(GLSLstd450UnpackDouble2x32,
                                       module_.intern(spv::OpTypeVector, 0, {uint, 2}), {value}),
                                1})
                        : b.op(spv::OpBitcast, uint, {value});
    runtime_.call(b, "require_finite",
                  {runtime_.number(runtime_.add_site(store.site, store.place)), bits,
                   runtime_.number(width == 64 ? 0x7ff00000 : 0x7f800000),
                   runtime_.to_uvec3(b, store.index, 0)});
  }

  Runtime& runtime_;
  spirv::Module& module_;
  const spirv::Values& values_;
};

}  // namespace

void check_finite(Runtime& runtime, const spirv::Values& values) {
  Builder::rewrite(runtime.module, FiniteChecker(runtime, values));
}

}  // namespace crosskern::detail
