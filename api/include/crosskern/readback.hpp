#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace crosskern {

namespace detail {
struct Handles;
struct ReadbackState;
}  // namespace detail

/// Contents on their way to the host, whatever their type. It may outlive what it was read from.
class AnyReadback {
 public:
  /// Whether get() would return without waiting.
  [[nodiscard]] bool ready() const;
  [[nodiscard]] std::size_t size_bytes() const;

 protected:
  void get_bytes(std::span<std::byte> out) const;

 private:
  friend struct detail::Handles;
  explicit AnyReadback(std::shared_ptr<const detail::ReadbackState> state)
      : state_(std::move(state)) {}
  std::shared_ptr<const detail::ReadbackState> state_;
};

/// What a buffer or image holds after the work that was submitted before `read_async()`.
template <class T>
class Readback : public AnyReadback {
 public:
  /// Waits until it is ready.
  [[nodiscard]] std::vector<T> get() const {
    std::vector<T> values(size_bytes() / sizeof(T));
    get(values);
    return values;
  }
  /// `out` must be as long as the contents.
  void get(std::span<T> out) const { get_bytes(std::as_writable_bytes(out)); }

 private:
  template <class>
  friend class Buffer;
  friend class Image;
  explicit Readback(AnyReadback readback) : AnyReadback(std::move(readback)) {}
};

}  // namespace crosskern
