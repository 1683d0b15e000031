// A dispatch's arguments, whether they came by name or from a struct, and their validation.
#pragma once

#include <crosskern/arguments.hpp>
#include <crosskern/commands.hpp>

#include "record/program.hpp"
#include "record/recipient.hpp"

namespace crosskern::detail {

struct Supplied {
  explicit Supplied(const Program& program);
  /// As new, but with the memory that it has.
  void clear(const Program& program);

  // Both by index in the interface.
  std::vector<std::vector<Binding>> bindings;
  std::vector<Bytes> values;  ///< Of uniform blocks without a binding.
  Bytes push;
};

/// The region behind a handle. Throws if it belongs to another device.
const Region& region_of(const AnyBuffer& buffer, const Recipient& device);
const Region& region_of(const Image& image, const Recipient& device);

/// Overwrites `step`, whose memory it uses again, and takes the bytes out of `supplied`. False for
/// a grid without work groups.
bool make_dispatch(const Recipient& device, const std::shared_ptr<Program>& program,
                   const Grid& grid, Supplied& supplied, DispatchStep& step);

}  // namespace crosskern::detail
