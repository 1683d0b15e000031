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

  /// Seconds a run, or nothing if the candidate's result is wrong.
  [[nodiscard]] std::optional<double> measure(const Recorder& candidate) const;
  /// The same for a plan. One that the driver cannot build gives nothing too.
  [[nodiscard]] std::optional<double> measure(const Context& context, const Plan& plan) const;

 private:
  struct Sample {
    std::size_t index;
    double value;
    double tolerance;
  };
  [[nodiscard]] bool is_right() const;

  Device device_;
  Problem problem_;
  std::vector<Sample> samples_;
  std::optional<Operands> operands_;
};

}  // namespace crosskern::kernels::detail
