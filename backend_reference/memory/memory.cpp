#include "backend_reference/memory/memory.hpp"

#include <cstring>
#include <utility>

namespace crosskern::reference {

void Memory::begin_dispatch() {
  for (OpenArea& area : open_areas) area.is_old = true;
  for (const auto& page : pages_) {
    if (!page) continue;
    for (Record& each : *page) {
      each = {each.mark};
      each.mark.combine = each.mark.release = each.mark.terms = 0;
    }
  }
}

void Memory::refine(std::uint32_t size) {
  if (size >= granule_) return;
  const std::uint32_t parts = std::exchange(granule_, size) / size;
  const auto old = std::exchange(pages_, {});
  page_count_ = 0;
  for (std::uint64_t i = 0; i < old.size() * page_size * parts; ++i) {
    if (const auto& page = old[i / parts / page_size]) record(i) = (*page)[i / parts % page_size];
  }
}

Record& Memory::record(std::uint64_t index) {
  if (index / page_size >= pages_.size()) pages_.resize(index / page_size + 1);
  std::unique_ptr<Page>& page = pages_[index / page_size];
  if (!page) {
    page = std::make_unique<Page>();
    ++page_count_;
  }
  return (*page)[index % page_size];
}

std::uint32_t Memory::bits(std::uint64_t index) const {
  std::uint32_t word = 0;
  const std::uint64_t at = index * granule_;
  std::memcpy(&word, &bytes[at], std::min<std::uint64_t>(granule_, bytes.size() - at));
  return word;
}

void Memory::set_bits(std::uint64_t index, std::uint32_t bits) {
  const std::uint64_t at = index * granule_;
  std::memcpy(&bytes[at], &bits, std::min<std::uint64_t>(granule_, bytes.size() - at));
}

void Memory::open(const OpenArea& area) {
  doubts |= area.doubt;
  for (OpenArea& known : open_areas) {
    if (known.begin != area.begin || known.end != area.end) continue;
    known.doubt |= area.doubt;
    known.strays += area.strays;
    return;
  }
  open_areas.push_back(area);
}

}  // namespace crosskern::reference
