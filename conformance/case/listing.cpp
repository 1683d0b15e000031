#include "conformance/case/listing.hpp"

#include <algorithm>

#include <cstring>
#include "support/blocks.hpp"
#include "support/npy.hpp"

namespace crosskern::conformance {
namespace {

using Numbers = std::vector<support::Number>;

Numbers declared_numbers(const Member& member, std::uint64_t end) {
  Numbers numbers;
  support::for_each_number(member, 0, end, [&](const Member& number, std::uint64_t at) {
    if (at + size_of(number.scalar) <= end) numbers.push_back({at, number.scalar});
  });
  return numbers;
}

Numbers stored_numbers(Scalar scalar, std::uint64_t end) {
  Numbers numbers;
  for (std::uint64_t at = 0; at + size_of(scalar) <= end; at += size_of(scalar))
    numbers.push_back({at, scalar});
  return numbers;
}

bool is_packed(Scalar stored, const Member& block) {
  const std::vector<Scalar> declared = support::scalars_in(block);
  return declared.size() == 1 &&
         (size_of(declared[0]) != size_of(stored) || (is_float(stored) && !is_float(declared[0])));
}

}  // namespace

bool needs_records(const Storage& storage) {
  if (!storage.block) return false;
  const bool hides_floats = !is_float(storage.scalar) &&
                            std::ranges::any_of(support::scalars_in(*storage.block), is_float);
  return support::has_records(*storage.block) ||
         (hides_floats && !storage.block->members[0].name.empty());
}

Bytes unpadded(const Storage& storage, const Bytes& contents) {
  if (storage.places.empty()) return contents;
  const std::size_t size = size_of(storage.scalar);
  Bytes numbers(storage.places.size() * size);
  for (std::size_t i = 0; i < storage.places.size(); ++i)
    std::memcpy(&numbers[i * size], &contents[storage.places[i]], size);
  return numbers;
}

std::vector<std::uint64_t> shape_of(const Storage& storage) {
  if (storage.extent) return support::npy_shape(storage.image());
  return storage.shape.empty() ? std::vector{storage.count} : storage.shape;
}

Listing listing_of(const Storage& storage, bool by_member) {
  const std::uint64_t size = storage.size_bytes();
  const Member* array = storage.block ? support::element_array(*storage.block) : nullptr;
  const bool packed = storage.block && !by_member && is_packed(storage.scalar, *storage.block);
  const std::uint64_t step = size_of(storage.scalar);
  if (array != nullptr && !packed) {
    return {.block = storage.block,
            .by_member = by_member,
            .head = declared_numbers(*storage.block, std::min<std::uint64_t>(array->offset, size)),
            .fields = declared_numbers(array->members[0], array->stride),
            .offset = array->offset,
            .stride = array->stride,
            .capacity = support::elements_in(*storage.block, size)};
  }
  if (array != nullptr && array->offset == 0 && array->stride % step == 0) {
    return {.fields = stored_numbers(storage.scalar, array->stride),
            .stride = array->stride,
            .capacity = size / array->stride};
  }
  if (storage.block && by_member)
    return {
        .block = storage.block, .by_member = true, .head = declared_numbers(*storage.block, size)};
  const std::uint64_t stride = storage.format ? describe(*storage.format).size : step;
  const std::uint64_t whole = stride % step == 0 ? stride : step;
  return {
      .fields = stored_numbers(storage.scalar, whole), .stride = whole, .capacity = size / whole};
}

support::Allowed allowed_by(const Listing& listing, const std::optional<Tolerance>& tolerance) {
  const auto has_floats = [](const Numbers& numbers) {
    return std::ranges::any_of(numbers, is_float, &support::Number::scalar);
  };
  const bool floats = has_floats(listing.head) || has_floats(listing.fields);
  return {.floats = tolerance, .integers = floats ? std::nullopt : tolerance};
}

}  // namespace crosskern::conformance
