// The buffer that an instrumented shader reports to, as the host sees it. See runtime.glsl.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/interface.hpp>
#include <span>
#include <string>
#include <vector>

namespace crosskern::detail {

/// A number or a vector that is printed.
struct PrintedValue {
  Scalar scalar = Scalar::u32;  ///< 32 or 64 bits wide.
  std::uint32_t count = 1;
};

/// A place in the shader that can report.
struct Site {
  Finding::Kind kind = Finding::Kind::out_of_range;
  std::string file;
  std::uint32_t line = 0;
  std::string variable;
  std::string text;              ///< What the code does there, or a printf's format.
  std::uint32_t dimensions = 1;  ///< Of the index.
  bool is_signed = false;
  std::string body_file;  ///< With `body_line`, the start of a loop's body.
  std::uint32_t body_line = 0;
  std::vector<PrintedValue> values;
  std::size_t shared = 0;  ///< Index in LogLayout::shared.
};

/// A shared variable's part of the shadow.
struct Shadowed {
  Member type;  ///< Only its shape counts.
  std::uint32_t first_cell = 0;
  bool by_component = false;  ///< Otherwise a vector is one cell.
};

/// Cells in a value of this type.
std::uint32_t count_cells(const Member& type, bool by_component);

/// Offsets and sizes are in words.
struct LogLayout {
  static constexpr std::uint32_t header_size = 8;
  static constexpr std::uint32_t record_size = 12;
  static constexpr std::uint32_t cell_size = 4;

  [[nodiscard]] std::uint32_t print_start() const {
    return header_size + static_cast<std::uint32_t>(sites.size()) * record_size;
  }
  [[nodiscard]] std::uint32_t shadow_start() const { return print_start() + print_size; }
  /// All that a dispatch of so many work groups uses.
  [[nodiscard]] std::uint64_t size(std::uint64_t groups) const {
    return shadow_start() + std::min<std::uint64_t>(groups, shadow_slots) * cells * cell_size;
  }

  std::vector<Site> sites;
  std::array<std::uint32_t, 3> group_size{};
  std::uint32_t print_size = 0;
  std::vector<Shadowed> shared;
  std::vector<std::uint32_t> access_sites;  ///< For each access to shared memory.
  bool actors_are_subgroups = false;
  std::uint32_t cells = 0;
  std::uint32_t shadow_slots = 0;  ///< Work groups that can have a shadow.
};

/// How many words of printed lines follow the records.
std::uint32_t printed_words(const LogLayout& layout, std::span<const std::uint32_t> records);

/// A finding whose message still lacks what complete_message() adds.
struct Logged {
  Finding finding;
  const Site* site = nullptr;
};

/// `records` is the log up to print_start().
std::vector<Logged> read_log(const LogLayout& layout, std::span<const std::uint32_t> records,
                             std::span<const std::uint32_t> printed);
/// Adds the place, the invocation, the step and the count.
void complete_message(Finding& finding, std::string_view step);

}  // namespace crosskern::detail
