#include "support/resources.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crosskern::support {
namespace {

bool goes_by(const Resource& resource, std::string_view name) {
  return resource.name == name || std::ranges::count(resource.aliases, name) > 0 ||
         (resource.binding && !name.empty() && name[0] <= '9' &&
          name == fmt::format("{}.{}", resource.set, *resource.binding));
}

}  // namespace

std::vector<NamedResource> find_resources(const Interface& interface, std::string_view name) {
  std::vector<NamedResource> found;
  for (std::size_t i = 0; i < interface.resources.size(); ++i) {
    const Resource& resource = interface.resources[i];
    if (!goes_by(resource, name)) continue;
    found.push_back({i, &resource.block});
    for (const auto& [block, instance] : resource.declarations) {
      if (block.name == name || instance == name) found.back().block = &block;
    }
  }
  for (std::size_t i = 0; i < interface.resources.size() && found.empty(); ++i) {
    for (const auto& [block, instance] : interface.resources[i].declarations) {
      if (instance.empty() && block.members.size() == 1 && block.members[0].name == name)
        found = {{i, &block, true}};
    }
  }
  return found;
}

const Resource* find_resource(const Interface& interface, std::string_view name) {
  const std::vector<NamedResource> found = find_resources(interface, name);
  return found.empty() ? nullptr : &interface.resources[found[0].index];
}

}  // namespace crosskern::support
