// A case's results as files for --out, and as small pictures for --html.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/data/picture.hpp"
#include "conformance/session/run_case.hpp"

namespace crosskern::conformance {

class Outputs {
 public:
  Outputs(const Case& test, const RunOptions& options) : test_(test), options_(options) {}

  /// Clears the way for this column's results. Throws if one would replace an input.
  void claim_files(const std::string& column) const;
  /// BACKEND/NAME.npy for every resource, NAME.png for images, and NAME.error.png for a wrong one.
  void add_results(Execution& execution, Cell& cell) const;
  /// diff/NAME.png
  void add_difference(const std::string& name, const support::ImageShape& shape,
                      const std::vector<float>& heat, Row& row) const;

 private:
  /// Null if the page does not show it.
  Thumbnail* add_picture(const Bitmap& bitmap, const std::filesystem::path& path, std::string title,
                         bool is_heat, std::vector<Thumbnail>* pictures) const;

  const Case& test_;
  const RunOptions& options_;
};

/// Keeps a page small enough to open. Failures have more room than passes.
class TexelRoom {
 public:
  /// Drops the numbers of the row's images if they do not fit beside those of the rows before.
  void fit(Row& row);

 private:
  std::size_t used_ = 0;
};

}  // namespace crosskern::conformance
