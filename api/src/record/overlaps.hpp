#pragma once

#include <crosskern/interface.hpp>
#include <set>
#include <span>

#include "record/step.hpp"

namespace crosskern::detail {

/// The indices of the bindings that share bytes with another, where one of them is written.
/// `access` tells what the shader does with a resource; `none` leaves it out.
std::set<std::size_t> find_overlaps(std::span<const Bound> bindings,
                                    std::span<const Access> access);

}  // namespace crosskern::detail
