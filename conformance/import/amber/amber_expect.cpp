#include "conformance/import/amber/amber_expect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace crosskern::conformance {
namespace {

std::vector<Tolerance> read_tolerances(Words& words) {
  std::vector<Tolerance> tolerances;
  do {
    tolerances.push_back(words.tolerance());
  } while (words.at_number() || words.peek().ends_with('%'));
  return tolerances;
}

}  // namespace

ExpectValues read_amber_values(Words& words, std::uint32_t offset, const DataType& type) {
  ExpectValues expect;
  if (type.scalar == Scalar::f64) expect.tolerances = {{.rel = 1e-8}};  // Amber's own equality.
  if (words.take("TOLERANCE")) expect.tolerances = read_tolerances(words);
  constexpr std::array<std::string_view, 6> names{"EQ", "NE", "LT", "LE", "GT", "GE"};
  const std::string_view given = words.word("a comparison");
  const auto* found = std::ranges::find(names, given);
  if (found == names.end()) words.place().fail(fmt::format("'{:.40}' is not a comparison", given));
  expect.relation = static_cast<Relation>(found - names.begin());
  expect.values = words.numbers(type.scalar, Words::Hex::number, 1);
  expect.selection = type.select(offset, expect.values);
  return expect;
}

ExpectColour read_amber_colour(Words& words, std::uint32_t x, Format format) {
  ExpectColour expect{.x = x, .y = words.u32("y"), .tolerances = {0.002}};
  if (words.take("SIZE")) {
    expect.width = words.u32("a width");
    expect.height = words.u32("a height");
  }
  const bool alpha = words.take("EQ_RGBA");
  if (!alpha) words.expect("EQ_RGB");
  const double unit = describe(format).sampled == Scalar::f32 ? 255 : 1;
  while (expect.colour.size() < (alpha ? 4U : 3U))
    expect.colour.push_back(words.real("a channel") / unit);
  if (words.take("TOLERANCE")) {
    const std::vector<Tolerance> given = read_tolerances(words);
    expect.tolerances.clear();
    for (std::size_t c = 0; c < expect.colour.size(); ++c) {
      const Tolerance& tolerance = given[c < given.size() ? c : 0];
      expect.tolerances.push_back(tolerance.abs + tolerance.rel * expect.colour[c]);
    }
  }
  // Amber does not look at channels that the format lacks.
  expect.colour.resize(std::min<std::size_t>(expect.colour.size(), describe(format).channels));
  return expect;
}

}  // namespace crosskern::conformance
