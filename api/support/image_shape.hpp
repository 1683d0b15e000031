// Where an image's levels and layers lie among its bytes on the host.
#pragma once

#include <array>
#include <crosskern/image.hpp>
#include <string>
#include <vector>

namespace crosskern::support {

inline constexpr std::uint32_t cube_faces = 6;

/// A part of an image, with its first level and slice as number 0. A slice is a layer, or a face.
struct ImageView {
  std::uint32_t first_level = 0;
  std::uint32_t levels = 1;
  std::uint32_t first_slice = 0;
  std::uint32_t slices = 1;
  bool is_array = false;
  bool is_cube = false;
  auto operator<=>(const ImageView&) const = default;
};

/// Slices of one level, which lie side by side.
struct ImagePiece {
  std::uint32_t level = 0;
  std::uint32_t first_slice = 0;
  std::uint32_t slices = 1;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct ImageShape {
  /// With the levels counted. Throws Errc::invalid_argument if there can be no such image.
  static ImageShape of(Format format, Extent extent, const ImageOptions& options);
  static ImageShape of(const Image& image);

  [[nodiscard]] ImageOptions options(std::string label = {}) const;
  /// It has one level and one slice, and is no array.
  [[nodiscard]] bool is_plain() const { return levels == 1 && layers == 0 && !cube; }
  [[nodiscard]] std::uint32_t slices() const;
  [[nodiscard]] Extent extent_of(std::uint32_t level) const;
  [[nodiscard]] std::uint64_t slice_size(std::uint32_t level) const;
  [[nodiscard]] std::uint64_t offset_of(std::uint32_t level, std::uint32_t slice = 0) const;
  [[nodiscard]] std::uint64_t size() const { return offset_of(levels); }

  [[nodiscard]] ImageView whole() const { return {0, levels, 0, slices(), layers != 0, cube}; }
  /// What a view would be as an image of its own.
  [[nodiscard]] ImageShape shape_of(const ImageView& view) const;
  /// `level` counts from the view's first.
  [[nodiscard]] ImagePiece piece(const ImageView& view, std::uint32_t level) const;
  /// Of bytes that start and end between slices.
  [[nodiscard]] std::vector<ImagePiece> pieces(std::uint64_t offset, std::uint64_t size) const;
  /// The one slice that holds this byte.
  [[nodiscard]] ImagePiece slice_at(std::uint64_t offset) const;

  bool operator==(const ImageShape&) const = default;

  Format format = Format::r32ui;
  Extent extent{1};  ///< Of level 0.
  std::uint32_t levels = 1;
  std::uint32_t layers = 0;  ///< As in ImageOptions.
  bool cube = false;
};

/// Such as "2D rgba8 image of 4 x 4 texels with 3 levels".
std::string to_text(const ImageShape& shape);

/// Such as "level 1, layer 2, face +X", with only what the image has several of. Empty if it is
/// plain.
std::string slice_name(const ImageShape& shape, const ImagePiece& slice);

}  // namespace crosskern::support
