// Rewrites functions instruction by instruction, with structured branches and loops.
#pragma once

#include <functional>

#include "spirv/module.hpp"

namespace crosskern::spirv {

class Builder {
 public:
  /// Gets each instruction in turn, and returns false to keep it. Otherwise what it has built
  /// stands in the instruction's place. Phis are not offered, nor a merge's branch.
  using Visit = std::function<bool(Builder&, const Instruction&)>;
  static void rewrite(Module& module, Function& function, const Visit& visit);
  static void rewrite(Module& module, const Visit& visit);
  /// Replaces the instructions that are `wanted`. A module without any stays as it is.
  static void replace_each(Module& module, const std::function<bool(const Instruction&)>& wanted,
                           const std::function<void(Builder&, const Instruction&)>& replace);

  /// Adds an instruction, and returns its id if it has a type.
  Id op(spv::Op op, Id type, Words operands);
  /// The same, with the id of the instruction that it replaces.
  void define(Id result, spv::Op op, Id type, Words operands);
  void keep(const Instruction& instruction) { blocks_.back().code.push_back(instruction); }

  Id load(Id pointer) { return op(spv::OpLoad, module_.pointee(pointer), {pointer}); }
  void store(Id pointer, Id value) { op(spv::OpStore, 0, {pointer, value}); }
  /// The same bits as this type.
  Id cast(Id type, Id value);
  /// The same value as a type of the same shape. That may have another layout, bools for uints,
  /// arrays for vectors, and pairs of words for 64-bit integers, or the reverse.
  Id convert(Id type, Id value);
  Id glsl(std::uint32_t function, Id type, Words operands);
  /// Loads an input such as the local invocation index: a uint, or a vector of `size` of them.
  Id built_in(spv::BuiltIn which, std::uint32_t size);
  /// A control barrier for the work group and its shared memory.
  void barrier();
  /// Orders this invocation's accesses to all memory, as the whole device sees them.
  void memory_barrier();
  /// A uint that is always 1, and that no compiler can fold.
  Id opaque_one();
  /// Likewise, a condition that always holds.
  Id opaque_truth();
  /// The same integer, or vector of them, which no compiler can fold.
  Id opaque(Id value);

  /// What follows goes into a new block.
  void split();
  /// Runs `then` where `condition` holds. With a `result`, defines that id as the value that `then`
  /// returns, or as zero.
  void when(Id condition, const std::function<Id()>& then, Id result = 0);
  /// for (uint i = first; i < end; i += step) body(i);
  void count(Id first, Id end, Id step, const std::function<void(Id)>& body);

  [[nodiscard]] Id label() const { return blocks_.back().label; }

 private:
  explicit Builder(Module& module) : module_(module) {}
  void start(Id label) { blocks_.push_back({.label = label}); }

  Module& module_;
  std::vector<Block> blocks_;
  Place place_;
};

/// Builds code at the start of the entry point, after its variables.
void prepend_to_entry(Module& module, const std::function<void(Builder&)>& build);
/// Keeps compilers from folding the opaque_one() of a pass. It follows every pass of a pipeline.
void set_witness(Module& module);

}  // namespace crosskern::spirv
