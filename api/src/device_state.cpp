#include "device_state.hpp"

#include "shader/requirements.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {

DeviceState::DeviceState(std::unique_ptr<backend::Device> device, const DeviceOptions& options)
    : info(complete_info(device->traits())),
      queue(std::move(device), options.timeout),
      checks_(options.checks),
      findings_(options.on_finding) {}

std::uint8_t DeviceState::format_support(Format format) const {
  return queue.traits().formats.at(static_cast<std::size_t>(format));
}

std::shared_ptr<Storage> DeviceState::create_buffer(std::uint64_t size,
                                                    const BufferOptions& options) {
  auto storage = queue.create_buffer(size, options.shareable);
  storage->label =
      options.label.empty() ? fmt::format("buffer_{}", storage->serial) : options.label;
  return storage;
}

std::shared_ptr<Storage> DeviceState::create_image(Format format, Extent extent, std::uint64_t size,
                                                   const ImageOptions& options) {
  auto storage = queue.create_image(format, extent, size);
  storage->label = options.label.empty() ? fmt::format("image_{}", storage->serial) : options.label;
  return storage;
}

std::shared_ptr<Storage> DeviceState::import(DeviceState& owner,
                                             const std::shared_ptr<Storage>& shareable) {
  auto storage = queue.import(owner.queue, *shareable);
  storage->label = shareable->label;
  return storage;
}

std::shared_ptr<Program> DeviceState::create_program(const Shader& shader,
                                                     const KernelOptions& options) const {
  return std::make_shared<Program>(queue.driver(), shader, options, checks_);
}

void DeviceState::submit(CommandsState& commands,
                         const std::shared_ptr<SubmissionState>& submission) {
  if (!commands.batch) commands.batch = queue.prepare(commands.steps);
  submission->ticket = queue.submit(commands.batch, submission);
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
  queue.write(target, data);
}

void DeviceState::deliver_findings() {
  for (std::string& message : queue.take_messages()) {
    findings_.report({.kind = Finding::Kind::validation, .message = std::move(message)});
  }
  findings_.throw_failures();
}

}  // namespace crosskern::detail
