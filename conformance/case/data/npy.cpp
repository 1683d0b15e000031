#include "conformance/case/data/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <crosskern/error.hpp>
#include <cstring>

#include <nlohmann/json.hpp>
#include "conformance/case/limits.hpp"
#include "support/npy.hpp"

namespace crosskern::conformance {
namespace {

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

Scalar parse_dtype(std::string_view type, std::string_view name) {
  const std::string_view code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  if (code == "b1") return Scalar::u8;
  if (code == "V2") return Scalar::bf16;
  if (code.size() == 2) {
    if (const auto scalar = parse_scalar(fmt::format("{}{}", code[0], (code[1] - '0') * 8)))
      return *scalar;
  }
  refuse(name, fmt::format("dtype '{:.40}' is not an integer or a float of up to 64 bits", type));
}

/// The Python list that `text` starts with. It is JSON but for its quotes and tuples.
nlohmann::json list_at(std::string_view text, std::string_view name) {
  std::string json;
  std::size_t depth = 0;
  for (const char c : text) {
    if (c == '[' || c == '(') {
      if (++depth > limits::nesting) break;
      json += '[';
    } else if (c == ']' || c == ')') {
      if (json.ends_with(',')) json.pop_back();
      json += ']';
      if (--depth == 0) break;
    } else if (c != ' ') {
      json += c == '\'' ? '"' : c;
    }
  }
  nlohmann::json list = nlohmann::json::parse(json, nullptr, false);
  if (!list.is_array()) refuse(name, "the dtype is not a list of fields");
  return list;
}

/// From fields of the form (name, dtype) or (name, dtype, shape). One without a name is padding.
Member parse_record(const nlohmann::json& fields, std::string_view name) try {
  Member record{.shape = Member::Shape::structure};
  const auto checked = [&](std::uint64_t size) {
    if (size > UINT32_MAX) refuse(name, "a record of the dtype is over 4 GiB");
    return static_cast<std::uint32_t>(size);
  };
  for (const nlohmann::json& entry : fields) {
    const std::string title = entry.at(0);
    const std::string type = entry.at(1).is_array() ? "" : entry[1].get<std::string>();
    if (title.empty() && type.starts_with("|V")) {
      record.size = checked(record.size + checked(std::strtoull(&type[2], nullptr, 10)));
      continue;
    }
    if (type.starts_with('>')) refuse(name, "a structured array must be little-endian");
    Member part;
    if (entry[1].is_array()) {
      part = parse_record(entry[1], name);
    } else {
      part.scalar = parse_dtype(type, name);
      part.size = size_of(part.scalar);
    }
    std::vector<std::uint64_t> sides;
    if (entry.size() > 2) sides = entry[2].get<std::vector<std::uint64_t>>();
    if (sides.size() > limits::nesting) refuse(name, "the shape has more than 64 axes");
    for (auto side = sides.rbegin(); side != sides.rend(); ++side) {
      part = {.shape = Member::Shape::array,
              .size = checked(part.size * checked(*side)),
              .count = checked(*side),
              .stride = checked(part.size),
              .members = {part}};
    }
    part.name = title;
    part.offset = checked(record.size);
    record.size = checked(record.size + part.size);
    record.members.push_back(std::move(part));
  }
  if (record.size == 0) refuse(name, "the dtype holds no numbers");
  return record;
} catch (const nlohmann::json::exception&) {
  refuse(name, "the dtype is not a list of fields");
}

Bytes from_fortran_order(const Array& array, std::size_t size) {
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

bool is_npy(std::string_view bytes) { return bytes.starts_with(support::npy_magic); }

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

  const std::string_view type = field(header, "descr", name);
  Array array{.shape = parse_shape(field(header, "shape", name), name)};
  const bool big_endian = type.substr(1).starts_with('>');
  if (type[0] == '[') {
    array.record = parse_record(list_at(type, name), name);
  } else {
    array.scalar = parse_dtype(type.substr(1, type.find(type[0], 1) - 1), name);
  }
  const std::size_t size = array.record ? array.record->size : size_of(array.scalar);
  long double needed = size;
  for (const std::uint64_t side : array.shape) needed *= side;
  if (needed != data.size()) {
    refuse(name, fmt::format("shape ({}) of {} needs {:.0f} bytes, but the file holds {}",
                             fmt::join(array.shape, ", "),
                             array.record ? "records" : crosskern::name(array.scalar),
                             static_cast<double>(needed), data.size()));
  }
  const auto stored = std::as_bytes(std::span(data));
  array.bytes.assign(stored.begin(), stored.end());
  for (std::size_t at = 0; big_endian && at < array.bytes.size(); at += size) {
    std::reverse(&array.bytes[at], &array.bytes[at] + size);
  }
  if (field(header, "fortran_order", name).starts_with("True")) {
    array.bytes = from_fortran_order(array, size);
  }
  return array;
}

}  // namespace crosskern::conformance
