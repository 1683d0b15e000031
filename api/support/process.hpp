// What the library must know of the process that it is a guest in.
#pragma once

#include <chrono>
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

/// Sets a function that a thread calls now and then while it waits for a device. It ends the wait
/// by throwing. An interpreter uses this to notice Ctrl-C.
void set_interrupt_check(void (*check)());
void check_interrupt();

/// Waits up to `timeout` in slices, with the interrupt check between them. `wait_for` takes the
/// length of a slice and says whether the wait is over, which this returns too.
template <class WaitFor>
bool wait_in_slices(std::chrono::duration<double> timeout, const WaitFor& wait_for) {
  using std::chrono::nanoseconds;
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::duration<double> slice = std::chrono::milliseconds(100);
  const Clock::time_point start = Clock::now();
  auto left = timeout;
  for (; left > slice; left = timeout - (Clock::now() - start)) {
    if (wait_for(std::chrono::duration_cast<nanoseconds>(slice))) return true;
    check_interrupt();
  }
  return wait_for(left.count() > 0 ? std::chrono::duration_cast<nanoseconds>(left) : nanoseconds());
}

}  // namespace crosskern::support
