// What a module's code does through buffer addresses, and where it may get them from. That decides
// which buffers a dispatch can reach.
#pragma once

#include <crosskern/interface.hpp>

#include "spirv/module.hpp"

namespace crosskern::detail {

/// Push constants are always a source.
struct AddressUse {
  Access access = Access::none;
  std::set<Scalar> stored;  ///< The numbers that it writes.
  bool from_uniforms = false;
  bool from_anywhere = false;  ///< It may read them from memory, or put them together.
};

AddressUse find_address_use(const spirv::Module& module);

}  // namespace crosskern::detail
