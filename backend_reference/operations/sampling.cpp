// Samples and gathers: the level of detail, and what it makes of filters and levels.
#include "backend_reference/operations/filter.hpp"
#include "support/sampler.hpp"

namespace crosskern::reference {
namespace {

/// A level of detail, and how far a driver's may lie from it.
struct Detail {
  double value = 0;
  double low = 0;
  double high = 0;
  Doubt doubt = 0;
};

// A driver may take for a gradient's length anything from its largest component to sqrt(2) times
// the sum of them ("Scale Factor Operation").
Detail from_gradients(const Request& request) {
  const Level base = level_of(request.descriptor, 0);
  Detail scale;
  for (const Value& operand : std::span(request.op.in).subspan(5)) {
    Detail own;
    for (std::uint32_t axis = 0; axis < request.dimensions; ++axis) {
      const Real slope(request.m.rows(operand)(axis, request.lane),
                       request.m.program.rules_for(operand.number));
      const auto side = static_cast<double>(base.sides[axis]);
      own.value = std::hypot(own.value, slope.value * side);
      own.low = std::max({own.low, slope.low * side, -slope.high * side});
      own.high += std::sqrt(2.0) * slope.size() * side;
      scale.doubt = join(scale.doubt, slope.doubt);
    }
    scale = {std::max(scale.value, own.value), std::max(scale.low, own.low),
             std::max(scale.high, own.high), scale.doubt};
  }
  return {std::log2(scale.value), std::log2(scale.low), std::log2(scale.high), scale.doubt};
}

// One that comes from derivatives, or from a cube's gradients, is left undecided.
Detail detail_of(const Request& request) {
  const Op& op = request.op;
  Detail detail{.doubt = by_range};
  if (op.in[3].number.is_real()) {
    const Real given(request.m.rows(op.in[3])(0, request.lane),
                     request.m.program.rules_for(op.in[3].number));
    detail = {given.value, given.low, given.high, given.doubt};
  } else if (op.in.size() > 5 && !request.is_cube()) {
    detail = from_gradients(request);
  }
  detail.doubt = as_undecided(detail.doubt) | (std::isnan(detail.value) ? by_range : 0);
  const auto last = static_cast<double>(request.descriptor.levels.size());
  for (double* each : {&detail.value, &detail.low, &detail.high}) {
    *each = std::fmin(std::fmax(*each, request.sampler.min_level), request.sampler.max_level);
    *each = std::clamp(*each, -1.0, last);
  }
  if (detail.low != std::floor(detail.low)) detail.low -= snapping;
  if (detail.high != std::floor(detail.high)) detail.high += snapping;
  return detail;
}

Texel sample_at(const Request& request, double detail) {
  const Sampler& sampler = request.sampler;
  const Filter how = detail <= 0 ? sampler.filter : support::min_filter(sampler);
  const double level =
      std::clamp(detail, 0.0, static_cast<double>(request.descriptor.levels.size() - 1));
  const double weight = level - std::floor(level);
  if (sampler.level_filter == Filter::nearest || !request.op.result.number.is_real())
    return filter(request, static_cast<std::uint64_t>(std::nearbyint(level)), how);
  Texel result = filter(request, static_cast<std::uint64_t>(level), how);
  // A device may blend at the format's precision even if one level has all the weight.
  const Texel next =
      weight == 0 ? result : filter(request, static_cast<std::uint64_t>(level) + 1, how);
  for (std::size_t i = 0; i < 4; ++i) {
    const Real a(result[i], request.rules);
    const Real b(next[i], request.rules);
    const bool is_finite = std::isfinite(a.size() + b.size());
    result[i] = bounded(std::lerp(a.value, b.value, weight), std::lerp(a.low, b.low, weight),
                        std::lerp(a.high, b.high, weight),
                        2 * request.filter_step(std::max(a.size(), b.size())),
                        join(a.doubt, b.doubt) | (is_finite ? 0 : by_range), request.rules)
                    .cell();
  }
  return result;
}

// Between whole levels the result is linear or has one step, so the ends and those levels bound it.
Texel sample_texel(const Request& request) {
  const Sampler& sampler = request.sampler;
  const std::size_t levels = request.descriptor.levels.size();
  if (levels == 0) return filter(request, 0, sampler.filter);
  if (levels == 1 && support::min_filter(sampler) == sampler.filter) return sample_at(request, 0);
  const Detail detail = detail_of(request);
  Texel result = sample_at(request, detail.value);
  if (detail.low < detail.high) {
    admit(request, result, sample_at(request, detail.low));
    admit(request, result, sample_at(request, detail.high));
    for (auto level = static_cast<int>(std::ceil(detail.low)); level < detail.high; ++level) {
      admit(request, result, sample_at(request, level));
      if (level == 0)
        admit(request, result, sample_at(request, 1e-9));  // The filter changes there.
    }
  }
  for (Cell& channel : result) channel.doubt |= detail.doubt;
  return result;
}

}  // namespace

void sample(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    const Texel texel = sample_texel(Request(m, op, lane));
    for (std::uint32_t i = 0; i < op.result.count; ++i)
      m.rows(op.result)(i, lane) = as_result(m, op, texel.at(i));
  }
}

void gather(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    const Request request(m, op, lane);
    const auto channel = static_cast<std::uint32_t>(m.rows(op.in[3])(0, lane).bits % 4);
    for (std::uint32_t i = 0; i < 4; ++i)
      m.rows(op.result)(i, lane) = as_result(m, op, gather_texel(request, i).at(channel));
  }
}

}  // namespace crosskern::reference
