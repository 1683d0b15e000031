#pragma once

#include <crosskern/device.hpp>
#include <map>

namespace crosskern::detail {

/// For a case, whose data holds addresses before it has a device. These whole buffers get these
/// addresses, which must not overlap, and earlier buffers can no longer be reached by theirs.
void assign_addresses(const Device& device, const std::map<std::uint64_t, AnyBuffer>& buffers);

/// The types of the numbers that the kernel writes through addresses.
const std::set<Scalar>& stored_through_addresses(const AnyKernel& kernel);

}  // namespace crosskern::detail
