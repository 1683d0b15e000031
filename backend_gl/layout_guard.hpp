// Holds the offsets and strides that the driver has linked against the reflected ones.
#pragma once

#include <crosskern/interface.hpp>
#include <optional>
#include <string>

namespace crosskern::gl {

/// What OpenGL says of one variable in a block.
struct LinkedVariable {
  std::string name;  ///< Such as "Block.lights[2].colour" or "weights[0]".
  std::int64_t offset = 0;
  std::int64_t array_stride = 0;
  std::int64_t matrix_stride = 0;
  bool row_major = false;
  std::optional<std::int64_t> top_level_stride;  ///< Of a storage block's outermost array.
};

/// How the variable's place differs from the one in `block`, if it does.
std::optional<std::string> layout_fault(const std::string& block_name, const Member& block,
                                        const LinkedVariable& linked);

}  // namespace crosskern::gl
