#include "conformance/case/data/conform.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <crosskern/error.hpp>
#include <cstring>

#include "conformance/case/data/layout.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

[[noreturn]] void refuse(const std::string& cause) { throw Error(Errc::invalid_argument, cause); }

/// The offsets of the numbers before `end`, in order of address.
std::vector<std::uint64_t> offsets_in(const Member& member, std::uint64_t end) {
  std::vector<std::uint64_t> offsets;
  for_each_number(member, 0, end, [&](const Member&, std::uint64_t at) { offsets.push_back(at); });
  std::ranges::sort(offsets);
  return offsets;
}

/// A block as a head and then any number of elements, counted in numbers.
struct Counts {
  std::uint64_t head = 0;
  std::uint64_t element = 0;  ///< 0 if the block has no unsized array.

  bool operator==(const Counts&) const = default;
};

/// An integer that a float rounds is usually an index or a bit pattern, and then no longer is.
void refuse_rounded_integers(const Array& before, const Array& after) {
  if (is_float(before.scalar) || !is_float(after.scalar)) return;
  Bytes back(size_of(before.scalar));
  for (std::uint64_t i = 0; i < before.count(); ++i) {
    const std::byte* given = &before.bytes[i * back.size()];
    const double real = support::load_double(after.scalar, &after.bytes[i * size_of(after.scalar)]);
    if (support::store_number(real, before.scalar, back.data()) &&
        std::memcmp(back.data(), given, back.size()) == 0) {
      continue;
    }
    refuse(fmt::format("element {} is {}, which {} would round", i,
                       support::format_number(before.scalar, given), name(after.scalar)));
  }
}

/// Whether the last axes of the shape hold that many numbers together.
bool ends_in(const Array& array, std::uint64_t numbers) {
  std::uint64_t product = 1;
  for (std::size_t axis = array.shape.size(); axis-- > 0 && product < numbers;)
    product *= array.shape[axis];
  return product == numbers;
}

/// Rows of up to four numbers are vectors, and longer ones may be cut into elements in any way.
void refuse_other_vectors(const Array& array, std::uint64_t element) {
  const std::uint64_t row = array.shape.size() > 1 ? array.shape.back() : 1;
  if (row < 2 || row > 4 || row % element == 0 || ends_in(array, element)) return;
  refuse(fmt::format("the shader has {} numbers in an element, but the shape ({}) has {}", element,
                     fmt::join(array.shape, ", "), row));
}

/// Whether the file holds only the numbers, rather than their padding too.
bool lacks_padding(const Array& array, Counts bare, Counts padded) {
  const std::uint64_t count = array.count();
  const auto whole = [&](Counts counts) {
    return count >= counts.head && (count - counts.head) % counts.element == 0;
  };
  // A block of fixed size may be given with the padding that would follow its last vector.
  bool as_bare = bare.element == 0 ? count == bare.head : whole(bare);
  bool as_padded = bare.element == 0 ? !as_bare && count >= padded.head && count < padded.head + 4
                                     : whole(padded);
  if (bare.element != 0 && bare.head == 0 && (array.shape.size() > 1 || bare.element == 1)) {
    as_bare = as_bare && ends_in(array, bare.element);
    as_padded = as_padded && array.shape.size() > 1 && ends_in(array, padded.element);
  } else if (array.shape.size() > 1) {
    as_padded = as_padded && array.shape.back() % 4 == 0;  // Padding fills vectors up to four.
  }
  if (as_bare != as_padded || count == 0) return as_bare;
  refuse(fmt::format(
      "the shader has {} numbers in {}, or {} with their padding, and the shape ({}) {}",
      bare.element != 0 ? bare.element : bare.head, bare.element != 0 ? "an element" : "the block",
      bare.element != 0 ? padded.element : padded.head, fmt::join(array.shape, ", "),
      as_bare ? "could be either" : "is neither"));
}

}  // namespace

void convert(Array& array, Scalar scalar, std::string_view name) {
  if (array.scalar == scalar) return;
  Bytes out(array.count() * size_of(scalar));
  for (std::uint64_t i = 0; i < array.count(); ++i) {
    const Value number =
        support::load_number(array.scalar, &array.bytes[i * size_of(array.scalar)]);
    if (!support::store_number(number, scalar, &out[i * size_of(scalar)])) {
      refuse(fmt::format("{}{}element {} is {}, which {} cannot hold", name,
                         name.empty() ? "" : ": ", i, to_string(number), crosskern::name(scalar)));
    }
  }
  array.scalar = scalar;
  array.bytes = std::move(out);
}

std::string spell_block(const Member& block) {
  std::vector<std::string> parts;
  for (const Member& member : block.members)
    parts.push_back(member.type + (member.name.empty() ? "" : " " + member.name));
  return fmt::format("{:.200}", fmt::format("{}", fmt::join(parts, "; ")));
}

Conformed conform(const Array& given, const Member& block) {
  const std::vector<Scalar> scalars = scalars_in(block);
  if (scalars.size() != 1) {
    std::vector<std::string_view> names;
    for (const Scalar scalar : scalars) names.push_back(name(scalar));
    refuse(fmt::format("one array cannot be converted to a mix of {}", fmt::join(names, " and ")));
  }
  Array array = given;
  convert(array, scalars[0], "");
  refuse_rounded_integers(given, array);

  const std::size_t size = size_of(array.scalar);
  const Member* tail = unsized_array(block);
  const std::uint64_t head_size = tail != nullptr ? tail->offset : block.size;
  // No block has so much padding that a file this short could fill it; binding says so.
  if (head_size > 16 * array.bytes.size()) return {array.scalar, std::move(array.bytes)};
  Counts bare{offsets_in(block, head_size).size()};
  Counts padded{head_size / size};
  if (tail != nullptr) {
    bare.element = offsets_in(tail->members[0], tail->stride).size();
    padded.element = tail->stride / size;
  }
  if (bare == padded && block.members.size() == 1 &&
      block.members[0].shape == Member::Shape::array) {
    const Member& list = block.members[0];
    refuse_other_vectors(array, offsets_in(list.members[0], list.stride).size());
  }
  if (bare == padded || !lacks_padding(array, bare, padded))
    return {array.scalar, std::move(array.bytes)};

  const std::uint64_t elements = tail != nullptr ? (array.count() - bare.head) / bare.element : 0;
  Conformed result{array.scalar, Bytes((padded.head + elements * padded.element) * size)};
  result.places = offsets_in(block, result.bytes.size());
  for (std::size_t i = 0; i < result.places.size(); ++i)
    std::memcpy(&result.bytes[result.places[i]], &array.bytes[i * size], size);
  return result;
}

}  // namespace crosskern::conformance
