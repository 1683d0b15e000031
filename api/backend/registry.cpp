// The one file that names every backend.
#include "backend/registry.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace crosskern {
namespace vulkan {
backend::Driver driver();
}
namespace gl {
backend::Driver driver();
}
namespace reference {
backend::Driver driver();
}

namespace {

struct Entry {
  Backend backend;
  std::string_view name;
  backend::Driver (*driver)();
};

constexpr auto entries = std::to_array<Entry>({
    {Backend::vulkan, "vulkan", vulkan::driver},
    {Backend::gl, "gl", gl::driver},
    {Backend::reference, "reference", reference::driver},
});

}  // namespace

std::string_view name(Backend backend) {
  const auto* const entry = std::ranges::find(entries, backend, &Entry::backend);
  return entry == entries.end() ? "unknown" : entry->name;
}

backend::Driver detail::driver_for(Backend backend) {
  const auto* const entry = std::ranges::find(entries, backend, &Entry::backend);
  if (entry == entries.end())
    support::fail(Errc::invalid_argument, "no backend has the number {}",
                  static_cast<int>(backend));
  return entry->driver();
}

}  // namespace crosskern
