// What a report says about a case's shaders, beside the verdict.
#pragma once

#include <string>
#include <vector>

#include "conformance/case/case.hpp"
#include "conformance/report/report.hpp"

namespace crosskern::conformance {

/// Adds the lines that findings name. `#line` and SPIR-V may name any file, so only those that
/// were compiled are quoted.
void quote_source(const Case& test, Cell& cell);

/// A line for each specialization constant that shares its id with a side of the work group but
/// not its default, so that the shader takes the group for another size than it has.
std::string explain_group_sizes(const Case& test);

/// Whether a shader of the case has a `crosskern_assert`.
bool has_assertions(const Case& test);

}  // namespace crosskern::conformance
