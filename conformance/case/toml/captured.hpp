// A case's [captured] table: what the captured program's own driver gave. It is no expectation, so
// it is no part of a Case.
#pragma once

#include "conformance/case/case.hpp"
#include "support/stand_in.hpp"

namespace crosskern::conformance {

bool has_captured(std::string_view text, const std::string& file);
/// `test` was read from `text`.
std::shared_ptr<const detail::StandIn> read_captured(std::string_view text, const Case& test);

}  // namespace crosskern::conformance
