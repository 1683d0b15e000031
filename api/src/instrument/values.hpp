// Where a module's values come from and go to, as it stood when this was made.
#pragma once

#include <unordered_map>

#include "spirv/module.hpp"

namespace crosskern::detail {

class Values {
 public:
  explicit Values(const spirv::Module& module);

  /// An OpNop for what no instruction in a function defines.
  [[nodiscard]] const spirv::Instruction& definition(spirv::Id id) const;
  [[nodiscard]] std::vector<const spirv::Instruction*> users(spirv::Id id) const;

  /// A pointer as the variable or parameter that it starts from, and the indices from there.
  struct Path {
    spirv::Id root = 0;
    spirv::Words indices;
  };
  [[nodiscard]] Path path(spirv::Id pointer) const;
  /// Whether only plain loads, stores and atomics use the pointer and those derived from it.
  [[nodiscard]] bool stays_in_sight(spirv::Id pointer) const;
  /// As the source spells the path up to index `depth`, without its subscripts.
  [[nodiscard]] std::string name(const Path& path, std::size_t depth) const;
  /// The variable behind an image value.
  [[nodiscard]] std::string image_name(spirv::Id image) const;

 private:
  const spirv::Module& module_;
  std::vector<spirv::Instruction> code_;
  std::unordered_map<spirv::Id, std::size_t> definitions_;
  std::unordered_multimap<spirv::Id, std::size_t> users_;
};

/// The integers that name a texel of an image of this type. The last may be a layer or face.
inline std::uint32_t coordinate_count(const spirv::Instruction& image) {
  if (image[1] == spv::DimCube) return 3;
  return image[1] <= spv::Dim3D ? image[1] + 1 + image[3] : 1;
}

}  // namespace crosskern::detail
