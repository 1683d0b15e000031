// A chain of tiny dependent dispatches, written by hand against each API: the floor for overhead.
#pragma once

#include <crosskern/device_info.hpp>
#include <crosskern/fields.hpp>
#include <cstdint>
#include <functional>

namespace crosskern::bench {

inline constexpr const char* increment_source = R"(#version 450
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Counter { uint counter[]; };
void main() { counter[0] += 1; }
)";

struct Increment {
  InOut<std::uint32_t> counter;
};

struct Chain {
  std::function<void()> submit_and_wait;
  std::function<std::uint32_t()> read_counter;
};

Chain raw_vulkan_chain(const DeviceInfo& device, std::uint32_t dispatches);
Chain raw_gl_chain(const DeviceInfo& device, std::uint32_t dispatches);

}  // namespace crosskern::bench
