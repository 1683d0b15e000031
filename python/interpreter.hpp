// Sharing the process with the interpreter: its lock, Ctrl-C, and its exit.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>

namespace crosskern::python {

/// Once the interpreter is exiting, it ends a thread that asks for its lock by unwinding the stack,
/// which aborts the process at the first `noexcept`. A thread that is unwound past this object
/// sleeps until the process ends instead.
class SleepIfEnded {
 public:
  SleepIfEnded() = default;
  SleepIfEnded(const SleepIfEnded&) = delete;
  SleepIfEnded& operator=(const SleepIfEnded&) = delete;
  ~SleepIfEnded();

  /// Call when the code that may ask for the lock has returned.
  void survived() { survived_ = true; }

 private:
  bool survived_ = false;
  int exceptions_ = std::uncaught_exceptions();
};

/// Releases the interpreter's lock for a call into the library. The process does not go on to
/// unload the drivers while such a call lasts.
class WithoutLock {
 public:
  WithoutLock();
  WithoutLock(const WithoutLock&) = delete;
  WithoutLock& operator=(const WithoutLock&) = delete;
  ~WithoutLock() noexcept(false);

 private:
  PyThreadState* state_;
};

/// Makes waits for a device notice signals and the interpreter's exit. Call once.
void watch_interpreter();

}  // namespace crosskern::python
