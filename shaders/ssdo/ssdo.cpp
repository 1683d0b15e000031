#include <crosskern/kernels/ssdo.hpp>

#include "common/context.hpp"
#include "common/launch.hpp"

namespace crosskern::kernels {

using namespace detail;

namespace {

// CELL and CELLS in ssdo.comp.
constexpr std::uint32_t cell_side = 4;
constexpr std::array<std::uint32_t, 2> cells_a_group{30, 6};

struct SsdoArgs {
  Sampled depth;
  OutImage masks;
};

}  // namespace

struct SsdoMasks::State {
  Kernel<SsdoArgs> kernel;
};

SsdoMasks::SsdoMasks(const Context& context)
    : state_(std::make_shared<State>(State{make_kernel<SsdoArgs>(context, {"ssdo/ssdo.comp"})})) {}

void SsdoMasks::record(Commands& commands, const Image& depth, const Image& masks) const {
  const Extent cells = mask_extent(depth.extent());
  require_image("SsdoMasks: 'depth'", depth, depth.extent());
  require_image("SsdoMasks: 'masks'", masks, cells, Format::rgba8);
  require(depth != masks, "SsdoMasks: 'depth' and 'masks' are the same image");
  const Groups grid{divide_up(cells.width, cells_a_group[0]),
                    divide_up(cells.height, cells_a_group[1])};
  commands.dispatch(state_->kernel, grid, {depth, masks});
}

Extent SsdoMasks::mask_extent(Extent depth) {
  require(depth.dimensions == 2, "SsdoMasks: the depth image is {}D, but must be 2D",
          depth.dimensions);
  return {static_cast<std::uint32_t>(divide_up(depth.width, cell_side)),
          static_cast<std::uint32_t>(divide_up(depth.height, cell_side))};
}

}  // namespace crosskern::kernels
