// Recorded work as validated data. A step becomes one or more of the contract's commands.
#pragma once

#include <variant>
#include <vector>

#include "record/storage.hpp"

namespace crosskern::detail {

class Program;
using Bytes = std::vector<std::byte>;

/// What one element of a resource is bound to.
struct Bound {
  std::size_t resource = 0;  ///< Index in the program's interface.
  Region region;             ///< Without storage for a sampler, and for `values`.
  Sampler sampler;
  Format format = Format::r32ui;
  Bytes values;             ///< Of a uniform block that is set by value.
  support::ImageView view;  ///< Of an image. `region` then spans from its first byte to its last.
};

struct DispatchStep {
  std::shared_ptr<Program> program;
  backend::Kernel* kernel = nullptr;  ///< The program's variant for these bindings.
  std::vector<Bound> bindings;        ///< Slot by slot.
  Bytes push;
  std::array<std::uint32_t, 3> groups{};
  std::optional<std::array<std::uint64_t, 3>> threads;  ///< What `groups` was rounded up from.
  Region indirect;
  Region log;  ///< For an instrumented program, set just before it runs.
  bool is_changeable = false;
  bool reaches_all = false;  ///< Its addresses may lead to any buffer that has one.
};
struct CopyStep {
  Region from;
  Region to;
};
struct FillStep {
  Region target;
  Bytes pattern;
};
struct ClearStep {
  std::shared_ptr<Storage> image;
};
struct TimestampStep {};

struct Step {
  std::variant<DispatchStep, CopyStep, FillStep, ClearStep, TimestampStep> work;
  std::string label;
  /// Where the caller counts steps itself. `label` is then the step's whole name.
  std::optional<std::uint64_t> number;
};

/// Calls `visit` with each region that the caller has named for the step. Some have no storage.
template <class AnyStep, class Visit>
void for_each_region(AnyStep& step, const Visit& visit) {
  if (auto* dispatch = std::get_if<DispatchStep>(&step.work)) {
    for (auto& bound : dispatch->bindings) visit(bound.region);
    visit(dispatch->indirect);
  } else if (auto* copy = std::get_if<CopyStep>(&step.work)) {
    visit(copy->from);
    visit(copy->to);
  } else if (auto* fill = std::get_if<FillStep>(&step.work)) {
    visit(fill->target);
  }
}

/// What the steps may write or read, some of it perhaps twice.
std::vector<Region> written_by(std::span<const Step> steps);
std::vector<Region> read_by(std::span<const Step> steps);

}  // namespace crosskern::detail
