#include "matrices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "backend/quirks.hpp"
#include "spirv/layout.hpp"
#include "spirv/newer.hpp"
#include "traits.hpp"

namespace crosskern::vulkan {
namespace {

using spirv::Instruction;
using spirv::Module;

constexpr auto op_matrix_type = static_cast<spv::Op>(4456);
constexpr auto op_matrix_product = static_cast<spv::Op>(4459);

// VkComponentTypeKHR counts floats from 16 bits, then signed and unsigned integers from 8.
constexpr std::uint32_t first_signed = 3;
constexpr std::uint32_t first_unsigned = 7;
constexpr std::uint32_t bfloat16 = 1000141000;

// The first three are also SPIR-V's uses of a matrix.
enum Role : std::uint8_t { role_a, role_b, role_c, role_result };

struct Matrix {
  Matrix(const Module& module, const Instruction& type)
      : component(module[type[0]]),
        name(spirv::type_name(module, type[0])),
        scope(module.integer(type[1]).value_or(0)),
        rows(module.integer(type[2]).value_or(0)),
        columns(module.integer(type[3]).value_or(0)),
        use(static_cast<Role>(module.integer(type[4]).value_or(0))) {}

  // A product takes its integers' signs from the instruction, so only widths are compared.
  [[nodiscard]] bool holds(std::uint32_t type) const {
    const auto step = static_cast<std::uint32_t>(std::countr_zero(component[0] / 8));
    if (spirv::is_bfloat16(component)) return type == bfloat16;
    if (component.op == spv::OpTypeFloat) return type + 1 == step;
    return type == first_signed + step || type == first_unsigned + step;
  }

  [[nodiscard]] bool fits(const MatrixProduct& product, Role role) const {
    const auto is = [&](std::int64_t side, std::uint32_t offered) {
      return product.or_multiples ? side % offered == 0 : side == offered;
    };
    return scope == product.scope && holds(product.types.at(role)) &&
           is(rows, role == role_b ? product.k : product.m) &&
           is(columns, role == role_a ? product.k : product.n);
  }

  [[nodiscard]] std::string text() const { return fmt::format("{} x {} {}", rows, columns, name); }

  const Instruction& component;
  std::string name;
  std::int64_t scope;
  std::int64_t rows;
  std::int64_t columns;
  Role use;
};

}  // namespace

bool uses_matrices(const Module& module) {
  return std::ranges::count(module.globals(), op_matrix_type, &Instruction::op) > 0;
}

// VUID-RuntimeSpirv-OpTypeCooperativeMatrixKHR-10163 and -OpCooperativeMatrixMulAddKHR-10060
std::optional<std::string> missing_matrix(std::span<const MatrixProduct> products,
                                          const Module& module, const Instruction& in) {
  if (in.type == 0 || module[in.type].op != op_matrix_type) return std::nullopt;
  const Matrix made(module, module[in.type]);
  if (std::ranges::none_of(products, [&](const MatrixProduct& each) {
        return made.fits(each, made.use) || (made.use == role_c && made.fits(each, role_result));
      })) {
    return "a cooperative matrix of " + made.text();
  }
  if (in.op != op_matrix_product) return std::nullopt;
  const Matrix a(module, module[module.type_of(in[0])]);
  const Matrix b(module, module[module.type_of(in[1])]);
  const Matrix c(module, module[module.type_of(in[2])]);
  if (std::ranges::any_of(products, [&](const MatrixProduct& each) {
        return a.fits(each, role_a) && b.fits(each, role_b) && c.fits(each, role_c) &&
               made.fits(each, role_result);
      })) {
    return std::nullopt;
  }
  return fmt::format("a cooperative product of {} and {}, added to {} and giving {}", a.text(),
                     b.text(), c.name, made.name);
}

void Adapter::find_matrix_features([[maybe_unused]] const Instance& instance) {
#ifdef VK_KHR_cooperative_matrix
  namespace newer = spirv::newer;
  // Kernels with matrices are given full subgroups.
  if (!has_full_subgroups_) return;
  auto& matrix = extensions.features<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
      DEVICE_STRUCTURE(COOPERATIVE_MATRIX_FEATURES_KHR), "VK_KHR_cooperative_matrix", 255);
  const VkBool32 robust = extensions.chain->features.robustBufferAccess;
  matrix.cooperativeMatrixRobustBufferAccess &= robust;
  if (!matrix.cooperativeMatrix) return;
  if (matrix.cooperativeMatrixRobustBufferAccess != robust)
    traits.info.quirks.emplace(name(backend::Quirk::unguarded_matrices));
  traits.allow(true, {newer::cooperative_matrix});
  const auto add = [&](const auto& from, MatrixShape shape, bool or_multiples) {
    rules.products.push_back({shape.m,
                              shape.n,
                              shape.k,
                              {from.AType, from.BType, from.CType, from.ResultType},
                              from.scope,
                              or_multiples});
  };
  const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      instance.function("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  for (const auto& each : enumerate<VkCooperativeMatrixPropertiesKHR>(
           std::bind_front(list, handle),
           {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
    const MatrixShape shape{each.MSize, each.NSize, each.KSize};
    add(each, shape, false);
    if (each.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && each.BType == each.AType &&
        each.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && each.ResultType == each.CType &&
        each.scope == VK_SCOPE_SUBGROUP_KHR) {
      traits.info.matrix_shapes.push_back(shape);
    }
  }

#ifdef VK_NV_cooperative_matrix2
  const auto& second = extensions.features<VkPhysicalDeviceCooperativeMatrix2FeaturesNV>(
      DEVICE_STRUCTURE(COOPERATIVE_MATRIX_2_FEATURES_NV), "VK_NV_cooperative_matrix2", 300);
  traits.allow(second.cooperativeMatrixTensorAddressing && second.cooperativeMatrixWorkgroupScope,
               {newer::matrix_tensor_addressing, newer::tensor_addressing});
  traits.allow(second.cooperativeMatrixReductions, {newer::matrix_reductions});
  traits.allow(second.cooperativeMatrixConversions, {newer::matrix_conversions});
  traits.allow(second.cooperativeMatrixPerElementOperations, {newer::matrix_per_element});
  traits.allow(second.cooperativeMatrixBlockLoads, {newer::matrix_block_loads});
  if (!second.cooperativeMatrixFlexibleDimensions) return;
  const auto list_flexible =
      reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV>(
          instance.function("vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV"));
  for (const auto& each : enumerate<VkCooperativeMatrixFlexibleDimensionsPropertiesNV>(
           std::bind_front(list_flexible, handle),
           {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV})) {
    add(each, {each.MGranularity, each.NGranularity, each.KGranularity}, true);
  }
#endif
#endif
}

}  // namespace crosskern::vulkan
