// The shapes and types of cooperative matrices that a device has.
#pragma once

#include <array>

#include "spirv/module.hpp"

namespace crosskern::vulkan {

/// A times B plus C gives a result.
struct MatrixProduct {
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
  std::array<std::uint32_t, 4> types{};  ///< A VkComponentTypeKHR for each of the four.
  std::uint32_t scope = 0;
  bool or_multiples = false;  ///< Of m, n and k.
};

bool uses_matrices(const spirv::Module& module);

/// Names the matrix that the instruction gives, or its product, if none of `products` has it.
std::optional<std::string> missing_matrix(std::span<const MatrixProduct> products,
                                          const spirv::Module& module,
                                          const spirv::Instruction& in);

}  // namespace crosskern::vulkan
