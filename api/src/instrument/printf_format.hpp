#pragma once

#include "instrument/log.hpp"

namespace crosskern::detail {

/// Formats as debugPrintfEXT does: like C's printf, with `%v3f` for a vector and `%lu` for 64 bits.
std::string format_printf(std::string_view format, std::span<const PrintedValue> values,
                          std::span<const std::uint32_t> words);

}  // namespace crosskern::detail
