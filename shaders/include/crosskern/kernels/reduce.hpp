#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/kernels/context.hpp>
#include <crosskern/kernels/tensor.hpp>
#include <cstdint>
#include <memory>

namespace crosskern::kernels {

/// A NaN wins in `min` and `max`.
enum class Reduction : std::uint8_t { sum, mean, min, max };

/// `[outer][length][inner]`, which reduces to `[outer][inner]`.
struct ReduceShape {
  std::uint32_t outer = 1;
  std::uint32_t length = 1;
  std::uint32_t inner = 1;
};

/// Reduces one axis, in the same order on every run and every device.
template <Element T = float>
class Reduce {
 public:
  Reduce(const Context& context, Reduction reduction, const ReduceShape& shape);

  void record(Commands& commands, const Buffer<T>& input, const Buffer<T>& output) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
