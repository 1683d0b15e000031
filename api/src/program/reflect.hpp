#pragma once

#include <crosskern/interface.hpp>
#include <string>
#include <vector>

#include "program/address_use.hpp"
#include "program/specialize.hpp"

namespace crosskern::detail {

/// What the core needs to know of a resource, beyond the public Resource.
struct ResourceDetails {
  std::vector<spirv::Id> variables;
  Access declared = Access::none;  ///< What `readonly` and `writeonly` allow.
  std::uint64_t needed_size = 0;   ///< Bytes up to the end of the last member in use.
  bool atomic = false;
  bool samples_plainly = false;  ///< Without a depth test.
  std::string place;             ///< Of the first use, as FILE:LINE.
  std::string unbindable;        ///< The kind of image, if it is one that crosskern cannot make.
};

struct Reflection {
  Interface interface;
  std::vector<ResourceDetails> details;  ///< In the order of interface.resources.
  spirv::Id push_variable = 0;           ///< 0 unless the code uses it.
  std::string push_instance;
  std::string push_place;
  std::set<spirv::Id> unused_variables;
  AddressUse addresses;
};

Reflection reflect(const Specialized& shader);

std::optional<Format> from_spirv_format(std::uint32_t format);
spv::ImageFormat to_spirv_format(Format format);

}  // namespace crosskern::detail
