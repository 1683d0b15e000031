// `// crosskern: allow KIND` waives a finding on its line. Waivers travel as a module's notes.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/shader.hpp>

#include "spirv/module.hpp"

namespace crosskern::detail {

/// Throws Errc::invalid_shader for a word that is no kind of finding.
void note_waivers(spirv::Module& module, const Source& source);
void waive_everywhere(spirv::Module& module, Finding::Kind kind);
/// A race is waived on either of its lines, and so is an undefined value: where it is made or used.
bool is_waived(const spirv::Module& module, const Finding& finding);

}  // namespace crosskern::detail
