#pragma once

#include <crosskern/detail/element.hpp>
#include <crosskern/readback.hpp>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace crosskern {

namespace detail {
struct BufferView;
struct Handles;
}  // namespace detail

template <class T>
class Buffer;

struct BufferOptions {
  std::string label;       ///< Names the buffer in errors and findings.
  bool shareable = false;  ///< Another device may import it. Needs Feature::export_memory.
  bool mapped = false;     ///< It lies in the host's memory. See Buffer::mapped().
};

/// A range of device memory, whatever its element type. Copies refer to the same memory.
class AnyBuffer {
 public:
  [[nodiscard]] std::size_t size_bytes() const;
  [[nodiscard]] const std::string& label() const;
  /// Whether the two share a byte of one device's memory.
  [[nodiscard]] bool overlaps(const AnyBuffer& other) const;
  /// Of its first byte, for a shader's `buffer_reference`. It is valid on this device while the
  /// buffer lives, and does not keep the buffer alive.
  [[nodiscard]] std::uint64_t address() const;

  /// The same bytes as elements of T, whose size must divide theirs. A buffer is bound only where
  /// the shader has its numbers, so this is how to reinterpret it; std::byte fits everywhere.
  template <class T>
  [[nodiscard]] Buffer<T> as() const {
    require_multiple_of(sizeof(T));
    return Buffer<T>(*this);
  }

 protected:
  /// Describes the T of the Buffer<T> that this is, or was copied from.
  const detail::Element& (*element_)() = &detail::element_of<std::byte>;

  [[nodiscard]] AnyBuffer slice_elements(std::size_t first, std::size_t count,
                                         std::size_t element_size) const;
  void read_bytes(std::span<std::byte> out) const;
  [[nodiscard]] AnyReadback start_read() const;
  void write_bytes(std::span<const std::byte> data) const;
  [[nodiscard]] std::byte* mapped_bytes(std::size_t alignment) const;

 private:
  friend struct detail::Handles;
  explicit AnyBuffer(std::shared_ptr<const detail::BufferView> view) : state_(std::move(view)) {}
  void require_multiple_of(std::size_t element_size) const;
  std::shared_ptr<const detail::BufferView> state_;
};

/// A range of device memory that holds Ts. Reads and writes are ordered with submissions.
template <class T>
class Buffer : public AnyBuffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>,
                "buffer elements are copied as bytes, and a GLSL bool is a std::uint32_t");

 public:
  [[nodiscard]] std::size_t size() const { return size_bytes() / sizeof(T); }

  /// A part of the same memory. To bind it, its offset must meet the alignment in Limits.
  [[nodiscard]] Buffer slice(std::size_t first, std::size_t count) const {
    return Buffer(slice_elements(first, count, sizeof(T)));
  }

  /// Waits for earlier submissions.
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size());
    read(values);
    return values;
  }
  /// `out` and `data` must be as long as the buffer; use slice() for a part.
  void read(std::span<T> out) const { read_bytes(std::as_writable_bytes(out)); }
  /// Returns at once.
  [[nodiscard]] Readback<T> read_async() const { return Readback<T>(start_read()); }
  /// Copies `data` before it returns.
  void write(std::span<const T> data) const { write_bytes(std::as_bytes(data)); }

  /// The elements themselves, of a buffer made with BufferOptions::mapped. They are valid while a
  /// handle to it lives. Leave them alone from the submission of work that uses them to its end.
  [[nodiscard]] std::span<T> mapped() const {
    return {reinterpret_cast<T*>(mapped_bytes(alignof(T))), size()};
  }

 private:
  friend class AnyBuffer;
  explicit Buffer(AnyBuffer buffer) : AnyBuffer(std::move(buffer)) {
    element_ = &detail::element_of<T>;
  }
};

}  // namespace crosskern
