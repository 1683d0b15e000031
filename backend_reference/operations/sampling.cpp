// Samples and gathers. The range holds every result from the coordinates' own ranges, snapped to as
// coarse a grid as Vulkan allows, and filtered at the precision of the format.
#include "backend_reference/numbers/functions.hpp"
#include "backend_reference/operations/images.hpp"

namespace crosskern::reference {
namespace {

// In texels. Vulkan's least subTexelPrecisionBits is 4.
constexpr double snapping = 1.0 / 16;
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

class Lookup {
 public:
  Lookup(Machine& m, const Op& op, Lane lane)
      : m_(m),
        op_(op),
        lane_(lane),
        image_(m.rows(op.in[0])(0, lane)),
        descriptor_(m.object(image_).descriptor),
        sampler_(m.object(m.rows(op.in[0])(1, lane)).descriptor.sampler),
        dimensions_(op.words[0]),
        rules_(m.program.rules_for(32)),
        doubt_(join(image_.doubt, m.rows(op.in[0])(1, lane).doubt)) {
    const Rules& own = m.program.rules_for(op.in[1].number.width);
    const auto coordinate = [&](std::uint32_t axis) {
      return Real(m.rows(op.in[1])(axis, lane), own);
    };
    choose_level();
    if (op.words[1] > dimensions_) {
      const Real layer = stepwise(coordinate(dimensions_), std::nearbyint);
      layer_ = std::clamp(std::isnan(layer.value) ? 0 : layer.value, 0.0,
                          static_cast<double>(level_.sides[2] - 1));
      doubt_ = join(doubt_, layer.doubt) | (layer.is_point() ? 0 : by_range);
    }
    const bool projects = op.source->op == spv::OpImageSampleProjImplicitLod ||
                          op.source->op == spv::OpImageSampleProjExplicitLod;
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis) {
      const Real x = projects ? coordinate(axis) / coordinate(dimensions_) : coordinate(axis);
      const auto side = static_cast<double>(level_.sides[axis]);
      const double slack = snapping + 2 * rules_.epsilon * x.size() * side;
      doubt_ = join(doubt_, x.doubt);
      if (x.size() * side < farthest)
        at_[axis] = {x.value * side, x.low * side - slack, x.high * side + slack};
      if (!(x.size() * side < farthest) || at_[axis].high - at_[axis].low > 1) {
        doubt_ |= by_range;
        at_[axis].low = at_[axis].high = at_[axis].value;
      }
    }
    if (is_undefined(doubt_)) m.faults.use(op, lane, doubt_, "is used as a coordinate");
    doubt_ = as_undecided(doubt_) | (descriptor_.memory == nullptr ? by_range : 0);
  }

  Texel sample() {
    std::array<Spread, 3> at = with_offset(0);
    if (sampler_.filter == Filter::nearest) return nearest(at);
    for (std::uint32_t axis = 0; axis < dimensions_; ++axis) at[axis] = at[axis].moved(-0.5);
    return linear(at);
  }

  Cell gather(std::uint32_t index, std::uint32_t channel) {
    // With one offset the four lie around the point. With four, each is the first of its own four.
    const bool has_four = op_.in[2].count == 8;
    std::array<Spread, 3> at = with_offset(has_four ? 2 * index : 0);
    at[0] = at[0].moved(!has_four && (index == 1 || index == 2) ? 0.5 : -0.5);
    at[1] = at[1].moved(!has_four && index < 2 ? 0.5 : -0.5);
    return nearest(at).at(channel);
  }

 private:
  // The nearest to an explicit level of detail. One that comes from derivatives is left undecided.
  void choose_level() {
    level_ = level_of(descriptor_, 0);
    if (descriptor_.levels.size() < 2 || op_.source->op == spv::OpImageGather) return;
    doubt_ |= op_.in[3].number.is_real() ? 0 : by_range;
    const Real lod(m_.rows(op_.in[3])(0, lane_), rules_);
    const auto nearest = [&](double x) {
      return static_cast<std::uint64_t>(
          std::fmin(std::fmax(x + 0.5, 0), descriptor_.levels.size() - 1));
    };
    level_ = level_of(descriptor_, nearest(lod.value));
    doubt_ = join(doubt_, lod.doubt) |
             (nearest(lod.low - snapping) == nearest(lod.high + snapping) ? 0 : by_range);
  }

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
    position[2] += static_cast<std::int64_t>(layer_);
    for (std::uint32_t axis = 0; axis < dimensions_ && descriptor_.memory != nullptr; ++axis)
      position[axis] = wrap(position[axis], level_.sides[axis], sampler_.address);
    if (descriptor_.memory != nullptr && std::ranges::min(position) >= 0)
      return channels = read_texel(m_, op_, lane_, image_, level_, position);
    // The border is zero. Drivers differ on whether a channel that the format lacks is still 1.
    channels = {};
    if (channel_count(descriptor_.format) < 4) {
      channels[3] = decode_texel(descriptor_.format, {})[3];
      channels[3].doubt = by_range;
    }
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
      const Texel& other = texel(floor_of(point));
      for (std::size_t i = 0; i < 4; ++i) {
        if (op_.result.number.is_real()) {
          const std::uint32_t origin = result[i].origin;
          result[i] = either(Real(result[i], rules_), Real(other[i], rules_)).cell();
          result[i].origin = origin;
        } else if (other[i].bits != result[i].bits) {
          result[i].doubt |= by_range;
        }
      }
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
      result[i] = bounded(sum.value, sum.low, sum.high, 2 * dimensions_ * filter_step(size),
                          doubt | doubt_, rules_)
                      .cell();
    }
    return result;
  }

  // One step of the format's own numbers, in which a driver may filter.
  [[nodiscard]] double filter_step(double size) const {
    const FormatInfo& info = describe(descriptor_.format);
    if (descriptor_.format == Format::r11f_g11f_b10f) return size / 32;
    if (is_float(info.stored)) return size * Rules::of_width(number_of(info.stored).width).epsilon;
    return std::ldexp(
        1, info.packed ? -8 : int{is_signed(info.stored)} - number_of(info.stored).width);
  }

  Machine& m_;
  const Op& op_;
  Lane lane_;
  Cell image_;
  const Descriptor& descriptor_;
  Sampler sampler_;
  Level level_;
  double layer_ = 0;
  std::uint32_t dimensions_;
  const Rules& rules_;
  Doubt doubt_;
  std::array<Spread, 3> at_{};
  std::array<std::pair<Position, Texel>, 9> texels_;  ///< Those that were read last.
  std::size_t texel_count_ = 0;
};

}  // namespace

void sample(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    const Texel texel = Lookup(m, op, lane).sample();
    for (std::uint32_t i = 0; i < op.result.count; ++i)
      m.rows(op.result)(i, lane) = as_result(m, op, texel.at(i));
  }
}

void gather(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    Lookup lookup(m, op, lane);
    const auto channel = static_cast<std::uint32_t>(m.rows(op.in[3])(0, lane).bits % 4);
    for (std::uint32_t i = 0; i < 4; ++i)
      m.rows(op.result)(i, lane) = as_result(m, op, lookup.gather(i, channel));
  }
}

}  // namespace crosskern::reference
