// Starts the program with the layer, and serves it until it ends.
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <list>

#include "capture_layer/recorder/recorder.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::capture {
namespace {

namespace fs = std::filesystem;
using support::fail;

void prepend(const char* variable, const std::string& item) {
  const std::string rest = support::environment(variable);
  setenv(variable, (rest.empty() ? item : item + ":" + rest).c_str(), 1);
}

// First in the list is nearest to the program, so a validation layer sees our calls too.
void enable_layer() {
  const fs::path folder =
      (fs::read_symlink("/proc/self/exe").parent_path() / CROSSKERN_LAYER_FOLDER)
          .lexically_normal();
  if (!fs::exists(folder / "manifest.json"))
    fail(Errc::io, "{}: the capture layer is missing; install crosskern again", folder.string());
  // The loader ignores the second variable when the first is set.
  prepend(std::getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH", folder);
  prepend("VK_INSTANCE_LAYERS", "VK_LAYER_CROSSKERN_capture");
}

// The system chooses a name that is no file, so nothing is left behind and no disk is needed.
void listen_for_layers(int socket) {
  sockaddr_un address{AF_UNIX};
  auto* general = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (bind(socket, general, sizeof address.sun_family) != 0 || listen(socket, SOMAXCONN) != 0 ||
      getsockname(socket, general, &length) != 0)
    fail(Errc::io, "cannot open a socket for the layer: {}", std::strerror(errno));
  setenv(socket_variable, &address.sun_path[1], 1);
}

// Anyone can reach such a name, and only this user's processes may write cases.
bool is_own_user(int socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

pid_t spawn(const std::vector<std::string>& command, const sigset_t& mask) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) fail(Errc::io, "cannot run '{}': {}", command[0], std::strerror(error));
  return child;
}

}  // namespace

Summary capture_program(const std::vector<std::string>& command, const CaptureOptions& options) {
  enable_layer();
  std::error_code error;
  fs::create_directories(options.folder, error);
  if (!error && access(options.folder.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error)
    fail(Errc::io, "{}: cannot write a capture: {}", options.folder.string(), error.message());
  const Channel listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  listen_for_layers(listener.socket());

  // The program decides what a signal means, and the tool outlives it to say what was captured.
  sigset_t taken;
  sigset_t before;
  sigemptyset(&taken);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&taken, number);
  sigprocmask(SIG_BLOCK, &taken, &before);
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the program's status is lost.
  const Channel signals(signalfd(-1, &taken, SFD_CLOEXEC));
  const pid_t child = spawn(command, before);
  std::signal(SIGXFSZ, SIG_IGN);  // A file over the limit is then an error like a full disk.

  Recorder recorder(options);
  std::list<Channel> channels;
  int status = 0;
  bool has_layer = false;
  // Once the program has ended, only what it has already sent is taken.
  for (bool is_running = true;;) {
    std::vector<pollfd> watched{{signals.socket(), POLLIN}, {listener.socket(), POLLIN}};
    for (const Channel& channel : channels) watched.push_back({channel.socket(), POLLIN});
    if (poll(watched.data(), watched.size(), is_running ? -1 : 0) == 0) break;
    auto events = watched.begin() + 2;
    for (Channel& channel : channels) {
      if (events++->revents != 0) recorder.serve(channel);
    }
    channels.remove_if([](const Channel& channel) { return !channel.is_open(); });
    if (watched[1].revents != 0) {
      const int socket = accept4(listener.socket(), nullptr, nullptr, SOCK_CLOEXEC);
      if (!is_own_user(channels.emplace_back(socket).socket())) channels.pop_back();
      has_layer = has_layer || !channels.empty();
    }
    signalfd_siginfo signal{};
    if (watched[0].revents == 0 || read(signals.socket(), &signal, sizeof signal) < 0) continue;
    if (!is_running) continue;
    if (signal.ssi_signo == SIGCHLD) {
      is_running = waitpid(child, &status, WNOHANG) != child;
    } else if (signal.ssi_code != SI_KERNEL) {  // The terminal's have reached the program already.
      kill(child, static_cast<int>(signal.ssi_signo));
    }
  }
  Summary summary = recorder.finish();
  summary.wait_status = status;
  summary.has_layer = has_layer;
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return summary;
}

}  // namespace crosskern::capture
