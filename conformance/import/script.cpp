#include "conformance/import/script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>

#include "conformance/case/limits.hpp"
#include "conformance/case/toml/expression.hpp"
#include "support/number.hpp"
#include "support/suggest.hpp"

namespace crosskern::conformance {
namespace {

/// Shorter keywords, such as "min" and "mag", are too near each other to tell a slip.
constexpr std::size_t shortest_guessed = 4;
constexpr std::string_view blanks = " \t\r\n\f\v";

/// The scripts' own runners use strtod and strtol, which stop at GLSL's suffixes.
std::optional<Value> parse_literal(std::string_view word) {
  if (auto number = parse_number(word)) return number;
  const bool hex = word.find_first_of("xX") != std::string_view::npos;
  return parse_number(word.substr(0, word.find_last_not_of(hex ? "uUlL" : "uUlLfF") + 1));
}

Scalar integer_type(std::size_t size, bool is_signed) {
  return *parse_scalar(fmt::format("{}{}", is_signed ? 'i' : 'u', size * 8));
}

}  // namespace

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool Words::at_number() const { return parse_literal(peek()).has_value(); }

std::string Words::text() const {
  std::string text;
  for (const std::string_view word : words_) {
    if (text.size() > 60) return text + " ...";
    text.append(text.empty() ? "" : " ").append(word.substr(0, 80));
  }
  return text;
}

bool Words::take(std::string_view phrase) {
  std::size_t at = next_;
  for (; !phrase.empty(); ++at) {
    const std::string_view word = phrase.substr(0, phrase.find(' '));
    if (at == words_.size()) return false;
    if (words_[at] != word) {
      if (word.size() >= shortest_guessed) missed_.emplace_back(at, word);
      return false;
    }
    phrase.remove_prefix(std::min(word.size() + 1, phrase.size()));
  }
  next_ = at;
  return true;
}

void Words::refuse_misspelling() const {
  for (const auto& [at, wanted] : missed_) {
    const std::string_view given = words_[at];
    if (at + 1 < next_ || given.size() > wanted.size() + 1) continue;
    if (support::edit_distance(given, wanted) > 1) continue;
    // Names such as DIM_1D and DIM_2D differ by a digit on purpose.
    if (given.find_first_of("0123456789") != std::string_view::npos) continue;
    place_.fail(
        fmt::format("unknown word '{}' in '{}'; did you mean '{}'?", given, text(), wanted));
  }
}

void Words::expect(std::string_view phrase) {
  if (take(phrase)) return;
  refuse_misspelling();
  const std::string_view found = word(phrase);
  place_.unsupported(
      fmt::format("'{}' has '{:.40}' where crosskern reads {}", text(), found, phrase));
}

std::string_view Words::word(std::string_view what) {
  if (done()) place_.fail(fmt::format("'{}' ends before {}", text(), what));
  return words_[next_++];
}

std::uint64_t Words::whole(std::string_view what, std::uint64_t max) {
  const std::string_view given = word(what);
  const auto value = parse_literal(given);
  std::uint64_t number = 0;
  if (!value ||
      !support::store_number(*value, Scalar::u64, reinterpret_cast<std::byte*>(&number)) ||
      number > max) {
    place_.fail(
        fmt::format("{} must be a whole number from 0 to {}, not '{:.40}'", what, max, given));
  }
  return number;
}

double Words::real(std::string_view what) {
  const std::string_view given = word(what);
  const auto value = parse_literal(given);
  if (!value) place_.fail(fmt::format("{} must be a number, not '{:.40}'", what, given));
  return to_double(*value);
}

Tolerance Words::tolerance() {
  const std::string_view given = word("a tolerance");
  const auto value = parse_literal(given.substr(0, given.size() - (given.ends_with('%') ? 1 : 0)));
  if (!value || !(to_double(*value) >= 0)) {
    place_.fail(fmt::format("a tolerance must be a number of 0 or more, not '{:.40}'", given));
  }
  if (given.ends_with('%') || take("%")) return {.rel = to_double(*value) / 100};
  return {.abs = to_double(*value)};
}

Relation Words::relation() {
  constexpr std::array symbols{"==", "!=", "<", "<=", ">", ">="};
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (take(symbols[i])) return static_cast<Relation>(i);
  }
  place_.fail(fmt::format("'{:.40}' is not a comparison", peek()));
}

void Words::number(Scalar scalar, Hex hex, Bytes& out) {
  const std::string_view given = word("a value");
  const auto value = parse_literal(given);
  if (!value) place_.fail(fmt::format("'{:.40}' is not a number", given));
  const std::size_t size = size_of(scalar);
  out.resize(out.size() + size);
  std::byte* stored = &out[out.size() - size];
  bool fits = false;
  if (!is_float(scalar)) {
    const std::string_view digits = given.substr(given.find_first_not_of("+-"));
    if (hex == Hex::bits && digits.starts_with('0') && std::abs(to_double(*value)) >= 8 &&
        digits.find_first_not_of("0123456789") == std::string_view::npos) {
      place_.unsupported(fmt::format(
          "'{:.40}' is octal to some runners and decimal to others: leave out its leading zeros",
          given));
    }
    fits = support::store_number(*value, integer_type(size, false), stored) ||
           support::store_number(*value, integer_type(size, true), stored);
  } else if (hex == Hex::bits && given.starts_with("0x") &&
             given.find('p') == std::string_view::npos) {
    fits = support::store_number(*value, integer_type(size, false), stored);
  } else {
    const double real = to_double(*value);
    fits = support::store_number(real, scalar, stored) ||
           support::store_number(std::copysign(HUGE_VAL, real), scalar, stored);
  }
  if (!fits) place_.fail(fmt::format("{} cannot hold {:.40}", name(scalar), given));
}

Bytes Words::numbers(Scalar scalar, Hex hex, std::size_t multiple) {
  const std::size_t count = words_.size() - next_;
  if (count == 0 || count % multiple != 0) {
    place_.fail(fmt::format("'{}' has {} values, but its type takes them {} at a time", text(),
                            count, multiple));
  }
  Bytes bytes;
  while (!done()) number(scalar, hex, bytes);
  return bytes;
}

void Words::finish() const {
  if (done()) return;
  refuse_misspelling();
  place_.unsupported(fmt::format("'{:.40}' in '{}' is not supported", peek(), text()));
}

void Words::unknown() const {
  refuse_misspelling();
  place_.unsupported(fmt::format("'{}' is not a compute command that crosskern knows", text()));
}

std::optional<std::string_view> Lines::next_raw() {
  if (rest_.empty()) return std::nullopt;
  const std::string_view line = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  ++place_.line;
  return line;
}

std::optional<Words> Lines::next(std::string_view separators) {
  std::vector<std::string_view> words;
  Place first;
  while (const auto raw = next_raw()) {
    if (words.empty()) first = place_;
    std::string_view line = trim(raw->substr(0, raw->find('#')));
    const bool continues = line.ends_with('\\');
    if (continues) line.remove_suffix(1);
    for (std::size_t at = 0; (at = line.find_first_not_of(separators, at)) < line.size();) {
      at += words.emplace_back(line.substr(at, line.find_first_of(separators, at) - at)).size();
    }
    if (!continues && !words.empty()) break;
  }
  if (words.empty()) return std::nullopt;
  return Words(std::move(words), first);
}

void refuse_section(const Section& section) {
  for (const std::string_view wanted : {"test", "require", "compute shader"}) {
    if (support::edit_distance(section.name, wanted) > 1) continue;
    section.place.fail(
        fmt::format("unknown section [{}]; did you mean [{}]?", section.name, wanted));
  }
  section.place.unsupported(fmt::format("[{}] is not part of a compute test", section.name));
}

std::vector<Section> split_sections(std::string_view text, std::string_view file) {
  std::vector<Section> sections;
  Lines lines(text, file);
  while (const auto raw = lines.next_raw()) {
    const std::string_view line = trim(raw->substr(0, raw->find('#')));
    const std::string_view name = line.size() > 2 ? line.substr(1, line.size() - 2) : "";
    const bool header =
        line.starts_with('[') && line.ends_with(']') &&
        name.find_first_of("[]") == std::string_view::npos &&
        (name == "test" || name == "require" || name.find(" shader") < name.size() ||
         (raw->starts_with('[') && name.size() > 3 && std::islower(name[0] & 0x7f) != 0));
    const char* end = raw->data() + raw->size();
    if (header) {
      sections.push_back({name, {}, lines.place()});
    } else if (!sections.empty()) {
      const char* start =
          sections.back().text.data() != nullptr ? sections.back().text.data() : raw->data();
      sections.back().text = {start, end};
    }
  }
  return sections;
}

DataType DataType::laid_out(bool std140) const {
  DataType type = *this;
  type.stride = static_cast<std::uint32_t>(size_of(scalar)) * (rows == 3 ? 4 : rows);
  if (std140) type.stride = std::max(type.stride, 16U);
  return type;
}

Selection DataType::select(std::uint64_t offset, const Bytes& values) const {
  return {scalar, offset, values.size() / size_of(scalar), rows, stride};
}

std::optional<DataType> parse_glsl_type(std::string_view name) {
  struct Family {
    Scalar scalar;
    std::string_view single;
    std::string_view prefix;
  };
  static constexpr std::array<Family, 11> families{{{Scalar::f32, "float", ""},
                                                    {Scalar::f64, "double", "d"},
                                                    {Scalar::f16, "float16_t", "f16"},
                                                    {Scalar::i32, "int", "i"},
                                                    {Scalar::u32, "uint", "u"},
                                                    {Scalar::i8, "int8_t", "i8"},
                                                    {Scalar::u8, "uint8_t", "u8"},
                                                    {Scalar::i16, "int16_t", "i16"},
                                                    {Scalar::u16, "uint16_t", "u16"},
                                                    {Scalar::i64, "int64_t", "i64"},
                                                    {Scalar::u64, "uint64_t", "u64"}}};
  const auto side = [](char c) {
    return c >= '2' && c <= '4' ? static_cast<std::uint32_t>(c - '0') : 0;
  };
  for (const auto& [scalar, single, prefix] : families) {
    DataType type{.scalar = scalar};
    if (name == single || std::string(name) + "_t" == single) return type.laid_out(false);
    if (!name.starts_with(prefix)) continue;
    const std::string_view shape = name.substr(prefix.size());
    if (shape.size() == 4 && shape.starts_with("vec")) {
      type.rows = side(shape[3]);
    } else if (shape.starts_with("mat") &&
               (shape.size() == 4 || (shape.size() == 6 && shape[4] == 'x'))) {
      type.columns = side(shape[3]);
      type.rows = side(shape.back());
    } else {
      continue;
    }
    if (type.numbers() != 0) return type.laid_out(false);
  }
  return std::nullopt;
}

std::uint64_t end_of(const Selection& selection) {
  if (selection.count == 0) return selection.offset;
  return selection.position(selection.count - 1) + size_of(selection.scalar);
}

void scatter(const Selection& selection, const Bytes& values, Bytes& buffer) {
  buffer.resize(std::max<std::uint64_t>(buffer.size(), end_of(selection)));
  const std::size_t size = size_of(selection.scalar);
  for (std::uint64_t i = 0; i < selection.count; ++i) {
    std::memcpy(&buffer[selection.position(i)], &values[i * size], size);
  }
}

std::uint64_t checked_size(long double bytes, const Place& place) {
  if (bytes > limits::script_resource_bytes) {
    place.fail(fmt::format("{:.0f} bytes are over the limit of {} for a script's data",
                           static_cast<double>(bytes), limits::script_resource_bytes),
               Errc::limit_exceeded);
  }
  return static_cast<std::uint64_t>(bytes);
}

void add_levels(Storage& image, std::uint32_t levels, const Place& place) {
  if (levels == 1) return;
  Bytes bytes = generate(image.contents, image.scalar, image.count);
  try {
    image.levels = support::ImageShape::of(*image.format, *image.extent,
                                           {image.name, levels, image.layers, image.cube})
                       .levels;
  } catch (const Error& error) {
    place.rethrow(error);
  }
  bytes.resize(checked_size(image.image().size(), place));
  image.count = bytes.size() / size_of(image.scalar);
  image.contents = Pattern{std::move(bytes)};
}

std::string parse_spirv_hex(Lines lines) {
  std::string bytes;
  std::size_t width = 0;
  while (auto words = lines.next(" \t\r,")) {
    while (!words->done()) {
      std::string_view word = words->word("");
      if (word.starts_with("0x")) word.remove_prefix(2);
      std::uint32_t number = 0;
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, 16);
      if (width == 0) width = number > 255 ? 4 : 1;
      if (error != std::errc{} || end != word.data() + word.size() ||
          (width == 1 && number > 255)) {
        words->place().fail(fmt::format("'{:.40}' is not hexadecimal SPIR-V", word));
      }
      bytes.append(reinterpret_cast<const char*>(&number), width);
    }
  }
  if (!is_spirv(bytes)) lines.place().fail("the SPIR-V does not start with its magic number");
  return bytes;
}

std::string bind_name(const Interface& interface, const Resource& resource) {
  const auto answers_to = [&](const std::string& name) {
    return std::ranges::count_if(interface.resources, [&](const Resource& other) {
      return other.name == name || std::ranges::count(other.aliases, name) != 0;
    });
  };
  if (answers_to(resource.name) == 1 || !resource.binding) return resource.name;
  return fmt::format("{}.{}", resource.set, *resource.binding);
}

std::optional<Bytes> fit_push_constants(const Interface& interface, Bytes bytes) {
  if (!interface.push_constants) return std::nullopt;
  bytes.resize(interface.push_constants->size);
  return bytes;
}

}  // namespace crosskern::conformance
