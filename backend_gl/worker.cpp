#include "worker.hpp"

#include <algorithm>
#include <future>

#include "support/fail.hpp"
#include "support/interrupt.hpp"

namespace crosskern::gl {

constexpr std::size_t reserved_jobs = 2048;

Worker::Worker(std::optional<std::chrono::duration<double>> timeout) : timeout_(timeout) {
  incoming_.reserve(reserved_jobs);
  thread_ = std::thread([this] { run(); });
}

Worker::~Worker() {
  if (is_hosts()) return;
  post([this] { stopping_ = true; });
  thread_.join();
}

void Worker::post(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    incoming_.push_back(std::move(job));
    has_jobs_ = true;
  }
  if (is_hosts() && is_current_()) run_posted();
  wake_.notify_one();
}

void Worker::run_posted() {
  if (!has_jobs_.exchange(false)) return;
  std::unique_lock lock(mutex_);
  const std::vector<Job> jobs = std::exchange(incoming_, {});
  lock.unlock();
  for (const Job& job : jobs) job();
}

void Worker::enter() {
  if (!is_current_()) {
    support::fail(Errc::invalid_argument,
                  "the OpenGL context that this device has adopted is not current on this thread");
  }
  run_posted();
}

void Worker::call(const Job& job) {
  if (is_hosts()) {
    enter();
    return job();
  }
  struct Call {
    std::packaged_task<void()> task;
    std::atomic<bool> claimed = false;
  };
  const auto call = std::make_shared<Call>(std::packaged_task<void()>(std::cref(job)));
  std::future<void> done = call->task.get_future();
  post([this, call] {
    if (poll) poll(false);
    if (!call->claimed.exchange(true)) call->task();
  });
  // Even a time-out of zero must leave an idle thread the time to wake.
  using Seconds = std::chrono::duration<double>;
  const Seconds patience = std::max(timeout_.value_or(Seconds(1e9)), Seconds(1));
  const auto has_started = [&](std::chrono::nanoseconds slice) {
    return done.wait_for(slice) == std::future_status::ready || call->claimed;
  };
  try {
    if (!support::wait_in_slices(patience, has_started) && !call->claimed.exchange(true))
      support::fail(Errc::timeout, "earlier OpenGL work has not ended after {} s",
                    patience.count());
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    // The wait was interrupted. A job that has started refers to the caller's variables.
    if (call->claimed.exchange(true)) done.wait();
    throw;
  }
  done.get();
}

void Worker::run() {
  std::vector<Job> jobs;
  jobs.reserve(reserved_jobs);
  while (!stopping_) {
    const Clock::time_point idle_since = Clock::now();
    while (!has_jobs_) {
      const bool spinning = Clock::now() - idle_since < spin_time;
      if (!(poll && poll(!spinning)) && !spinning) break;
    }
    {
      // The poster is about to unlock, and sleeping on that would take longer than its job.
      std::unique_lock lock(mutex_, std::defer_lock);
      for (int tries = 0; tries < 100 && !lock.try_lock(); ++tries) {
      }
      if (!lock) lock.lock();
      wake_.wait(lock, [&] { return !incoming_.empty(); });
      jobs.swap(incoming_);
      has_jobs_ = false;
    }
    for (const Job& job : jobs) job();
    if (poll) poll(false);
    jobs.clear();
  }
}

}  // namespace crosskern::gl
