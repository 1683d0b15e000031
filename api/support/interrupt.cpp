#include "support/interrupt.hpp"

#include <atomic>

namespace crosskern::support {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;
std::atomic<std::uint64_t> interrupts = 0;

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void check_interrupt() try {
  if (const auto check = interrupt_check.load()) check();
} catch (const std::exception&) {
  note_interrupt();
  throw;
}

std::uint64_t interrupt_count() { return interrupts; }

void note_interrupt() { ++interrupts; }

void InterruptibleMutex::lock() {
  if (mutex_.try_lock()) return;
  // ThreadSanitizer does not see a lock that is taken by the steady clock.
  while (!mutex_.try_lock_until(std::chrono::system_clock::now() + wait_slice)) check_interrupt();
}

}  // namespace crosskern::support
