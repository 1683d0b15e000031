#include <crosskern/benchmark.hpp>

#include "saxpy.hpp"

void saxpy(benchmark::State& state, const ck::Device& device) {
  constexpr std::uint32_t count = 1U << 20U;
  const auto kernel = device.kernel<Saxpy>(shaders::saxpy());
  const Saxpy arguments{device.buffer<float>(count), device.buffer<float>(count), 2.0F, count};
  ck::time_on_device(state, device, [&](ck::Commands& commands) {
    commands.dispatch(kernel, ck::Threads{count}, arguments);
  });
  state.SetBytesProcessed(state.iterations() * count * 12);
}

CROSSKERN_BENCHMARK_ON_EVERY_BACKEND(saxpy);
