#include <algorithm>
#include <crosskern/device.hpp>

#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "support/addresses.hpp"
#include "support/emulated.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/process.hpp"

namespace crosskern {
namespace {

using detail::Handles;

constexpr std::size_t most_reused_submissions = 8;

std::shared_ptr<detail::SubmissionState> new_submission(detail::CommandsState& commands) {
  for (const auto& dropped : commands.submissions) {
    if (dropped.use_count() == 1) return dropped;
  }
  auto submission = std::make_shared<detail::SubmissionState>();
  submission->device = commands.device;
  if (commands.submissions.size() < most_reused_submissions)
    commands.submissions.push_back(submission);
  return submission;
}

}  // namespace

const DeviceInfo& Device::info() const { return state_->info; }

std::size_t Device::memory_in_use() const {
  state_->queue.wait_for(state_->queue.last_submitted(), {});  // Lets go of what has ended.
  return state_->queue.driver()->bytes_in_use;
}

AnyKernel Device::make_kernel(const Shader& shader, const KernelOptions& options,
                              const std::vector<detail::Field>* fields) const {
  auto kernel =
      std::make_shared<detail::KernelState>(state_, state_->create_program(shader, options));
  if (fields != nullptr) kernel->fields = plan_fields(*kernel->program, *fields);
  kernel->program->compile();
  return Handles::make<AnyKernel>(std::move(kernel));
}

std::string Device::translate(const Shader& shader, const KernelOptions& options) const {
  return state_->create_program(shader, options)->translate();
}

Commands Device::commands() const {
  auto state = std::make_shared<detail::CommandsState>();
  state->device = state_;
  return Handles::make<Commands>(std::move(state));
}

Submission Device::submit(const Commands& commands) const {
  support::require_own_drivers();
  detail::CommandsState& list = *Handles::state(commands);
  if (list.device != state_) {
    support::fail(Errc::invalid_argument,
                  "the commands belong to another device, {}, and cannot be used on {}",
                  detail::device_label(list.device->info), detail::device_label(info()));
  }
  const std::scoped_lock lock(list.mutex);
  auto submission = new_submission(list);
  state_->submit(list, submission);
  return Handles::make<Submission>(std::move(submission));
}

void Device::wait() const { state_->wait(); }

const Interface& AnyKernel::reflect() const { return state_->program->reflection().interface; }

const std::set<Scalar>& detail::stored_through_addresses(const AnyKernel& kernel) {
  return Handles::state(kernel)->program->reflection().addresses.stored;
}

std::set<Feature> detail::emulated_features(const AnyKernel& kernel) {
  return Handles::state(kernel)->program->emulated();
}

}  // namespace crosskern
