// What the library must know of the process that it is a guest in.
#pragma once

#include <memory>
#include <utility>

namespace crosskern::support {

/// Call before a driver is started or used. A child of fork() has a driver's memory but not its
/// threads, so there this throws Errc::unsupported, where the driver would hang.
void require_own_drivers();
/// Whether this process is such a child.
bool has_inherited_drivers();

/// For whatever holds a driver's objects. A child of fork() leaves it be, instead of destroying it.
template <class T, class... Args>
std::shared_ptr<T> make_driver_owner(Args&&... args) {
  return {new T(std::forward<Args>(args)...), [](T* owner) {
            if (!has_inherited_drivers()) delete owner;
          }};
}

}  // namespace crosskern::support
