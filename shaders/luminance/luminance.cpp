#include <crosskern/kernels/luminance.hpp>

#include "common/context.hpp"
#include "common/launch.hpp"
#include "reduce/passes.hpp"

namespace crosskern::kernels {

using namespace detail;

namespace {

constexpr std::uint32_t tile_side = 8;

struct LuminanceArgs {
  Sampled source;
  Out<float> sums;
};

}  // namespace

struct Luminance::State {
  Device device;
  Extent image;
  Extent tiles;
  Kernel<LuminanceArgs> kernel;
  Threads grid;
  ReducePasses mean;
};

Luminance::Luminance(const Context& context, Extent image, LuminanceForm form) {
  require(image.dimensions == 2 && image.width > 0 && image.height > 0,
          "Luminance: the image must be 2D and not empty");
  const Extent tiles(static_cast<std::uint32_t>(divide_up(image.width, tile_side)),
                     static_cast<std::uint32_t>(divide_up(image.height, tile_side)));
  const auto count = static_cast<std::uint32_t>(count_of({tiles.width, tiles.height}));
  const bool shared = form == LuminanceForm::shared_memory;
  const Variant variant{"luminance/luminance.comp",
                        {{"SHARED", shared}},
                        {{{"WIDTH", image.width}, {"HEIGHT", image.height}}}};
  const double pixels = static_cast<double>(image.width) * image.height;
  state_ = std::make_shared<State>(
      State{context.device(), image, tiles, make_kernel<LuminanceArgs>(context, variant),
            Threads{shared ? image.width : tiles.width, tiles.height},
            ReducePasses(context, Reduction::mean, {.length = count}, false, pixels)});
}

void Luminance::record(Commands& commands, const Image& image, const Buffer<float>& sums,
                       const std::optional<Buffer<float>>& mean) const {
  require_image("Luminance: 'image'", image, state_->image);
  Tensors tensors(state_->device, "Luminance", false);
  tensors.output("sums", sums, std::size_t{tiles().width} * tiles().height);
  if (mean) tensors.output("mean", *mean, 1);
  commands.dispatch(state_->kernel, state_->grid, {image, sums});
  if (mean) state_->mean.record(commands, sums, *mean);
}

Extent Luminance::tiles() const { return state_->tiles; }

}  // namespace crosskern::kernels
