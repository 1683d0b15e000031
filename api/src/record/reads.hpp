// Which parts of its push constants and uniform blocks a shader reads, index by index.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "record/program.hpp"

namespace crosskern::detail {

/// From a block to one of its parts. An index that is not a constant is absent.
using Path = std::vector<std::optional<std::uint64_t>>;

/// Few dispatches need the paths, so they are found at the first call.
class Reads {
 public:
  static constexpr std::size_t push_constants = ~std::size_t{0};

  /// `block` is `push_constants`, or the index of a uniform block in the program's interface.
  const std::set<Path>& of(const Program& program, std::size_t block);

 private:
  void find(const Program& program);

  std::once_flag found_;
  std::map<std::size_t, std::set<Path>> paths_;
};

}  // namespace crosskern::detail
