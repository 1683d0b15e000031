// Chooses among a problem's plans: from the tuning file, by measurement, or by estimate.
#pragma once

#include <crosskern/kernels/context.hpp>
#include <optional>
#include <string>
#include <vector>

#include "conv2d/plan.hpp"

namespace crosskern::kernels::detail {

Plan choose_plan(const Context& context, const Problem& problem);

/// The device, its driver and the problem, as the tuning file has them.
std::string tuning_key(const DeviceInfo& device, const Problem& problem);

/// Random data for one problem, on which candidates are checked and timed.
class Trial {
 public:
  Trial(const Device& device, const Problem& problem);

  /// The plan's kernels on these weights. Nothing if the device has no room for them.
  [[nodiscard]] std::optional<Recorder> build(const Context& context, const Plan& plan) const;
  /// Whether it writes every output, and matches the CPU on a sample of them.
  [[nodiscard]] bool is_right(const Recorder& candidate) const;
  /// The index of the fastest candidate that is right, if any is.
  [[nodiscard]] std::optional<std::size_t> fastest(const std::vector<Recorder>& candidates) const;

 private:
  struct Sample {
    std::size_t index;
    double value;
    double tolerance;
  };

  Device device_;
  Problem problem_;
  std::vector<Sample> samples_;
  std::optional<Operands> operands_;
};

}  // namespace crosskern::kernels::detail
