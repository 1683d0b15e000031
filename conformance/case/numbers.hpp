// What a case's shaders compute with, besides 32- and 64-bit numbers.
#pragma once

#include "conformance/case/case.hpp"
#include "spirv/module.hpp"
#include "spirv/newer.hpp"

namespace crosskern::conformance {

struct NumberKinds {
  bool bytes = false;
  bool halves = false;
  bool matrices = false;  ///< Cooperative ones.
};

inline NumberKinds number_kinds(const Case& test) {
  std::set<std::uint32_t> used;
  for (const Program& program : test.programs) {
    used.merge(spirv::Module::parse(program.shader.spirv(), program.shader.name()).capabilities);
  }
  return {used.contains(spv::CapabilityInt8), used.contains(spv::CapabilityFloat16),
          used.contains(spirv::newer::cooperative_matrix)};
}

}  // namespace crosskern::conformance
