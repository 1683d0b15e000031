#include "device_state.hpp"

#include <algorithm>

#include "shader/requirements.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

bool is_timestamp(const Step& step) { return std::holds_alternative<TimestampStep>(step.work); }

bool is_instrumented(const Step& step) {
  const auto* dispatch = std::get_if<DispatchStep>(&step.work);
  return dispatch != nullptr && dispatch->program->log_layout() != nullptr;
}

}  // namespace

DeviceState::DeviceState(std::unique_ptr<backend::Device> device, const DeviceOptions& options)
    : info(complete_info(device->traits())),
      queue(std::move(device), options.timeout),
      findings(options.on_finding),
      checker(queue, findings),
      checks_(options.checks),
      robust_(options.robust) {
  if (!options.capture.empty()) capture_.emplace(options.capture, queue);
}

void DeviceState::compare_with(std::shared_ptr<DeviceState> second, const CompareOptions& options) {
  comparison_.emplace(*this, std::move(second), options);
}

std::uint8_t DeviceState::format_support(Format format) const {
  const std::uint8_t own = queue.traits().formats.at(static_cast<std::size_t>(format));
  return comparison_ ? own & comparison_->second().format_support(format) : own;
}

std::shared_ptr<Storage> DeviceState::create_buffer(std::uint64_t size,
                                                    const BufferOptions& options) {
  auto storage = queue.create_buffer(size, options.shareable);
  storage->label =
      options.label.empty() ? fmt::format("buffer_{}", storage->serial) : options.label;
  if (comparison_) storage->twin = comparison_->second().create_buffer(size, options);
  return storage;
}

std::shared_ptr<Storage> DeviceState::create_image(Format format, Extent extent, std::uint64_t size,
                                                   const ImageOptions& options) {
  auto storage = queue.create_image(format, extent, size);
  storage->label = options.label.empty() ? fmt::format("image_{}", storage->serial) : options.label;
  if (comparison_)
    storage->twin = comparison_->second().create_image(format, extent, size, options);
  return storage;
}

std::shared_ptr<Storage> DeviceState::import(DeviceState& owner,
                                             const std::shared_ptr<Storage>& shareable) {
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
                                                     const KernelOptions& options) const {
  auto program = std::make_shared<Program>(queue.driver(), shader, options, checks_, robust_);
  if (comparison_) program->twin = comparison_->second().create_program(shader, options);
  return program;
}

void DeviceState::submit(CommandsState& commands,
                         const std::shared_ptr<SubmissionState>& submission) {
  if (capture_) capture_->add(commands.steps);
  if (!commands.batch && (comparison_ || std::ranges::any_of(commands.steps, is_instrumented))) {
    run_step_by_step(commands.steps, *submission);
    return;
  }
  if (!commands.batch) commands.batch = queue.prepare(commands.steps);
  submission->ticket = queue.submit(commands.batch, submission);
  steps_ += commands.steps.size() - commands.batch->timestamps;
}

void DeviceState::run_step_by_step(std::span<const Step> steps, Outcome& outcome) {
  const std::scoped_lock lock(step_mutex_);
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
      const std::uint64_t number = ++steps_;
      elapsed += checker.run(step, number, timed && !outcome.seconds.empty());
      if (!comparison_) continue;
      for (const Finding& finding : comparison_->repeat(step, number)) findings.report(finding);
    }
  } catch (const Error&) {
    flush();  // What came before a crash or a hang may explain it.
    throw;
  }
  flush();
  outcome.ticket = queue.last_submitted();
}

void DeviceState::wait(backend::Ticket ticket) {
  queue.wait(ticket);
  deliver_findings();
}

bool DeviceState::wait_for(backend::Ticket ticket, Seconds timeout) {
  const bool ended = queue.wait_for(ticket, timeout);
  if (ended) deliver_findings();
  return ended;
}

void DeviceState::read(const Region& source, std::span<std::byte> out) {
  queue.read(source, out);
  deliver_findings();
}

void DeviceState::write(const Region& target, std::span<const std::byte> data) {
  if (capture_) capture_->add_write(target, data);
  queue.write(target, data);
  if (comparison_) comparison_->second().write(Comparison::twin(target), data);
}

void DeviceState::deliver_findings() {
  for (std::string& message : queue.take_messages()) {
    findings.report({.kind = Finding::Kind::validation, .message = std::move(message)});
  }
  if (comparison_) comparison_->second().deliver_findings();
  findings.throw_failures();
}

}  // namespace crosskern::detail
