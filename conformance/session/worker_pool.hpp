// Long-lived child processes, so that a driver's crash or hang is a result. Linux only.
//
// Children are forked without exec and inherit the handler. The parent must therefore have one
// thread and must not have opened a device. A child dies with its parent, even on SIGKILL.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::conformance {

/// A child's line to its parent.
class Watchdog {
 public:
  explicit Watchdog(int socket) : socket_(socket) {}
  /// Says what the child is doing now, and how long that may take.
  void watch(int stage, double seconds) const;
  /// Ends this child after its reply, as its state can no longer be trusted.
  void retire() { retiring_ = true; }
  [[nodiscard]] bool retiring() const { return retiring_; }

 private:
  int socket_;
  bool retiring_ = false;
};

class WorkerPool {
 public:
  using Handler = std::function<std::string(std::string_view request, Watchdog& watchdog)>;

  struct Reply {
    std::size_t id = 0;
    std::optional<std::string> answer;  ///< Absent if the child died or ran out of time.
    std::string failure;                ///< Then, how.
    int stage = first_stage;            ///< And in which stage.
  };
  static constexpr int first_stage = -1;

  /// `on_exit` runs in a child that ends in good order.
  WorkerPool(std::size_t size, Handler handler, std::function<void()> on_exit = {});
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  void submit(std::size_t id, std::string request, double seconds, bool urgent = false);
  [[nodiscard]] bool idle() const;
  /// The next reply. Nothing after `patience`, or once the process is interrupted.
  std::optional<Reply> next(std::chrono::milliseconds patience);
  /// Submits to an idle pool, and waits.
  Reply call(std::string request, double seconds);

 private:
  struct Request {
    std::size_t id = 0;
    std::string text;
    double seconds = 0;
  };
  struct Worker {
    int pid = -1;
    int socket = -1;
    std::optional<std::size_t> job;
    int stage = first_stage;
    double seconds = 0;
    std::chrono::steady_clock::time_point deadline;
    std::string inbox;
  };

  void spawn(Worker& worker);
  [[noreturn]] void serve(int socket) const;
  void assign();
  std::optional<Reply> receive(Worker& worker);
  static std::string reap(Worker& worker, std::chrono::milliseconds grace);

  std::vector<Worker> workers_;
  std::deque<Request> queue_;
  Handler handler_;
  std::function<void()> on_exit_;
};

/// From now on SIGINT and SIGTERM only set interruption(). One that comes more than three seconds
/// after the first kills.
void catch_interrupts();
/// The signal's number, or 0.
int interruption();

}  // namespace crosskern::conformance
