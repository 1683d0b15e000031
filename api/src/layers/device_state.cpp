#include "layers/device_state.hpp"

#include <algorithm>

#include "program/requirements.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"

namespace crosskern::detail {
namespace {

bool is_timestamp(const Step& step) { return std::holds_alternative<TimestampStep>(step.work); }

bool is_instrumented(const Step& step) {
  const auto* dispatch = std::get_if<DispatchStep>(&step.work);
  return dispatch != nullptr && dispatch->program->log_layout() != nullptr;
}

}  // namespace

DeviceState::DeviceState(std::unique_ptr<backend::Device> device, const DeviceOptions& options)
    : Recipient{.info = complete_info(device->traits()), .formats = device->traits().formats},
      queue(std::move(device), options.timeout),
      findings(options),
      checker(queue, findings),
      checks_(options.checks),
      robust_(options.robust) {
  driver = queue.driver().get();
  if (!options.capture.empty()) capture_.emplace(options.capture, queue);
}

void DeviceState::compare_with(std::shared_ptr<DeviceState> second, const CompareOptions& options) {
  second->findings.pass_failures_to(findings);
  comparison_.emplace(*this, std::move(second), options);
}

std::shared_ptr<Storage> DeviceState::create_buffer(std::uint64_t size,
                                                    const BufferOptions& options) {
  support::require_own_drivers();
  auto storage = queue.create_buffer(size, options.shareable);
  storage->label =
      options.label.empty() ? fmt::format("buffer_{}", storage->serial) : options.label;
  if (comparison_) storage->twin = comparison_->second().create_buffer(size, options);
  return storage;
}

std::shared_ptr<Storage> DeviceState::create_image(Format format, Extent extent, std::uint64_t size,
                                                   const ImageOptions& options) {
  support::require_own_drivers();
  auto storage = queue.create_image(format, extent, size);
  storage->label = options.label.empty() ? fmt::format("image_{}", storage->serial) : options.label;
  if (comparison_)
    storage->twin = comparison_->second().create_image(format, extent, size, options);
  return storage;
}

std::shared_ptr<Storage> DeviceState::import(DeviceState& owner,
                                             const std::shared_ptr<Storage>& shareable) {
  support::require_own_drivers();
  if (capture_ || owner.capture_) {
    support::fail(Errc::unsupported,
                  "cannot import '{}' while capturing: a case holds one device's work",
                  shareable->label);
  }
  // Hazards and overlaps are found by storage, so the same memory must not get a second one.
  const std::scoped_lock lock(import_mutex_);
  std::erase_if(imports_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Storage>& known = imports_[shareable->sharing.get()];
  if (auto storage = known.lock()) return storage;
  auto storage = queue.import(owner.queue, *shareable);
  storage->label = shareable->label;
  known = storage;
  return storage;
}

std::shared_ptr<Program> DeviceState::create_program(const Shader& shader,
                                                     const KernelOptions& options) {
  support::require_own_drivers();
  auto program =
      support::make_driver_owner<Program>(queue.driver(), shader, options, checks_, robust_);
  if (const auto bytes = std::as_bytes(program->table_words()); !bytes.empty()) {
    program->tables = queue.scratch(bytes.size());
    queue.write(program->tables, bytes);
  }
  if (comparison_) program->twin = comparison_->second().create_program(shader, options);
  return program;
}

// A second device and a capture must get writes and submissions in the order that the queue does.
std::unique_lock<support::InterruptibleMutex> DeviceState::keep_order() {
  if (!comparison_ && !capture_) return {};
  return std::unique_lock(order_mutex_);
}

void DeviceState::submit(CommandsState& commands,
                         const std::shared_ptr<SubmissionState>& submission) {
  const std::span<const Step> steps = commands.steps;
  if (!commands.batch && (comparison_ || (capture_ && steps.size() > Capture::most_steps_at_once) ||
                          std::ranges::any_of(steps, is_instrumented))) {
    run_step_by_step(steps, *submission);
  } else {
    const auto lock = keep_order();
    if (capture_) capture_->add(steps);
    if (!commands.batch) commands.batch = queue.prepare(steps);
    submission->ticket = queue.submit(commands.batch, submission);
    steps_ += steps.size() - commands.batch->timestamps;
  }
  findings.note_submission(submission->ticket, steps);
}

void DeviceState::run_step_by_step(std::span<const Step> steps, Outcome& outcome) {
  const std::scoped_lock lock(order_mutex_);
  if (capture_) capture_->note_types(steps);
  const bool timed = std::ranges::any_of(steps, is_timestamp);
  const auto flush = [&] {
    checker.flush();
    if (comparison_) comparison_->second().checker.flush();
  };
  outcome.seconds.clear();
  double elapsed = 0;  // On the GPU since the first timestamp, without the pauses between steps.
  try {
    for (const Step& step : steps) {
      if (is_timestamp(step)) {
        outcome.seconds.push_back(elapsed);
        continue;
      }
      if (capture_) capture_->add({&step, 1});
      const std::uint64_t number = ++steps_;
      elapsed += checker.run(step, number, timed && !outcome.seconds.empty());
      if (!comparison_) continue;
      for (const Finding& finding : comparison_->repeat(step, number)) findings.report(finding);
    }
  } catch (const std::exception&) {
    flush();  // What came before a crash or a hang may explain it.
    throw;
  }
  flush();
  outcome.ticket = queue.last_submitted();
}

void DeviceState::wait() {
  queue.wait(queue.last_submitted());
  deliver_findings({.for_device = true});
}

void DeviceState::wait(backend::Ticket ticket) {
  queue.wait(ticket);
  deliver_findings({.submission = ticket});
}

bool DeviceState::wait_for(backend::Ticket ticket, Seconds timeout) {
  const bool ended = queue.wait_for(ticket, timeout);
  if (ended) deliver_findings({.submission = ticket});
  return ended;
}

void DeviceState::read(const Region& source, std::span<std::byte> out) {
  support::require_own_drivers();
  queue.read(source, out);
  deliver_findings({.storage = source.storage->serial});
}

void DeviceState::write(const Region& target, std::span<const std::byte> data) {
  support::require_own_drivers();
  const auto lock = keep_order();
  if (capture_) capture_->add_write(target, data);
  queue.write(target, data);
  if (comparison_) comparison_->second().write(Comparison::twin(target), data);
}

void DeviceState::collect_findings(Findings& keeper) {
  for (std::string& message : queue.take_messages()) {
    findings.report({.kind = Finding::Kind::validation, .message = std::move(message)});
  }
  // Without the lock, a thread could miss its refusal while another is carrying it over.
  const std::scoped_lock lock(delivery_mutex_);
  for (Refusal& refusal : queue.take_refusals()) {
    // A second device's tickets and serials mean nothing to the first.
    if (&keeper != &findings) refusal.origin = {refusal.origin.thread};
    keeper.add(std::move(refusal));
  }
}

void DeviceState::deliver_findings(const Waited& waited) {
  collect_findings(findings);
  if (comparison_) comparison_->second().collect_findings(findings);
  findings.throw_failures(waited);
}

}  // namespace crosskern::detail
