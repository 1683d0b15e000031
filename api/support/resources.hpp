// What a name in Arguments::bind(), in a case or in a Python keyword refers to.
#pragma once

#include <crosskern/interface.hpp>

namespace crosskern::support {

struct NamedResource {
  std::size_t index = 0;  ///< In Interface::resources.
  const Member* block =
      nullptr;             ///< Of the declaration that has the name, else the resource's own.
  bool by_member = false;  ///< The name is that of the block's only member.
};

/// A resource goes by the names of its blocks, instances or variables, and by "SET.BINDING". Where
/// none does, the name may be that of the only member of a block without an instance name.
std::vector<NamedResource> find_resources(const Interface& interface, std::string_view name);
/// The first of those, or null. A dispatch refuses a name that has several.
const Resource* find_resource(const Interface& interface, std::string_view name);

}  // namespace crosskern::support
