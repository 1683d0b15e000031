#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/kernels/context.hpp>
#include <crosskern/kernels/tensor.hpp>
#include <cstdint>
#include <memory>

namespace crosskern::kernels {

enum class Pooling : std::uint8_t {
  max,      ///< Padding counts as minus infinity. A NaN wins.
  average,  ///< Padding counts as zero.
};

/// Pools each channel over a sliding window. For a whole image, Reduce is faster.
template <Element T = float>
class Pool2d {
 public:
  Pool2d(const Context& context, Pooling pooling, const TensorShape& input, const Window& window);

  /// `output` has the shape `window.slide_over(input)`.
  void record(Commands& commands, const Buffer<T>& input, const Buffer<T>& output) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
