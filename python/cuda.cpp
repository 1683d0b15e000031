#include "cuda.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "support/descriptor.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/process.hpp"

namespace crosskern::python {
namespace {

using detail::Handles;
using support::fail;

// CUDA_EXTERNAL_MEMORY_HANDLE_DESC and CUDA_EXTERNAL_MEMORY_BUFFER_DESC of the driver's interface.
struct HandleDescription {
  int type = 1;  // An opaque file descriptor.
  union {
    int fd;
    std::array<void*, 2> others{};
  };
  std::uint64_t size = 0;
  unsigned flags = 1;  // A dedicated allocation.
  std::array<unsigned, 16> reserved{};
};
struct BufferDescription {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  unsigned flags = 0;
  std::array<unsigned, 16> reserved{};
};

// Returns a CUresult.
template <class... Args>
int attempt(const char* name, Args... args) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    fail(Errc::unsupported,
         "sharing memory with CUDA needs NVIDIA's driver, and libcuda.so.1 gives no {}", name);
  return reinterpret_cast<int (*)(Args...)>(function)(args...);
}

template <class... Args>
void call(const char* name, Args... args) {
  if (const int result = attempt(name, args...); result != 0)
    fail(Errc::driver, "{} failed with CUresult {}", name, result);
}

// The thread gets its own context back afterwards.
class Current {
 public:
  explicit Current(void* context) { call("cuCtxPushCurrent_v2", context); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    attempt("cuCtxPopCurrent_v2", &popped_);
  }  // NOLINT(*-exception-escape): push was found.

 private:
  void* popped_ = nullptr;
};

int ordinal_of(const DeviceInfo& info) {
  int count = 0;
  if (attempt("cuInit", 0U) == 0) call("cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    std::array<std::uint8_t, 16> uuid{};
    call("cuDeviceGet", &device, ordinal);
    call("cuDeviceGetUuid", uuid.data(), device);
    if (fmt::format("{:02x}", fmt::join(uuid, "")) == info.uuid) return ordinal;
  }
  fail(Errc::unsupported, "{} is none of CUDA's devices", detail::device_label(info));
}

}  // namespace

std::shared_ptr<CudaMemory> CudaMemory::of(const AnyBuffer& shareable) {
  static std::mutex one_at_a_time;
  const std::scoped_lock making(one_at_a_time);
  support::require_own_drivers();
  detail::Sharing& sharing = *Handles::state(shareable)->region.storage->sharing;
  std::unique_lock lock(sharing.mutex);
  if (auto known = sharing.outsider.lock()) return std::static_pointer_cast<CudaMemory>(known);
  lock.unlock();
  auto memory = support::make_driver_owner<CudaMemory>(shareable);
  lock.lock();
  sharing.outsider = memory;
  lock.unlock();
  // This waits for the earlier work of every device that has the memory.
  (void)shareable.as<std::byte>().slice(0, std::min<std::size_t>(shareable.size_bytes(), 1)).read();
  return memory;
}

CudaMemory::CudaMemory(AnyBuffer shareable) : buffer_(std::move(shareable)) {
  const auto& [device, region] = *Handles::state(buffer_);
  ordinal = ordinal_of(device->info);
  try {
    call("cuDeviceGet", &device_, ordinal);
    call("cuDevicePrimaryCtxRetain", &context_, device_);  // The one that PyTorch and its kin use.
    const Current current(context_);
    const backend::ExportedMemory exported = device->queue.export_memory(*region.storage);
    const support::Descriptor semaphore(exported.semaphore_fd);
    support::Descriptor unless_taken(exported.fd);
    HandleDescription handle{.size = exported.allocation_size};
    handle.fd = exported.fd;
    call("cuImportExternalMemory", &memory_, &handle);
    unless_taken.fd = -1;
    const BufferDescription range{.size = exported.buffer_size};
    call("cuExternalMemoryGetMappedBuffer", &address_, memory_, &range);
  } catch (const Error&) {
    release();
    throw;
  }
}

CudaMemory::~CudaMemory() { release(); }

// At exit CUDA may be gone already, and then each call only returns an error.
void CudaMemory::release() noexcept {  // NOLINT(*-exception-escape): the library was found.
  if (context_ == nullptr) return;
  if (void* popped = nullptr; attempt("cuCtxPushCurrent_v2", context_) == 0) {
    attempt("cuCtxSynchronize");
    if (address_ != 0) attempt("cuMemFree_v2", address_);
    if (memory_ != nullptr) attempt("cuDestroyExternalMemory", memory_);
    attempt("cuCtxPopCurrent_v2", &popped);
  }
  attempt("cuDevicePrimaryCtxRelease_v2", device_);
}

void CudaMemory::wait() {
  const Current current(context_);
  call("cuCtxSynchronize");
}

std::uint64_t CudaMemory::address_of(const AnyBuffer& part) const {
  return address_ + Handles::state(part)->region.offset;
}

void CudaMemory::copy(std::uint64_t from, const AnyBuffer& part) {
  wait();
  const Current current(context_);
  call("cuMemcpy", address_of(part), from, part.size_bytes());
  wait();
}

}  // namespace crosskern::python
