#pragma once

#include <crosskern/buffer.hpp>
#include <crosskern/checks.hpp>
#include <crosskern/commands.hpp>
#include <crosskern/device_info.hpp>
#include <crosskern/image.hpp>
#include <crosskern/kernel.hpp>
#include <crosskern/shader.hpp>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace crosskern {

namespace detail {
class DeviceState;
}  // namespace detail

struct DeviceOptions {
  /// When absent, `CROSSKERN_BACKEND` decides, and then the best device of either API.
  std::optional<Backend> backend;
  /// An index or part of a name. When empty, `CROSSKERN_DEVICE` decides, and then hardware wins.
  /// Both APIs then take the same GPU, if OpenGL has Vulkan's.
  std::string device;
  /// Out-of-range reads give zero or a value from the buffer, and such writes are dropped or stay
  /// inside it.
  bool robust = true;
  /// Turns on the Vulkan validation layer, with synchronization checks, or GL debug output.
  /// Opening fails with Errc::unsupported if the layer is not installed.
  bool validate = false;
  bool cache = true;               ///< Keep pipelines and GL binaries on disk.
  std::optional<Seconds> timeout;  ///< For every wait that has none of its own.
  Checks checks;                   ///< `CROSSKERN_CHECK` adds to these.
  /// Gets each finding, no later than the wait or read that follows its work. It must not use the
  /// device. Without it, that wait throws CheckError for failures, and notes go to standard error.
  std::function<void(const Finding&)> on_finding;
  /// A folder to write all work to, as a case. When empty, `CROSSKERN_CAPTURE` decides.
  std::filesystem::path capture;
  bool always_throw = false;  ///< Failures throw even though `on_finding` has seen them.
};

/// One GPU through one API. Copies share it, any thread may use it, and it lives as long as
/// anything made from it. New buffers and images hold zeros.
///
/// Work that fails a check, or has an Indirect count over the limit, makes the next wait or read
/// of the thread that submitted it throw. Another thread gets the failure only if it waits for that
/// Submission, reads what it wrote, or is left to wait in the first one's place.
class Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const;
  [[nodiscard]] bool has(Feature feature) const { return info().features.contains(feature); }
  /// Bytes in this device's live buffers and images.
  [[nodiscard]] std::size_t memory_in_use() const;

  template <class T>
  [[nodiscard]] Buffer<T> buffer(std::size_t count, const BufferOptions& options = {}) const {
    return allocate(count, detail::element_of<T>(), options).template as<T>();
  }
  template <class T>
  [[nodiscard]] Buffer<T> buffer(std::span<const T> data, const BufferOptions& options = {}) const {
    Buffer<T> result = buffer<T>(data.size(), options);
    result.write(data);
    return result;
  }
  template <class T>
  [[nodiscard]] Buffer<T> buffer(std::initializer_list<T> data,
                                 const BufferOptions& options = {}) const {
    return buffer<T>(std::span<const T>(data.begin(), data.size()), options);
  }
  /// Another device's shareable buffer on the same GPU, without a copy. Work that uses it on one
  /// device waits for earlier work that uses it on the other.
  template <class T>
  [[nodiscard]] Buffer<T> import(const Buffer<T>& shareable) const {
    return import_any(shareable).template as<T>();
  }

  [[nodiscard]] Image image(Format format, Extent extent, const ImageOptions& options = {}) const;

  /// Throws Errc::interface_mismatch, naming both sides, if Args does not fit the shader.
  template <class Args = Arguments>
  [[nodiscard]] Kernel<Args> kernel(const Shader& shader, const KernelOptions& options = {}) const {
    if constexpr (std::is_same_v<Args, Arguments>) {
      return Kernel<Args>(make_kernel(shader, options, nullptr));
    } else {
      const std::vector<detail::Field> fields = detail::describe_fields<Args>();
      return Kernel<Args>(make_kernel(shader, options, &fields));
    }
  }
  /// The text of what the driver would get: GLSL for OpenGL, SPIR-V assembly for Vulkan.
  [[nodiscard]] std::string translate(const Shader& shader,
                                      const KernelOptions& options = {}) const;

  [[nodiscard]] Commands commands() const;
  /// Returns at once, with three exceptions. A list with timestamps waits for its own last
  /// submission, 1024 unfinished submissions wait for the oldest, and checked or compared work runs
  /// to its end.
  Submission submit(const Commands& commands) const;
  /// Submits one dispatch.
  template <class Args>
  Submission run(const Kernel<Args>& kernel, const Grid& grid,
                 const std::type_identity_t<Args>& arguments) const {
    return submit(commands().dispatch(kernel, grid, arguments));
  }
  /// Waits for everything submitted so far.
  void wait() const;

 private:
  friend struct detail::Handles;
  explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}
  [[nodiscard]] AnyBuffer allocate(std::size_t count, const detail::Element& element,
                                   const BufferOptions& options) const;
  [[nodiscard]] AnyBuffer import_any(const AnyBuffer& shareable) const;
  [[nodiscard]] AnyKernel make_kernel(const Shader& shader, const KernelOptions& options,
                                      const std::vector<detail::Field>* fields) const;
  std::shared_ptr<detail::DeviceState> state_;
};

/// A backend that was asked for never falls back. A failure says why each candidate failed.
Device open_device(const DeviceOptions& options = {});

/// A device that runs every step on both of two devices and compares what it wrote. Results come
/// from the first, whose `on_finding` gets the divergences. `CROSSKERN_BACKEND=both` makes
/// open_device() return one for Vulkan and OpenGL. Unless the second names another device
/// than the first, two APIs take the same GPU where they have one in common.
Device open_comparing_device(const DeviceOptions& first, const DeviceOptions& second,
                             const CompareOptions& options = {});

}  // namespace crosskern
