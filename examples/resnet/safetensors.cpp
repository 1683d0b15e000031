// The file is a little-endian u64, a JSON index of that many bytes, and then the tensors' bytes.
#include "safetensors.hpp"

#include <fmt/format.h>

#include <crosskern/error.hpp>
#include <crosskern/scalar.hpp>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace examples {
namespace {

namespace ck = crosskern;

template <class T>
Tensor read_tensor(const std::string& name, const nlohmann::json& entry, std::string_view data) {
  Tensor tensor{entry.at("shape").get<std::vector<std::uint32_t>>()};
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
  double bytes = sizeof(T);  // A double cannot wrap.
  for (const std::uint32_t size : tensor.shape) bytes *= size;
  if (begin > end || end > data.size() || static_cast<double>(end - begin) != bytes) {
    throw std::runtime_error(
        fmt::format("the bytes of '{}' are missing or do not fit its shape", name));
  }
  std::vector<T> stored((end - begin) / sizeof(T));
  if (!stored.empty()) std::memcpy(static_cast<void*>(stored.data()), &data[begin], end - begin);
  tensor.values = std::vector<float>(stored.begin(), stored.end());
  return tensor;
}

Tensors parse(std::string_view bytes) {
  std::uint64_t index_size = 0;
  if (bytes.size() < sizeof index_size) throw std::runtime_error("it is too short");
  std::memcpy(&index_size, bytes.data(), sizeof index_size);
  bytes.remove_prefix(sizeof index_size);
  if (index_size > bytes.size()) throw std::runtime_error("its index runs past its end");

  const auto index = nlohmann::json::parse(bytes.substr(0, index_size));
  const std::string_view data = bytes.substr(index_size);
  Tensors tensors;
  for (const auto& [name, entry] : index.items()) {
    if (name == "__metadata__") continue;
    const auto type = entry.at("dtype").get<std::string>();
    if (type == "F32" || type == "F16") {
      tensors[name] =
          (type == "F32" ? read_tensor<float> : read_tensor<ck::Half>)(name, entry, data);
    } else if (type != "I64") {
      throw std::runtime_error(fmt::format("'{}' is {}, not F32 or F16", name, type));
    }
  }
  return tensors;
}

}  // namespace

Tensors read_safetensors(const std::filesystem::path& path) {
  try {
    std::string bytes(std::filesystem::file_size(path), '\0');
    std::ifstream file(path, std::ios::binary);
    if (!file.read(bytes.data(), std::ssize(bytes))) throw std::runtime_error("cannot read it");
    return parse(bytes);
  } catch (const std::exception& error) {
    throw ck::Error(ck::Errc::invalid_argument, fmt::format("{}: not a usable safetensors file: {}",
                                                            path.string(), error.what()));
  }
}

}  // namespace examples
