#include "support/copy.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>
#include <thread>
#include <vector>

namespace crosskern::support {

constexpr std::size_t least_share = std::size_t{2} << 20U;  // Starting a thread takes less time.
constexpr std::size_t most_threads = 6;

void copy_bytes(std::span<const std::byte> from, std::byte* to) {
  static const std::size_t cores = std::thread::hardware_concurrency();
  const auto copy = [](std::span<const std::byte> part, std::byte* target) {
    std::memcpy(target, part.data(), part.size());
  };
  std::vector<std::jthread> helpers;
  try {
    for (std::size_t left = std::min({from.size() / least_share, cores / 2, most_threads});
         left > 1; --left) {
      const std::size_t kept = from.size() - from.size() / left;
      helpers.emplace_back(copy, from.subspan(kept), to + kept);
      from = from.first(kept);
    }
  } catch (const std::system_error&) {
    // The process may start no more threads, so this one copies the rest.
  }
  copy(from, to);
}

}  // namespace crosskern::support
