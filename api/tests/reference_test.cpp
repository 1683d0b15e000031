// The reference as a check of the library. The tool's tests cover each kind of finding.
#include <cmath>
#include <random>

#include "backend_reference/numbers/functions.hpp"
#include "backend_reference/verdict.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

class Judged : public ApiTest {};

TEST_P(Judged, UndefinedBehaviourIsThrownAndAHangIsLeftOut) {
  DeviceOptions chosen = options();
  chosen.on_finding = {};
  chosen.checks.reference = true;
  const Device judged = open_device(chosen);
  const auto out = judged.buffer<u32>({7, 7});
  const auto run = [&](const std::string& body) {
    const Shader shader = glsl(
        "layout(local_size_x = 2) in; buffer Out { uint o[]; };\n"
        "void main() { uint i = gl_LocalInvocationIndex;" +
        body + "}");
    return error_of(
        [&] { judged.run(judged.kernel(shader), Groups{1}, Arguments().bind("Out", out)).wait(); });
  };
  EXPECT_THAT(run("o[i] = 0; if (i == 0) barrier();"),
              refused(Errc::check_failed, "test.comp:2:", "barrier"));
  EXPECT_THAT(out.read(), Each(7));
  EXPECT_THAT(run("o[i] /= i;"),
              refused(Errc::check_failed, "test.comp:2:", "division of 7 by zero"));
  EXPECT_EQ(run("o[i] = i;"), "no error");
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Judged);

// What the host's own floats give in any order, fused or not, must lie in the range.
TEST(Ranges, HoldEveryOrderOfASum) {
  const auto rules = reference::Rules::of(reference::f32);
  std::mt19937 random(1);
  std::uniform_real_distribution<float> sizes(-8, 8);
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::pair<float, float>> terms(2 + round % 14);
    reference::Real sum(0, rules);
    double size = 0;
    for (auto& [a, b] : terms) {
      a = std::exp2(sizes(random));
      b = round % 2 == 0 ? sizes(random) : 1;
      sum = sum + reference::Real(a, rules) * reference::Real(b, rules);
      size += std::abs(a * b);
    }
    std::ranges::shuffle(terms, random);
    float plain = 0;
    float fused = 0;
    for (const auto& [a, b] : terms) {
      plain += a * b;
      fused = std::fma(a, b, fused);
    }
    for (const float each : {plain, fused})
      ASSERT_TRUE(each >= sum.low && each <= sum.high) << round;
    ASSERT_LT(sum.high - sum.low, size * 1e-5);
  }
}

// Vulkan lets a device multiply the two small factors first, and in halves that gives 0.
TEST(Ranges, HoldAProductThatUnderflowsInAnotherOrder) {
  auto rules = reference::Rules::of(reference::f16);
  const auto product = [&](double small) {
    const auto scaled = [&](double x) {
      return reference::Real((reference::Real(x, rules) * small).cell(), rules);
    };
    return scaled(1000) * scaled(2000);
  };
  EXPECT_LE(product(0x1p-13).low, 0);
  EXPECT_GT(product(0x1p-7).low, 121);
  rules.precise = true;
  EXPECT_GT(product(0x1p-13).low, 0.029);
}

TEST(Executor, GivesTheSameOnAnyNumberOfThreads) {
  const Shader shader = glsl(R"(
    layout(local_size_x = 64) in; layout(binding = 0) buffer Out { uint o[]; };
    void main() {
      uint sum = o[gl_GlobalInvocationID.x % 1000];
      for (uint k = 0; k < 50; ++k) sum = sum * 3 + k;
      o[gl_GlobalInvocationID.x * 7 % 1000] = sum;
    })");
  const reference::Program program(spirv::Module::parse(shader.spirv(), "test.comp"), {}, 32);
  const auto run = [&](unsigned threads) {
    Bytes bytes(4000);
    reference::Memory memory(bytes);
    reference::Job job{.groups = {200, 1, 1}, .threads = threads};
    for (const reference::Variable& variable : program.variables) {
      if (variable.kind == reference::Variable::Kind::resource)
        job.resources[variable.id] = {{&memory, 0, bytes.size()}};
    }
    std::vector<std::string> faults;
    for (const reference::Fault& fault : reference::run(program, job).faults)
      faults.push_back(fault.text + std::to_string(fault.count));
    return std::pair(bytes, faults);
  };
  const auto alone = run(1);
  EXPECT_THAT(alone.second, ::testing::Contains(HasSubstr("race")));
  EXPECT_EQ(run(5), alone);
}

}  // namespace
}  // namespace crosskern::test
