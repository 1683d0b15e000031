#include "device.hpp"

#include <algorithm>
#include <utility>

#include "kernel.hpp"
#include "support/fail.hpp"
#include "traits.hpp"

namespace crosskern::gl {
namespace {

using backend::Ticket;
using Clock = Worker::Clock;

// Waking two threads from a sleep costs a noticeable share of any work shorter than this.
constexpr std::chrono::microseconds spin_time(10'000);
// The longest that the worker blocks on a fence, and so the longest that a job waits for it.
constexpr GLuint64 fence_slice_ns = 200'000;
constexpr std::size_t reserved_fences = 2048;
// A fence and a flush cost several times what a dispatch does. So while jobs are waiting, this many
// submissions share one.
constexpr std::size_t most_unfenced = 32;

// The displays that give an OpenGL 4.5 context.
const std::vector<std::pair<Display, backend::Traits>>& usable_displays() {
  static const auto usable = [] {
    std::vector<Display> displays;
    Worker().call([&] { displays = find_displays(); });  // EGL keeps state for each thread.
    std::vector<std::pair<Display, backend::Traits>> found;
    std::string reasons;
    for (Display display : displays) {
      try {
        backend::Traits traits = Context(display, {.robust = false}).traits;
        traits.info.index = static_cast<std::uint32_t>(found.size());
        found.emplace_back(display, std::move(traits));
      } catch (const Error& error) {
        reasons += std::string("; ") + error.what();
      }
    }
    if (found.empty()) support::fail(Errc::no_device, "EGL offers no usable device{}", reasons);
    return found;
  }();
  return usable;
}

}  // namespace

Device::Device(std::uint32_t index, const backend::OpenOptions& options)
    : gl_(usable_displays().at(index).first, options, &usable_displays().at(index).second.info) {
  gl_.traits.info.index = index;
  pending_.reserve(reserved_fences);
  gl_.worker.call([&] {
    timestamp_mask_ = timestamp_mask(*gl_);
    gl_.worker.poll = [this](bool may_block) { return poll(may_block); };
    if (!gl_.traits.info.software) gl_.worker.spin_time = spin_time;
  });
}

Device::Device(const GlHost& host, const backend::OpenOptions& options) : gl_(host, options) {
  host_state_.can_invert = traits().info.extensions.contains("GL_MESA_pack_invert");
  pending_.reserve(reserved_fences);
  timestamp_mask_ = timestamp_mask(*gl_);
}

Device::~Device() {
  gl_.worker.post([this] {
    gl_.worker.poll = nullptr;
    if (gl_.worker.is_hosts()) samplers_.clear();
  });
}

std::unique_ptr<backend::Buffer> Device::create_buffer(std::uint64_t size, backend::Memory memory) {
  auto buffer = std::make_unique<Buffer>(gl_);
  buffer->allocate(size, memory);
  return buffer;
}

backend::ExportedMemory Device::export_buffer(backend::Buffer& /*shareable*/) {
  support::fail(Errc::unsupported, "OpenGL cannot export memory");
}

std::unique_ptr<backend::Buffer> Device::import_buffer(backend::ExportedMemory memory) {
  auto buffer = std::make_unique<Buffer>(gl_);
  buffer->import(memory);
  return buffer;
}

std::unique_ptr<backend::Image> Device::create_image(const backend::ImageShape& shape) {
  auto image = std::make_unique<Image>(gl_, shape);
  image->allocate();
  return image;
}

std::unique_ptr<backend::Kernel> Device::create_kernel(
    const backend::KernelDescription& description) {
  auto kernel = std::make_unique<Kernel>(gl_);
  kernel->build(description);
  return kernel;
}

std::string Device::translate(const backend::KernelDescription& description) {
  return gl::translate(description, gl_.traits).glsl;
}

std::unique_ptr<backend::Batch> Device::prepare(std::span<const backend::Command> commands,
                                                std::uint32_t uses) {
  return std::make_unique<Batch>(gl_, samplers_, commands, uses);
}

Ticket Device::submit(backend::Batch& batch, bool barrier) {
  auto* work = static_cast<Batch*>(&batch);
  if (gl_.worker.is_hosts()) {
    run_in_hosts_context(*work);
    return ++submitted_;
  }
  // What has been asked about must not share this work's fence.
  if (last_awaited_ == submitted_ && ended_ != submitted_) gl_.worker.post([this] { poll(false); });
  if (barrier) {
    gl_.worker.post([this, work] { run(*work, true); });
  } else {
    gl_.worker.post([this, work] { run(*work, false); });
  }
  return ++submitted_;
}

Ticket Device::wait(Ticket ticket, std::chrono::nanoseconds timeout) {
  const auto is_over = [&] { return ended_ >= ticket || failed_; };
  for (Ticket known = last_awaited_; known < ticket;)
    last_awaited_.compare_exchange_weak(known, ticket);
  if (!is_over() && gl_.worker.is_hosts()) {
    gl_.worker.enter();
    const Clock::time_point start = Clock::now();
    while (poll(timeout.count() > 0) && !is_over() && Clock::now() - start < timeout) {
    }
  } else if (!is_over() && timeout.count() > 0) {
    const Clock::time_point start = Clock::now();
    while (!traits().info.software && !is_over() &&
           Clock::now() - start < std::min<Clock::duration>(timeout, spin_time)) {
    }
    if (!is_over()) {
      std::unique_lock lock(mutex_);
      progress_.wait_until(lock, start + timeout, is_over);
    }
  }
  if (failed_) throw Error(*failure_);
  return ended_;
}

void Device::read_timestamps(backend::Batch& batch, std::span<double> seconds) {
  const std::vector<GLuint64>& times = static_cast<Batch&>(batch).nanoseconds;
  std::ranges::transform(times, seconds.begin(), [&](GLuint64 time) {
    return static_cast<double>((time - times[0]) & timestamp_mask_) * 1e-9;
  });
}

// What the host's own work does to memory is not known, so there are full barriers on both sides.
void Device::run_in_hosts_context(Batch& batch) {
  gl_.worker.enter();
  batch.record();
  for (const Buffer* hosts : batch.hosts_buffers) hosts->require_usable();
  host_state_.save(*gl_, batch.units);
  gl_->MemoryBarrier(GL_ALL_BARRIER_BITS);
  run(batch, false);
  set_fence();
  gl_->MemoryBarrier(GL_ALL_BARRIER_BITS);
  host_state_.restore(*gl_);
}

void Device::run(Batch& batch, bool barrier) {
  if (failed_) return;
  try {
    // Each bit costs time, so a full barrier is paid off as later work needs its bits.
    if (barrier) owed_ = backend::use_all;
    batch.run(std::exchange(owed_, owed_ & ~batch.uses) & batch.uses);
    pending_.emplace_back(nullptr, &batch);
    if (++unfenced_ == most_unfenced) poll(false);
  } catch (const std::exception& error) {
    give_up(error.what());
  }
}

void Device::set_fence() {
  if (unfenced_ == 0) return;
  unfenced_ = 0;
  try {
    pending_.back().first = gl_->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl_->Flush();
    gl_.check("submitted work");
  } catch (const std::exception& error) {
    give_up(error.what());
  }
}

bool Device::poll(bool may_block) {
  set_fence();
  while (!pending_.empty()) {
    const auto last = std::find_if(pending_.begin(), pending_.end() - 1,
                                   [](const auto& each) { return each.first != nullptr; });
    GLsync fence = last->first;
    const GLenum state = gl_->ClientWaitSync(fence, 0, may_block ? fence_slice_ns : 0);
    if (state == GL_TIMEOUT_EXPIRED) return true;
    if (state == GL_WAIT_FAILED || gl_->GetGraphicsResetStatus() != GL_NO_ERROR) {
      give_up("the driver has reset the GPU");
      break;
    }
    const std::span ended(pending_.begin(), last + 1);
    for (const auto& each : ended) each.second->fetch_timestamps();
    publish([&] { ended_ += ended.size(); });
    gl_->DeleteSync(fence);
    pending_.erase(pending_.begin(), last + 1);
  }
  return false;
}

// After an error OpenGL's state is undefined, so no later work runs and no batch is touched.
void Device::give_up(const std::string& cause) {
  pending_.clear();
  unfenced_ = 0;
  failure_.emplace(Errc::device_lost, "the OpenGL device is lost: " + cause);
  publish([&] { failed_ = true; });
}

template <class Change>
void Device::publish(const Change& change) {
  const std::scoped_lock lock(mutex_);
  change();
  progress_.notify_all();
}

backend::Driver driver() {
  return {[] {
            std::vector<backend::Traits> all;
            for (const auto& each : usable_displays()) all.push_back(each.second);
            return all;
          },
          [](std::uint32_t index,
             const backend::OpenOptions& options) -> std::unique_ptr<backend::Device> {
            return std::make_unique<Device>(index, options);
          }};
}

}  // namespace crosskern::gl
