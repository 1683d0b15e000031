#include "conformance/case/data/layout.hpp"

#include <algorithm>

namespace crosskern::conformance {
namespace {

// What mark() says of each byte. A number's first byte has `first_scalar` plus its Scalar.
constexpr std::uint8_t undeclared = 0;
constexpr std::uint8_t padding = 1;
constexpr std::uint8_t first_scalar = 2;
constexpr std::uint8_t over_an_integer = 0x80;  // Added to a float's mark.

Scalar scalar_of(std::uint8_t mark) {
  return static_cast<Scalar>(mark % over_an_integer - first_scalar);
}

bool has_been_integer(std::uint8_t mark) {
  return mark >= over_an_integer || (mark >= first_scalar && !is_float(scalar_of(mark)));
}

bool same_parts(const Member& a, const Member& b, const Member* any_length) {
  const bool same = a.shape == b.shape && a.offset == b.offset && a.stride == b.stride &&
                    (a.count == b.count || &a == any_length) &&
                    a.members.size() == b.members.size();
  if (!same || (a.shape == Member::Shape::scalar && a.scalar != b.scalar)) return false;
  for (std::size_t i = 0; i < a.members.size(); ++i) {
    const std::string& name = a.members[i].name;
    const bool moved =
        name != b.members[i].name && std::ranges::count(b.members, name, &Member::name) != 0;
    if (moved || !same_parts(a.members[i], b.members[i], any_length)) return false;
  }
  return true;
}

}  // namespace

bool same_layout(const Member& a, const Member& b) {
  return same_parts(a, b, support::element_array(a));
}

Member array_block(Scalar scalar) {
  const auto size = static_cast<std::uint32_t>(size_of(scalar));
  const Member number{.scalar = scalar, .size = size};
  const Member array{.type = std::string(name(scalar)) + "[]",
                     .shape = Member::Shape::array,
                     .scalar = scalar,
                     .stride = size,
                     .members = {number}};
  return {.shape = Member::Shape::structure, .members = {array}};
}

void WrittenTypes::erase(std::uint64_t begin, std::uint64_t end) {
  std::erase_if(parts_, [&](const Part& part) { return part.begin >= begin && part.end <= end; });
}

void WrittenTypes::write(std::uint64_t begin, std::uint64_t end,
                         std::shared_ptr<const Member> block) {
  if (unsized_array(*block) == nullptr) end = std::min(end, begin + block->size);
  // A shader need not write all of its block, so what another kind of block held may remain.
  const std::vector<Scalar> scalars = scalars_in(*block);
  std::erase_if(parts_, [&](const Part& part) {
    return part.begin >= begin && part.end <= end && scalars_in(*part.block) == scalars;
  });
  parts_.push_back({begin, end, 0, std::move(block)});
}

void WrittenTypes::copy(std::uint64_t begin, std::uint64_t end, const WrittenTypes& source,
                        std::uint64_t from) {
  for (const Part& part : std::vector(source.parts_)) {  // The source may be this.
    const std::uint64_t low = std::max(part.begin, from);
    const std::uint64_t high = std::min(part.end, from + (end - begin));
    if (low >= high) continue;
    const Part moved{low - from + begin, high - from + begin, part.skipped + (low - part.begin),
                     part.block};
    erase(moved.begin, moved.end);
    parts_.push_back(moved);
  }
}

bool WrittenTypes::declares(bool floats) const {
  return std::ranges::any_of(parts_, [&](const Part& part) {
    return std::ranges::any_of(scalars_in(*part.block),
                               [&](Scalar s) { return is_float(s) == floats; });
  });
}

std::vector<std::uint8_t> WrittenTypes::mark(std::uint64_t size) const {
  std::vector<std::uint8_t> marks(parts_.empty() ? 0 : size, undeclared);
  for (const Part& part : parts_) {
    const std::uint64_t end = std::min(part.end, size);
    if (part.begin >= end) continue;
    std::replace(&marks[part.begin], marks.data() + end, undeclared, padding);
    const auto place = [&](const Member& number, std::uint64_t offset) {
      const std::uint64_t at = part.begin + offset - part.skipped;
      if (offset < part.skipped || at + size_of(number.scalar) > end) return;
      const bool covers = is_float(number.scalar) && has_been_integer(marks[at]);
      std::fill_n(&marks[at], size_of(number.scalar), padding);
      marks[at] = first_scalar + static_cast<std::uint8_t>(number.scalar);
      if (covers) marks[at] += over_an_integer;
    };
    for_each_number(*part.block, 0, part.skipped + (end - part.begin), place);
  }
  return marks;
}

WrittenTypes::Number WrittenTypes::number_at(const std::vector<std::uint8_t>& marks,
                                             std::uint64_t at, std::uint64_t size, Scalar stored) {
  if (marks.empty()) return {at, stored};
  if (marks[at] >= first_scalar)
    return {at, scalar_of(marks[at]), false, marks[at] >= over_an_integer};
  const std::uint64_t end = at + size_of(stored);
  const bool whole = at % size_of(stored) == 0 && end <= size &&
                     std::all_of(&marks[at], marks.data() + end,
                                 [](std::uint8_t mark) { return mark < first_scalar; });
  return {at, whole ? stored : Scalar::u8, marks[at] == padding};
}

}  // namespace crosskern::conformance
