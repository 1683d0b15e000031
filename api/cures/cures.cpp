#include "cures/cures.hpp"

#include "backend/quirks.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::backend {

std::vector<spirv::Pass> last_cures(const DeviceInfo& info) {
  using namespace spirv;
  return {
      {"select_components", select_components, has_quirk(info, Quirk::picked_components)},
      {"pass_floats_as_bits", pass_floats_as_bits, has_quirk(info, Quirk::untyped_lanes)},
      {"expand_variable_fields", expand_variable_fields, has_quirk(info, Quirk::first_lanes_field)},
      {"hide_dividends", hide_dividends, has_quirk(info, Quirk::narrowed_dividends)},
      {"hide_magnitudes", hide_magnitudes, has_quirk(info, Quirk::positive_magnitudes)},
      {"hide_negated_extremes", hide_negated_extremes, has_quirk(info, Quirk::negated_extremes)},
      {"divide_one_by_one", divide_one_by_one, has_quirk(info, Quirk::dropped_quotients)},
      {"hide_wide_comparisons", hide_wide_comparisons, has_quirk(info, Quirk::wide_comparisons)},
      {"round_doubles_by_floor", round_doubles_by_floor, has_quirk(info, Quirk::unrounded_doubles)},
  };
}

}  // namespace crosskern::backend
