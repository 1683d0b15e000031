#include "layers/device_state.hpp"

#include <algorithm>

#include "layers/capture.hpp"
#include "layers/checker.hpp"
#include "layers/judge/judge.hpp"
#include "program/requirements.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"

namespace crosskern::detail {
namespace {

bool is_timestamp(const Step& step) { return std::holds_alternative<TimestampStep>(step.work); }

// `count` is the device's count of steps, with this one.
StepName name_of(const Step& step, std::uint64_t count) {
  if (step.number) return {*step.number, step.label, step.label};
  return {count, step.label,
          fmt::format("step {}{}", count, step.label.empty() ? "" : " '" + step.label + "'")};
}

}  // namespace

DeviceState::DeviceState(std::unique_ptr<backend::Device> device, const DeviceOptions& options)
    : Recipient(complete_info(device->traits()), device->traits().formats),
      queue(std::move(device), options.timeout),
      findings(options),
      layers(queue),
      checks_(options.checks),
      robust_(options.robust) {
  driver = queue.driver().get();
  if (!options.capture.empty())
    layers.add(std::make_unique<Capture>(queue, findings, options.capture));
  layers.add(std::make_unique<Checker>(queue, findings, repeats_));
  if (checks_.reference) {
    auto made = std::make_unique<Judge>(queue, findings, repeats_, checks_);
    judge = made.get();
    layers.add(std::move(made));
  }
}

std::shared_ptr<Storage> DeviceState::create_buffer(std::uint64_t size,
                                                    const BufferOptions& options) {
  support::require_own_drivers();
  auto storage = queue.create_buffer(size, options.shareable ? backend::Memory::shareable
                                           : options.mapped  ? backend::Memory::mapped
                                                             : backend::Memory::device);
  storage->label =
      options.label.empty() ? fmt::format("buffer_{}", storage->serial) : options.label;
  layers.each([&](Layer& layer) { layer.made(*storage); });
  return storage;
}

std::shared_ptr<Storage> DeviceState::create_image(const support::ImageShape& shape,
                                                   const std::string& label) {
  support::require_own_drivers();
  auto storage = queue.create_image(shape);
  storage->label = label.empty() ? fmt::format("image_{}", storage->serial) : label;
  layers.each([&](Layer& layer) { layer.made(*storage); });
  return storage;
}

std::shared_ptr<Storage> DeviceState::import(DeviceState& owner,
                                             const std::shared_ptr<Storage>& shareable) {
  support::require_own_drivers();
  for (const Layers* side : {&layers, &owner.layers})
    side->each([&](Layer& layer) { layer.sharing(*shareable); });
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
                                                     const KernelOptions& options,
                                                     const std::optional<Checks>& checks) {
  support::require_own_drivers();
  auto program = support::make_driver_owner<Program>(queue.driver(), shader, options,
                                                     checks.value_or(checks_), robust_);
  if (const auto bytes = std::as_bytes(program->table_words()); !bytes.empty()) {
    program->tables = queue.scratch(bytes.size());
    queue.write(program->tables, bytes);
  }
  layers.each([&](Layer& layer) { layer.made(*program); });
  return program;
}

// Layers must get writes and submissions in the order that the queue does.
std::unique_lock<support::InterruptibleMutex> DeviceState::keep_order() {
  if (!layers.need_order()) return {};
  return std::unique_lock(order_mutex_);
}

// To layers, what may have changed unseen counts as written by the host just now.
void DeviceState::show_exposed_memory(std::span<const Step> steps) {
  if (!layers.keep_contents()) return;
  std::set<std::tuple<const Storage*, std::uint64_t, std::uint64_t>> shown;
  for (const Step& step : steps) {
    for_each_region(step, [&](const Region& region) {
      if (!region.storage || !region.storage->is_exposed ||
          !shown.emplace(region.storage.get(), region.offset, region.size).second)
        return;
      Bytes contents(region.size);
      queue.read(region, contents);
      layers.each([&](Layer& layer) { layer.writing(region, contents); });
    });
  }
}

BufferView::~BufferView() {
  if (--region.storage->handles == 0 && region.storage->address != 0) device->addresses.note_loss();
}

// A buffer's address can be put into memory after the work that follows it was recorded, and it can
// come to dangle.
void DeviceState::reach_live_buffers(CommandsState& commands) {
  const std::uint64_t version = addresses.version();
  if (commands.address_version == version) return;
  try {
    if (addresses.bind_again(commands.steps, info)) commands.replays.forget();
  } catch (const Error&) {
    commands.replays.forget();
    throw;
  }
  commands.address_version = version;
}

void DeviceState::submit(CommandsState& commands,
                         const std::shared_ptr<SubmissionState>& submission) {
  reach_live_buffers(commands);
  const std::span<const Step> steps = commands.steps;
  if (!commands.replays.has_any() && layers.need_each_step(steps)) {
    run_step_by_step(steps, *submission);
  } else {
    const auto lock = keep_order();
    show_exposed_memory(steps);
    layers.each([&](Layer& layer) { layer.begin(steps, false); });
    const std::shared_ptr<Batch>& batch = commands.replays.current(queue, steps);
    submission->ticket = queue.submit(batch, submission);
    steps_ += steps.size() - batch->timestamps;
  }
  findings.note_submission(submission->ticket, steps);
}

std::shared_ptr<Batch> DeviceState::lend(CommandsState& commands,
                                         const std::function<void(backend::Batch&)>& use) {
  reach_live_buffers(commands);
  const std::span<const Step> steps = commands.steps;
  if (layers.need_each_step(steps) || layers.keep_contents()) {
    support::fail(Errc::unsupported,
                  "checks and captures must watch the work run, so it cannot go into the host's "
                  "command buffer; use submit()");
  }
  if (std::ranges::any_of(steps, is_timestamp)) {
    support::fail(Errc::invalid_argument,
                  "a list with timestamps cannot go into the host's command buffer; use submit()");
  }
  deliver_findings({});
  const std::shared_ptr<Batch>& batch = commands.replays.current(queue, steps);
  queue.lend(batch, use);
  return batch;
}

void DeviceState::run_step_by_step(std::span<const Step> steps, Outcome& outcome) {
  const std::scoped_lock lock(order_mutex_);
  show_exposed_memory(steps);
  layers.each([&](Layer& layer) { layer.begin(steps, true); });
  const bool timed = std::ranges::any_of(steps, is_timestamp);
  const auto end = [&] { layers.each([](Layer& layer) { layer.end(); }); };
  outcome.seconds.clear();
  double elapsed = 0;  // On the GPU since the first timestamp, without the pauses between steps.
  try {
    for (const Step& step : steps) {
      if (is_timestamp(step)) {
        outcome.seconds.push_back(elapsed);
        continue;
      }
      elapsed += layers.run(step, name_of(step, ++steps_), timed && !outcome.seconds.empty());
    }
  } catch (const std::exception&) {
    end();  // What came before a crash or a hang may explain it.
    throw;
  }
  end();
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

void DeviceState::finish_read(const ReadbackState& readback, std::byte* out) {
  queue.finish_read(readback, out);
  deliver_findings({.storage = readback.source});
}

void DeviceState::write(const Region& target, std::span<const std::byte> data) {
  support::require_own_drivers();
  const auto lock = keep_order();
  layers.each([&](Layer& layer) { layer.writing(target, data); });
  queue.write(target, data);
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
  layers.each([](Layer& layer) { layer.waited(); });
  findings.throw_failures(waited);
}

}  // namespace crosskern::detail
