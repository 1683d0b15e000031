// What a report says about a case's shaders, beside the verdict.
#pragma once

#include <vector>

#include "conformance/case.hpp"
#include "conformance/results/report.hpp"

namespace crosskern::conformance {

/// Adds the lines that findings name. `#line` and SPIR-V may name any file, so only those that
/// were compiled are quoted.
void quote_source(const Case& test, std::vector<Note>& notes);

/// Whether a shader of the case has a `crosskern_assert`.
bool has_assertions(const Case& test);

}  // namespace crosskern::conformance
