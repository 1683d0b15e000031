// A Sampler with its defaults filled in, and as the keys of a case.
#pragma once

#include <array>
#include <crosskern/image.hpp>
#include <string>
#include <utility>
#include <vector>

namespace crosskern::support {

inline Filter min_filter(const Sampler& sampler) {
  return sampler.min_filter.value_or(sampler.filter);
}

inline std::array<Address, 3> addresses(const Sampler& sampler) {
  return {sampler.address, sampler.address_y.value_or(sampler.address),
          sampler.address_z.value_or(sampler.address)};
}

inline bool filters(const Sampler& sampler) {
  return sampler.filter == Filter::linear || min_filter(sampler) == Filter::linear ||
         sampler.level_filter == Filter::linear;
}

/// Each key with its value in TOML: `filter` and `address`, and the others unless they are
/// defaults.
std::vector<std::pair<std::string, std::string>> sampler_keys(const Sampler& sampler);

}  // namespace crosskern::support
