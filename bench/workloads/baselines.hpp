// Kernels that exist only to be measured against.
#pragma once

#include "conformance/kernels/jobs.hpp"

namespace crosskern::bench {

/// `count` is a multiple of 1024 floats, and from 2^19 on of 2^17.
conformance::Job copy_job(const conformance::Site& site, std::size_t count);

/// Each invocation does `fma_flops` operations a round. `invocations` is a multiple of 128.
conformance::Job fma_job(const Device& device, std::size_t invocations, std::uint32_t rounds);
inline constexpr double fma_flops = 2 * 256;

/// So many operations on matrix units: a power of two from 2^24.
conformance::Job matrix_job(const Device& device, std::uint64_t flops);

conformance::SsdoRecorder direct_ssdo(const Device& device);

/// `device`, with tensors in memory that a device of the same GPU exports. Throws
/// Errc::unsupported if there is none.
conformance::Site with_imported_memory(const Device& device);

}  // namespace crosskern::bench
