#include "saxpy.hpp"

#include <iostream>

int main() try {
  const ck::Device device = ck::open_device();
  const auto saxpy = device.kernel<Saxpy>(shaders::saxpy());
  const auto x = device.buffer<float>({1, 2, 3});
  const auto y = device.buffer<float>({10, 20, 30});
  device.run(saxpy, ck::Threads{3}, {.x = x, .y = y, .alpha = 2.0F, .count = 3});
  const std::vector<float> result = y.read();

  std::cout << name(device.info().backend) << ":";
  for (const float value : result) std::cout << " " << value;
  std::cout << "\n";
} catch (const ck::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
