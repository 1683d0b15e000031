#include "record/step.hpp"

#include "record/program.hpp"

namespace crosskern::detail {

std::vector<std::shared_ptr<Storage>> written_by(std::span<const Step> steps) {
  std::vector<std::shared_ptr<Storage>> written;
  for (const Step& step : steps) {
    if (const auto* dispatch = std::get_if<DispatchStep>(&step.work)) {
      for (const Bound& bound : dispatch->bindings) {
        if (writes(dispatch->program->resource(bound.resource).access))
          written.push_back(bound.region.storage);
      }
    } else if (const auto* copy = std::get_if<CopyStep>(&step.work)) {
      written.push_back(copy->to.storage);
    } else if (const auto* fill = std::get_if<FillStep>(&step.work)) {
      written.push_back(fill->target.storage);
    }
  }
  return written;
}

}  // namespace crosskern::detail
