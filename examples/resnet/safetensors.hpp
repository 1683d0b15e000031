#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace examples {

struct Tensor {
  std::vector<std::uint32_t> shape;
  std::vector<float> values;
};
using Tensors = std::map<std::string, Tensor>;

/// The F32 and F16 tensors of a safetensors file, without its integer counters. Throws
/// crosskern::Error.
Tensors read_safetensors(const std::filesystem::path& path);

}  // namespace examples
