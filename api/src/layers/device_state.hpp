// A device as the user sees it: a queue, and the layers that watch the work that passes through it.
#pragma once

#include <crosskern/device.hpp>

#include "layers/repeats.hpp"
#include "layers/states.hpp"

namespace crosskern::detail {

class Judge;

class DeviceState : public Recipient {
 public:
  DeviceState(std::unique_ptr<backend::Device> device, const DeviceOptions& options);

  std::shared_ptr<Storage> create_buffer(std::uint64_t size, const BufferOptions& options);
  std::shared_ptr<Storage> create_image(const support::ImageShape& shape, const std::string& label);
  std::shared_ptr<Storage> import(DeviceState& owner, const std::shared_ptr<Storage>& shareable);
  /// Not yet compiled by the driver. It gets the device's own checks, unless others are given.
  std::shared_ptr<Program> create_program(const Shader& shader, const KernelOptions& options,
                                          const std::optional<Checks>& checks = {});

  void submit(CommandsState& commands, const std::shared_ptr<SubmissionState>& submission);
  /// For work that a host submits. The result keeps it as it is.
  std::shared_ptr<Batch> lend(CommandsState& commands,
                              const std::function<void(backend::Batch&)>& use);
  void wait();
  void wait(backend::Ticket ticket);
  bool wait_for(backend::Ticket ticket, Seconds timeout);
  void read(const Region& source, std::span<std::byte> out);
  void finish_read(const ReadbackState& readback, std::byte* out);
  void write(const Region& target, std::span<const std::byte> data);
  /// Reports what the driver has said, and hands refused work to `keeper`.
  void collect_findings(Findings& keeper);

  Queue queue;
  Findings findings;
  Layers layers;
  Judge* judge = nullptr;  ///< One of the layers, if the reference check is on.

 private:
  void reach_live_buffers(CommandsState& commands);
  void run_step_by_step(std::span<const Step> steps, Outcome& outcome);
  void show_exposed_memory(std::span<const Step> steps);
  std::unique_lock<support::InterruptibleMutex> keep_order();
  void deliver_findings(const Waited& waited);

  Checks checks_;
  Repeats repeats_;
  bool robust_;
  std::atomic<std::uint64_t> steps_ = 0;
  support::InterruptibleMutex order_mutex_;
  std::mutex delivery_mutex_;
  std::mutex import_mutex_;
  std::map<const Sharing*, std::weak_ptr<Storage>> imports_;
};

}  // namespace crosskern::detail
