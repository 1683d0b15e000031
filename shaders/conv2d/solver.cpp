#include "conv2d/solver.hpp"

#include "common/context.hpp"
#include "common/launch.hpp"
#include "cooperative/packing.hpp"

namespace crosskern::kernels::detail {
namespace {

Recorder direct(const Context& context, const Problem& problem) {
  const Conv2dShape& shape = problem.shape;
  const std::uint32_t group_inputs = shape.input.channels / shape.groups;
  const bool depthwise = group_inputs == 1 && problem.n() == 1;
  const bool vector = (depthwise ? shape.out_channels : problem.n()) % 4 == 0;
  Variant variant{"conv2d/direct.comp",
                  {{"HALF", problem.half},
                   {"VECTOR", vector},
                   {"DEPTHWISE", depthwise},
                   {"SOURCE_QUADS", group_inputs % 4 == 0}},
                  {shape_constants(shape)}};
  add_epilogue(context.device(), problem, variant);
  const auto kernel = make_kernel<ProductArgs>(context, variant);
  const Groups grid = each_output_grid(context.device(), shape.output(), problem.half, vector);
  return [=](Commands& commands, const Operands& in) {
    commands.dispatch(kernel, grid, {in.source, in.weights, in.bias, in.residual, in.result});
  };
}

}  // namespace

Solver::Solver(Context context, const Problem& problem, const Plan& plan)
    : context_(std::move(context)), problem_(problem), plan_(plan) {
  if (plan.algorithm == Algorithm::direct) {
    record_ = direct(context_, problem);
  } else if (plan.winograd_unit() != 0) {
    record_ = winograd(context_, problem, plan);
  } else {
    record_ = tiled_product(context_, problem, plan);
  }
}

AnyBuffer Solver::prepare(const AnyBuffer& weights) const {
  if (plan_.winograd_unit() != 0) return winograd_weights(context_, problem_, plan_, weights);
  if (!plan_.tile.is_packed() || !problem_.constant_weights) return weights;
  return Packer(context_, problem_, {context_.device().info(), problem_, plan_}).pack(weights);
}

void Solver::record(Commands& commands, const Operands& operands) const {
  if (copies_residual(context_.device(), problem_)) {
    commands.copy(operands.residual.as<std::byte>().slice(0, operands.result.size_bytes()),
                  operands.result);
  }
  record_(commands, operands);
}

AnyBuffer residual_or(const AnyBuffer& stand_in, std::string_view launcher, const Problem& problem,
                      const std::optional<AnyBuffer>& residual, Tensors& tensors) {
  require(residual.has_value() == problem.options.residual,
          "{}: options.residual is {}, but {} residual was given", launcher,
          problem.options.residual, residual ? "a" : "no");
  return residual ? tensors.input("residual", *residual, problem.shape.output().size()) : stand_in;
}

}  // namespace crosskern::kernels::detail
