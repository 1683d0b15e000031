// Keeps the compilers that are linked into the library from ending the host's process.
#pragma once

#include <functional>
#include <string_view>

namespace crosskern::support {

/// Runs `work` on a stack that is deep enough for compilers that recurse over a whole shader. If
/// one of their asserts fails, this throws Errc::internal, and what `work` had allocated is lost.
void run_guarded(std::string_view shader, const std::function<void()>& work);

}  // namespace crosskern::support
