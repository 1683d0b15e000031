// A comparing device's second device. Each storage and program of the first has a twin on it.
#pragma once

#include <crosskern/checks.hpp>

#include "record/step.hpp"

namespace crosskern::detail {

class DeviceState;

class Comparison {
 public:
  /// Narrows the first device's features and limits to what both have.
  Comparison(DeviceState& first, std::shared_ptr<DeviceState> second, CompareOptions options);

  /// Repeats a step that the first device has run, and compares what it wrote. After a divergence
  /// the second device takes the first one's contents, so that each fault is reported once.
  std::vector<Finding> repeat(const Step& step, std::uint64_t number);

  [[nodiscard]] DeviceState& second() const { return *second_; }
  static Region twin(const Region& region);

 private:
  std::optional<Divergence> compare(const Resource& resource, const Bound& bound);

  DeviceState& first_;
  std::shared_ptr<DeviceState> second_;
  CompareOptions options_;
};

}  // namespace crosskern::detail
