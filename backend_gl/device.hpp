// The contract on OpenGL.
#pragma once

#include "batch.hpp"

namespace crosskern::gl {

class Device : public backend::Device {
 public:
  Device(std::uint32_t index, const backend::OpenOptions& options);
  Device(const GlHost& host, const backend::OpenOptions& options);
  ~Device() override;

  const backend::Traits& traits() const override { return gl_.traits; }
  std::unique_ptr<backend::Buffer> create_buffer(std::uint64_t size,
                                                 backend::Memory memory) override;
  backend::ExportedMemory export_buffer(backend::Buffer& shareable) override;
  std::unique_ptr<backend::Buffer> import_buffer(backend::ExportedMemory memory) override;
  std::unique_ptr<backend::Image> create_image(const backend::ImageShape& shape) override;
  std::unique_ptr<backend::Kernel> create_kernel(
      const backend::KernelDescription& description) override;
  std::string translate(const backend::KernelDescription& description) override;
  std::unique_ptr<backend::Batch> prepare(std::span<const backend::Command> commands,
                                          std::uint32_t uses) override;
  void prepare_again(backend::Batch& batch) override { static_cast<Batch&>(batch).outdate(); }
  backend::Ticket submit(backend::Batch& batch, bool barrier) override;
  backend::Ticket wait(backend::Ticket ticket, std::chrono::nanoseconds timeout) override;
  void read_timestamps(backend::Batch& batch, std::span<double> seconds) override;
  std::vector<std::string> take_messages() override { return gl_.take_messages(); }

  Context& context() { return gl_; }

 private:
  // These run on the worker.
  void run(Batch& batch, bool barrier);
  void run_in_hosts_context(Batch& batch);
  void set_fence();
  bool poll(bool may_block);
  void give_up(const std::string& cause);
  template <class Change>
  void publish(const Change& change);

  /// One without a fence ends with the next that has one.
  std::vector<std::pair<GLsync, Batch*>> pending_;
  std::size_t unfenced_ = 0;  ///< At the end of `pending_`.
  std::atomic<backend::Ticket> last_awaited_ = 0;
  std::uint64_t timestamp_mask_ = 0;
  std::uint32_t owed_ = 0;
  backend::Ticket submitted_ = 0;
  std::atomic<backend::Ticket> ended_ = 0;
  std::atomic<bool> failed_ = false;
  std::optional<Error> failure_;
  std::mutex mutex_;
  std::condition_variable progress_;
  Samplers samplers_{gl_};
  HostState host_state_;
  Context gl_;  // Last, so that its worker ends before the rest goes.
};

}  // namespace crosskern::gl
