// What the public handles refer to. Each keeps its device open.
#pragma once

#include <mutex>

#include "execute/replays.hpp"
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

struct ReadbackState : Download {
  std::shared_ptr<DeviceState> device;
  std::uint64_t source = 0;  ///< The serial of what was read.
};

/// A changeable dispatch's place among a list's steps. With an empty grid it has no step.
struct Seat {
  std::size_t step = 0;
  bool is_taken = false;
  std::string label;
};

struct CommandsState {
  template <class Work>
  void append(Work work) {
    const std::scoped_lock lock(mutex);
    steps.push_back({std::move(work), label, number});
    replays.forget();
  }
  /// As they are now, and without timestamps.
  void append_work_of(std::span<const Step> others) {
    const std::scoped_lock lock(mutex);
    for (const Step& step : others) {
      if (std::holds_alternative<TimestampStep>(step.work)) continue;
      if (auto* dispatch = std::get_if<DispatchStep>(&steps.emplace_back(step).work))
        dispatch->is_changeable = false;
    }
    replays.forget();
  }

  std::shared_ptr<DeviceState> device;
  std::mutex mutex;
  std::vector<Step> steps;
  std::vector<Seat> seats;
  std::string label;
  std::optional<std::uint64_t> number;  ///< As in Step.
  Replays replays;
  std::uint64_t address_version = 0;  ///< The device's, when it was last submitted.
  /// Reused when the user has dropped them, so that replay allocates nothing.
  std::vector<std::shared_ptr<SubmissionState>> submissions;
};

/// Guarded by its list's mutex.
struct DispatchState {
  std::shared_ptr<CommandsState> list;
  std::shared_ptr<KernelState> kernel;
  Grid grid;
  std::size_t seat = 0;
  // Memory for the next change, which holds no handles.
  Supplied supplied{*kernel->program};
  FieldValues fields;
  DispatchStep draft;
};

}  // namespace crosskern::detail
