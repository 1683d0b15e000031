// What a module's code does with each global variable. Barriers rest on this, so where a pointer
// goes out of sight the answer is "everything".
#pragma once

#include <crosskern/interface.hpp>
#include <map>
#include <set>

#include "spirv/module.hpp"

namespace crosskern::detail {

struct Usage {
  Access access = Access::none;
  bool atomic = false;
  bool compares = false;         ///< It takes part in a sample with a depth test.
  bool samples_plainly = false;  ///< And in one without.
  bool all_members = false;
  std::set<std::uint32_t> members;  ///< Of a block.
  spirv::Place first;
};

/// What an instruction does with a pointer or image that is its operand number `at`.
Access effect(const spirv::Instruction& in, std::size_t at);

/// Variables that the code never names are absent.
std::map<spirv::Id, Usage> find_usage(const spirv::Module& module);

constexpr Access operator|(Access a, Access b) {
  return static_cast<Access>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr Access operator&(Access a, Access b) {
  return static_cast<Access>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}

}  // namespace crosskern::detail
