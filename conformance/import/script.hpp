// Lines, words, numbers and buffer layouts, as piglit, Amber and VkRunner scripts write them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/formats.hpp"

namespace crosskern::conformance {

std::string_view trim(std::string_view text);

/// The words of one command. They point into the script's text.
class Words {
 public:
  Words(std::vector<std::string_view> words, Place place)
      : words_(std::move(words)), place_(place) {}

  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] bool done() const { return next_ == words_.size(); }
  /// Empty at the end.
  [[nodiscard]] std::string_view peek() const { return done() ? "" : words_[next_]; }
  [[nodiscard]] bool at_number() const;
  /// The command as written, cut to a length that suits a message.
  [[nodiscard]] std::string text() const;

  /// Consumes `phrase`, which is one or more words, if it comes next.
  bool take(std::string_view phrase);
  void expect(std::string_view phrase);
  std::string_view word(std::string_view what);
  std::uint64_t whole(std::string_view what, std::uint64_t max = UINT32_MAX);
  std::uint32_t u32(std::string_view what) { return static_cast<std::uint32_t>(whole(what)); }
  double real(std::string_view what);
  /// "0.5" or "0.5%".
  Tolerance tolerance();
  /// ==, !=, <, <=, > or >=.
  Relation relation();

  enum class Hex : std::uint8_t { bits, number };  ///< What 0x... means for a float.
  /// Appends one stored number. As in C, integers may be written with either sign.
  void number(Scalar scalar, Hex hex, Bytes& out);
  /// All remaining words, of which there must be a multiple of `multiple`.
  Bytes numbers(Scalar scalar, Hex hex, std::size_t multiple);

  /// Words that are left over would be ignored, so they make the command unsupported. In these
  /// two, and in expect(), a slip of a word that take() looked for makes it invalid instead.
  void finish() const;
  [[noreturn]] void unknown() const;
  /// Fails if the present or the last word is such a slip.
  void refuse_misspelling() const;

 private:
  std::vector<std::string_view> words_;
  /// What take() did not find, with the position that it looked at.
  std::vector<std::pair<std::size_t, std::string>> missed_;
  std::size_t next_ = 0;
  Place place_;
};

class Lines {
 public:
  Lines(std::string_view text, std::string_view file, std::uint32_t first_line = 1)
      : rest_(text), place_{file, first_line - 1} {}

  /// Of the line that was returned last.
  [[nodiscard]] const Place& place() const { return place_; }
  std::optional<std::string_view> next_raw();
  /// The next line that has words, joined across "\" and without its "#" comment.
  std::optional<Words> next(std::string_view separators = " \t\r\f\v");

 private:
  std::string_view rest_;
  Place place_;
};

/// `[name]` and the text below it.
struct Section {
  std::string_view name;
  std::string_view text;
  Place place;

  [[nodiscard]] Lines lines() const { return {text, place.file, place.line + 1}; }
  [[nodiscard]] Source source() const {
    return {std::string(text), std::string(place.file), place.line + 1};
  }
};

std::vector<Section> split_sections(std::string_view text, std::string_view file);
/// A section that crosskern does not read is unsupported, and a slip of one that it reads is
/// invalid.
[[noreturn]] void refuse_section(const Section& section);

/// A scalar, vector or matrix, and how an array of them lies in a buffer.
struct DataType {
  Scalar scalar = Scalar::f32;
  std::uint32_t rows = 1;
  std::uint32_t columns = 1;
  std::uint32_t stride = 4;  ///< Bytes from one vector or column to the next.

  [[nodiscard]] std::uint32_t numbers() const { return rows * columns; }
  [[nodiscard]] std::uint64_t size() const { return std::uint64_t{stride} * columns; }
  /// Sets the stride by std430, or by std140's rule for arrays.
  [[nodiscard]] DataType laid_out(bool std140) const;
  /// Where the numbers of `values` go, from `offset` on.
  [[nodiscard]] Selection select(std::uint64_t offset, const Bytes& values) const;
};

/// `float`, `u64vec3`, `dmat2x4` and so on, with std430's stride.
std::optional<DataType> parse_glsl_type(std::string_view name);

/// The end of the last selected number.
std::uint64_t end_of(const Selection& selection);
/// Writes tightly packed `values` to their places, and grows `buffer` to hold them.
void scatter(const Selection& selection, const Bytes& values, Bytes& buffer);
/// Refuses a size over limits::script_resource_bytes.
std::uint64_t checked_size(long double bytes, const Place& place);

/// Gives an image more levels, which hold zeros.
void add_levels(Storage& image, std::uint32_t levels, const Place& place);

/// What Amber and OpenGL start from: each axis repeats until it is given another mode.
inline constexpr Sampler repeating_sampler{
    .address = Address::repeat, .address_y = Address::repeat, .address_z = Address::repeat};

/// SPIR-V bytes from hexadecimal words, or from bytes written as "0x03 0x02 ...".
std::string parse_spirv_hex(Lines lines);

/// What it takes to have a Vulkan feature or extension, on either API.
Requirement vulkan_requirement(std::string_view name, std::uint32_t line);

/// A name that Arguments::bind() takes for this resource alone.
std::string bind_name(const Interface& interface, const Resource& resource);
/// Cuts or pads a script's push constants to the shader's block. Nothing if it has none.
std::optional<Bytes> fit_push_constants(const Interface& interface, Bytes bytes);

}  // namespace crosskern::conformance
