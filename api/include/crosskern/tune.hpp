// Finds the fastest variant of a kernel that is right.
#pragma once

#include <crosskern/device.hpp>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace crosskern {

/// One value for each name that is searched, ready for CompileOptions and KernelOptions.
struct Variant {
  std::map<std::string, std::string> defines;
  Constants constants;
};

/// Such as `TILE=16 UNROLL=4`.
std::string to_string(const Variant& variant);

struct Candidate {
  Variant variant;
  std::optional<Seconds> time;  ///< Of one run. Absent if it was rejected.
  std::string rejection;
};

struct TuneOptions {
  /// The values to try. Every combination is a variant.
  std::map<std::string, std::vector<std::string>> defines;
  std::map<std::string, std::vector<Value>> constants;
  /// Makes the variant's kernel and records its work. If the shader or the device refuses the
  /// variant, it is rejected.
  std::function<void(const Variant&, Commands&)> record;
  /// Reads and judges the outputs, after one run from the contents that they had at the start.
  std::function<bool()> is_right;
  /// Gets each candidate once it has been checked, with the number of those so far and of all.
  std::function<void(const Candidate&, std::size_t done, std::size_t total)> on_progress;
};

/// Every candidate, with the fastest first and the rejected ones last. What they write is put back
/// at the end. Throws Errc::check_failed if none is right.
std::vector<Candidate> tune(const Device& device, const TuneOptions& options);

}  // namespace crosskern
