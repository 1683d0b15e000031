#include "support/sampler.hpp"

#include <fmt/format.h>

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
  if (sampler.min_level != usual.min_level)
    keys.emplace_back("min_level", fmt::format("{}", sampler.min_level));
  if (sampler.max_level != usual.max_level)
    keys.emplace_back("max_level", fmt::format("{}", sampler.max_level));
  if (sampler.compare) add("compare", *sampler.compare);
  return keys;
}

}  // namespace crosskern::support
