// Lets the host end a wait for a device.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>

namespace crosskern::support {

/// Sets a function that a thread calls now and then while it waits for a device. It ends the wait
/// by throwing. An interpreter uses this to notice Ctrl-C.
void set_interrupt_check(void (*check)());
void check_interrupt();

/// How many waits that has ended. Work that was pending at the time is no longer wanted.
std::uint64_t interrupt_count();
/// Counts an interrupt that came outside a wait.
void note_interrupt();

inline constexpr std::chrono::milliseconds wait_slice(100);

/// Waits up to `timeout` in slices, with the interrupt check between them. `wait_for` takes the
/// length of a slice and says whether the wait is over, which this returns too.
template <class WaitFor>
bool wait_in_slices(std::chrono::duration<double> timeout, const WaitFor& wait_for) {
  using std::chrono::nanoseconds;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  auto left = timeout;
  for (; left > wait_slice; left = timeout - (Clock::now() - start)) {
    if (wait_for(wait_slice)) return true;
    check_interrupt();
  }
  return wait_for(left.count() > 0 ? std::chrono::duration_cast<nanoseconds>(left) : nanoseconds());
}

/// For a mutex that another thread may hold while it waits for a device. lock() may throw.
class InterruptibleMutex {
 public:
  void lock();
  void unlock() { mutex_.unlock(); }

 private:
  std::timed_mutex mutex_;
};

}  // namespace crosskern::support
