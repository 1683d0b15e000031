#include "support/process.hpp"

#include <pthread.h>

#include <atomic>

#include "support/fail.hpp"

namespace crosskern::support {
namespace {

std::atomic<bool> inherited = false;
std::atomic<void (*)()> interrupt_check = nullptr;

}  // namespace

void require_own_drivers() {
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { inherited = true; });
  if (!inherited) return;
  fail(Errc::unsupported,
       "this process was forked from one that had started a GPU driver, and drivers do not survive "
       "that; fork before the first device is opened or listed, or start a new program (in "
       "Python, with multiprocessing's 'spawn' method)");
}

bool has_inherited_drivers() { return inherited; }

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void check_interrupt() {
  if (const auto check = interrupt_check.load()) check();
}

}  // namespace crosskern::support
