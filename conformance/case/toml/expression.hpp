// Numbers written as text: "0xffffffffffffffff", "nan", "ceil(N / TILE)".
#pragma once

#include <crosskern/value.hpp>
#include <functional>
#include <optional>
#include <string_view>

namespace crosskern::conformance {

/// One decimal or hexadecimal number with an optional sign, whatever the locale.
std::optional<Value> parse_number(std::string_view text);

/// Arithmetic with + - * / %, brackets, ceil() and floor(). Division is exact, and a whole result
/// is an integer. `variable` gives a name's value or throws. Other faults are
/// Errc::invalid_argument.
Value evaluate(std::string_view text, const std::function<Value(std::string_view)>& variable);

/// Of a number or a bool.
double to_double(const Value& value);

}  // namespace crosskern::conformance
