#pragma once

#include <crosskern/commands.hpp>

namespace crosskern::support {

/// For a caller that counts steps itself, as a case does. Findings give the commands that follow
/// this number in place of the device's count, and their messages call them `name`.
void name_steps(Commands& commands, std::uint64_t number, std::string name);

}  // namespace crosskern::support
