// A shareable buffer as CUDA memory. The driver's library is opened at run time.
#pragma once

#include <crosskern/buffer.hpp>

#include "record/storage.hpp"

namespace crosskern::python {

/// While it lives, work that uses the buffer waits for CUDA's, and ends before its call returns.
class CudaMemory : public detail::Outsider {
 public:
  /// One for each allocation. Throws Errc::unsupported unless CUDA has the buffer's GPU.
  static std::shared_ptr<CudaMemory> of(const AnyBuffer& shareable);
  explicit CudaMemory(AnyBuffer shareable);
  ~CudaMemory() override;

  void wait() override;
  /// Of a buffer that lies in this allocation.
  [[nodiscard]] std::uint64_t address_of(const AnyBuffer& part) const;
  /// Copies from CUDA's memory to the whole of such a buffer.
  void copy(std::uint64_t from, const AnyBuffer& part);

  int ordinal = 0;  ///< Of the GPU, as CUDA counts.

 private:
  void release() noexcept;

  AnyBuffer buffer_;
  int device_ = 0;
  void* context_ = nullptr;
  void* memory_ = nullptr;
  std::uint64_t address_ = 0;
};

}  // namespace crosskern::python
