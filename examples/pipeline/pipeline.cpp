// Exposes a small HDR scene and finds its lens flares, in five passes. Run it in this folder.
// docs/tutorial.md turns one run of it into the test in test/.
#include <array>
#include <cmath>
#include <crosskern/crosskern.hpp>
#include <iostream>

namespace ck = crosskern;

namespace {

constexpr std::uint32_t width = 30;
constexpr std::uint32_t height = 20;
constexpr std::size_t pixels = std::size_t{width} * height;
constexpr std::size_t bins = 16;

// A sky that darkens downwards, with a lamp in every seventh pixel.
std::vector<float> make_scene() {
  std::vector<float> texels;
  for (std::size_t i = 0; i < pixels; ++i) {
    const float sky =
        std::ldexp(1 + static_cast<float>(i % width) / 32, -static_cast<int>(i / width / 5));
    const float light = i % 7 == 0 ? 20 + static_cast<float>(i) / 8 : sky;
    texels.insert(texels.end(), {light / 2, light * 3 / 4, light, 1});
  }
  return texels;
}

}  // namespace

int main() try {
  const ck::Device device = ck::open_device();
  const auto kernel = [&](const char* file) {
    return device.kernel(
        ck::Shader::from_file(file, {.defines = {{"BINS", std::to_string(bins)}}}));
  };
  const auto bytes = [&](std::size_t size, const char* label) {
    return device.buffer<std::byte>(size, {.label = label});
  };
  // Labels become the names in a capture.
  const ck::Image scene = device.image(ck::Format::rgba32f, {width, height}, {.label = "scene"});
  const ck::Image display = device.image(ck::Format::rgba8, {width, height}, {.label = "display"});
  const auto histogram = device.buffer<std::uint32_t>(bins, {.label = "histogram"});
  const auto grid = device.buffer<std::uint32_t>({0, 1, 1}, {.label = "grid"});
  const auto exposure = bytes(8, "exposure");
  const auto highlights = bytes(8 + 16 * pixels, "highlights");
  const auto flares = bytes(16 * pixels, "flares");
  scene.write(make_scene());

  const ck::Threads each_pixel{width, height};
  ck::Commands frame = device.commands();
  frame.label("histogram")
      .dispatch(kernel("histogram.comp"), each_pixel,
                ck::Arguments().bind("scene", scene).bind("Histogram", histogram));
  frame.label("exposure")
      .dispatch(
          kernel("exposure.comp"), ck::Groups{1},
          ck::Arguments().bind("Histogram", histogram).bind("Exposure", exposure).set("key", 0.18));
  frame.label("tone map")
      .dispatch(
          kernel("tone_map.comp"), each_pixel,
          ck::Arguments().bind("scene", scene).bind("Exposure", exposure).bind("display", display));
  frame.label("compact").dispatch(kernel("compact.comp"), each_pixel,
                                  ck::Arguments()
                                      .bind("scene", scene)
                                      .bind("Exposure", exposure)
                                      .bind("Highlights", highlights)
                                      .bind("Grid", grid));
  frame.label("flares").dispatch(kernel("flares.comp"), ck::Indirect{grid},
                                 ck::Arguments()
                                     .bind("Highlights", highlights)
                                     .bind("Flares", flares)
                                     .set("size", {width, height}));
  device.submit(frame);

  std::cout << "exposure " << exposure.as<float>().read()[0] << ", "
            << highlights.as<std::uint32_t>().read()[0] << " flares\n";
} catch (const ck::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
