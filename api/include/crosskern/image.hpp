#pragma once

#include <array>
#include <crosskern/buffer.hpp>
#include <crosskern/format.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace crosskern {

namespace detail {
struct ImageState;
}  // namespace detail

/// `{w}`, `{w, h}` or `{w, h, d}`: the number of sides given is the number of dimensions.
struct Extent {
  Extent(std::uint32_t w) : width(w), dimensions(1) {}
  Extent(std::uint32_t w, std::uint32_t h) : width(w), height(h), dimensions(2) {}
  Extent(std::uint32_t w, std::uint32_t h, std::uint32_t d)
      : width(w), height(h), depth(d), dimensions(3) {}
  bool operator==(const Extent&) const = default;

  std::uint32_t width;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;
  std::uint32_t dimensions;
};

struct ImageOptions {
  std::string label;  ///< Names the image in errors and findings.
};

/// A 1D, 2D or 3D image with one level. Copies refer to the same texels.
/// On the host its stored values are tightly packed: channels, then x, y and z.
class Image {
 public:
  [[nodiscard]] Format format() const;
  [[nodiscard]] Extent extent() const;
  [[nodiscard]] std::size_t size_bytes() const;
  [[nodiscard]] const std::string& label() const;
  /// Whether both refer to the same texels.
  bool operator==(const Image&) const = default;

  /// Gives the stored values and converts nothing. T is std::byte, the stored type, a texel of
  /// those, or an unsigned word that packs a texel's channels. Waits for earlier submissions.
  template <class T>
  [[nodiscard]] std::vector<T> read() const {
    static_assert(std::is_trivially_copyable_v<T>, "texels are copied as bytes");
    std::vector<T> values(size_bytes() / sizeof(T));
    read_bytes(std::as_writable_bytes(std::span(values)), detail::element_of<T>());
    return values;
  }
  /// `data` is any contiguous range of such a T that covers the whole image.
  template <class Range>
  void write(const Range& data) const {
    const std::span values(data);
    using T = typename decltype(values)::value_type;
    static_assert(std::is_trivially_copyable_v<T>, "texels are copied as bytes");
    write_bytes(std::as_bytes(values), detail::element_of<T>());
  }

 private:
  friend struct detail::Handles;
  explicit Image(std::shared_ptr<detail::ImageState> state) : state_(std::move(state)) {}

  void read_bytes(std::span<std::byte> out, const detail::Element& element) const;
  void write_bytes(std::span<const std::byte> data, const detail::Element& element) const;
  std::shared_ptr<detail::ImageState> state_;
};

enum class Filter : std::uint8_t { nearest, linear };
/// The border is transparent black.
enum class Address : std::uint8_t { clamp_to_edge, clamp_to_border, repeat, mirrored_repeat };

struct Sampler {
  Filter filter = Filter::nearest;
  Address address = Address::clamp_to_edge;
  bool operator==(const Sampler&) const = default;
};

/// An image and the way to sample it, for `sampler2D` and the like.
struct Sampled {
  Sampled(Image source, Sampler how = {}) : image(std::move(source)), sampler(how) {}
  Image image;
  Sampler sampler;
};

/// A buffer seen as a row of texels, for `imageBuffer` and `samplerBuffer`.
struct Texels {
  AnyBuffer buffer;
  Format format;
};

}  // namespace crosskern
