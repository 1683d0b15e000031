// What lies between a branch and the place where its paths meet again.
#pragma once

#include "backend_reference/program/program.hpp"

namespace crosskern::reference {

struct Target {
  Root root;
  std::uint64_t numbers = 0;  ///< How many it gets at most, if nothing repeats.
};

/// All that some code may write, in the functions that it calls too.
struct Effects {
  std::vector<Value> values;
  std::vector<Target> targets;
  bool repeats = false;
};

struct Region {
  std::uint32_t join = 0;  ///< The first block that every path reaches, or the function's exit.
  Effects effects;
};

/// Of the branch that ends this block.
Region region_after(const Program& program, std::uint32_t block);
Effects effects_of_entry(const Program& program);

}  // namespace crosskern::reference
