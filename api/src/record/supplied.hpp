// A dispatch's arguments, whether they came by name or from a struct, and their validation.
#pragma once

#include <crosskern/arguments.hpp>
#include <crosskern/commands.hpp>

#include "record/program.hpp"
#include "record/recipient.hpp"

namespace crosskern::detail {

struct Supplied {
  explicit Supplied(const Program& program);

  // Both by index in the interface.
  std::vector<std::vector<Binding>> bindings;
  std::vector<Bytes> values;  ///< Of uniform blocks without a binding.
  Bytes push;
};

/// The region behind a handle. Throws if it belongs to another device.
const Region& region_of(const AnyBuffer& buffer, const Recipient& device);
const Region& region_of(const Image& image, const Recipient& device);

/// Nothing for a grid without work groups.
std::optional<DispatchStep> make_dispatch(const Recipient& device,
                                          const std::shared_ptr<Program>& program, const Grid& grid,
                                          Supplied supplied);

}  // namespace crosskern::detail
