#include <fmt/format.h>

#include <array>
#include <cmath>
#include <crosskern/crosskern.hpp>

#include "conformance/case/data/contents.hpp"
#include "conformance/suite/suite.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

using Words = std::vector<std::uint32_t>;

template <class T>
void expect_equal(const std::vector<T>& actual, const std::vector<T>& expected,
                  std::string_view what) {
  if (actual.size() != expected.size())
    throw Mismatch(fmt::format("{} has the wrong length", what));
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i]) continue;
    using Shown = std::conditional_t<std::is_enum_v<T>, unsigned, T>;
    throw Mismatch(fmt::format("{}[{}] is {}, expected {}", what, i, static_cast<Shown>(actual[i]),
                               static_cast<Shown>(expected[i])));
  }
}

void expect_error(Errc code, std::string_view part, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(part) != std::string_view::npos)
      return;
    throw Mismatch(
        fmt::format("expected {} naming '{}', but got: {}", name(code), part, error.what()));
  }
  throw Mismatch(fmt::format("expected {}, but the call succeeded", name(code)));
}

struct Step {
  InOut<std::uint32_t> values;
  std::uint32_t addend;
};

Shader step_shader() {
  return Shader::from_source(R"(#version 450
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Values { uint values[]; };
layout(push_constant) uniform Push { uint addend; };
void main() { values[gl_GlobalInvocationID.x] = values[gl_GlobalInvocationID.x] * 3u + addend; })");
}

struct Shape {
  std::array<float, 3> offset;
  float scale;
};

struct Transform {
  In<float> source;
  Shape shape;
  Out<float> target;
  std::array<std::int32_t, 2> picks;
};

void typed_kernel(const Device& device) {
  const auto kernel = device.kernel<Transform>(Shader::from_source(R"(#version 450
layout(local_size_x = 2) in;
layout(std430, binding = 0) readonly buffer Source { float source[]; };
layout(std140, binding = 1) uniform Shape { vec3 offset; float scale; } shape;
layout(std430, binding = 2) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Push { ivec2 picks; };
void main() {
  uint i = gl_LocalInvocationIndex;
  target[i] = source[i] * shape.scale + (i == 0u ? shape.offset[picks.x] : shape.offset[picks.y]);
})"));
  const auto target = device.buffer<float>(2);
  device.run(kernel, Groups{1},
             {device.buffer<float>({1, 2}), {{10, 20, 30}, 0.5F}, target, {2, 0}});
  expect_equal(target.read(), {30.5F, 11}, "target");
  expect_error(Errc::interface_mismatch, "",
               [&] { (void)device.kernel<Transform>(step_shader()); });
}

void replay(const Device& device) {
  const auto values = device.buffer<std::uint32_t>(4096);
  const auto kernel = device.kernel<Step>(step_shader());
  Commands commands = device.commands();
  for (const std::uint32_t addend : {1, 2})
    commands.dispatch(kernel, Threads{4096}, {values, addend});
  std::uint32_t expected = 0;
  for (int i = 0; i < 20; ++i) {
    if (i == 10) values.write(Words(4096, expected = 7));  // Ordered between two replays.
    device.submit(commands);
    expected = (expected * 3 + 1) * 3 + 2;
  }
  expect_equal(values.read(), Words(4096, expected), "values");
}

void asynchronous_submission(const Device& device) {
  const auto values = device.buffer<std::uint32_t>(64);
  const auto kernel = device.kernel<Step>(step_shader());
  std::vector<Submission> submissions;
  for (std::uint32_t i = 1; i <= 3; ++i)
    submissions.push_back(device.run(kernel, Groups{1}, {values, i}));
  if (!submissions.back().wait_for(Seconds(50)))
    throw Mismatch("three small dispatches did not end");
  if (!submissions.front().wait_for(Seconds(0)))
    throw Mismatch("a later submission ended before an earlier one");
  expect_equal(values.read(), Words(64, 18), "values");
}

void dropped_handles(const Device& device) {
  const auto result = device.buffer<std::uint32_t>(65536);
  {
    const auto scratch = device.buffer<std::uint32_t>(Words(65536, 4));
    device.submit(device.commands()
                      .dispatch(device.kernel<Step>(step_shader()), Threads{65536}, {scratch, 1})
                      .copy(scratch, result));
  }
  const auto reused = device.buffer<std::uint32_t>(65536);
  expect_equal(result.read(), Words(65536, 13), "result");
  expect_equal(reused.read(), Words(65536, 0), "a new buffer");
}

void timestamps(const Device& device) {
  if (!device.has(Feature::timestamps))
    throw Error(Errc::unsupported, "the device has no timestamps");
  const auto values = device.buffer<std::uint32_t>(1 << 20);
  Commands commands = device.commands();
  commands.timestamp()
      .dispatch(device.kernel<Step>(step_shader()), Threads{1 << 20}, {values, 1})
      .timestamp();
  const std::vector<Seconds> times = device.submit(commands.timestamp()).timestamps();
  if (times.size() != 3 || times[0] != Seconds(0) || times[1] <= times[0] || times[2] < times[1]) {
    throw Mismatch("the timestamps around a dispatch do not rise from zero");
  }
}

void includes_and_spirv(const Device& device) {
  const std::string text =
      "#version 450\n#include \"twice.glsl\"\nlayout(local_size_x = 1) in;\n"
      "layout(binding = 0) buffer B { uint v; };\nvoid main() { v = twice(v); }\n";
  const Shader compiled = Shader::from_source(
      text, {.includes = {{"twice.glsl", "uint twice(uint x) { return 2u * x; }\n"}}});
  const auto value = device.buffer<std::uint32_t>({21U});
  device.run(device.kernel(Shader::from_spirv(compiled.spirv())), Groups{1},
             Arguments().bind("B", value));
  expect_equal(value.read(), {42U}, "v");
  expect_error(Errc::invalid_shader, "twice.glsl:2", [&] {
    Shader::from_source(text,
                        {.includes = {{"twice.glsl", "\nuint twice(uint x) { return y; }\n"}}});
  });
}

void limits_are_enforced(const Device& device) {
  const auto values = device.buffer<std::uint32_t>(64);
  const auto kernel = device.kernel<Step>(step_shader());
  const std::uint64_t over = std::uint64_t{device.info().limits.group_count[1]} + 1;
  expect_error(Errc::limit_exceeded, std::to_string(over), [&] {
    device.run(kernel, Groups{1, over}, {values, 1});
  });
  expect_equal(values.read(), Words(64, 0), "values");
}

/// A shader copies one image to another through its own numbers, which must keep every bit.
void image_format(const Device& device, Format format) {
  const FormatInfo& info = describe(format);
  constexpr std::uint32_t texels = 3 * 2;
  Bytes stored(std::size_t{texels} * info.size);
  std::vector<double> seen;
  for (std::uint32_t i = 0; i < texels * info.channels; ++i) {
    double number = (is_signed(info.stored) ? -50.0 : 1.0) + 5.0 * i;
    if (is_packed(format)) number = 0x781e03c0 + 0x00400801 * i;  // Normal numbers in every field.
    (void)support::store_number(number, info.stored, &stored[i * size_of(info.stored)]);
    if (i % info.channels == 0) seen.push_back(number / unit_of(format));
  }
  const Image from = device.image(format, {3, 2});
  const Image to = device.image(format, {3, 2});
  from.write(stored);
  const auto reds = device.buffer<float>(texels);
  const std::string kind = info.sampled == Scalar::f32   ? ""
                           : info.sampled == Scalar::i32 ? "i"
                                                         : "u";
  const Shader shader = Shader::from_source(fmt::format(R"(#version 450
layout(local_size_x = 3, local_size_y = 2) in;
layout(binding = 0) uniform {0}sampler2D from;
layout({1}, binding = 1) writeonly uniform {0}image2D to;
layout(std430, binding = 2) writeonly buffer Reds {{ float reds[]; }};
void main() {{
  {0}vec4 texel = texelFetch(from, ivec2(gl_LocalInvocationID.xy), 0);
  imageStore(to, ivec2(gl_LocalInvocationID.xy), texel);
  reds[gl_LocalInvocationIndex] = float(texel.r);
}})",
                                                        kind, info.name));
  device.run(device.kernel(shader), Groups{1},
             Arguments().bind("from", from).bind("to", to).bind("Reds", reds));
  expect_equal(to.read<std::byte>(), stored, fmt::format("the bytes of the {} copy", info.name));
  const std::vector<float> got = reds.read();
  for (std::size_t i = 0; i < got.size() && !is_packed(format); ++i) {
    if (std::abs(got[i] - seen[i]) <= 0.25 / unit_of(format)) continue;
    throw Mismatch(
        fmt::format("{} texel {} reads as {}, expected {}", info.name, i, got[i], seen[i]));
  }
}

}  // namespace

std::vector<KernelCheck> library_checks() {
  std::vector<KernelCheck> checks{{"library/typed_kernel", typed_kernel},
                                  {"library/replay", replay},
                                  {"library/asynchronous_submission", asynchronous_submission},
                                  {"library/dropped_handles", dropped_handles},
                                  {"library/timestamps", timestamps},
                                  {"library/includes_and_spirv", includes_and_spirv},
                                  {"library/limits", limits_are_enforced}};
  for (int i = 0; i <= static_cast<int>(Format::rgb10_a2ui); ++i) {
    const auto format = static_cast<Format>(i);
    checks.push_back({fmt::format("formats/{}", name(format)),
                      [format](const Device& device) { image_format(device, format); }});
  }
  return checks;
}

}  // namespace crosskern::conformance
