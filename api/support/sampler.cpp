#include "support/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crosskern::support {

std::vector<std::pair<std::string, std::string>> sampler_keys(const Sampler& sampler) {
  const Sampler usual;
  std::vector<std::pair<std::string, std::string>> keys;
  const auto add = [&](const char* key, auto value) {
    keys.emplace_back(key, fmt::format("\"{}\"", name(value)));
  };
  add("filter", sampler.filter);
  add("address", sampler.address);
  if (sampler.min_filter) add("min_filter", *sampler.min_filter);
  if (sampler.level_filter != usual.level_filter) add("level_filter", sampler.level_filter);
  if (sampler.address_y) add("address_y", *sampler.address_y);
  if (sampler.address_z) add("address_z", *sampler.address_z);
  if (sampler.border != usual.border) add("border", sampler.border);
  // No level lies outside the default range.
  const auto add_level = [&](const char* key, float level, float absent) {
    level = std::clamp(level, usual.min_level, usual.max_level);
    if (level != absent) keys.emplace_back(key, fmt::format("{}", level));
  };
  add_level("min_level", sampler.min_level, usual.min_level);
  add_level("max_level", sampler.max_level, usual.max_level);
  if (sampler.compare) add("compare", *sampler.compare);
  return keys;
}

}  // namespace crosskern::support
