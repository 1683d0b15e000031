// Keeps indirect counts that are over the device's limits from the driver, which may run them, run
// nothing, or hang. The counts are known only on the device, so a small kernel checks them there
// and the dispatch takes its copy. The host learns of a refusal when the batch has ended.
#pragma once

#include <crosskern/error.hpp>
#include <crosskern/shader.hpp>
#include <optional>

#include "record/step.hpp"

namespace crosskern::detail {

/// A device's compiled indirect.comp.
struct GuardKernel {
  std::shared_ptr<Program> program;
  backend::Kernel* kernel = nullptr;
};

/// The guard of one batch's indirect dispatches.
class IndirectGuard {
 public:
  static Shader shader();

  static constexpr std::uint64_t state_size = 28;

  IndirectGuard(const DeviceInfo& device, GuardKernel kernel)
      : device_(device), kernel_(std::move(kernel)) {}

  /// The dispatch that must come before `step`, which then takes its counts from counts().
  DispatchStep check(const DispatchStep& step);
  [[nodiscard]] Region counts() const;

  /// After the batch has ended: the error, if a dispatch was refused since the last call.
  std::optional<Error> take_refusal();

  Region state;   ///< On the device. It starts as zeros.
  Region report;  ///< Readback memory, to which the batch must copy `state` at its end.

 private:
  const DeviceInfo& device_;
  GuardKernel kernel_;
  std::vector<std::string> kernels_;  ///< The name of each guarded dispatch's shader.
  std::uint32_t known_refusals_ = 0;
};

}  // namespace crosskern::detail
