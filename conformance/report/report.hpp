// What `run`, `conformance`, `bench` and `compare` find, as plain data.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/device_info.hpp>
#include <crosskern/error.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/judging.hpp"

#include "support/series.hpp"

namespace crosskern::conformance {

/// The numbers are the exit statuses.
enum class Status : std::uint8_t {
  pass = 0,
  wrong = 1,
  invalid = 2,
  unsupported = 3,
  crashed = 4,
  unchecked = 5,  ///< It ran, but nothing showed whether the result is right.
};

std::string_view name(Status status);
Status status_of(Errc code);
/// The first present of crashed, invalid, wrong, unchecked and unsupported.
Status worst(Status a, Status b);

/// One device of one run: a column of the table.
struct Column {
  std::string label;  ///< Unique in its report, such as "vulkan".
  std::string backend;
  std::string device;
  std::string driver;
  std::string api_version;
  bool software = false;
  std::string uuid;
  double peak_bytes_per_second = 0;  ///< The best copy and the `fma` that `bench` timed, else 0.
  double peak_flops = 0;
};

Column describe_column(std::string label, const DeviceInfo& info);

/// Says if the two APIs may be on different devices. A GPU's name does not tell it from its twin.
std::optional<std::string> different_devices(const std::vector<Column>& columns);

/// An image's own numbers, for the page's viewer.
struct ImageValues {
  std::string image;  ///< Its name in the case.
  bool expected = false;
  std::string format;
  std::string scalar;  ///< Of `numbers`.
  std::uint32_t channels = 1;
  double white = 1;
  std::vector<std::vector<std::uint32_t>> levels;  ///< The width, height and depth of each.
  std::vector<std::string> slices;                 ///< The name of each layer and face.
  std::string numbers;  ///< Deflated, in Base64. Empty if there was no room for them.
};

struct Thumbnail {
  std::string title;
  std::string png;  ///< In Base64.
  std::optional<ImageValues> texels;
};

/// A numbered line of a shader.
struct Excerpt {
  std::string file;
  std::uint32_t line = 0;
  std::string text;
};

struct Note {
  Finding finding;
  std::vector<Excerpt> source;
};

using support::Series;
using support::StepTiming;
using support::Timing;

/// A time against that of another column or variant.
struct Versus {
  std::string baseline;  ///< That column's label, or that variant's name.
  double ratio = 1;      ///< This time over the baseline's, within [low, high].
  double low = 1;
  double high = 1;
  double p_value = 1;
  std::string verdict;  ///< "faster", "slower" or "no clear difference".
};

/// What `--repeat` saw.
struct Repeats {
  std::uint64_t runs = 0;
  std::uint64_t failed = 0;  ///< An expectation or a check.
  std::uint64_t varied = 0;  ///< From the first run.
};

/// The reference's verdicts on the numbers that a device wrote, over all steps.
struct ReferenceCounts {
  std::uint64_t confirmed = 0;
  std::uint64_t contradicted = 0;
  std::uint64_t undecided = 0;
  std::uint64_t groups_run = 0;
  std::uint64_t groups = 0;
  std::uint64_t floats = 0;
  std::uint64_t floats_decided = 0;
  std::uint64_t median_ulps = 0;  ///< Of the decided floats' ranges, rounded up to a power of two.

  [[nodiscard]] bool confirms_all() const {
    return confirmed != 0 && contradicted == 0 && undecided == 0 && groups_run == groups;
  }
};

struct LineCoverage {
  std::uint32_t line = 0;
  std::uint64_t count = 0;              ///< Of the invocations that ran it.
  std::vector<std::uint64_t> branches;  ///< The same for each way out of its branches.
};

struct FileCoverage {
  std::string file;
  std::vector<LineCoverage> lines;
};

/// One case on one device.
struct Cell {
  std::string column;  ///< Its label.
  Status status = Status::pass;
  std::string message;        ///< What went wrong apart from the findings in `notes`.
  std::string known_failure;  ///< The reason, if this failure is a listed one.
  double seconds = 0;
  std::vector<Note> notes;
  std::vector<Thumbnail> pictures;
  std::vector<std::string> emulated;  ///< The features that the device ran by emulation.
  std::optional<Timing> timing;
  std::optional<Versus> versus;
  std::optional<Versus> versus_variant;  ///< Against the first timed variant of its size.
  std::optional<Repeats> repeats;
  std::optional<ReferenceCounts> reference;
  std::optional<detail::Explanation> explanation;
  bool best = false;  ///< The fastest correct variant of its size in this column.

  /// The messages of the findings that are failures, and then `message`, a line each.
  [[nodiscard]] std::string full_message() const;
};

struct Row {
  std::string file;
  std::vector<std::pair<std::string, std::string>> variant;
  std::vector<std::string> sizes;  ///< The names in `variant` that set a size.
  Status status = Status::pass;
  std::string checked = "nothing";  ///< Or "expectation", "agreement" or "reference".
  std::string message;              ///< About the case as a whole, such as a disagreement.
  bool disagree = false;
  std::string digest;    ///< In `bench`, of results that only agreement checked.
  std::string accepted;  ///< What `--accept` changed in the file.
  std::optional<Finding> divergence;
  std::vector<Thumbnail> pictures;
  std::string size;  ///< Of a built-in workload, for people.
  double bytes = 0;
  double flops = 0;
  std::vector<Cell> cells;
  std::vector<FileCoverage> coverage;

  /// The file, and the variant in brackets.
  [[nodiscard]] std::string name() const;
  /// The same without folders, which differ between machines and checkouts.
  [[nodiscard]] std::string short_name() const;
  [[nodiscard]] const Cell* cell(std::string_view column) const;
  /// Sets `status` from the cells and `disagree`.
  void settle();
};

struct Shard {
  std::uint32_t index = 1;  ///< From 1.
  std::uint32_t count = 1;
  std::string list;  ///< A digest of the names of all shards' cases. Version 0.1 wrote none.
};

/// Sixteen hexadecimal digits that tell texts apart, the same on every platform.
std::string digest(std::string_view bytes);

/// What makes a comparison fail. Only its text is stored.
struct Regression {
  std::string text;
  std::string row;  ///< The name of its case, or empty if it is about the whole run.
  std::string column;
};

struct Report {
  std::string command;
  std::string version;
  std::string date;
  std::optional<Shard> shard;
  bool interrupted = false;
  bool built_in = false;  ///< Its cases are crosskern's own, which a device need not all support.
  std::vector<std::string> checks;  ///< Those that were compiled into the shaders.
  std::vector<std::string> notices;
  std::vector<Regression> regressions;
  std::vector<Column> columns;
  std::vector<Row> rows;
};

/// The worst status, leaving out known failures. With `allow_unsupported`, unsupported counts only
/// if nothing ran.
Status overall_status(const Report& report, bool allow_unsupported);

}  // namespace crosskern::conformance
