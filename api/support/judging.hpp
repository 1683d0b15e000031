// What the tool asks of the reference, beyond the findings that every user gets. The device must
// have been opened with Checks::reference.
#pragma once

#include <crosskern/device.hpp>
#include <map>
#include <memory>
#include <set>

namespace crosskern::detail {

struct Knowledge;
struct ReplayCache;

struct JudgeOptions {
  /// Instructions for each step, with all its repeats. What one step leaves goes to the next.
  std::uint64_t budget = 0;
  /// A result that differs between these widths is a finding.
  std::vector<std::uint32_t> subgroup_sizes;
  /// Ranges hold what any device may give from the first inputs, and not only from this device's.
  bool carries_ranges = false;
  bool keeps_dispatches = false;  ///< For explain().
  /// Devices that share one run the same work on the same inputs only once.
  std::shared_ptr<ReplayCache> cache;
};

std::shared_ptr<ReplayCache> make_replay_cache();

/// How often each line and each way of a branch was taken, by file and line.
struct Coverage {
  struct Line {
    std::uint64_t count = 0;
    std::vector<std::uint64_t> ways;  ///< Of all the line's branches, one after the other.
  };
  std::map<std::string, std::map<std::uint32_t, Line>> files;

  void add(const Coverage& more);
};

struct Tally {
  std::uint64_t confirmed = 0;
  std::uint64_t contradicted = 0;
  std::uint64_t undecided = 0;
  std::uint64_t unordered = 0;  ///< Of the undecided: no two runs need to have them in common.
  std::uint64_t groups_run = 0;
  std::uint64_t groups = 0;
  std::uint64_t floats = 0;
  std::uint64_t floats_decided = 0;
  /// The decided floats by the width of their range: 0 ULPs, then up to 1, 2, 4 and so on.
  std::array<std::uint64_t, 34> widths{};
  Coverage coverage;

  [[nodiscard]] std::uint64_t median_ulps() const;
};

/// Starts a case. From now on, resources remember what was found out about their contents.
void begin_judging(const Device& device, JudgeOptions options);
/// Since begin_judging().
const Tally& tally_of(const Device& device);

/// Null if no shader has written to it.
std::shared_ptr<const Knowledge> knowledge_of(const AnyBuffer& buffer);
std::shared_ptr<const Knowledge> knowledge_of(const Image& image);

/// Takes from `first` each number in which `second` may legally differ from it. Returns whether
/// both are legal in every number that still differs.
bool level_legal_differences(const Knowledge* of_first, std::span<const std::byte> first,
                             const Knowledge* of_second, std::span<std::byte> second);

/// How a result that follows from the order of atomics changed when they ran in another order.
enum class Dependence : std::uint8_t { unknown, none, places, values };

/// What covers every legal value around those in `contents`.
struct Spread {
  Tolerance tolerance;
  bool is_complete = false;  ///< If not, some numbers are undecided or were not judged.
  Dependence order = Dependence::unknown;
  bool has_open_areas = false;  ///< A device may write where the reference did not.
  std::uint64_t end = 0;        ///< Of the last number that a shader wrote.
};
Spread spread_of(const Knowledge* knowledge, std::span<const std::byte> contents);

/// The same shader, in which findings of these kinds are waived on every line.
Shader with_waivers(const Shader& shader, const std::set<Finding::Kind>& kinds);

/// One line of a shader that had a part in an output.
struct Contribution {
  std::string step;
  std::string file;
  std::uint32_t line = 0;
  std::string source;  ///< For the caller to fill in.
  std::array<std::uint32_t, 3> group{};
  std::array<std::uint32_t, 3> invocation{};
  std::uint64_t count = 0;  ///< Of the values from this line. One of them is shown.
  std::string variable;
  std::string value;
  std::string range;      ///< Empty for an exact value.
  std::string on_device;  ///< Only where the device departs.
};

struct Explanation {
  std::string element;
  std::string value;  ///< The device's.
  std::string verdict;
  std::vector<Contribution> lines;        ///< In the order that they first ran.
  std::optional<Contribution> departure;  ///< The first value in which the device departs.
  std::vector<std::string> notices;
};

/// A number by the label of its resource and its offset there.
using Position = std::pair<std::string, std::uint64_t>;

/// `element` is as in `y[5]`, or a resource's name. Of the numbers that it leaves open, this takes
/// the first that is contradicted, or undefined, or else the `suspect`. It gives nothing if no
/// shader has written anything. It overwrites the device's resources.
std::optional<Explanation> explain(const Device& device, const std::string& element,
                                   const std::optional<Position>& suspect);

}  // namespace crosskern::detail
