// Where a module's values come from and go to, as it stood when this was made.
#pragma once

#include <unordered_map>

#include "spirv/paths.hpp"

namespace crosskern::spirv {

class Values {
 public:
  explicit Values(const Module& module);

  /// An OpNop for what no instruction in a function defines.
  [[nodiscard]] const Instruction& definition(Id id) const;
  [[nodiscard]] std::vector<const Instruction*> users(Id id) const;

  /// A pointer as the variable or parameter that it starts from, and the indices from there.
  struct Path {
    Id root = 0;
    Words indices;
  };
  [[nodiscard]] Path path(Id pointer) const;
  /// Whether only plain loads, stores and atomics use the pointer and those derived from it.
  [[nodiscard]] bool stays_in_sight(Id pointer) const;
  /// As the source spells the path up to index `depth`, without its subscripts.
  [[nodiscard]] std::string name(const Path& path, std::size_t depth) const;
  /// The variable behind an image value.
  [[nodiscard]] std::string image_name(Id image) const;

 private:
  const Module& module_;
  std::map<Id, spirv::Path> paths_;
  std::vector<Instruction> code_;
  std::unordered_map<Id, std::size_t> definitions_;
  std::unordered_multimap<Id, std::size_t> users_;
};

/// The integers that name a texel of an image of this type. The last may be a layer or face.
inline std::uint32_t coordinate_count(const Instruction& image) {
  if (image[1] == spv::DimCube) return 3;
  return image[1] <= spv::Dim3D ? image[1] + 1 + image[3] : 1;
}

}  // namespace crosskern::spirv
