// What is the same for every pass that turns some pointers into pairs of words.
#pragma once

#include "spirv/math.hpp"

namespace crosskern::spirv {

struct LoweredAccess {
  std::function<bool(Id pointer)> is_lowered;
  std::function<Id(Id pointer)> load;
  std::function<void(Id pointer, Id value)> store;
};

/// Replaces an instruction that plainly reads, writes or selects such a pointer. False for any
/// other.
bool lower_access(Math& m, const Instruction& in, const LoweredAccess& access);

}  // namespace crosskern::spirv
