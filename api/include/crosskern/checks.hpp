// Checks of shaders, and what they and a comparing device report.
#pragma once

#include <array>
#include <crosskern/error.hpp>
#include <crosskern/image.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern {

struct Checks {
  bool bounds = false;      ///< Report and suppress out-of-range accesses.
  bool loops = false;       ///< End loops after `loop_budget`, and report a driver's own cut.
  bool races = false;       ///< Races on shared memory, and reads of it that nothing wrote.
  bool non_finite = false;  ///< The first NaN or infinity stored to a buffer or image.
  bool print = false;       ///< `debugPrintfEXT` and `crosskern_assert`.
  std::uint32_t loop_budget = 1U << 20U;  ///< Iterations in one invocation, short loops aside.
  /// Run each dispatch on the reference backend first: report undefined behaviour, and each value
  /// of the device's that Vulkan does not allow.
  bool reference = false;
  /// Instructions for one dispatch. Past these, a sample of its groups is judged.
  std::uint64_t reference_budget = 100'000'000;

  /// What `--check` and `CROSSKERN_CHECK=1` turn on: everything but `non_finite`.
  static Checks standard() {
    return {.bounds = true, .loops = true, .races = true, .print = true, .reference = true};
  }
};

/// Two numbers agree if they are within any one of these. NaN agrees only with NaN.
struct Tolerance {
  std::uint64_t ulp = 0;  ///< Steps of the stored type.
  double abs = 0;
  double rel = 0;
};

/// How one resource differs between two devices after a step.
struct Divergence {
  std::array<std::string, 2> devices;
  std::uint64_t element = 0;  ///< The first that differs: an array's outermost index, or a texel.
  std::string member;         ///< Its full path, such as `particles[3].velocity.y` or `(4, 7).g`.
  std::array<std::string, 2> values;
  std::uint64_t ulps = 0;
  std::uint64_t differing = 0;  ///< Numbers that do not agree, of `compared`.
  std::uint64_t compared = 0;
  /// Differing numbers by distance in ULPs: 1, 2-3, 4-15, 16-255, 256-65535, more.
  std::array<std::uint64_t, 6> histogram{};
  std::optional<Extent> extent;  ///< Of an image's level, layer or face that `member` is in.
  std::vector<float> heat;       ///< The largest absolute difference in each of its texels.
};

struct Finding {
  enum class Kind : std::uint8_t {
    out_of_range,
    out_of_range_fetch,  ///< A note: a texture fetch outside the image gives zero.
    runaway_loop,
    loop_cut,  ///< The driver left a loop early.
    race,
    uninitialized_read,
    non_finite,
    assertion,
    print,    ///< A note: one line from `debugPrintfEXT`.
    dropped,  ///< A note: `count` lines did not fit.
    divergence,
    validation,  ///< From the Vulkan validation layer or GL debug output.
    // The reference finds the rest.
    divergent_barrier,
    division_by_zero,
    oversized_shift,
    conversion_out_of_range,
    outside_domain,  ///< Of a built-in function, such as `sqrt(-1.0)`.
    absent_lane,     ///< A subgroup operation reads a lane that is missing or inactive.
    subgroup_size,   ///< A result depends on it.
    contradicted,    ///< The device gave a value that the shader does not allow.
    not_judged,      ///< A note: the reference left out a dispatch, or some of its groups.
  };

  Kind kind = Kind::out_of_range;
  bool failure = true;  ///< False for a note.
  std::string message;  ///< All of the below as text, starting `FILE:LINE:`.
  std::string file;
  std::uint32_t line = 0;
  std::string other_file;  ///< With `other_line`: a race's other access, or a loop's body.
  std::uint32_t other_line = 0;
  std::string text;  ///< What `debugPrintfEXT` printed.
  std::string variable;
  std::vector<std::int64_t> index;  ///< One number, or an image's coordinates.
  std::vector<std::int64_t> bound;
  std::array<std::uint32_t, 3> group{};
  std::array<std::uint32_t, 3> invocation{};  ///< Within the group.
  std::uint64_t count = 1;                    ///< Repeats that were folded into this finding.
  std::uint64_t step = 0;  ///< Counts the device's dispatches, copies and fills from 1.
  std::string label;       ///< From Commands::label().
  std::optional<Divergence> divergence;
};

std::string_view name(Finding::Kind kind);

/// The Error for findings that are failures: Errc::check_failed, or Errc::driver for validation.
class CheckError : public Error {
 public:
  explicit CheckError(std::vector<Finding> failures);
  [[nodiscard]] const std::vector<Finding>& findings() const noexcept { return *findings_; }

 private:
  std::shared_ptr<const std::vector<Finding>> findings_;  // Copying an exception must not throw.
};

struct CompareOptions {
  /// For floats. When absent, a default for each width applies. Integers must be equal.
  std::optional<Tolerance> tolerance;
  /// By the label of a buffer or image, integers included. No tolerance means: do not compare it.
  std::map<std::string, std::optional<Tolerance>> by_label;
};

}  // namespace crosskern
