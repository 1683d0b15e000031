#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/kernels/context.hpp>
#include <cstdint>
#include <memory>
#include <vector>

namespace crosskern::kernels {

/// A NaN wins in `min` and `max`.
enum class BinaryOp : std::uint8_t { add, sub, mul, div, min, max };

/// The sizes of a row-major array, outermost first. None is a scalar.
using Dimensions = std::vector<std::uint32_t>;

/// `output = a op b`, with up to six dimensions that are broadcast by NumPy's rules.
class Broadcast {
 public:
  Broadcast(const Context& context, BinaryOp op, const Dimensions& a, const Dimensions& b);

  void record(Commands& commands, const Buffer<float>& a, const Buffer<float>& b,
              const Buffer<float>& output) const;

  [[nodiscard]] const Dimensions& output_dimensions() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
