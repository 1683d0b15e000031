#include "conformance/session/worker_pool.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <crosskern/error.hpp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <thread>
#include <utility>

namespace crosskern::conformance {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

enum class Kind : std::int32_t { request, watch, answer, last_answer };

struct Header {
  Kind kind = Kind::request;
  std::int32_t stage = 0;
  double seconds = 0;
  std::uint64_t size = 0;
};

volatile std::sig_atomic_t caught_signal = 0;
volatile std::sig_atomic_t caught_at = 0;  // Seconds on the monotonic clock.

/// `timeout` and CI runners send one request to stop as several signals. Only a signal that comes
/// seconds after the first means that someone has stopped waiting for the report.
void on_interrupt(int number) {
  constexpr int patience = 3;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (caught_signal == 0) {
    caught_at = static_cast<std::sig_atomic_t>(now.tv_sec);
    caught_signal = number;
  } else if (now.tv_sec - caught_at > patience) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

/// A peer that has gone shows at the next read.
void send_message(int socket, Header header, std::string_view text = {}) {
  header.size = text.size();
  const std::string message =
      std::string(reinterpret_cast<const char*>(&header), sizeof header).append(text);
  for (std::size_t done = 0; done < message.size();) {
    const ssize_t sent = send(socket, &message[done], message.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    done += static_cast<std::size_t>(std::max<ssize_t>(sent, 0));
  }
}

bool read_exactly(int socket, char* out, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = read(socket, out + done, size - done);
    if (got == 0 || (got < 0 && errno != EINTR)) return false;
    done += static_cast<std::size_t>(std::max<ssize_t>(got, 0));
  }
  return true;
}

Clock::time_point after(double seconds) {
  const std::chrono::duration<double> span(std::min(seconds, 1e8));
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(span);
}

[[noreturn]] void fail_to_start() {
  throw Error(Errc::out_of_memory,
              fmt::format("cannot start a worker process: {}", std::strerror(errno)));
}

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaddset(&action.sa_mask, SIGINT);
  sigaddset(&action.sa_mask, SIGTERM);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

int interruption() { return caught_signal; }

void Watchdog::watch(int stage, double seconds) const {
  send_message(socket_, {Kind::watch, stage, seconds});
}

WorkerPool::WorkerPool(std::size_t size, Handler handler, std::function<void()> on_exit)
    : workers_(size), handler_(std::move(handler)), on_exit_(std::move(on_exit)) {
  std::signal(SIGCHLD, SIG_DFL);  // If the parent ignored it, no child's status could be read.
}

WorkerPool::~WorkerPool() {
  for (const Worker& worker : workers_) {
    if (worker.pid > 0) shutdown(worker.socket, SHUT_WR);
  }
  // An idle child gets time to close its devices, which is when drivers write their caches.
  for (Worker& worker : workers_) {
    if (worker.pid > 0) reap(worker, worker.job ? 0ms : 3000ms);
  }
}

void WorkerPool::spawn(Worker& worker) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to_start();
  std::fflush(nullptr);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    close(ends[0]);
    for (const Worker& other : workers_) close(other.socket);
    serve(ends[1]);
  }
  close(ends[1]);
  if (pid < 0) {
    close(ends[0]);
    fail_to_start();
  }
  worker = {.pid = pid, .socket = ends[0]};
}

void WorkerPool::serve(int socket) const {
  std::signal(SIGINT, SIG_IGN);  // Ctrl-C reaches the whole group; the parent decides.
  std::signal(SIGTERM, SIG_DFL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a driver prints must not spoil --json.
  try {
    for (Header header; read_exactly(socket, reinterpret_cast<char*>(&header), sizeof header);) {
      std::string request(header.size, '\0');
      if (!read_exactly(socket, request.data(), request.size())) break;
      Watchdog watchdog(socket);
      const std::string answer = handler_(request, watchdog);
      send_message(socket, {watchdog.retiring() ? Kind::last_answer : Kind::answer}, answer);
      if (watchdog.retiring()) _exit(0);
    }
    if (on_exit_) on_exit_();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "crosskern: %s\n", error.what());
    _exit(1);
  }
  _exit(0);
}

std::string WorkerPool::reap(Worker& worker, std::chrono::milliseconds grace) {
  int status = 0;
  const auto ended_within = [&](std::chrono::milliseconds time) {
    for (const auto end = Clock::now() + time; waitpid(worker.pid, &status, WNOHANG) == 0;) {
      if (Clock::now() >= end) return false;
      std::this_thread::sleep_for(1ms);
    }
    return true;
  };
  if (!ended_within(grace)) {
    kill(worker.pid, SIGKILL);
    ended_within(
        10s);  // A process inside a hung kernel driver may take longer, and cannot be hurried.
  }
  close(worker.socket);
  worker = {};
  if (!WIFSIGNALED(status))
    return fmt::format("the process exited with status {}", WEXITSTATUS(status));
  return fmt::format("the process died of signal {} ({})", WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
}

void WorkerPool::submit(std::size_t id, std::string request, double seconds, bool urgent) {
  queue_.insert(urgent ? queue_.begin() : queue_.end(), {id, std::move(request), seconds});
}

bool WorkerPool::idle() const {
  return queue_.empty() &&
         std::ranges::none_of(workers_, [](const Worker& w) { return w.job.has_value(); });
}

void WorkerPool::assign() {
  for (Worker& worker : workers_) {
    if (worker.job || queue_.empty()) continue;
    if (worker.pid < 0) spawn(worker);
    const Request request = std::move(queue_.front());
    queue_.pop_front();
    worker.job = request.id;
    worker.stage = first_stage;
    worker.seconds = request.seconds;
    worker.deadline = after(request.seconds);
    send_message(worker.socket, {Kind::request}, request.text);
  }
}

std::optional<WorkerPool::Reply> WorkerPool::receive(Worker& worker) {
  std::array<char, 65536> chunk;
  ssize_t got = 0;
  while ((got = recv(worker.socket, chunk.data(), chunk.size(), MSG_DONTWAIT)) > 0) {
    worker.inbox.append(chunk.data(), static_cast<std::size_t>(got));
  }
  const bool closed = got == 0 || (errno != EAGAIN && errno != EINTR);
  Reply reply{.id = *worker.job};
  for (Header header; worker.inbox.size() >= sizeof header;) {
    std::memcpy(&header, worker.inbox.data(), sizeof header);
    if (worker.inbox.size() - sizeof header < header.size) break;
    if (header.kind == Kind::watch) {
      worker.stage = header.stage;
      worker.seconds = header.seconds;
      worker.deadline = after(header.seconds);
      worker.inbox.erase(0, sizeof header);
      continue;
    }
    reply.answer = std::exchange(worker.inbox, {}).substr(sizeof header);
    worker.job.reset();
    if (header.kind == Kind::last_answer || closed) reap(worker, 0ms);
    return reply;
  }
  reply.stage = worker.stage;
  if (closed) {
    reply.failure = reap(worker, 10s);
  } else if (Clock::now() >= worker.deadline) {
    reply.failure = fmt::format("timed out after {:g} s", worker.seconds);
    reap(worker, 0ms);
  } else {
    return std::nullopt;
  }
  return reply;
}

std::optional<WorkerPool::Reply> WorkerPool::next(std::chrono::milliseconds patience) {
  const auto end = Clock::now() + patience;
  while (interruption() == 0 && !idle()) {
    assign();
    std::vector<pollfd> sockets;
    auto wake = end;
    for (Worker& worker : workers_) {
      if (!worker.job) continue;
      if (auto reply = receive(worker)) {
        if (interruption() != 0 && !reply->answer) return std::nullopt;  // The signal killed it.
        return reply;
      }
      sockets.push_back({.fd = worker.socket, .events = POLLIN});
      wake = std::min(wake, worker.deadline);
    }
    if (Clock::now() >= end) break;
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(wake - Clock::now());
    poll(sockets.data(), sockets.size(), static_cast<int>(std::max(wait, 0ms).count()));
  }
  return std::nullopt;
}

WorkerPool::Reply WorkerPool::call(std::string request, double seconds) {
  submit(0, std::move(request), seconds);
  while (interruption() == 0) {
    if (auto reply = next(200ms)) return *reply;
  }
  return {.failure = "interrupted"};
}

}  // namespace crosskern::conformance
