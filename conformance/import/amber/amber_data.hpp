// AmberScript's BUFFER, IMAGE and SAMPLER declarations.
#pragma once

#include <optional>
#include <string>

#include "conformance/import/script.hpp"

namespace crosskern::conformance {

/// In Amber a buffer and an image are one thing, which a binding may use as either.
struct AmberBuffer {
  std::string name;
  std::uint32_t line = 0;
  DataType type;
  std::optional<Format> format;
  std::optional<Extent> extent;
  std::uint32_t levels = 1;
  std::uint64_t items = 0;  ///< In level 0.
  Bytes pattern;            ///< Repeats through the contents. Empty for zeros.

  [[nodiscard]] std::uint64_t size() const { return items * type.size(); }
};

/// Reads what follows BUFFER or IMAGE. Its DATA may go on through `lines`.
AmberBuffer read_amber_buffer(Words& words, Lines& lines, bool image);
/// Reads the options that follow a sampler's name.
Sampler read_amber_sampler(Words& words);
/// `uint32`, `vec3<float>`, `mat2x2<double>[]` and so on.
std::optional<DataType> parse_amber_type(std::string_view name, bool std140);

}  // namespace crosskern::conformance
