// Valid GLSL that glslang, the optimizer or SPIRV-Cross would spoil. The built-in suite has one
// plain case of each kind in its folder `compilers`, and these are their variations.
#include "helpers.hpp"

namespace crosskern::test {
namespace {

using ::testing::ElementsAreArray;

class Repairs : public ApiTest {
 protected:
  /// `o` starts as zeros, and `zero` is a zero that no compiler knows.
  static void expect(const std::string& code, const std::vector<int>& values,
                     const Constants& constants = {}) {
    const std::size_t body = code.find('\n') + 1;  // The first line may name an extension.
    const std::string text =
        code.substr(0, body) + "buffer Out { int zero; int o[]; };" + code.substr(body);
    for (const bool optimize : {false, true}) {
      std::vector<int> got = results<int>(glsl(text, {.optimize = optimize}), values.size() + 1, {},
                                          {.constants = constants});
      got.erase(got.begin());
      EXPECT_THAT(got, ElementsAreArray(values)) << "optimize = " << optimize;
    }
  }
};

TEST_P(Repairs, ArgumentsAreReadFromLeftToRight) {
  expect(R"(
    struct S { int a; ivec2 v; };
    int g = 1; S s = S(2, ivec2(3, 4));
    int next() { s.a += 10; s.v.y += 10; return ++g; }
    int pair(int a, int b);
    int pair(const int a, const int b, int c) { return 100 * a + 10 * b + c; }
    int whole(S x, int y) { return x.a + y; }
    int moved(inout int a, int b) { return a++ + b; }
    void main() {
      int i = zero;
      o[0] = pair(i, i++); o[1] = pair(g, next()); o[2] = pair(s.v.y, next()); o[3] = whole(s, next());
      o[4] = pair(i, i = 5, i); o[5] = pair(i, zero == 0 ? i++ : 0); o[6] = pair(pair(i, i--), i);
      o[7] = pair(o[8], atomicAdd(o[8], 2) + 1); o[9] = moved(i, next()); o[10] = i;
    }
    int pair(int a, int b) { return 10 * a + b; })",
         {0, 12, 143, 26, 155, 55, 665, 1, 2, 10, 6});
}

TEST_P(Repairs, OverloadsOfBuiltInsTakeOnlyTheirOwnCalls) {
  const std::string code = R"(
    struct Hit { float distance; int id; };
    int g = 1;
    int next() { return ++g; }
    Hit min(Hit a, Hit b) { return a.distance < b.distance ? a : b; }
    int max(int a, int b, int c) { return max(a, max(b, c)); }
    int dot(ivec2 a, ivec2 b) { return a.x * b.x + a.y * b.y; }
    double pow(double a, double b) { return 1.0lf; }
    ivec3 three(int a, int b) { return ivec3(a); }
    void main() {
      o[0] = max(g, next(), 0); o[1] = min(9, next()); o[2] = min(Hit(2.0, 1), Hit(1.0, next())).id;
      o[3] = dot(ivec2(g, 0), ivec2(1, next())); o[4] = int(round(pow(2.0, float(next()))));
      o[5] = int(pow(2.0lf, next())); o[6] = three(g, next()).length();
    })";
  expect(code, {2, 3, 4, 4, 64, 1, 3});
  // glslang takes this one only under another name.
  expect(code + "float max3(float a, float b, float c) { return a; }", {2, 3, 4, 4, 64, 1, 3});
}

TEST_P(Repairs, MistakesAreReportedAsTheyWereWritten) {
  const auto error_in = [](const std::string& body) {
    return error_of([&] { glsl("int i; int f(int a, int b);\nvoid main() {" + body + "}"); });
  };
  EXPECT_THAT(error_in("f(i, f(i, i++);"), refused(Errc::invalid_shader, "unexpected SEMICOLON"));
  EXPECT_THAT(error_in("f(i, i++);"), refused(Errc::invalid_shader, "(body) found: f"));
}

TEST_P(Repairs, ConstructorsAndBuiltInsReadInOrderToo) {
  expect(R"(
    struct S { int a, b; };
    int g = 1;
    int next() { return ++g; }
    void main() {
      ivec2 v = ivec2(g, next()); o[0] = v.x; S s = S(g, next()); o[1] = s.a;
      int a[2] = int[](g, next()); o[2] = a[0]; o[3] = min(g, next()); o[4] = clamp(g, next() - 9, 99);
    })",
         {1, 2, 3, 4, 5});
}

TEST_P(Repairs, AnOutArgumentIsPickedBeforeTheCall) {
  expect(R"(
    int at = 0;
    void put(out int x, int value) { x = value; at += 2; }
    void main() { int a[4] = int[](0, 0, 0, 0); put(a[at], at++ + 7); o[0] = a[0]; put(o[at], 9); })",
         {7, 0, 0, 9});
}

TEST_P(Repairs, WideConstantsFoldAsTheyRun) {
  if (!device().has(Feature::int64)) GTEST_SKIP() << "needs int64";
  expect(R"(#extension GL_ARB_gpu_shader_int64 : require
    const int64_t k = -5000000001l; const i64vec2 v = i64vec2(-3l, 4l);
    #define SIZE int(abs(-2l))
    void main() {
      int list[SIZE];
      o[0] = int(abs(k) == 5000000001l); o[1] = int(abs(v).x); o[2] = int(sign(k)); o[3] = int(sign(v).y);
      o[4] = list.length(); o[5] = int(abs(abs(k) - 5000000003l)); o[6] = int(abs(int64_t(-7)));
      o[7] = int(min(k, 2l) >> 32); o[8] = int(clamp(k, -9l, 9l)); o[9] = int(k % 7l); o[10] = int(k / 1000000000l);
      o[11] = int(abs(mix(k, -6l, true))); o[12] = int(abs(doubleBitsToInt64(-2.0lf)) >> 60);
      o[13] = int(abs(v[0u] * 2)); o[14] = int(sign(k >> 1u));
    })",
         {1, 3, -1, 1, 2, 2, 7, -2, -9, -3, -5, 6, 4, 6, -1});
}

TEST_P(Repairs, WideConstantsMayComeFromAnyConstantExpression) {
  if (!device().has(Feature::int64)) GTEST_SKIP() << "needs int64";
  expect(R"(#extension GL_ARB_gpu_shader_int64 : require
    layout(local_size_x = 1) in;
    int64_t other(const int64_t i) { return i; }
    void main() {
      int a[2], i = zero - 3;
      o[0] = int(abs(int64_t(floor(-2.5)))); o[1] = int(abs(int64_t(gl_WorkGroupSize.y) - 100l));
      o[2] = int(abs(a.length() - 5l)); o[3] = int(sign(int64_t(pow(2.0, 40.0))));
      o[4] = abs(i++); o[5] = i;
    })",
         {3, 99, 3, 1, 3, -2});
  expect(R"(#extension GL_ARB_gpu_shader_int64 : require
    int sign(int64_t x, int y) { return y; }
    void main() { o[0] = sign(-3l, 9); })",
         {9});
  expect(R"(#extension GL_ARB_gpu_shader_int64 : require
    struct Real { mat2 part; float rest; }; struct Whole { int64_t part, rest; };
    const Real real = Real(mat2(-0.5), 0.25); const Whole whole = Whole(-7l, 9l);
    void main() {
      o[0] = int(sign(real.part[0][0])); o[1] = int(sign(real.rest));
      o[2] = int(sign(whole.part)); o[3] = int(sign(whole.rest));
    })",
         {-1, 1, -1, 1});
}

TEST_P(Repairs, WideIntegersCountTheirBits) {
  if (!device().has(Feature::int64)) GTEST_SKIP() << "needs int64";
  expect(R"(#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
    void main() {
      int64_t none = zero, some = none + 0x0000050000000600l;
      o[0] = int(bitCount(some)); o[1] = int(findLSB(some)); o[2] = int(findMSB(some));
      o[3] = int(findLSB(some >> 32 << 32)); o[4] = int(findMSB(~some)); o[5] = int(findMSB(uint64_t(~some)));
      o[6] = int(findLSB(none)); o[7] = int(findMSB(i64vec2(~none, 5)).x); o[8] = int(findMSB(none + 5));
    })",
         {4, 9, 42, 40, 42, 63, -1, -1, 2});
}

TEST_P(Repairs, AShiftCountMayHaveAnotherWidth) {
  if (!device().has(Feature::int64)) GTEST_SKIP() << "needs int64";
  expect(R"(#extension GL_ARB_gpu_shader_int64 : require
    void main() {
      u64vec2 wide = u64vec2(2, 3) + uint(zero); ivec2 plain = ivec2(2, 3) + zero;
      o[0] = int((uvec2(16) >> wide).y); o[1] = (ivec2(-16) >> i64vec2(wide)).y; o[2] = 1 << wide.x;
      o[3] = int((i64vec2(-16) >> plain).y); o[4] = int((wide << uvec2(plain)).y);
      o[5] = int((~wide >> uvec2(plain + 58)).y);
    })",
         {2, -2, 4, -2, 24, 7});
}

TEST_P(Repairs, SpecializationConstantsMakeAnyConstantExpression) {
  expect(R"(
    layout(constant_id = 0) const int N = 1; layout(constant_id = 1) const bool ON = false;
    const bool both = N > 2 && ON, either = N < 0 || ON;
    const int table[3] = int[](5, 6, 7), picked = both ? N * 2 : 1;
    const ivec2 v = ivec2(N, 2);
    const bool same = v == ivec2(3, 2), other = v != ivec2(3, 2);
    shared int room[(ON && N > 1) ? 8 : 2];
    void main() {
      o[0] = int(both); o[1] = int(either); o[2] = picked; o[3] = int(same) + 2 * int(other);
      o[4] = room.length(); o[5] = table[N - 1] + 1; o[6] = v[N - 2] * 3; o[7] = int(!(ON ^^ both));
    })",
         {1, 1, 6, 1, 8, 8, 6, 1}, {{"N", 3}, {"ON", true}});
}

TEST_P(Repairs, SpecializedArraysAreCopiedWhole) {
  expect(R"(
    layout(constant_id = 0) const int N = 2;
    void fill(out int a[N]) { for (int i = 0; i < N; ++i) a[i] = i + 1; }
    int sum(int a[N]) { int s = 0; for (int i = 0; i < N; ++i) s += a[i]; return s; }
    shared int kept[N];
    void main() { int a[N]; fill(a); fill(kept); o[0] = sum(a); o[1] = sum(kept); })",
         {15, 15}, {{"N", 5}});
}

TEST_P(Repairs, StoredBooleansAreTrueOrFalse) {
  const Shader shader = glsl(R"(
    struct In { bvec2 f; }; struct S { bool b; In list[2]; };
    buffer Out { uint o[]; }; buffer B { S x, y, z; };
    uint count(S s) { return uint(s.b) + uint(s.list[1].f.y); }
    void main() {
      S local = x;
      o[0] = uint(x == y); o[1] = uint(x.list != y.list); o[2] = count(o[0] == 1u ? y : local);
      z = S(false, y.list); o[3] = uint(z.list[1] == In(bvec2(false, true)));
    })");
  const auto words = device().buffer<u32>({1, 0, 7, 0, 0, 2, 9, 0, 1, 0, 0, 4, 5, 5, 5, 5, 5, 5});
  EXPECT_THAT(results(shader, 4, Arguments().bind("B", words)), ElementsAre(1, 0, 2, 1));
  EXPECT_EQ(words.read()[12], 0);
}

TEST_P(Repairs, PreciseReachesThroughCalls) {
  expect(R"(
    float same(float x) { return x; }
    float lose(float a, float b) { return (a + b) - b; }
    void keep(float x, precise out float y) { y = x; }
    void main() {
      float one = float(zero + 1), big = float(zero) + 1e8, kept;
      precise float a = same((one + big) - big); precise float b = lose(one, big);
      keep((one + big) - big, kept);
      o[0] = int(a); o[1] = int(b); o[2] = int(kept);
    })",
         {0, 0, 0});
}

TEST_P(Repairs, NamesOfBuiltInsAndLayoutsAreFree) {
  expect(R"(
    struct S { int length, row_major, std430, packed_, texture; };
    int mid3(int a, int b, int c) { return a + b + c; }
    float min3(double a, double b, double c) { return float(a * b * c); }
    int mix(int a, int b, bool c) { return 40; }
    int dot(S s) { return s.length; }
    int subgroupAdd(int x) { return x + 1; }
    void main() {
      S s[2]; s[0] = S(1, 2, 3, 4, 5); int shared_ = s.length(), ballotARB = 6;
      o[0] = dot(s[0]) + int(dot(vec2(1), vec2(2))) + int(length(vec2(3, 4))); o[1] = shared_ + ballotARB;
      o[2] = mid3(1, 2, 3); o[3] = int(min3(2.0, 3.0, 4.0)); o[4] = mix(1, 2, true); o[5] = subgroupAdd(1);
    })",
         {10, 8, 6, 24, 40, 2});
}

TEST_P(Repairs, EveryCallRunsOnceAndInItsPlace) {
  expect(R"(
    shared int seen;
    int bump() { return atomicAdd(seen, 1); }
    int look() { return seen; }
    void set(out int a[2]) { a = int[](3, 4); }
    void sometimes(inout int a[2], bool now) { if (now) a = int[](5, 6); }
    void main() {
      seen = 0; bump(); int before = look(); bump(); o[0] = before; o[1] = look();
      int a[2]; set(a); sometimes(a, zero != 0); o[2] = a[1]; sometimes(a, zero == 0); o[3] = a[0];
    })",
         {1, 2, 4, 5});
}

TEST_P(Repairs, SwitchesFallThroughAndContinue) {
  expect(R"(
    void main() {
      for (int i = zero; i < 5; ++i) {
        switch (i) {
          case 0: if (zero == 0) o[i] += 1;
          default: o[i] += 10; if (i == 3) break;
          case 1: switch (i + zero) { case 1: continue; case 4: o[i] += 5; } o[i] += 100;
          case 2: o[i] += 1000;
        }
        o[i] += 10000;
      }
    })",
         {11111, 0, 11000, 10010, 11115});
}

TEST_P(Repairs, ARepairedSourceKeepsItsLinesAndStrings) {
  const TemporaryFolder folder;
  folder.write("part.glsl",
               "#pragma once\n\nstruct S { int length; };\nint two(int a, int b) {\nreturn a; }");
  const auto shader = [&](const std::string& line) {
    return Shader::from_file(
        folder.write("main.comp",
                     "#version 450\n#include \"part.glsl\"\n#include \"part.glsl\"\n/*\n*/"
                     "buffer Out { int o[]; };\nvoid main() { S s = S(1);\n" +
                         line + "\n}"));
  };
  EXPECT_THAT(error_of([&] { shader("o[0] = two(s.length, missing++);"); }),
              refused(Errc::invalid_shader, "main.comp:7: 'missing'"));
  EXPECT_THAT(error_of([&] { shader("o[0] = s.length + two(1.5, s);"); }),
              refused(Errc::invalid_shader, "main.comp:7: 'two'"));
  std::vector<Finding> findings;
  DeviceOptions checked = options();
  checked.checks = Checks::standard();
  checked.on_finding = [&](const Finding& finding) { findings.push_back(finding); };
  const Device printing = open_device(checked);
  printing.run(
      printing.kernel(shader(R"(debugPrintfEXT("a \"b\" \\ %d", two(s.length, o[0]++));)")),
      Groups{}, Arguments().bind("Out", printing.buffer<int>(1)));
  printing.wait();
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].text, R"(a "b" \ 1)");
  EXPECT_EQ(findings[0].line, 7);
}

TEST(FrontEnd, SaysWhoseLackItIs) {
  EXPECT_THAT(
      error_of([] { glsl("#extension GL_ARB_bindless_texture : require\nvoid main() {}"); }),
      refused(Errc::unsupported, "test.comp:1", "crosskern's GLSL compiler lacks this"));
  EXPECT_THAT(error_of([] { glsl("float f() { return 1.0; }\nvoid main() { f(2); }"); }),
              refused(Errc::invalid_shader, "test.comp:2: 'f' : no matching"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Repairs);

}  // namespace
}  // namespace crosskern::test
