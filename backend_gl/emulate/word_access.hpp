// Reads and writes values of any type in an array of words.
#pragma once

#include "emulate/regions.hpp"

namespace crosskern::gl {

/// What is known of a pointer into a region. Its offset in bytes is `offset` plus `fixed`.
struct Pointer {
  spv::StorageClass storage = spv::StorageClassStorageBuffer;
  Region* region = nullptr;  ///< Null where only `number` tells, at run time.
  spirv::Id number = 0;      ///< As Region::number.
  spirv::Id element = 0;     ///< The index into an array of descriptors, if there is one.
  spirv::Id offset = 0;      ///< The part that is no constant, if there is one.
  std::uint32_t fixed = 0;
  bool is_aligned = true;  ///< Whether `offset` is sure to be a multiple of 4.
  spirv::Id type = 0;      ///< What it points to, and how that is laid out.
  const Member* layout = nullptr;
};

/// The pointer to the member or element with that constant index.
Pointer part_of(const spirv::Module& module, Pointer pointer, std::uint32_t index);
/// Moves it on by a uint of steps.
void advance(spirv::Math& math, Pointer& pointer, spirv::Id steps, std::uint32_t stride);
/// The whole offset in bytes.
spirv::Id offset_of(spirv::Math& math, const Pointer& pointer);

/// These take a pointer whose region is known.
spirv::Id load_words(spirv::Math& math, Regions& regions, const Pointer& pointer);
void store_words(spirv::Math& math, Regions& regions, const Pointer& pointer, spirv::Id value);
/// Runs an atomic instruction on that pointer in place of its own, and returns any result.
spirv::Id run_atomic(spirv::Math& math, Regions& regions, const Pointer& pointer,
                     const spirv::Instruction& in);

}  // namespace crosskern::gl
