#include "backend_reference/operations/filter.hpp"

#include "backend_reference/numbers/functions.hpp"
#include "backend_reference/operations/cubes.hpp"
#include "support/sampler.hpp"

namespace crosskern::reference {
namespace {

constexpr double farthest = 1e15;

// Returns -1 for the border.
std::int64_t wrap(std::int64_t index, std::int64_t side, Address address) {
  const auto modulo = [&](std::int64_t period) { return (index % period + period) % period; };
  switch (address) {
    case Address::clamp_to_edge: return std::clamp<std::int64_t>(index, 0, side - 1);
    case Address::clamp_to_border: return index >= 0 && index < side ? index : -1;
    case Address::repeat: return modulo(side);
    case Address::mirrored_repeat:
      return std::min(modulo(2 * side), 2 * side - 1 - modulo(2 * side));
  }
  return -1;
}

/// A coordinate in texels.
struct Spread {
  double value = 0;
  double low = 0;
  double high = 0;

  [[nodiscard]] Spread moved(double by) const { return {value + by, low + by, high + by}; }
};

Texel border(const Request& request) {
  const Format format = request.descriptor.format;
  const Border colour = request.sampler.border;
  const Cell one =
      decode_texel(describe(format).sampled == Scalar::f32 ? Format::r32f : Format::r32ui, {})[3];
  Texel channels{};
  for (std::uint32_t i = 0; i < channel_count(format) && colour == Border::opaque_white; ++i)
    channels[i] = one;
  if (colour != Border::transparent_black || channel_count(format) < 4) channels[3] = one;
  // Drivers differ on whether a channel that the format lacks comes from the border.
  for (std::uint32_t i = channel_count(format); i < 4; ++i) {
    if (colour == (i == 3 ? Border::transparent_black : Border::opaque_white))
      channels[i].doubt = by_range;
  }
  return channels;
}

Cell test_depth(const Request& request, const Cell& texel) {
  const Real stored(texel, request.rules);
  const Real& given = *request.depth;
  const bool is_fixed = request.descriptor.format == Format::depth16;
  const auto fit = [&](double x) { return is_fixed ? std::clamp(x, 0.0, 1.0) : x; };
  const auto passes = [&](double gap) {
    switch (request.sampler.compare.value_or(DepthTest::never)) {
      case DepthTest::never: return false;
      case DepthTest::less: return gap < 0;
      case DepthTest::equal: return gap == 0;
      case DepthTest::less_equal: return gap <= 0;
      case DepthTest::greater: return gap > 0;
      case DepthTest::not_equal: return gap != 0;
      case DepthTest::greater_equal: return gap >= 0;
      case DepthTest::always: break;
    }
    return true;
  };
  // A driver may round the given value to the format first.
  const double step = is_fixed ? 1.0 / 65535 : 0;
  const double low = fit(given.low) - stored.high - step;
  const double high = fit(given.high) - stored.low + step;
  const bool result = passes(fit(given.value) - stored.value);
  const bool is_sure = passes(low) == result && passes(high) == result &&
                       (low > 0 || high < 0 || passes(0) == result);
  return {.bits = to_bits(result ? 1 : 0, f32),
          .doubt = as_undecided(join(given.doubt, stored.doubt)) | (is_sure ? 0 : by_range),
          .origin = texel.origin};
}

class Lookup {
 public:
  Lookup(const Request& request, std::uint64_t level, bool crosses_edges)
      : request_(request),
        m_(request.m),
        op_(request.op),
        lane_(request.lane),
        level_(level_of(request.descriptor, level)),
        dimensions_(request.dimensions),
        rules_(request.rules),
        doubt_(request.doubt),
        crosses_edges_(crosses_edges) {
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis) {
      const Real& x = request.at[axis];
      const auto side = static_cast<double>(level_.sides[axis]);
      const double slack = snapping + 2 * rules_.epsilon * x.size() * side;
      if (x.size() * side < farthest)
        at_[axis] = {x.value * side, x.low * side - slack, x.high * side + slack};
      if (!(x.size() * side < farthest) || at_[axis].high - at_[axis].low > 1) {
        doubt_ |= by_range;
        at_[axis].low = at_[axis].high = at_[axis].value;
      }
    }
  }

  Texel sample(Filter how) {
    std::array<Spread, 3> at = with_offset(0);
    if (how == Filter::nearest) return nearest(at);
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis) at[axis] = at[axis].moved(-0.5);
    return linear(at);
  }

  Texel gather(std::uint32_t index) {
    // With one offset the four lie around the point. With four, each is the first of its own four.
    const bool has_four = op_.in[2].count == 8;
    std::array<Spread, 3> at = with_offset(has_four ? 2 * index : 0);
    at[0] = at[0].moved(!has_four && (index == 1 || index == 2) ? 0.5 : -0.5);
    at[1] = at[1].moved(!has_four && index < 2 ? 0.5 : -0.5);
    return nearest(at);
  }

 private:
  std::array<Spread, 3> with_offset(std::uint32_t first) {
    std::array<Spread, 3> at = at_;
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis) {
      const Cell& offset = m_.rows(op_.in[2])(first + axis, lane_);
      at[axis] = at[axis].moved(static_cast<double>(op_.in[2].number.with_sign(offset.bits)));
      doubt_ |= as_undecided(offset.doubt);
    }
    return at;
  }

  const Texel& texel(Position position) {
    for (const auto& [known, channels] : std::span(texels_).first(texel_count_)) {
      if (known == position) return channels;
    }
    auto& [known, channels] = texels_[texel_count_ < texels_.size() ? texel_count_++ : 0];
    known = position;
    channels = read(position);
    if (request_.depth) channels = {test_depth(request_, channels[0])};
    return channels;
  }

  Texel read(Position position) {
    const Descriptor& image = request_.descriptor;
    if (image.memory == nullptr) return {};
    if (dimensions_ < 3) position[dimensions_] = request_.slice;
    const std::array modes = support::addresses(request_.sampler);
    bool is_corner = false;
    if (request_.is_cube() && crosses_edges_)
      is_corner = !cross_cube_edge(position, level_.sides[0]);
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis) {
      position[axis] = wrap(position[axis], level_.sides[axis],
                            request_.is_cube() ? Address::clamp_to_edge : modes[axis]);
    }
    if (std::ranges::min(position) < 0) return border(request_);
    Texel channels = read_texel(m_, op_, lane_, request_.image, level_, position);
    // Three faces meet at a corner, and Vulkan only recommends their mean for the fourth texel.
    for (Cell& channel : channels) channel.doubt |= is_corner ? by_range : 0;
    return channels;
  }

  // Calls `visit` with each choice of one number from each axis's list.
  template <class Visit>
  void for_each_point(const std::array<std::array<double, 3>, 3>& choices,
                      const Visit& visit) const {
    const auto is_new = [&](std::uint32_t axis, std::size_t i) {
      return i == 0 || (axis < dimensions_ && choices[axis][i] != choices[axis][i - 1]);
    };
    for (std::size_t i = 0; i < 27; ++i) {
      if (is_new(0, i % 3) && is_new(1, i / 3 % 3) && is_new(2, i / 9))
        visit(std::array{choices[0][i % 3], choices[1][i / 3 % 3], choices[2][i / 9]});
    }
  }

  static Position floor_of(std::array<double, 3> point) {
    Position position{};
    std::ranges::transform(point, position.begin(), [](double x) { return std::floor(x); });
    return position;
  }

  Texel nearest(const std::array<Spread, 3>& at) {
    Texel result = texel(floor_of({at[0].value, at[1].value, at[2].value}));
    std::array<std::array<double, 3>, 3> choices{};
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis)
      choices[axis] = {std::floor(at[axis].low), std::floor(at[axis].high),
                       std::floor(at[axis].high)};
    for_each_point(choices, [&](std::array<double, 3> point) {
      admit(request_, result, texel(floor_of(point)));
    });
    for (Cell& channel : result) channel.doubt |= doubt_;
    return result;
  }

  struct Blend {
    Spread sum;
    double size = 0;  ///< Of the largest texel.
    Doubt doubt = 0;
  };

  std::array<Blend, 4> blend(std::array<double, 3> point) {
    std::array<Blend, 4> channels{};
    const Position base = floor_of(point);
    for (std::uint32_t corner = 0; corner < 1U << dimensions_; ++corner) {
      Position position = base;
      double weight = 1;
      for (std::uint32_t axis = 0; axis < dimensions_; ++axis) {
        const double part = point[axis] - static_cast<double>(base[axis]);
        position[axis] += corner >> axis & 1U;
        weight *= (corner >> axis & 1U) != 0 ? part : 1 - part;
      }
      if (weight == 0) continue;
      const Texel& each = texel(position);
      for (std::size_t i = 0; i < 4; ++i) {
        const Real x(each[i], rules_);
        auto& [sum, size, doubt] = channels[i];
        sum = {sum.value + weight * x.value, sum.low + weight * x.low, sum.high + weight * x.high};
        size = std::max(size, x.size());
        doubt = join(doubt, x.doubt | (std::isfinite(x.value) ? 0 : by_range));
      }
    }
    return channels;
  }

  // Between texel centres the filter is linear along each axis, so its extremes lie at the ends of
  // the ranges or on a centre.
  Texel linear(const std::array<Spread, 3>& at) {
    std::array<Blend, 4> all = blend({at[0].value, at[1].value, at[2].value});
    std::array<std::array<double, 3>, 3> choices{};
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis)
      choices[axis] = {at[axis].low, std::max(at[axis].low, std::floor(at[axis].high)),
                       at[axis].high};
    for_each_point(choices, [&](std::array<double, 3> point) {
      const std::array<Blend, 4> other = blend(point);
      for (std::size_t i = 0; i < 4; ++i) {
        all[i].sum.low = std::min(all[i].sum.low, other[i].sum.low);
        all[i].sum.high = std::max(all[i].sum.high, other[i].sum.high);
        all[i].size = std::max(all[i].size, other[i].size);
        all[i].doubt = join(all[i].doubt, other[i].doubt);
      }
    });
    Texel result;
    for (std::size_t i = 0; i < 4; ++i) {
      const auto& [sum, size, doubt] = all[i];
      result[i] = bounded(sum.value, sum.low, sum.high,
                          2 * dimensions_ * request_.filter_step(size), doubt | doubt_, rules_)
                      .cell();
    }
    return result;
  }

  const Request& request_;
  Machine& m_;
  const Op& op_;
  Lane lane_;
  Level level_;
  std::uint32_t dimensions_;
  const Rules& rules_;
  Doubt doubt_;
  bool crosses_edges_;  ///< From one face of a cube to the next.
  std::array<Spread, 3> at_{};
  std::array<std::pair<Position, Texel>, 9> texels_;  ///< Those that were read last.
  std::size_t texel_count_ = 0;
};

}  // namespace

Request::Request(Machine& machine, const Op& operation, Lane invocation)
    : m(machine),
      op(operation),
      lane(invocation),
      image(m.rows(op.in[0])(0, lane)),
      descriptor(m.object(image).descriptor),
      sampler(m.object(m.rows(op.in[0])(1, lane)).descriptor.sampler),
      dimensions(op.words[0]),
      rules(m.program.rules_for(f32)),
      doubt(join(image.doubt, m.rows(op.in[0])(1, lane).doubt)) {
  const Rules& own = m.program.rules_for(op.in[1].number);
  const auto coordinate = [&](std::uint32_t axis) {
    return Real(m.rows(op.in[1])(axis, lane), own);
  };
  const bool projects = op.source->op >= spv::OpImageSampleProjImplicitLod &&
                        op.source->op <= spv::OpImageSampleProjDrefExplicitLod;
  const auto projected = [&](const Real& x) { return projects ? x / coordinate(dimensions) : x; };
  const std::uint32_t axes = is_cube() ? 3 : dimensions;
  for (std::uint32_t axis = 0; axis < axes; ++axis) {
    at.push_back(projected(coordinate(axis)));
    doubt = join(doubt, at.back().doubt);
  }
  if (op.in[4].number.is_real()) depth = projected(Real(m.rows(op.in[4])(0, lane), rules));
  if (op.words[3] != 0) {
    const std::int64_t faces = is_cube() ? support::cube_faces : 1;
    const std::int64_t last =
        std::max<std::int64_t>(level_of(descriptor, 0).sides[dimensions] / faces - 1, 0);
    const Real layer = stepwise(coordinate(axes), std::nearbyint);
    slice = faces * static_cast<std::int64_t>(
                        std::fmin(std::fmax(layer.value, 0), static_cast<double>(last)));
    doubt = join(doubt, layer.doubt) | (layer.is_point() ? 0 : by_range);
  }
  if (is_cube()) {
    FacePoint point = project_on_cube(at, rules);
    slice += point.face;
    at = std::move(point.at);
    doubt |= point.is_sure ? 0 : by_range;
  }
  if (is_undefined(doubt)) m.faults.use(op, lane, doubt, "is used as a coordinate");
  doubt = as_undecided(doubt) | (descriptor.memory == nullptr ? by_range : 0);
}

// One step of the format's own numbers, in which a driver may filter.
double Request::filter_step(double size) const {
  const FormatInfo& info = describe(descriptor.format);
  if (depth) return 1.0 / 256;
  if (descriptor.format == Format::r11f_g11f_b10f) return size / 32;
  if (is_float(info.stored)) return size * Rules::of(number_of(info.stored)).epsilon;
  return std::ldexp(1,
                    info.packed ? -8 : int{is_signed(info.stored)} - number_of(info.stored).width);
}

Texel filter(const Request& request, std::uint64_t level, Filter how) {
  return Lookup(request, level, how == Filter::linear).sample(how);
}

Texel gather_texel(const Request& request, std::uint32_t index) {
  return Lookup(request, 0, true).gather(index);
}

void admit(const Request& request, Texel& result, const Texel& other) {
  for (std::size_t i = 0; i < 4; ++i) {
    if (request.op.result.number.is_real()) {
      const std::uint32_t origin = result[i].origin;
      result[i] = either(Real(result[i], request.rules), Real(other[i], request.rules)).cell();
      result[i].origin = origin;
    } else if (other[i].bits != result[i].bits) {
      result[i].doubt |= by_range;
    }
  }
}

}  // namespace crosskern::reference
