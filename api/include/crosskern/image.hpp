#pragma once

#include <array>
#include <crosskern/buffer.hpp>
#include <crosskern/format.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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

/// For ImageOptions::levels: as many as it takes to come down to one texel.
inline constexpr std::uint32_t all_levels = ~0U;

struct ImageOptions {
  std::string label;         ///< Names the image in errors and findings.
  std::uint32_t levels = 1;  ///< Each is half as large as the one before, rounded down.
  std::uint32_t layers = 0;  ///< Any other number makes a 1D or 2D image an array.
  bool cube = false;         ///< Each layer has six square faces: +X, -X, +Y, -Y, +Z and -Z.
};

/// A 1D, 2D or 3D image, or a view of a part of one. Copies refer to the same texels.
/// On the host its stored values are tightly packed: channels, then x, y, z, faces, layers and
/// levels.
class Image {
 public:
  [[nodiscard]] Format format() const;
  /// Of its first level.
  [[nodiscard]] Extent extent() const;
  [[nodiscard]] std::uint32_t levels() const;
  /// 0 unless it is an array.
  [[nodiscard]] std::uint32_t layers() const;
  [[nodiscard]] bool is_cube() const;
  [[nodiscard]] std::size_t size_bytes() const;
  [[nodiscard]] const std::string& label() const;
  /// Whether both refer to the same texels.
  bool operator==(const Image& other) const;

  /// Views, which serve wherever an image does. A layer is no array, and a face is no cube.
  [[nodiscard]] Image level(std::uint32_t index) const;
  [[nodiscard]] Image layer(std::uint32_t index) const;
  [[nodiscard]] Image face(std::uint32_t index) const;

  /// Gives the stored values and converts nothing. T is std::byte, the stored type, a texel of
  /// those, or an unsigned word that packs a texel's channels. Waits for earlier submissions.
  template <class T>
  [[nodiscard]] std::vector<T> read() const {
    static_assert(std::is_trivially_copyable_v<T>, "texels are copied as bytes");
    std::vector<T> values(size_bytes() / sizeof(T));
    read_bytes(std::as_writable_bytes(std::span(values)), detail::element_of<T>());
    return values;
  }
  /// Returns at once.
  template <class T>
  [[nodiscard]] Readback<T> read_async() const {
    static_assert(std::is_trivially_copyable_v<T>, "texels are copied as bytes");
    return Readback<T>(start_read(detail::element_of<T>()));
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
  [[nodiscard]] AnyReadback start_read(const detail::Element& element) const;
  void write_bytes(std::span<const std::byte> data, const detail::Element& element) const;
  std::shared_ptr<detail::ImageState> state_;
};

enum class Filter : std::uint8_t { nearest, linear };
enum class Address : std::uint8_t { clamp_to_edge, clamp_to_border, repeat, mirrored_repeat };
enum class Border : std::uint8_t { transparent_black, opaque_black, opaque_white };
/// A shadow sampler gives 1 where the shader's value stands so to the texel's.
enum class DepthTest : std::uint8_t {
  never,
  less,
  equal,
  less_equal,
  greater,
  not_equal,
  greater_equal,
  always,
};

std::string_view name(Filter filter);
std::string_view name(Address address);
std::string_view name(Border border);
std::string_view name(DepthTest test);

struct Sampler {
  Filter filter = Filter::nearest;
  Address address = Address::clamp_to_edge;
  std::optional<Filter> min_filter;       ///< Above a level of detail of 0. By default `filter`.
  Filter level_filter = Filter::nearest;  ///< Between levels.
  std::optional<Address> address_y;       ///< By default `address`, as is the next.
  std::optional<Address> address_z;
  Border border = Border::transparent_black;
  float min_level = 0;  ///< The level of detail is clamped to these two.
  float max_level = 1000;
  std::optional<DepthTest> compare;  ///< For `sampler2DShadow` and the like, and only for those.
  auto operator<=>(const Sampler&) const = default;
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
