#include "layout_guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace crosskern::gl {

std::optional<std::string> layout_fault(const std::string& block_name, const Member& block,
                                        const LinkedVariable& linked) {
  using Shape = Member::Shape;
  std::optional<std::string> fault;
  const auto expect = [&](std::string_view what, std::int64_t actual, std::int64_t reflected) {
    if (fault || actual == reflected) return;
    fault = fmt::format("'{}' has {} {} in OpenGL, but {} in the SPIR-V", linked.name, what, actual,
                        reflected);
  };

  const std::string path = "." + linked.name;
  std::string_view rest = path;
  if (rest.starts_with("." + block_name + ".")) rest.remove_prefix(block_name.size() + 1);
  const Member* member = &block;
  const Member* parent = nullptr;
  std::int64_t offset = 0;
  for (int depth = 0; !rest.empty(); ++depth) {
    const std::string_view step = rest.substr(0, rest.find_first_of(".[", 1));
    rest.remove_prefix(step.size());
    parent = member;
    if (step[0] == '[' && member->shape == Shape::array) {
      std::int64_t index = 0;
      std::from_chars(step.begin() + 1, step.end(), index);
      offset += index * member->stride;
      if (depth == 1 && !rest.empty() && linked.top_level_stride)
        expect("array stride", *linked.top_level_stride, member->stride);
      member = member->members.data();
      continue;
    }
    const auto found = std::ranges::find(member->members, step.substr(1), &Member::name);
    if (found == member->members.end())
      return fmt::format("'{}' is not in the SPIR-V", linked.name);
    member = &*found;
    offset += member->offset;
  }
  while (member->shape == Shape::array) parent = std::exchange(member, member->members.data());

  expect("offset", linked.offset, offset);
  if (parent != nullptr && parent->shape == Shape::array && parent->count != 1)
    expect("array stride", linked.array_stride, parent->stride);
  if (member->shape == Shape::matrix) {
    const std::uint32_t row_stride = member->members[0].stride;
    expect("row_major", linked.row_major, row_stride > member->stride);
    expect("matrix stride", linked.matrix_stride, std::max(row_stride, member->stride));
  }
  return fault;
}

}  // namespace crosskern::gl
