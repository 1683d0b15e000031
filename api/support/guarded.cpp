#include "support/guarded.hpp"

#include <pthread.h>

#include <csetjmp>
#include <cstring>
#include <exception>

#include "support/fail.hpp"

namespace crosskern::support {
namespace {

// Only the pages that are touched take memory.
constexpr std::size_t stack_size = std::size_t{256} << 20U;

struct Guard {
  const std::function<void()>& work;
  std::exception_ptr error;
  const char* failed_assert = nullptr;
  const char* function = nullptr;
  std::jmp_buf way_out;
};

thread_local Guard* current = nullptr;

void* run(void* guard) {
  current = static_cast<Guard*>(guard);
  if (setjmp(current->way_out) != 0) return nullptr;
  try {
    current->work();
  } catch (...) {
    current->error = std::current_exception();
  }
  return nullptr;
}

}  // namespace

void run_guarded(std::string_view shader, const std::function<void()>& work) {
  Guard guard{work};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  pthread_t thread{};
  const int result = pthread_create(&thread, &attributes, run, &guard);
  pthread_attr_destroy(&attributes);
  if (result != 0) {
    fail(Errc::out_of_memory, "{}: cannot start a thread to compile it: {}", shader,
         std::strerror(result));
  }
  pthread_join(thread, nullptr);
  if (guard.error) std::rethrow_exception(guard.error);
  if (guard.failed_assert != nullptr) {
    fail_internally(shader, "'{}' does not hold in {}", guard.failed_assert, guard.function);
  }
}

}  // namespace crosskern::support

// The linker sends the asserts of everything that is linked into the library here.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[noreturn]] void __real___assert_fail(const char*, const char*, unsigned, const char*);

extern "C" [[noreturn]] void __wrap___assert_fail(const char* condition, const char* file,
                                                  unsigned line, const char* function) {
  using crosskern::support::current;
  if (current == nullptr) __real___assert_fail(condition, file, line, function);
  current->failed_assert = condition;
  current->function = function;
  // An exception could not pass: the callers were compiled in the belief that this throws nothing.
  std::longjmp(current->way_out, 1);
}
// NOLINTEND(readability-identifier-naming)
