#pragma once

#include <chrono>
#include <crosskern/arguments.hpp>
#include <crosskern/buffer.hpp>
#include <crosskern/detail/typed.hpp>
#include <crosskern/image.hpp>
#include <crosskern/kernel.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace crosskern {

namespace detail {
struct CommandsState;
struct SubmissionState;
}  // namespace detail

using Seconds = std::chrono::duration<double>;

/// Work groups along each axis. Zero on any axis does nothing.
struct Groups {
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;
};
/// Invocations along each axis, rounded up to whole work groups.
struct Threads {
  std::uint64_t x = 1;
  std::uint64_t y = 1;
  std::uint64_t z = 1;
};
/// Work groups as three u32 at the start of a buffer. The device checks them against Limits: a
/// dispatch that is over one does not run, and the next wait or read throws Errc::limit_exceeded.
struct Indirect {
  AnyBuffer counts;
};
using Grid = std::variant<Groups, Threads, Indirect>;

/// A list of work for one device, which can be submitted any number of times.
///
/// Commands behave as if they ran in order: barriers are placed where one touches what another
/// writes. The list keeps its resources alive. A call that throws leaves the list as it was.
/// Copies share one list.
class Commands {
 public:
  template <class Args>
  Commands& dispatch(const Kernel<Args>& kernel, const Grid& grid,
                     const std::type_identity_t<Args>& arguments) {
    if constexpr (std::is_same_v<Args, Arguments>) {
      return dispatch_named(kernel, grid, arguments);
    } else {
      return dispatch_fields(kernel, grid, detail::collect_fields(arguments));
    }
  }

  /// Both sides have the same size in bytes and do not overlap. Images are tightly packed, and a
  /// buffer on their other side holds a type that Image::write() takes.
  Commands& copy(const AnyBuffer& from, const AnyBuffer& to);
  Commands& copy(const AnyBuffer& from, const Image& to);
  Commands& copy(const Image& from, const AnyBuffer& to);
  /// Both have the same format and extent.
  Commands& copy(const Image& from, const Image& to);

  template <class T>
  Commands& fill(const Buffer<T>& target, const std::type_identity_t<T>& value) {
    return fill_bytes(target, std::as_bytes(std::span(&value, 1)));
  }
  /// Repeats `pattern`, whose size must divide the target's.
  Commands& fill_bytes(const AnyBuffer& target, std::span<const std::byte> pattern);
  /// Repeats `pattern`, which is one stored channel or one texel.
  Commands& fill_bytes(const Image& target, std::span<const std::byte> pattern);

  /// Notes the GPU's time once all earlier commands have ended. See Submission::timestamps().
  Commands& timestamp();

  /// Names the commands that follow, in findings and captures.
  Commands& label(std::string text);

 private:
  friend struct detail::Handles;
  explicit Commands(std::shared_ptr<detail::CommandsState> state) : state_(std::move(state)) {}
  Commands& dispatch_named(const AnyKernel& kernel, const Grid& grid, const Arguments& arguments);
  Commands& dispatch_fields(const AnyKernel& kernel, const Grid& grid,
                            const detail::FieldValues& values);
  std::shared_ptr<detail::CommandsState> state_;
};

/// Work that a device has been given. Dropping it neither waits nor cancels.
class Submission {
 public:
  /// Throws Errc::timeout after DeviceOptions::timeout.
  void wait() const;
  /// False if the work has not ended in time. Zero polls.
  [[nodiscard]] bool wait_for(Seconds timeout) const;
  /// Waits, and gives the time of each Commands::timestamp() since the first.
  [[nodiscard]] std::vector<Seconds> timestamps() const;

 private:
  friend struct detail::Handles;
  explicit Submission(std::shared_ptr<detail::SubmissionState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::SubmissionState> state_;
};

}  // namespace crosskern
