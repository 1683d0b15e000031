#include "support/toml_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "support/blocks.hpp"
#include "support/number.hpp"

namespace crosskern::support::toml {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t room_for_key = 14;

std::string one_line(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::vector<std::string> items_of(const Member& array, std::uint64_t count,
                                  const std::byte* stored) {
  std::vector<std::string> items;
  for (std::uint64_t i = 0; i < count; ++i)
    items.push_back(member(array.members[0], stored + i * array.stride));
  return items;
}

std::vector<std::string> entries_of(std::span<const Member> parts, const std::byte* stored) {
  std::vector<std::string> entries;
  for (const Member& part : parts)
    entries.push_back(key(part.name) + " = " + member(part, stored + part.offset));
  return entries;
}

std::string table(const std::vector<std::string>& entries) {
  return fmt::format("{{ {} }}", fmt::join(entries, ", "));
}

}  // namespace

std::string quote(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const bool plain = c != '"' && c != '\\' && c != 0x7f && static_cast<unsigned char>(c) >= ' ';
    out += plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return out + '"';
}

std::string key(std::string_view text) {
  const auto bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && std::ranges::all_of(text, bare) ? std::string(text) : quote(text);
}

std::string list(const std::vector<std::string>& items) {
  std::string text = one_line(items);
  if (text.size() + room_for_key <= line_width) return text;
  text = "[";
  std::size_t column = line_width;
  for (const std::string& item : items) {
    if (item.starts_with('{') || column + item.size() + 2 > line_width) {
      text += "\n ";
      column = 1;
    }
    text += " " + item + ",";
    column += item.size() + 2;
  }
  return text + "\n]";
}

std::string paths(const std::vector<std::filesystem::path>& all) {
  std::vector<std::string> quoted;
  quoted.reserve(all.size());
  for (const std::filesystem::path& path : all) quoted.push_back(quote(path.string()));
  return quoted.size() == 1 ? quoted[0] : list(quoted);
}

std::string value(const Value& value) {
  if (const auto* items = std::get_if<Value::List>(&value.get())) {
    std::vector<std::string> texts;
    for (const Value& item : *items) texts.push_back(toml::value(item));
    return one_line(texts);
  }
  // TOML's own integers are signed.
  const auto* wide = std::get_if<std::uint64_t>(&value.get());
  return wide != nullptr && *wide >> 63U != 0 ? quote(to_string(value)) : to_string(value);
}

std::string number(Scalar scalar, const std::byte* stored) {
  const Value exact = load_number(scalar, stored);
  if (!is_float(scalar)) return value(exact);
  // A case reads a double and rounds that, which for a rare short text gives the next float.
  const std::string shortest = format_number(scalar, stored);
  double read = 0;
  std::from_chars(shortest.data(), shortest.data() + shortest.size(), read);
  std::array<std::byte, sizeof(double)> back{};
  const bool same =
      store_number(read, scalar, back.data()) && ulp_distance(scalar, stored, back.data()) == 0;
  return value(same ? Value(read) : exact);
}

std::string numbers(Scalar scalar, std::span<const std::byte> stored) {
  std::vector<std::string> items;
  for (std::size_t at = 0; at < stored.size(); at += size_of(scalar))
    items.push_back(number(scalar, &stored[at]));
  return list(items);
}

std::string member(const Member& member, const std::byte* stored) {
  if (member.shape == Member::Shape::structure) return table(entries_of(member.members, stored));
  if (member.shape != Member::Shape::scalar)
    return one_line(items_of(member, member.count, stored));
  const std::string text = number(member.scalar, stored);
  return member.type != "bool" ? text : text == "0" ? "false" : text == "1" ? "true" : text;
}

std::string records(const Member& block, std::uint64_t elements, const std::byte* stored) {
  const Member* array = element_array(block);
  if (array == nullptr) return list({member(block, stored)});
  std::string items = list(items_of(*array, elements, stored + array->offset));
  if (block.members.size() == 1) return items;
  auto entries = entries_of(std::span(block.members).first(block.members.size() - 1), stored);
  entries.push_back(key(array->name) + " = " + items);
  return one_line({table(entries)});
}

std::string copy_line(std::string_view from, std::string_view to) {
  return fmt::format("copy = {{ from = {}, to = {} }}\n", from, to);
}

std::string fill_line(std::string_view target, std::span<const std::byte> pattern) {
  return fmt::format("fill = {{ target = {}, bytes = {} }}\n", target,
                     numbers(Scalar::u8, pattern));
}

}  // namespace crosskern::support::toml
