// The one thread that a context is current on. Borrowing the caller's thread would disturb a host
// application's context, and libglvnd refuses it outright where a GLX context is current.
//
// A host's context has no thread of ours. Its jobs run on the thread where the host has it current.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace crosskern::gl {

class Worker {
 public:
  using Job = std::function<void()>;
  using Clock = std::chrono::steady_clock;

  explicit Worker(std::optional<std::chrono::duration<double>> timeout = {});
  /// For a host's context. A job that is posted where that is not current runs at the next chance.
  explicit Worker(std::function<bool()> is_current) : is_current_(std::move(is_current)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Runs the jobs that are left first.
  ~Worker();

  /// Allocates nothing for a job of two pointers. The job must not throw.
  void post(Job job);
  /// Waits for the job and passes on its exception. If earlier jobs keep it from starting within
  /// the time-out, it is dropped and this throws Errc::timeout. An interrupt drops it too.
  void call(const Job& job);

  [[nodiscard]] bool is_hosts() const { return is_current_ != nullptr; }
  /// Throws unless the host's context is current. The caller may then do what a job does.
  void enter();

  // Only jobs may set these.
  /// Runs before each call(), which may be long, and once the waiting jobs are done. It then runs
  /// again while it returns true, and may block briefly when told so.
  std::function<bool(bool may_block)> poll;
  /// How long to look for the next job before sleeping. Waking takes longer than small work does.
  Clock::duration spin_time{};

 private:
  void run();
  void run_posted();

  std::function<bool()> is_current_;
  std::optional<std::chrono::duration<double>> timeout_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Job> incoming_;
  std::atomic<bool> has_jobs_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace crosskern::gl
