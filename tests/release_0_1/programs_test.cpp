// The C++ that the README and docs of release 0.1.0 show, and the calls that their text names.
#include <gmock/gmock.h>

#include <crosskern/gtest.hpp>
#include <crosskern/kernels.hpp>
#include <filesystem>

#include "tripled/scale.hpp"
#include "tutorial/saxpy.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;

const char* const saxpy_file = "tests/release_0_1/tutorial/saxpy.comp";

class Release01 : public ck::DeviceTest {};

TEST(Release01Readme, Saxpy) {
  ck::Device device = ck::open_device();
  auto saxpy = device.kernel<Saxpy>(ck::Shader::from_file(saxpy_file));
  auto x = device.buffer<float>({1, 2, 3});
  auto y = device.buffer<float>({10, 20, 30});
  device.run(saxpy, ck::Threads{3}, {.x = x, .y = y, .alpha = 2.0F, .count = 3});
  std::vector<float> result = y.read();
  EXPECT_THAT(result, ElementsAre(12, 24, 36));
}

TEST(Release01Library, ImportsAShareableBuffer) {
  const ck::Device vulkan = ck::open_device({.backend = ck::Backend::vulkan});
  const ck::Device gl = ck::open_device({.backend = ck::Backend::gl});
  if (!vulkan.has(ck::Feature::export_memory) || !gl.has(ck::Feature::import_memory) ||
      vulkan.info().uuid != gl.info().uuid) {
    GTEST_SKIP() << "the devices share no memory";
  }
  const std::size_t n = 2;
  auto original = vulkan.buffer<float>(n, {.shareable = true});
  auto imported = gl.import(original);
  original.write(std::vector{1.0F, 2.0F});
  EXPECT_THAT(imported.read(), ElementsAre(1, 2));
}

TEST_P(Release01, TakesArgumentsByName) {
  const auto kernel = device().kernel(tripled::scale(), {.constants = {{"GAIN", 2}}});
  const auto buffer = device().buffer<float>(8);
  device().run(kernel, ck::Groups{8},
               ck::Arguments().bind("Data", buffer).set("lights[2].colour", {1, 0, 0}));
  EXPECT_THAT(buffer.read(), Each(6));
}

struct Gains {
  float gain;
};
struct Fields {
  ck::InImage stored;
  ck::Sampled sampled;
  ck::InTexels texels;
  Gains gains;
  ck::InUniforms offsets;
  std::array<ck::In<std::byte>, 2> inputs;
  ck::Out<float> out;
  std::array<float, 2> pair;
};

TEST_P(Release01, TakesEveryKindOfField) {
  const auto kernel = device().kernel<Fields>(ck::Shader::from_source(R"(#version 450
layout(binding = 0, r32f) uniform readonly image2D stored;
layout(binding = 1) uniform sampler2D sampled;
layout(binding = 2) uniform samplerBuffer texels;
layout(binding = 3) uniform Gains { float gain; };
layout(binding = 4) uniform Offsets { float offset; };
layout(binding = 5) readonly buffer Input { float value; } inputs[2];
layout(binding = 6) writeonly buffer Out { float sum; };
layout(push_constant) uniform Push { vec2 pair; };
void main() {
  sum = imageLoad(stored, ivec2(0)).r + texelFetch(sampled, ivec2(0), 0).r +
        texelFetch(texels, 0).r + gain + offset + inputs[1].value + pair.y;
})"));
  const ck::Image image = device().image(ck::Format::r32f, {1, 1});
  image.write(std::vector{1.0F});
  const auto ten = device().buffer<float>({10.0F});
  const auto out = device().buffer<float>(1);
  device().run(kernel, ck::Groups{1},
               {image, image, {ten, ck::Format::r32f}, {100}, ten, {{ten, ten}}, out, {0, 1000}});
  EXPECT_THAT(out.read(), ElementsAre(1132));
  EXPECT_THAT(image.read<float>(), ElementsAre(1));
}

TEST_P(Release01, ReplaysCommands) {
  const auto x = device().buffer<float>(3);
  const auto y = device().buffer<float>(3);
  const auto counts = device().buffer<std::uint32_t>({1, 1, 1});
  ck::Commands commands = device().commands();
  commands.label("twice").timestamp().fill(x, 1.0F);
  commands.dispatch(device().kernel<Saxpy>(shaders::saxpy()), ck::Indirect{counts}, {x, y, 2, 3});
  commands.copy(y.slice(0, 1), x.slice(2, 1)).timestamp();
  device().submit(commands);
  const ck::Submission second = device().submit(commands);
  EXPECT_TRUE(second.wait_for(std::chrono::minutes(1)));
  EXPECT_EQ(second.timestamps().size(), 2U);
  EXPECT_THAT(x.read(), ElementsAre(1, 1, 4));
  EXPECT_GE(device().info().limits.group_count[0], 65535U);
}

TEST_P(Release01, ReportsFindingsAndErrors) {
  const auto overrun = [](const ck::Device& checked) {
    const auto y = checked.buffer<float>(3);
    checked.run(checked.kernel<Saxpy>(shaders::saxpy()), ck::Threads{4}, {y, y, 2, 4}).wait();
  };
  ck::DeviceOptions options{.backend = GetParam(),
                            .device = "0",
                            .robust = true,
                            .validate = false,
                            .cache = true,
                            .timeout = std::chrono::minutes(1),
                            .checks = ck::Checks::standard(),
                            .capture = ""};
  try {
    overrun(ck::open_device(options));
    ADD_FAILURE() << "nothing was thrown";
  } catch (const ck::Error& error) {
    EXPECT_EQ(error.code(), ck::Errc::check_failed);
  }
  std::vector<std::string> messages;
  options.on_finding = [&](const ck::Finding& finding) { messages.push_back(finding.message); };
  overrun(ck::open_device(options));
  EXPECT_THAT(messages, testing::Contains(testing::HasSubstr("saxpy.comp:9: out-of-range read")));
}

TEST(Release01Checks, ComparesTwoDevices) {
  const ck::Device both = ck::open_comparing_device(
      {.backend = ck::Backend::vulkan}, {.backend = ck::Backend::gl}, ck::CompareOptions{});
  const auto y = both.buffer<float>({1.0F});
  both.run(both.kernel<Saxpy>(shaders::saxpy()), ck::Threads{1}, {y, y, 2, 1});
  EXPECT_THAT(y.read(), ElementsAre(3));
}

// The shape is smaller than in the docs, to suit a software driver.
TEST_P(Release01, Convolves) {
  const ck::kernels::Conv2dShape shape{
      .input = {.batch = 1, .height = 2, .width = 2, .channels = 4},
      .out_channels = 4,
      .window = {.size = {3, 3}, .padding = {1, 1}}};
  const std::vector<float> weights(shape.weight_count(), 1);
  const std::vector<float> bias(4, -6);
  const std::vector<float> host_input(shape.input.size(), 1);
  const ck::kernels::Conv2d conv(device(), shape, weights, bias, {.min = 0});

  auto input = device().buffer<float>(host_input);
  auto output = device().buffer<float>(shape.output().size());
  ck::Commands commands = device().commands();
  conv.record(commands, input, output);
  device().submit(commands);
  std::vector<float> result = output.read();
  EXPECT_THAT(result, Each(FloatNear(10, 1e-3F)));
}

TEST_P(Release01, Tunes) {
  const std::filesystem::path table =
      testing::TempDir() + "crosskern-release-" + std::to_string(getpid()) + ".tsv";
  const ck::kernels::Context context(device(), {.tune = true, .tuning_file = table});
  const ck::kernels::Gemm<float> gemm(context, {.m = 1, .n = 1, .k = 1}, {},
                                      {.algorithm = ck::kernels::Algorithm::direct});
  EXPECT_EQ(gemm.plan(), "direct");
  EXPECT_TRUE(std::filesystem::remove(table));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Release01);

}  // namespace
