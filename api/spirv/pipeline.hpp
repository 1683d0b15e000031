// Runs named passes in order. Every change to a module on its way to a driver goes through here.
//
// A pass may leave Instruction::ids stale: they are renewed before the next one starts. With
// CROSSKERN_DUMP=FOLDER, the module is written there after each pass that has changed it.
#pragma once

#include <functional>

#include "spirv/tools.hpp"

namespace crosskern::spirv {

struct Pass {
  std::string_view name;
  std::function<void(Module&)> run;
  bool wanted = true;  ///< False where the device does not need it.
};

/// Throws Errc::internal, naming the pass, if one makes a valid module invalid, and
/// Errc::invalid_shader if the module was invalid before.
void run_passes(Module& module, const std::vector<Pass>& passes, Rules rules = Rules::vulkan);

/// For passes that mend or may spoil a module: returns what is wrong with the result.
std::optional<Violation> try_passes(Module& module, const std::vector<Pass>& passes);
/// For passes that a later stage validates.
void apply_passes(Module& module, const std::vector<Pass>& passes);

}  // namespace crosskern::spirv
