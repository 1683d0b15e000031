// Holds a typed kernel's struct against its shader once, so that a dispatch only moves bytes.
#pragma once

#include <crosskern/detail/typed.hpp>

#include "record/supplied.hpp"

namespace crosskern::detail {

struct FieldPlan {
  static constexpr std::size_t push = ~std::size_t{0};

  /// Where the next of FieldValues::numbers go.
  struct Move {
    std::size_t resource = push;
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };
  std::vector<Move> moves;
  std::vector<std::size_t> resources;  ///< Of each of FieldValues::bindings.
};

/// Throws Errc::interface_mismatch, naming both sides.
FieldPlan plan_fields(const Program& program, const std::vector<Field>& fields);
/// `supplied` must be clear.
void supply_fields(const Program& program, const FieldPlan& plan, const FieldValues& values,
                   Supplied& supplied);

}  // namespace crosskern::detail
