#include "record/step.hpp"

#include "record/program.hpp"

namespace crosskern::detail {
namespace {

std::vector<Region> regions_where(std::span<const Step> steps, bool (*wanted)(Access)) {
  std::vector<Region> regions;
  const auto add = [&](const Region& region, Access access) {
    if (region.storage && wanted(access)) regions.push_back(region);
  };
  for (const Step& step : steps) {
    if (const auto* dispatch = std::get_if<DispatchStep>(&step.work)) {
      for (const Bound& bound : dispatch->bindings)
        add(bound.region, dispatch->program->resource(bound.resource).access);
      add(dispatch->indirect, Access::read);
    } else if (const auto* copy = std::get_if<CopyStep>(&step.work)) {
      add(copy->from, Access::read);
      add(copy->to, Access::write);
    } else if (const auto* fill = std::get_if<FillStep>(&step.work)) {
      add(fill->target, Access::write);
    }
  }
  return regions;
}

}  // namespace

std::vector<Region> written_by(std::span<const Step> steps) { return regions_where(steps, writes); }

std::vector<Region> read_by(std::span<const Step> steps) { return regions_where(steps, reads); }

}  // namespace crosskern::detail
