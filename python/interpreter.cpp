#include "interpreter.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "support/process.hpp"

namespace crosskern::python {
namespace {

namespace nb = nanobind;

std::atomic<int> calls = 0;  // Of WithoutLock.
std::atomic<bool> exiting = false;
thread_local bool in_call = false;

void interrupt() {
  if (exiting) throw std::runtime_error("the interpreter is exiting");
  // Only the main thread handles signals. A destructor waits with the lock, and cannot raise.
  if (!in_call || gettid() != getpid() || !Py_IsInitialized()) return;
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// Daemon threads may still be inside a driver, whose exit handlers run next. Their waits end within
// a slice, but a compiler cannot be stopped.
void let_calls_end() {
  exiting = true;
  constexpr std::chrono::seconds patience(10);
  const auto start = std::chrono::steady_clock::now();
  while (calls > 0 && !support::has_inherited_drivers() &&
         std::chrono::steady_clock::now() - start < patience) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

SleepIfEnded::~SleepIfEnded() {
  while (!survived_ && std::uncaught_exceptions() == exceptions_) pause();
}

WithoutLock::WithoutLock() {
  ++calls;
  in_call = true;
  state_ = PyEval_SaveThread();
}

WithoutLock::~WithoutLock() noexcept(false) {
  in_call = false;
  --calls;
  SleepIfEnded guard;
  PyEval_RestoreThread(state_);
  guard.survived();
}

void watch_interpreter() {
  support::set_interrupt_check(interrupt);
  Py_AtExit(let_calls_end);
}

}  // namespace crosskern::python
