// Other tests skip, or expect a refusal, where a device lacks a feature. So this one makes sure
// that CI's drivers have those that the manual lists.
#include "frontend/glsl.hpp"
#include "helpers.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::test {
namespace {

// What stands under `heading` in the table "Features by backend", where that is not empty.
std::map<std::string, std::string> documented_features(const std::string& heading) {
  const std::string page = support::read_text("docs/suites.md");
  const auto rows = support::split(std::string_view(page).substr(page.find("| Features |")), '\n');
  const auto headings = support::split(rows[0], '|');
  const auto column =
      static_cast<std::size_t>(std::ranges::find(headings, " " + heading + " ") - headings.begin());
  std::map<std::string, std::string> features;
  for (std::size_t i = 2; column < headings.size() && i < rows.size() && rows[i].starts_with('|');
       ++i) {
    const auto cells = support::split(rows[i], '|');
    const auto pieces = support::split(cells.at(1), '`');
    for (std::size_t at = 1; cells.at(column) != "  " && at < pieces.size(); at += 2)
      features.emplace(pieces[at], cells[column]);
  }
  return features;
}

using Features = ApiTest;

TEST_P(Features, AreThoseThatTheManualListsForMesa) {
  const DeviceInfo& info = device().info();
  // The table's Mesa 26 goes with the newer toolchain.
  const bool is_new =
      support::contains(info.driver, "Mesa 26.") && detail::compiles_cooperative_matrices();
  if (!info.name.starts_with("llvmpipe") ||
      (!is_new && !support::contains(info.driver, "Mesa 22.")))
    GTEST_SKIP() << "the manual does not list this driver";
  std::map<std::string, std::string> offered;
  for (const Feature feature : info.features)
    offered.emplace(name(feature), info.emulated.contains(feature) ? " emulated " : " yes ");
  auto documented = documented_features(std::string(is_new ? "Mesa 26" : "Mesa 22") +
                                        (GetParam() == Backend::gl ? " OpenGL" : " Vulkan"));
  if (!detail::compiles_cooperative_matrices()) documented.erase("cooperative_matrix");
  if (!detail::compiles_bfloat16()) documented.erase("bfloat16");
  EXPECT_EQ(offered, documented);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Features);

}  // namespace
}  // namespace crosskern::test
