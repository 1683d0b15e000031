#include "record/cube_edges.hpp"

#include <algorithm>

#include "backend/quirks.hpp"
#include "program/requirements.hpp"
#include "support/fail.hpp"
#include "support/sampler.hpp"

namespace crosskern::detail {

void refuse_crossed_cube_edges(const spirv::Module& module, const Reflection& reflection,
                               std::span<const Bound> bindings, const DeviceInfo& info) {
  const auto is_cube = [](const Bound& bound) { return bound.view.is_cube; };
  if (std::ranges::none_of(bindings, is_cube) || !has_quirk(info, backend::Quirk::empty_cube_edges))
    return;
  const auto kind = [&](const Bound& bound) {
    return reflection.interface.resources[bound.resource].kind;
  };
  // Which separate sampler meets which texture is the shader's affair.
  const bool has_separate_cube = std::ranges::any_of(bindings, [&](const Bound& bound) {
    return is_cube(bound) && kind(bound) == ResourceKind::texture;
  });
  const bool filters = std::ranges::any_of(bindings, [&](const Bound& bound) {
    return (is_cube(bound) || (has_separate_cube && kind(bound) == ResourceKind::sampler)) &&
           (bound.sampler.filter == Filter::linear ||
            support::min_filter(bound.sampler) == Filter::linear);
  });
  module.for_each_instruction([&](const spirv::Instruction& in) {
    if (in.op < spv::OpImageSampleImplicitLod || in.op > spv::OpImageDrefGather ||
        in.op == spv::OpImageFetch)
      return;
    const spirv::Instruction& image = module[module[module.type_of(in[0])][0]];
    const bool gathers = in.op >= spv::OpImageGather;
    if (image[1] != spv::DimCube || !(gathers || filters)) return;
    support::fail(Errc::unsupported,
                  "{}: {} cannot {} a cube: it reads zeros across the faces' edges",
                  module.locate(in.place), device_label(info), gathers ? "gather from" : "filter");
  });
}

}  // namespace crosskern::detail
