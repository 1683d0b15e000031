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
struct DispatchState;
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

/// A dispatch that can change after it was recorded, whatever its argument type.
class AnyDispatch {
 protected:
  /// Null keeps the grid.
  void change(const Grid* grid, const detail::Given& arguments) const;

 private:
  friend struct detail::Handles;
  explicit AnyDispatch(std::shared_ptr<detail::DispatchState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::DispatchState> state_;
};

/// A change holds for the list's next submissions, and not for those that are under way. One that
/// is refused changes nothing.
template <class Args = Arguments>
class Dispatch : public AnyDispatch {
 public:
  void set(const Args& arguments) const { change(nullptr, arguments); }
  void set(const Grid& grid, const Args& arguments) const { change(&grid, arguments); }

 private:
  friend class Commands;
  explicit Dispatch(AnyDispatch dispatch) : AnyDispatch(std::move(dispatch)) {}
};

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
    return add_dispatch(kernel, grid, arguments);
  }
  /// The same, but its grid and arguments can be set again. It overlaps no other command in time.
  template <class Args>
  [[nodiscard]] Dispatch<Args> changeable_dispatch(const Kernel<Args>& kernel, const Grid& grid,
                                                   const std::type_identity_t<Args>& arguments) {
    return Dispatch<Args>(add_changeable(kernel, grid, arguments));
  }

  /// Both sides have the same size in bytes and do not overlap. Images are tightly packed, and a
  /// buffer on their other side holds a type that Image::write() takes.
  Commands& copy(const AnyBuffer& from, const AnyBuffer& to);
  Commands& copy(const AnyBuffer& from, const Image& to);
  Commands& copy(const Image& from, const AnyBuffer& to);
  /// Both have the same format, extent and levels, and as many layers and faces.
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
  Commands& add_dispatch(const AnyKernel& kernel, const Grid& grid, const detail::Given& arguments);
  AnyDispatch add_changeable(const AnyKernel& kernel, const Grid& grid,
                             const detail::Given& arguments);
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
