#include "support/build_id.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>

#include <algorithm>
#include <span>
#include <string>

#include "support/round.hpp"

namespace crosskern::support {
namespace {

using Segment = ElfW(Phdr);

// Each note is a header, its owner's name and its contents, and the last two are padded.
std::string id_in_notes(std::uintptr_t start, const Segment& notes) {
  const std::uint64_t alignment = std::max<std::uint64_t>(notes.p_align, 4);
  for (std::uint64_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes.p_memsz;) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(start + at);
    const std::string_view owner(reinterpret_cast<const char*>(&note + 1), note.n_namesz);
    at = round_up(at + sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
      const std::span id(reinterpret_cast<const std::uint8_t*>(start + at), note.n_descsz);
      return fmt::format("{:02x}", fmt::join(id, ""));
    }
    at = round_up(at + note.n_descsz, alignment);
  }
  return "";
}

// Called for each loaded file, until it meets the one that holds this function.
int find_own_id(dl_phdr_info* file, std::size_t, void* result) {
  const std::span segments(file->dlpi_phdr, file->dlpi_phnum);
  const std::uintptr_t here = reinterpret_cast<std::uintptr_t>(&find_own_id) - file->dlpi_addr;
  if (std::ranges::none_of(segments, [&](const Segment& each) {
        return each.p_type == PT_LOAD && here - each.p_vaddr < each.p_memsz;
      })) {
    return 0;
  }
  for (const Segment& each : segments) {
    if (each.p_type == PT_NOTE)
      *static_cast<std::string*>(result) += id_in_notes(file->dlpi_addr + each.p_vaddr, each);
  }
  return 1;
}

}  // namespace

std::string_view build_id() {
  // Never destroyed, since another thread may still compile while the process exits.
  static const std::string* const id = [] {
    auto* found = new std::string;
    dl_iterate_phdr(find_own_id, found);
    return found;
  }();
  return *id;
}

}  // namespace crosskern::support
