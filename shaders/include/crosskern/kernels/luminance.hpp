#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/image.hpp>
#include <crosskern/kernels/context.hpp>
#include <cstdint>
#include <memory>
#include <optional>

namespace crosskern::kernels {

/// How a tile is summed. Both add in the same order.
enum class LuminanceForm : std::uint8_t { shared_memory, one_invocation };

/// Sums `0.298912 r + 0.586611 g + 0.114478 b` over each 8x8 tile of a 2D image, whose format is
/// float or normalized. A tile on the edge sums only the pixels that exist.
class Luminance {
 public:
  Luminance(const Context& context, Extent image,
            LuminanceForm form = LuminanceForm::shared_memory);

  /// `sums` gets one number a tile, row by row. `mean`, if given, gets the mean of all pixels.
  void record(Commands& commands, const Image& image, const Buffer<float>& sums,
              const std::optional<Buffer<float>>& mean = std::nullopt) const;

  /// Tiles across and down.
  [[nodiscard]] Extent tiles() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
