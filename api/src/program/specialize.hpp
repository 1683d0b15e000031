// Specialization constants become plain constants before either API sees them. OpenGL would
// otherwise use their defaults, and reflection needs the sizes that they decide.
#pragma once

#include <array>
#include <crosskern/interface.hpp>

#include "spirv/module.hpp"

namespace crosskern::detail {

struct Specialized {
  spirv::Module module;  ///< Its work-group size is a plain LocalSize.
  std::vector<SpecializationConstant> constants;
  std::array<std::uint32_t, 3> group_size{1, 1, 1};
};

Specialized specialize(const spirv::Module& module, const Constants& constants);

}  // namespace crosskern::detail
