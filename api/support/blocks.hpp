// Walks the numbers of a reflected block, and names them.
#pragma once

#include <crosskern/interface.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace crosskern::support {

/// Calls `visit(scalar member, offset)` for each number that starts before `end`, in the order of
/// declaration. An unsized array goes on to `end`.
template <class Visit>
void for_each_number(const Member& member, std::uint64_t offset, std::uint64_t end,
                     const Visit& visit) {
  if (member.shape == Member::Shape::scalar) {
    if (offset < end) visit(member, offset);
  } else if (member.shape == Member::Shape::structure) {
    for (const Member& part : member.members)
      for_each_number(part, offset + part.offset, end, visit);
  } else {
    const std::uint64_t count = member.count != 0 || member.stride == 0 ? member.count : end;
    for (std::uint64_t i = 0; i < count && offset + i * member.stride < end; ++i)
      for_each_number(member.members[0], offset + i * member.stride, end, visit);
  }
}

/// An unsized array counts as empty.
std::uint64_t count_numbers(const Member& member);
/// Whether it is a struct, or arrays of one.
bool holds_struct(const Member& member);
/// The types of the numbers in `member`, each once.
std::vector<Scalar> scalars_in(const Member& member);

/// The block's last member, if that is an array. Its items are the *elements* of the buffer, and
/// the members before it are the buffer's *head*.
const Member* element_array(const Member& block);
/// The block's last member, if that is an unsized array.
const Member* unsized_array(const Member& block);

/// The bytes of a buffer that holds the block with this many elements.
std::uint64_t size_with(const Member& block, std::uint64_t elements);
/// The whole elements in a buffer of this size.
std::uint64_t elements_in(const Member& block, std::uint64_t size);

/// Whether a struct in it has a member without a name.
bool is_nameless(const Member& member);
/// Whether the block's numbers are told apart by name, as those of a plain array are not.
bool has_records(const Member& block);

struct NamedNumber {
  Scalar scalar = Scalar::u8;
  std::string path;  ///< From the member that was searched, such as ".items[3].velocity.y".
  std::uint64_t element = 0;  ///< The index in the outermost array.
};

/// The number that starts `offset` bytes into `member`, unless that is padding.
std::optional<NamedNumber> number_at(const Member& member, std::uint64_t offset);

}  // namespace crosskern::support
