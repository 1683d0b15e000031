// What Vulkan asks of a kernel beyond its capabilities and the public Limits. Drivers check none of
// it, so a kernel that breaks a rule would crash or give a wrong answer.
#pragma once

#include <tuple>

#include "backend/contract.hpp"
#include "matrices.hpp"
#include "spirv/module.hpp"

namespace crosskern::vulkan {

enum class AtomicMemory : std::uint8_t { buffer, shared, image };
enum class FloatAtomic : std::uint8_t { exchange, add, min_max };  ///< Loads and stores exchange.

/// Which widths of float may have a mode of their own. In the order of Vulkan's enumeration.
enum class Independence : std::uint8_t { only_32_bits, all, none };

struct Rules {
  std::set<std::tuple<AtomicMemory, std::uint32_t, FloatAtomic>> float_atomics;  ///< By width.
  std::set<AtomicMemory> int64_atomics;
  Independence denormals = Independence::all;
  Independence rounding = Independence::all;
  bool subgroup_extended_types = false;
  bool dynamic_broadcast = false;
  bool clustered_rotate = false;
  bool std430_uniform_blocks = false;
  bool scalar_shared_blocks = false;
  std::uint32_t most_subgroups = 0;  ///< In a work group that requires a subgroup size.
  std::uint32_t most_descriptors = 0;
  std::vector<MatrixProduct> products;
};

/// Throws Errc::unsupported or Errc::limit_exceeded. `module` is the description's.
void require_rules(const Rules& rules, const DeviceInfo& info,
                   const backend::KernelDescription& description, spirv::Module& module);

/// The subgroup size to require of the driver, or 0 for none.
///
/// Before SPIR-V 1.6 gl_SubgroupSize is the device's usual size, even where the driver runs fewer
/// invocations in each subgroup, as Intel's does. Requiring that size makes it true.
std::uint32_t required_subgroup_size(const Rules& rules, const DeviceInfo& info,
                                     const backend::KernelDescription& description,
                                     const spirv::Module& module);

}  // namespace crosskern::vulkan
