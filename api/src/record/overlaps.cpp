#include "record/overlaps.hpp"

#include <algorithm>
#include <memory_resource>

namespace crosskern::detail {

std::set<std::size_t> find_overlaps(std::span<const Bound> bindings,
                                    std::span<const Access> access) {
  // A dispatch with few bindings allocates nothing here.
  std::array<const Bound*, 64> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), sizeof room);
  std::pmr::vector<const Bound*> sorted(&memory);
  sorted.reserve(bindings.size());
  for (const Bound& bound : bindings) {
    if (bound.region.storage && access[bound.resource] != Access::none) sorted.push_back(&bound);
  }
  std::ranges::sort(sorted, {}, [](const Bound* bound) {
    return std::pair(bound->region.storage->identity(), bound->region.offset);
  });
  // A chain of overlaps counts as a whole, which keeps this fast for long descriptor arrays.
  std::set<std::size_t> found;
  for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
    const std::uint64_t identity = (*first)->region.storage->identity();
    std::uint64_t end = (*first)->region.offset + 1;
    bool written = false;
    for (; last != sorted.end() && (*last)->region.storage->identity() == identity &&
           (*last)->region.offset < end;
         ++last) {
      end = std::max(end, (*last)->region.offset + (*last)->region.size);
      written = written || writes(access[(*last)->resource]);
    }
    if (!written || last - first < 2) continue;
    std::for_each(first, last, [&](const Bound* bound) {
      found.insert(static_cast<std::size_t>(bound - bindings.data()));
    });
  }
  return found;
}

}  // namespace crosskern::detail
