// The one file that names both backends.
#include "registry.hpp"

namespace crosskern {
namespace vulkan {
backend::Driver driver();
}
namespace gl {
backend::Driver driver();
}

backend::Driver detail::driver_for(Backend backend) {
  return backend == Backend::vulkan ? vulkan::driver() : gl::driver();
}

}  // namespace crosskern
