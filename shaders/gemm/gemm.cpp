#include <crosskern/kernels/gemm.hpp>

#include "common/launch.hpp"
#include "conv2d/solver.hpp"
#include "tuner/tuner.hpp"

namespace crosskern::kernels {

using namespace detail;

template <Element T>
struct Gemm<T>::State {
  Device device;
  Solver solver;
  AnyBuffer bias;
};

// A product is a 1x1 convolution of m pixels, whose packed weights are b as it stands.
template <Element T>
Gemm<T>::Gemm(const Context& context, const GemmShape& shape, std::span<const float> bias,
              const ProductOptions& options) {
  require(shape.m > 0 && shape.n > 0 && shape.k > 0, "Gemm: m is {}, n {} and k {}; none may be 0",
          shape.m, shape.n, shape.k);
  const Problem problem{{{1, shape.m, 1, shape.k}, shape.n}, is_half<T>, options, false};
  validate("Gemm", problem, bias);
  state_ = std::make_shared<State>(State{context.device(),
                                         Solver(context, problem, choose_plan(context, problem)),
                                         upload_bias(context.device(), problem, bias)});
}

template <Element T>
void Gemm<T>::record(Commands& commands, const Buffer<T>& a, const Buffer<T>& b,
                     const Buffer<T>& output, const std::optional<Buffer<T>>& residual) const {
  const State& state = *state_;
  const Problem& problem = state.solver.problem();
  Tensors tensors(state.device, "Gemm", is_half<T>);
  const Operands operands{tensors.input("a", a, problem.m() * problem.k()),
                          tensors.input("b", b, problem.k() * problem.n()), state.bias,
                          residual_or(state.bias, "Gemm", problem, residual, tensors),
                          tensors.output("output", output, problem.m() * problem.n())};
  tensors.begin(commands);
  state.solver.record(commands, operands);
  tensors.end(commands);
}

template <Element T>
Algorithm Gemm<T>::algorithm() const {
  return state_->solver.plan().algorithm;
}

template <Element T>
std::string Gemm<T>::plan() const {
  return to_string(state_->solver.plan());
}

template class Gemm<float>;
template class Gemm<Half>;

}  // namespace crosskern::kernels
