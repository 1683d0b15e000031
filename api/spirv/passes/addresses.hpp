// Buffer addresses, on any device. The buffers that a dispatch may reach are bound as an array, and
// a table says where each starts. An address is a pair of words, and an access looks it up.
//
// So an address is the same number on every API, and a stray one is only an index out of range.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::spirv {

/// The descriptor set of the two resources that the pass adds. The buffers are binding 0, and the
/// table is binding 1.
inline constexpr std::uint32_t address_set = 0xadd0;

/// An access that is near no buffer, or is misaligned, gets an offset of at least this.
inline constexpr std::uint32_t far_offset = 0x7fff0000;

/// The table has one for each buffer, in order of their addresses.
struct AddressRow {
  std::uint64_t address = 0;
  std::uint32_t outside = 0;  ///< An offset past the buffer's end, for what is far from it.
  std::uint32_t padding = 0;
};

struct AddressSearch {
  Id function = 0;  ///< From an address to a buffer's index and an offset. 0 if nothing calls it.
  Id table = 0;
};

/// Pointers that hold addresses become numbers. The module is then right for one buffer. With
/// `bounds_arrays`, an index past an array of fixed size gives an address that is near no buffer.
AddressSearch bind_addresses(Module& module, bool bounds_arrays);
/// Makes it right for that many.
void size_address_search(Module& module, const AddressSearch& search, std::uint32_t buffers);

}  // namespace crosskern::spirv
