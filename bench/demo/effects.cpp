#include "effects.hpp"

#include <algorithm>
#include <cmath>

namespace examples {

using namespace crosskern;
using namespace crosskern::conformance;
using namespace crosskern::kernels;

namespace {

using Colour = std::array<float, 3>;

Photo paint(std::uint32_t width, std::uint32_t height,
            const std::function<Colour(std::uint32_t x, std::uint32_t y)>& colour_at) {
  Photo photo{width, height};
  for (std::uint32_t y = 0; y < height; ++y) {
    for (std::uint32_t x = 0; x < width; ++x) {
      for (const float value : colour_at(x, y)) photo.rgb.push_back(value);
    }
  }
  return photo;
}

// The same square filter on each colour, clamped to what a picture can show.
ConvData filtered(const Photo& photo, const std::vector<float>& taps, float bias,
                  Algorithm algorithm, std::uint32_t dilation = 1) {
  const auto side = static_cast<std::uint32_t>(std::lround(std::sqrt(taps.size())));
  const std::uint32_t padding = side / 2 * dilation;
  ConvData data{{{1, photo.height, photo.width, 3},
                 3,
                 {{side, side}, {1, 1}, {padding, padding}, {dilation, dilation}}},
                {.min = 0, .max = 1, .algorithm = algorithm},
                photo.rgb,
                std::vector<float>(9 * taps.size()),
                {bias, bias, bias}};
  for (std::size_t colour = 0; colour < 3; ++colour) {
    std::ranges::copy(taps, &data.weights[(3 * colour + colour) * taps.size()]);
  }
  return data;
}

ConvData blurred(const Photo& photo) {
  std::vector<float> taps;
  constexpr std::array binomial{1.0F, 4.0F, 6.0F, 4.0F, 1.0F};
  for (const float y : binomial) {
    for (const float x : binomial) taps.push_back(x * y / 256);
  }
  ConvData data = filtered(photo, taps, 0, Algorithm::automatic, 2);
  for (float& value : data.input) value = static_cast<float>(Half(value));
  return data;
}

Picture with_alpha(const Photo& photo) {
  Picture picture{photo.width, photo.height};
  for (auto pixel = photo.rgb.begin(); pixel != photo.rgb.end(); pixel += 3) {
    picture.values.insert(picture.values.end(), {pixel[0], pixel[1], pixel[2], 1});
  }
  return picture;
}

// Two planes: what is bright is near.
Picture as_depth(const Photo& photo) {
  Picture depth{photo.width, photo.height};
  for (auto pixel = photo.rgb.begin(); pixel != photo.rgb.end(); pixel += 3) {
    depth.values.push_back(pixel[0] + pixel[1] + pixel[2] > 0.9F ? 0.25F : 0.75F);
  }
  return depth;
}

// Red where the vertical bit is set and blue where the horizontal one is, over the dimmed photo.
Photo draw_masks(const Photo& photo, std::span<const float> masks) {
  return paint(photo.width, photo.height, [&](std::uint32_t x, std::uint32_t y) {
    const std::size_t cell = std::size_t{y / 4} * ((photo.width + 3) / 4) + x / 4;
    const unsigned bits = static_cast<unsigned>(masks[4 * cell + y % 4]) >> (2 * (x % 4));
    const float grey = photo.rgb[3 * (std::size_t{y} * photo.width + x) + 1] / 2;
    return Colour{(bits & 1U) != 0 ? 1 : grey, grey, (bits & 2U) != 0 ? 1 : grey};
  });
}

}  // namespace

std::vector<Effect> effects_on(const Photo& photo) {
  const auto as_photo = [&](std::span<const float> rgb) {
    return Photo{photo.width, photo.height, {rgb.begin(), rgb.end()}};
  };
  const auto as_tiles = [&](std::span<const float> sums) {
    return paint(photo.width, photo.height, [&](std::uint32_t x, std::uint32_t y) {
      const float mean = sums[std::size_t{y / 8} * ((photo.width + 7) / 8) + x / 8] / 64;
      return Colour{mean, mean, mean};
    });
  };
  return {
      {"edges", "conv2d, tiled",
       [&](const Device& device) {
         const std::vector<float> sobel{-1, 0, 1, -2, 0, 2, -1, 0, 1};
         return conv2d_job(device, filtered(photo, sobel, 0.5F, Algorithm::tiled), false);
       },
       as_photo},
      {"sharpened", "conv2d, Winograd",
       [&](const Device& device) {
         const std::vector<float> cross{0, -1, 0, -1, 5, -1, 0, -1, 0};
         return conv2d_job(device, filtered(photo, cross, 0, Algorithm::winograd2), false);
       },
       as_photo},
      {"blurred", "conv2d, rgba16f images",
       [&](const Device& device) { return image_conv2d_job(device, blurred(photo)); }, as_photo},
      {"tinted", "broadcast multiply",
       [&](const Device& device) {
         return broadcast_job(
             device,
             {BinaryOp::mul, {photo.height, photo.width, 3}, {3}, photo.rgb, {0.7F, 1, 1.4F}});
       },
       as_photo},
      {"luminance", "8x8 sums and mean",
       [&](const Device& device) {
         return luminance_job(device, with_alpha(photo), LuminanceForm::shared_memory);
       },
       as_tiles},
      {"occlusion", "SSDO masks",
       [&](const Device& device) { return ssdo_job(device, as_depth(photo)); },
       [&](std::span<const float> masks) { return draw_masks(photo, masks); }},
  };
}

}  // namespace examples
