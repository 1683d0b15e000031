// Writes the keys and values of case files. A TOML library would lose comments and layout.
#pragma once

#include <crosskern/interface.hpp>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::support::toml {

/// The most numbers that are written into a case. More go to a data file.
inline constexpr std::size_t most_inline = 256;

std::string quote(std::string_view text);
/// Bare where TOML allows that.
std::string key(std::string_view text);
/// On one line where that is short, and otherwise on indented lines of their own.
std::string list(const std::vector<std::string>& items);
/// One string for one path, and otherwise a list.
std::string paths(const std::vector<std::filesystem::path>& all);

std::string value(const Value& value);
/// Text that a case reads back as the same stored number. Only a NaN loses its bits.
std::string number(Scalar scalar, const std::byte* stored);
std::string numbers(Scalar scalar, std::span<const std::byte> stored);
/// A number, a list or a table by member name. `stored` is where the member starts.
std::string member(const Member& member, const std::byte* stored);
/// The value of `records`, for a block with this many elements.
std::string records(const Member& block, std::uint64_t elements, const std::byte* stored);

/// The lines of a step that copies or fills. The places are TOML already.
std::string copy_line(std::string_view from, std::string_view to);
std::string fill_line(std::string_view target, std::span<const std::byte> pattern);

}  // namespace crosskern::support::toml
