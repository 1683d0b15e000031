#include "support/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/blocks.hpp"
#include "support/round.hpp"

namespace crosskern::support {
namespace {

std::string tuple(std::span<const std::uint64_t> sides) {
  return fmt::format("({}{})", fmt::join(sides, ", "), sides.size() == 1 ? "," : "");
}

std::string dtype(Scalar scalar) {
  if (scalar == Scalar::bf16) return "'<V2'";  // As NumPy saves that of ml_dtypes.
  return fmt::format("'{}{}{}'", size_of(scalar) == 1 ? '|' : '<', name(scalar)[0],
                     size_of(scalar));
}

/// The type inside any vectors, matrices and arrays, whose lengths are added to `shape`.
std::string dtype(const Member& member, std::vector<std::uint64_t>& shape) {
  if (member.shape == Member::Shape::scalar) return dtype(member.scalar);
  if (member.shape != Member::Shape::structure) {
    shape.push_back(member.count);
    return dtype(member.members[0], shape);
  }
  std::vector<std::string> fields;
  for (const Member& part : member.members) {
    std::vector<std::uint64_t> sides;
    const std::string type = dtype(part, sides);
    fields.push_back(
        fmt::format("('{}', {}{})", part.name, type, sides.empty() ? "" : ", " + tuple(sides)));
  }
  return fmt::format("[{}]", fmt::join(fields, ", "));
}

/// Version 1 where the header fits its 16-bit length, and otherwise version 2.
std::string header(const std::string& type, std::span<const std::uint64_t> shape) {
  std::string text =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", type, tuple(shape));
  const std::size_t length_size = text.size() < 65000 ? 2 : 4;
  std::string start = fmt::format("{}{}{}", npy_magic, static_cast<char>(length_size / 2), '\0');
  const std::size_t before = start.size() + length_size;
  text.resize(round_up(before + text.size() + 1, 64) - before - 1, ' ');
  text += '\n';
  for (std::size_t i = 0; i < length_size; ++i) start += static_cast<char>(text.size() >> (8 * i));
  return start + text;
}

}  // namespace

std::string encode_npy(Scalar scalar, std::span<const std::uint64_t> shape,
                       std::span<const std::byte> bytes) {
  return header(dtype(scalar), shape)
      .append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

std::string encode_npy(const Member& block, std::uint64_t elements,
                       std::span<const std::byte> bytes) {
  Member sized = block;
  std::uint64_t end = bytes.size();
  const Member* array = element_array(block);
  if (array != nullptr) {
    sized.members.back().count = static_cast<std::uint32_t>(elements);
    end = std::min(end, array->offset + elements * array->stride);
  }
  const bool only_structs = array != nullptr && block.members.size() == 1 &&
                            array->members[0].shape == Member::Shape::structure;
  std::vector<std::uint64_t> shape;
  const std::string type = dtype(only_structs ? sized.members[0] : sized, shape);
  if (shape.empty()) shape = {1};
  std::string file = header(type, shape);
  for_each_number(block, 0, end, [&](const Member& number, std::uint64_t at) {
    file.append(reinterpret_cast<const char*>(&bytes[at]), size_of(number.scalar));
  });
  return file;
}

std::vector<std::uint64_t> npy_shape(const ImageShape& image) {
  const auto& [format, extent, levels, layers, cube] = image;
  std::vector<std::uint64_t> shape{extent.depth, extent.height, extent.width};
  shape.erase(shape.begin(), shape.end() - extent.dimensions);
  if (cube) shape.insert(shape.begin(), cube_faces);
  if (layers != 0) shape.insert(shape.begin(), layers);
  if (levels > 1) shape = {image.size() / describe(format).size};
  if (describe(format).channels > 1) shape.push_back(describe(format).channels);
  return shape;
}

}  // namespace crosskern::support
