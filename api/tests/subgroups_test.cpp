// Subgroup operations in divergent code, against a model that is told who shares a subgroup.
#include <map>
#include <numeric>

#include "helpers.hpp"

namespace crosskern::test {
namespace {

constexpr u32 invocations = 3 * 5 * 5;

/// The value of each active lane of one subgroup.
using Lanes = std::map<u32, int>;
/// What a lane gets, or nothing where that is undefined.
using Model = std::function<std::optional<int>(const Lanes&, u32 lane, u32 size)>;

Model fold(int start, const std::function<int(int, int)>& combine,
           const std::function<bool(u32 own, u32 other)>& counts) {
  return [=](const Lanes& lanes, u32 own, u32) {
    int result = start;
    for (const auto& [lane, value] : lanes)
      result = counts(own, lane) ? combine(result, value) : result;
    return result;
  };
}

Model from(const std::function<u32(u32 own, u32 size)>& source) {
  return [=](const Lanes& lanes, u32 own, u32 size) {
    const auto found = lanes.find(source(own, size));
    return found == lanes.end() ? std::nullopt : std::optional(found->second);
  };
}

struct Row {
  Feature feature;
  std::string expression;  ///< Of the int `x`, which lies within -100 to 100.
  Model model;
  Feature type = Feature::subgroup_basic;
};

std::vector<Row> rows() {
  const auto all = [](u32, u32) { return true; };
  const auto least = [](int a, int b) { return std::min(a, b); };
  const auto most = [](int a, int b) { return std::max(a, b); };
  const std::greater<> before;
  using enum Feature;
  return {
      {subgroup_arithmetic, "subgroupAdd(x)", fold(0, std::plus(), all)},
      {subgroup_arithmetic, "subgroupInclusiveAdd(vec2(1, x)).y",
       fold(0, std::plus(), std::greater_equal())},
      {subgroup_arithmetic, "subgroupExclusiveMin(x)", fold(INT32_MAX, least, before)},
      {subgroup_arithmetic, "subgroupExclusiveAnd(uint(x))", fold(-1, std::bit_and(), before)},
      {subgroup_arithmetic, "subgroupMax(double(x))", fold(-100, most, all)},
      {subgroup_arithmetic, "subgroupXor((x & 1) != 0)",
       fold(
           0, [](int a, int b) { return a ^ (b & 1); }, all)},
      {subgroup_arithmetic, "subgroupExclusiveMax(int8_t(x))", fold(-128, most, before), int8},
      {subgroup_arithmetic, "subgroupMin(float16_t(x))", fold(100, least, all), float16},
      {subgroup_arithmetic, "subgroupAdd(int64_t(x) << 28) >> 28", fold(0, std::plus(), all),
       int64},
      {subgroup_clustered, "subgroupClusteredAdd(x, 4)",
       fold(0, std::plus(), [](u32 a, u32 b) { return a / 4 == b / 4; })},
      {subgroup_shuffle, "subgroupShuffle(x, lane * 3 % gl_SubgroupSize)",
       from([](u32 own, u32 size) { return own * 3 % size; })},
      {subgroup_shuffle, "subgroupShuffleXor(dvec2(x), 2).y",
       from([](u32 own, u32) { return own ^ 2U; })},
      {subgroup_shuffle, "subgroupShuffleUp(x, 1)", from([](u32 own, u32) { return own - 1; })},
      {subgroup_shuffle, "subgroupShuffleDown(int16_t(x), 2)",
       from([](u32 own, u32) { return own + 2; }), int16},
      // These bits are signalling NaNs.
      {subgroup_shuffle,
       "float16BitsToInt16(subgroupShuffleXor(int16BitsToFloat16(int16_t(0x7d00 + x)), 1)) - "
       "0x7d00",
       from([](u32 own, u32) { return own ^ 1U; }), float16},
      {subgroup_quad, "subgroupQuadSwapVertical(x)", from([](u32 own, u32) { return own ^ 2U; })},
      {subgroup_quad, "subgroupQuadBroadcast(x, 1)",
       from([](u32 own, u32) { return own / 4 * 4 + 1; })},
      {subgroup_ballot, "subgroupBroadcast(x > 0, 1)",
       [](const Lanes& lanes, u32, u32) {
         return lanes.contains(1) ? std::optional<int>(lanes.at(1) > 0) : std::nullopt;
       }},
      {subgroup_vote, "subgroupAllEqual(dvec2(1, x > 50))",
       [](const Lanes& lanes, u32 own, u32) {
         return std::ranges::all_of(
             lanes, [&](auto lane) { return (lane.second > 50) == (lanes.at(own) > 50); });
       }},
      {subgroup_ballot, "subgroupBroadcastFirst(double(x))",
       [](const Lanes& lanes, u32, u32) { return lanes.begin()->second; }},
  };
}

using Subgroups = ApiTest;

TEST_P(Subgroups, GiveEachActiveLaneItsResultInAGroupOfAnOddShape) {
  if (!device().has(Feature::subgroup_basic)) GTEST_SKIP() << "needs subgroups";
  if (GetParam() == Backend::reference) GTEST_SKIP() << "it reports the reads of absent lanes";
  std::vector<Row> chosen = rows();
  std::erase_if(
      chosen, [](const Row& row) { return !device().has(row.feature) || !device().has(row.type); });
  std::string text = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n";
  for (const char* part :
       {"arithmetic", "ballot", "clustered", "quad", "shuffle", "shuffle_relative", "vote"})
    text += std::string("#extension GL_KHR_shader_subgroup_") + part + " : require\n";
  for (const char* type : {"int8", "int16", "int64", "float16"})
    text +=
        std::string("#extension GL_EXT_shader_subgroup_extended_types_") + type + " : require\n";
  text += R"(
    layout(local_size_x = 3, local_size_y = 5, local_size_z = 5) in;
    layout(binding = 0) buffer Out { int o[]; };
    void main() {
      uvec3 id = gl_GlobalInvocationID;
      uint i = id.x + 3 * gl_LocalInvocationID.y + 15 * id.z, lane = gl_SubgroupInvocationID, n = 0;
      #define GIVE(value) o[75 * n++ + i] = int(value);
      GIVE(gl_SubgroupID) GIVE(lane) GIVE(gl_SubgroupSize)
      int x = int(i * 37 % 201) - 100;
      if (i % 5 == 0) return;
  )";
  for (const Row& row : chosen) text += "GIVE(" + row.expression + ")\n";
  const std::vector<int> out = results<int>(glsl(text + "}"), (3 + chosen.size()) * invocations);

  const auto lane_of = [&](u32 i) { return static_cast<u32>(out[invocations + i]); };
  std::map<int, Lanes> subgroups;
  for (u32 i = 0; i < invocations; ++i) {
    if (i % 5 == 0) continue;
    ASSERT_TRUE(subgroups[out[i]].emplace(lane_of(i), static_cast<int>(i * 37 % 201) - 100).second);
  }
  for (std::size_t n = 0; n < chosen.size(); ++n) {
    u32 checked = 0;
    for (u32 i = 0; i < invocations; ++i) {
      if (i % 5 == 0) continue;
      const auto size = static_cast<u32>(out[2 * invocations + i]);
      const auto expected = chosen[n].model(subgroups[out[i]], lane_of(i), size);
      if (!expected) continue;
      ++checked;
      EXPECT_EQ(out[(3 + n) * invocations + i], *expected) << chosen[n].expression << " in " << i;
    }
    EXPECT_GT(checked, 10U) << chosen[n].expression;
  }
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Subgroups);

}  // namespace
}  // namespace crosskern::test
