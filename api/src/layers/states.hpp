// What the public handles refer to. Each keeps its device open.
#pragma once

#include <mutex>

#include "execute/queue.hpp"
#include "record/reads.hpp"
#include "record/recipient.hpp"
#include "record/typed.hpp"

namespace crosskern::detail {

struct KernelState {
  std::shared_ptr<DeviceState> device;
  std::shared_ptr<Program> program;
  FieldPlan fields;
  mutable Reads reads;
};

struct SubmissionState : Outcome {
  std::shared_ptr<DeviceState> device;
};

struct CommandsState {
  std::shared_ptr<DeviceState> device;
  std::mutex mutex;
  std::vector<Step> steps;
  std::string label;
  std::optional<std::uint64_t> number;  ///< As in Step.
  std::shared_ptr<Batch> batch;         ///< Of `steps`, once they have been submitted.
  /// Reused when the user has dropped them, so that replay allocates nothing.
  std::vector<std::shared_ptr<SubmissionState>> submissions;
};

}  // namespace crosskern::detail
