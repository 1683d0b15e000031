#include "conformance/case/data/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <crosskern/error.hpp>
#include <cstring>

#include "conformance/case/limits.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

[[noreturn]] void refuse(std::string_view name, std::string_view cause) {
  throw Error(Errc::invalid_argument, fmt::format("{}: {}", name, cause));
}

/// What follows `'key':` in the header's dictionary.
std::string_view field(std::string_view header, std::string_view key, std::string_view name) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start = header.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) refuse(name, fmt::format("the header has no '{}'", key));
  return header.substr(start);
}

std::vector<std::uint64_t> parse_shape(std::string_view text, std::string_view name) {
  const std::size_t end = text.find(')');
  if (text[0] != '(' || end == std::string_view::npos) refuse(name, "the shape is not a tuple");
  std::vector<std::uint64_t> shape;
  for (std::size_t at = 1; (at = text.find_first_not_of(" ,L", at)) < end;) {
    std::uint64_t side = 0;
    const auto [next, error] = std::from_chars(&text[at], &text[end], side);
    if (error != std::errc{}) refuse(name, "the shape holds something other than sizes");
    if (shape.size() == limits::nesting) refuse(name, "the shape has more than 64 axes");
    shape.push_back(side);
    at = static_cast<std::size_t>(next - text.data());
  }
  return shape;
}

Bytes from_fortran_order(const Array& array) {
  const std::size_t size = size_of(array.scalar);
  std::vector<std::uint64_t> strides;
  std::uint64_t stride = size;
  for (const std::uint64_t side : array.shape) {
    strides.push_back(stride);
    stride *= side;
  }
  Bytes out(array.bytes.size());
  std::vector<std::uint64_t> index(array.shape.size());
  std::uint64_t from = 0;
  for (std::size_t to = 0; to < out.size(); to += size) {
    std::memcpy(&out[to], &array.bytes[from], size);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < array.shape[axis]) break;
      from -= strides[axis] * index[axis];
      index[axis] = 0;
    }
  }
  return out;
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

Array decode_npy(std::string_view bytes, std::string_view name) {
  if (!is_npy(bytes) || bytes.size() < 12) refuse(name, "not a .npy file, or one cut short");
  const int version = static_cast<unsigned char>(bytes[6]);
  if (version < 1 || version > 3) refuse(name, fmt::format("unknown .npy version {}", version));
  const std::size_t start = version == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[8], start - 8);
  if (length > bytes.size() - start) refuse(name, "the file ends inside its header");
  const std::string_view header = bytes.substr(start, length);
  const std::string_view data = bytes.substr(start + length);

  std::string_view type = field(header, "descr", name);
  if (type[0] == '[') refuse(name, "structured arrays are not read; save a view of one type");
  type = type.substr(1, type.find(type[0], 1) - 1);
  const bool big_endian = type.starts_with('>');
  const std::string_view code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  std::optional<Scalar> scalar;
  if (code == "b1") {
    scalar = Scalar::u8;
  } else if (code.size() == 2) {
    scalar = parse_scalar(fmt::format("{}{}", code[0], (code[1] - '0') * 8));
  }
  if (!scalar) {
    refuse(name, fmt::format("dtype '{:.40}' is not an integer or a float of up to 64 bits", type));
  }

  Array array{.scalar = *scalar, .shape = parse_shape(field(header, "shape", name), name)};
  const std::size_t size = size_of(*scalar);
  long double needed = size;
  for (const std::uint64_t side : array.shape) needed *= side;
  if (needed != data.size()) {
    refuse(name, fmt::format("shape ({}) of {} needs {:.0f} bytes, but the file holds {}",
                             fmt::join(array.shape, ", "), crosskern::name(*scalar),
                             static_cast<double>(needed), data.size()));
  }
  const auto stored = std::as_bytes(std::span(data));
  array.bytes.assign(stored.begin(), stored.end());
  for (std::size_t at = 0; big_endian && at < array.bytes.size(); at += size) {
    std::reverse(&array.bytes[at], &array.bytes[at] + size);
  }
  if (field(header, "fortran_order", name).starts_with("True")) {
    array.bytes = from_fortran_order(array);
  }
  return array;
}

std::string encode_npy(Scalar scalar, std::span<const std::uint64_t> shape,
                       std::span<const std::byte> bytes) {
  std::string header =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(scalar) == 1 ? '|' : '<', name(scalar)[0], size_of(scalar),
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(63 - (header.size() + 10) % 64, ' ').push_back('\n');
  std::string file = fmt::format("{}\x01{}{}{}{}", magic, '\0', static_cast<char>(header.size()),
                                 static_cast<char>(header.size() >> 8U), header);
  return file.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace crosskern::conformance
