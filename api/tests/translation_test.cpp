// The GLSL for OpenGL drivers that have more than Mesa has. No driver is involved.
#include <regex>

#include "backend_gl/translate.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Not;

/// The shader may use one storage buffer, at binding 0.
std::string translated(const std::string& code, const std::string& quirk = "",
                       bool optimize = false) {
  const Shader shader = glsl("#extension GL_EXT_shader_explicit_arithmetic_types : enable\n" + code,
                             {.optimize = optimize});
  const auto words = shader.spirv();
  backend::Traits traits;
  traits.info.extensions = {"GL_KHR_shader_subgroup", "GL_NV_gpu_shader5"};
  if (!quirk.empty()) traits.info.quirks = {quirk};
  traits.info.limits.storage_buffers = traits.info.limits.uniform_buffers = 1;
  return gl::translate({"test.comp", {words.begin(), words.end()}, {backend::Slot{}}}, traits).glsl;
}

TEST(Translation, ShiftsNarrowIntegersByTheCountItself) {
  const std::string text = translated(R"(
    layout(binding = 0) buffer B { int8_t a; uint16_t b; i16vec2 v; uint n; };
    void main() { a = a >> 1; b = b >> n; v = v >> ivec2(n); n = n >> b; n = (uvec2(n) >> v).y; })");
  EXPECT_THAT(text, Not(ContainsRegex("pack")));
  EXPECT_THAT(text, ContainsRegex(R"(int8_t\(_[0-9]+\.a_0\) >> 1)"));
}

TEST(Translation, GivesImagesHandlesOnlyIfTheUnitsAreTooFew) {
  backend::Traits traits;
  traits.info.extensions = {"GL_ARB_bindless_texture"};
  traits.info.quirks = {"few_image_units"};
  traits.info.limits.storage_images = 256;
  const auto with = [&](std::uint32_t count) {
    const Shader shader =
        glsl("layout(binding = 0, r32ui) uniform uimage2D many[" + std::to_string(count) + R"(];
      layout(binding = 1, r32ui) uniform uimage2D one;
      void main() { imageStore(one, ivec2(0), imageLoad(many[gl_WorkGroupID.x], ivec2(0))); })");
    const auto words = shader.spirv();
    return gl::translate({"test.comp",
                          {words.begin(), words.end()},
                          {{ResourceKind::storage_image, count}, {ResourceKind::storage_image}}},
                         traits);
  };
  EXPECT_THAT(with(7).glsl, Not(ContainsRegex("bindless")));
  const gl::Translation nine = with(8);
  EXPECT_THAT(nine.glsl, Not(ContainsRegex("binding")));
  ASSERT_EQ(nine.placements.size(), 9);
  for (const gl::Placement& each : nine.placements) {
    const std::string& uniform = nine.image_uniforms.at(each.unit);
    EXPECT_EQ(uniform.ends_with("[" + std::to_string(each.descriptor) + "]"), each.descriptor < 8);
    EXPECT_THAT(nine.glsl,
                ContainsRegex("bindless_image.* " + uniform.substr(0, uniform.find('['))));
  }
}

TEST(Translation, KeepsTheDriversOwnBytesInPushConstants) {
  const std::string text = translated(R"(
    layout(binding = 0) buffer B { uint n; };
    layout(push_constant) uniform P { uint8_t given; };
    void main() { n = uint(given); })");
  EXPECT_THAT(text, ContainsRegex("uint8_t given"));
}

TEST(Translation, DeclaresOnlyALoopsOwnCounterInIt) {
  const std::string text = translated(R"(
    layout(binding = 0) buffer B { int n; int x[]; };
    void main() {
      for (int own = 0; own < 4; ++own) x[own] = 1;
      int kept = 0;
      for (int outer = n; outer < 9; ++outer) {
        for (; kept < outer; ++kept) x[kept] += 2;
      }
    })");
  EXPECT_THAT(text, ContainsRegex(R"(for \(int own_[0-9]+ = 0;)"));
  EXPECT_THAT(text, ContainsRegex(R"(for \(int outer_[0-9]+ = )"));
  EXPECT_THAT(text, ContainsRegex("\n    int kept_"));
}

// NVIDIA unrolls no `for (;;)`, and then keeps the arrays that it indexes in memory.
TEST(Translation, KeepsALoopsHeadUnlessItsIncrementMayRunLate) {
  const auto with = [](const std::string& loop) {
    return translated("layout(binding = 0) buffer B { int n; int x[]; }; void main() { int k = 0;" +
                          loop + "n = k; }",
                      "late_increments");
  };
  const auto is_open = ContainsRegex(R"(for \(;;\))");
  EXPECT_THAT(with("for (int i = 0; i < 4; ++i, ++k) x[k] = i;"), Not(is_open));
  EXPECT_THAT(with("for (int j = n, i = 0; i < 4; j += 2, ++i) if (x[j]++ > i) break;"),
              Not(is_open));
  EXPECT_THAT(with("for (int i = 0; i < 4; ++i, k += n) if (x[k] > i) break;"),
              AllOf(Not(is_open), ContainsRegex(R"(k_[0-9]+ = _[0-9]+ \? )")));
  EXPECT_THAT(
      with("for (int i = 0; i < 4; ++i, ++x[k]) { if (n > i) break; if (n < 0) continue; ++k; }"),
      is_open);
}

TEST(Translation, KeepsTheHeadsOfOptimizedLoops) {
  const std::string text = translated(R"(
    layout(binding = 0) buffer B { int n; float x[]; };
    void main() {
      float sums[8];
      for (int i = 0; i < 8; ++i) sums[i] = x[i + 1];
      for (int k = 0; k < n; ++k) {
        for (int i = 0; i < 8; ++i) {
          if (i >= n) break;
          sums[i] += x[k];
        }
      }
      for (int i = 0; i < 8; ++i) x[i] = sums[i];
    })",
                                      "late_increments", true);
  const std::regex head(R"(for \(int (_\d+) = 0; \1 < 8; \1\+\+\))");
  EXPECT_EQ(std::distance(std::sregex_iterator(text.begin(), text.end(), head), {}), 3) << text;
}

TEST(Translation, KeepsTheDriversOwnHalvesWhereTheyAreRight) {
  const auto with = [](const std::string& statement) {
    return translated(R"(
      #extension GL_KHR_shader_subgroup_arithmetic : enable
      #extension GL_KHR_shader_subgroup_shuffle : enable
      layout(binding = 0) buffer B { f16vec2 h; };
      void main() { float f = h.y;)" +
                          statement + "}",
                      "partial_small_types");
  };
  const auto is_own = ContainsRegex("f16vec2");
  EXPECT_THAT(with("h = max(exp(-h) * float16_t(f), h.yx); h.x = float16_t(subgroupAdd(f));"),
              is_own);
  EXPECT_THAT(with("f = subgroupShuffleXor(f, 1u) + h.x;"), Not(is_own));
  EXPECT_THAT(with("f = float(double(f) * h.x);"), Not(is_own));
  EXPECT_THAT(
      translated("layout(binding = 0) buffer B { f16vec2 h; float f; }; void main() { f = h.y; }",
                 "partial_small_types"),
      Not(is_own));
}

}  // namespace
}  // namespace crosskern::test
