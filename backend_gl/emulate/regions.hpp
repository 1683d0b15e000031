// Which memory becomes an array of words, and the variables that then stand for it.
#pragma once

#include "emulate/passes.hpp"
#include "spirv/math.hpp"

namespace crosskern::gl {

/// One buffer binding, the push constants, one shared variable, or all shared blocks together.
struct Region {
  spv::StorageClass storage = spv::StorageClassStorageBuffer;
  spirv::Words variables;  ///< The declarations that it replaces.
  std::optional<std::uint32_t> slot;
  std::uint32_t elements = 0;  ///< Of an array of descriptors, or 0.
  std::uint32_t first_descriptor = 0;
  std::uint64_t size = 0;  ///< In bytes. 0 for a storage buffer, whose binding decides.
  bool is_narrow = false;  ///< It holds 8- or 16-bit numbers.
  bool is_written = false;
  /// A variable pointer holds this plus the descriptor's index, and then an offset in bytes.
  std::uint32_t number = 0;
  std::map<spirv::Id, spirv::Id> views;  ///< The new variable for each type of number.
};

class Regions {
 public:
  Regions(spirv::Module& module, const WordsOptions& options, Emulated& done);

  /// Whether all pointers to that storage become values.
  [[nodiscard]] bool has_variable_pointers(spv::StorageClass storage) const {
    return variable_.contains(storage);
  }
  /// Where the numbers of that type lie. Shared memory that states no layout is packed tightly.
  const Member& layout(spv::StorageClass storage, spirv::Id type);
  /// A pointer to one of a region's numbers, counted in that type.
  spirv::Id point(spirv::Math& math, Region& region, spirv::Id element, spirv::Id type,
                  spirv::Id index);
  /// The bytes that are bound to a storage buffer.
  spirv::Id bound_size(spirv::Math& math, const Region& region, spirv::Id element);
  /// Takes the old declarations away.
  void finish();

  std::deque<Region> all;
  bool may_add_loops;

 private:
  void find_variable_pointers();
  void choose_buffers(const WordsOptions& options);
  void choose_shared_memory(const WordsOptions& options);
  void add(Region region);
  spirv::Id declare(const Region& region, spirv::Id number);
  spirv::Id pointer_type(spv::StorageClass storage, spirv::Id to);
  [[nodiscard]] spirv::Id block_of(spirv::Id variable) const;

  spirv::Module& module_;
  Emulated& done_;
  std::set<spv::StorageClass> variable_;
  std::uint32_t descriptors_ = 0;
  bool has_shared_blocks_ = false;
  std::map<std::pair<spv::StorageClass, spirv::Id>, Member> layouts_;
  std::map<std::pair<spv::StorageClass, spirv::Id>, spirv::Id> pointer_types_;
  std::set<spirv::Id> old_pointer_types_;
};

}  // namespace crosskern::gl
