#include "backend_reference/numbers/texels.hpp"

namespace crosskern::reference {
namespace {

const Rules single = Rules::of(f32);
const Rules half = Rules::of(f16);

constexpr double just_under_one = 1 - 0x1p-30;

using Widths = std::array<std::uint32_t, 4>;

Widths packed_widths(Format format) {
  return format == Format::r11f_g11f_b10f ? Widths{11, 11, 10, 0} : Widths{10, 10, 10, 2};
}

Number integer_of(std::uint32_t width, bool is_signed) {
  return {is_signed ? Number::Kind::integer : Number::Kind::natural,
          static_cast<std::uint8_t>(width)};
}

// The floats of 10 and 11 bits are halves without a sign and without their last digits.
Cell to_small_float(const Cell& cell, std::uint32_t width) {
  const Real x(cell, single);
  const auto digits = static_cast<int>(width) - 4;
  const double largest = 65536 - std::ldexp(65536, -digits);
  double value = round_to(std::clamp(x.value, 0.0, largest), digits, half.smallest);
  if (std::isnan(x.value) || x.value > single.largest) value = std::abs(x.value);
  const bool is_exact = x.high <= 0 || (x.is_point() && value == x.value && value >= half.smallest);
  return {.bits = to_half(std::abs(value)) >> (15 - width),
          .doubt = cell.doubt | (is_exact ? 0 : by_range)};
}

// Vulkan leaves it open what becomes of an integer that does not fit.
Cell to_narrow_integer(const Cell& cell, std::uint32_t width, bool is_signed) {
  const auto top = static_cast<std::int64_t>(integer_of(width, false).mask() >> int{is_signed});
  const std::int64_t value =
      is_signed ? i32.with_sign(cell.bits) : static_cast<std::int64_t>(cell.bits);
  const std::int64_t kept = std::clamp(value, is_signed ? -top - 1 : 0, top);
  return {.bits = static_cast<std::uint64_t>(kept) & integer_of(width, false).mask(),
          .doubt = cell.doubt | (kept == value ? 0 : by_range)};
}

// Vulkan states no precision. Samplers widen it to a normalized number of 16 bits first.
Cell from_signed_byte(const Cell& stored) {
  const Real x(from_normalized(stored, 8, true), single);
  return bounded(x.value, x.low, x.high, x.is_point() ? 0 : 1.0 / 32767, x.doubt, single).cell();
}

Cell decode_channel(const FormatInfo& info, const Cell& stored, std::uint32_t width) {
  if (info.stored == Scalar::f32) return stored;
  if (info.stored == Scalar::f16) return convert(Real(stored, half), single).cell();
  if (info.stored == Scalar::i8 && info.sampled == Scalar::f32) return from_signed_byte(stored);
  if (info.sampled == Scalar::f32) return from_normalized(stored, width, is_signed(info.stored));
  if (info.sampled == Scalar::u32) return stored;
  const auto wide = static_cast<std::uint64_t>(integer_of(width, true).with_sign(stored.bits));
  return {.bits = wide & u32.mask(), .doubt = stored.doubt};
}

// Vulkan states no precision. Direct3D allows 0.6 of a step of the stored number.
Cell from_srgb(const Cell& stored) {
  const auto linear = [](double level) {
    const double x = std::clamp(level / 255, 0.0, 1.0);
    return x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4);
  };
  const auto level = static_cast<double>(stored.bits);
  return bounded(linear(level), linear(level - stored.below - 0.6),
                 linear(level + stored.above + 0.6), 0, stored.doubt, single)
      .cell();
}

Cell encode_channel(const FormatInfo& info, const Cell& channel, std::uint32_t width) {
  if (is_float(info.stored))
    return convert(Real(channel, single), info.stored == Scalar::f32 ? single : half).cell();
  if (info.sampled == Scalar::f32) return to_normalized(channel, width, is_signed(info.stored));
  return to_narrow_integer(channel, width, info.sampled == Scalar::i32);
}

}  // namespace

Number number_of(Scalar scalar) {
  if (scalar == Scalar::bf16) return bf16;
  const auto width = static_cast<std::uint8_t>(8 * size_of(scalar));
  return is_float(scalar) ? Number{Number::Kind::real, width}
                          : integer_of(width, is_signed(scalar));
}

std::uint32_t channel_count(Format format) {
  if (!describe(format).packed) return describe(format).channels;
  return format == Format::r11f_g11f_b10f ? 3 : 4;
}

Cell as_bits(const Cell& cell) {
  return {.bits = cell.bits,
          .doubt = cell.doubt | (cell.has_range() ? by_range : 0),
          .origin = cell.origin};
}

Cell to_normalized(const Cell& value, std::uint32_t width, bool is_signed, bool to_nearest) {
  const Real x(value, single);
  if (std::isnan(x.value)) return {.doubt = value.doubt | by_range};
  const Number stored = integer_of(width, false);
  const auto scale = static_cast<double>(stored.mask() >> int{is_signed});
  const auto scaled = [&](double each) {
    return std::clamp(each, is_signed ? -1.0 : 0.0, 1.0) * scale;
  };
  const double margin = to_nearest ? 0.5 - 2 * scale * single.epsilon : 0;
  const double nearest = std::nearbyint(scaled(x.value));
  return {
      .bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(nearest)) & stored.mask(),
      .doubt = value.doubt,
      .below = static_cast<float>(nearest - std::ceil(scaled(x.low) + margin - just_under_one)),
      .above = static_cast<float>(std::floor(scaled(x.high) - margin + just_under_one) - nearest)};
}

Cell from_normalized(const Cell& stored, std::uint32_t width, bool is_signed) {
  const Number number = integer_of(width, is_signed);
  const auto scale = static_cast<double>(number.mask() >> int{is_signed});
  const auto level = static_cast<double>(is_signed ? number.with_sign(stored.bits)
                                                   : static_cast<std::int64_t>(stored.bits));
  const auto value = [&](double each) { return std::max(each / scale, -1.0); };
  const bool is_exact = !stored.has_range() && (level == 0 || std::abs(level) == scale);
  const Real x = within_ulps(value(level), value(level - stored.below), value(level + stored.above),
                             is_exact ? 0 : 2.5, stored.doubt, single);
  return x.cell();
}

Texel decode_texel(Format format, const Texel& stored) {
  const FormatInfo& info = describe(format);
  Texel channels{};
  channels[3].bits = info.sampled == Scalar::f32 ? to_bits(1, f32) : 1;
  std::uint32_t shift = 0;
  for (std::uint32_t i = 0; i < channel_count(format); ++i) {
    if (!info.packed) {
      channels[i] = format == Format::rgba8_srgb && i < 3
                        ? from_srgb(stored[i])
                        : decode_channel(info, stored[i], 8 * info.size / info.channels);
      channels[i].origin = stored[i].origin;
      continue;
    }
    const std::uint32_t width = packed_widths(format)[i];
    const Cell part{.bits = stored[0].bits >> shift & integer_of(width, false).mask(),
                    .doubt = stored[0].doubt};
    shift += width;
    channels[i] = format == Format::r11f_g11f_b10f
                      ? convert(Real({part.bits << (15 - width), part.doubt}, half), single).cell()
                      : decode_channel(info, part, width);
    channels[i].origin = stored[0].origin;
  }
  return channels;
}

Texel encode_texel(Format format, const Texel& channels) {
  const FormatInfo& info = describe(format);
  Texel stored{};
  std::uint32_t shift = 0;
  for (std::uint32_t i = 0; i < channel_count(format); ++i) {
    if (!info.packed) {
      stored[i] = encode_channel(info, channels[i], 8 * info.size / info.channels);
      stored[i].origin = channels[i].origin;
      continue;
    }
    const std::uint32_t width = packed_widths(format)[i];
    const Cell part = format == Format::r11f_g11f_b10f
                          ? to_small_float(channels[i], width)
                          : as_bits(encode_channel(info, channels[i], width));
    stored[0].bits |= part.bits << shift;
    stored[0].doubt = join(stored[0].doubt, part.doubt);
    stored[0].origin = channels[0].origin;
    shift += width;
  }
  return stored;
}

}  // namespace crosskern::reference
