#include "interpreter.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "support/interrupt.hpp"
#include "support/process.hpp"

namespace crosskern::python {
namespace {

namespace nb = nanobind;

std::atomic<int> calls = 0;  // Of WithoutLock.
std::atomic<bool> exiting = false;
thread_local bool in_call = false;

void interrupt() {
  if (exiting) throw std::runtime_error("the interpreter is exiting");
  if (gettid() != getpid() || !Py_IsInitialized()) return;  // Only the main thread handles signals.
  if (in_call) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  } else if (PyGILState_Check() != 0 && PyOS_InterruptOccurred() != 0) {
    // A device is being destroyed, which cannot raise. The code that follows gets the signal.
    PyErr_SetInterrupt();
    throw std::runtime_error("interrupted");
  }
}

// Ctrl-C may have come between two waits.
void note_unhandled_interrupt() {
  if (PySys_GetObject("last_type") == PyExc_KeyboardInterrupt) support::note_interrupt();
}

// Mesa's exit handlers crash in a child of fork(), where they join threads that do not exist. By
// now Python has closed its files, and this handler is the first to run.
void skip_exit_handlers() {
  on_exit(
      [](int status, void*) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

// Daemon threads may still be inside a driver, whose exit handlers run next. Their waits end within
// a slice, but a compiler cannot be stopped.
void let_calls_end() {
  exiting = true;
  if (support::has_inherited_drivers()) return skip_exit_handlers();
  constexpr std::chrono::seconds patience(10);
  const auto start = std::chrono::steady_clock::now();
  while (calls > 0 && std::chrono::steady_clock::now() - start < patience) {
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
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(note_unhandled_interrupt));
  Py_AtExit(let_calls_end);
}

}  // namespace crosskern::python
