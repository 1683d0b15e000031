#include "support/process.hpp"

#include <pthread.h>

#include <atomic>

#include "support/fail.hpp"

namespace crosskern::support {
namespace {

std::atomic<bool> inherited = false;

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

}  // namespace crosskern::support
