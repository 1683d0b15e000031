// The part of TomlData that reads numbers.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "conformance/case/toml/expression.hpp"
#include "conformance/case/toml/toml_data.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {

const std::string* TomlData::swept(std::string_view name) {
  const auto found = std::ranges::find(options_.variant, name, &Variant::value_type::first);
  if (found == options_.variant.end()) return nullptr;
  used_.insert(found->first);
  if (sizing_ && std::ranges::count(test_.sizes, name) == 0) test_.sizes.push_back(found->first);
  return &found->second;
}

Value TomlData::value(const Node& node, std::string_view what) {
  if (const auto* integer = node.as<std::int64_t>()) return *integer;
  if (const auto* real = node.as<double>()) return *real;
  if (const auto* flag = node.as<bool>()) return *flag;
  if (const auto* list = node.as<Node::List>()) {
    Value::List items;
    for (const Node& item : *list) items.push_back(value(item, what));
    return Value(items);
  }
  if (node.as<Node::Table>() != nullptr && !is_record(node)) return address_of(node);
  const auto* text = node.as<std::string>();
  if (text == nullptr) node.place.fail(fmt::format("{} must be a number or a list of them", what));
  const auto variable = [&](std::string_view name) -> Value {
    const std::string* given = swept(name);
    if (given == nullptr) {
      node.place.fail(
          fmt::format("'{}' in {} is neither a number nor a name in [sweep]", name, what));
    }
    if (*given == "true" || *given == "false") return *given == "true";
    const auto number = parse_number(*given);
    if (!number)
      node.place.fail(fmt::format("{} needs a number, but {} is '{}'", what, name, *given));
    return *number;
  };
  try {
    return evaluate(*text, variable);
  } catch (const Error& error) {
    node.place.rethrow(error);
  }
}

std::uint64_t TomlData::whole(const Node& node, std::string_view what, std::uint64_t max) {
  const Value given = value(node, what);
  std::uint64_t number = 0;
  if (node.as<bool>() != nullptr ||
      !support::store_number(given, Scalar::u64, reinterpret_cast<std::byte*>(&number))) {
    node.place.fail(
        fmt::format("{} must be a whole number of 0 or more, not {:.60}", what, to_string(given)));
  }
  if (number > max) {
    node.place.fail(fmt::format("{} is {}, over the limit of {}", what, number, max),
                    Errc::limit_exceeded);
  }
  return number;
}

std::uint64_t TomlData::size(const Node& node, std::string_view what, std::uint64_t max) {
  sizing_ = true;
  const std::uint64_t number = whole(node, what, max);
  sizing_ = false;
  return number;
}

double TomlData::non_negative(const Node& node, std::string_view what) {
  const Value given = value(node, what);
  const double number = to_double(given);
  if (node.as<bool>() != nullptr || !std::isfinite(number) || number < 0) {
    node.place.fail(
        fmt::format("{} must be a finite number of 0 or more, not {:.60}", what, to_string(given)));
  }
  return number;
}

void TomlData::append_numbers(const Node& node, Scalar scalar, std::string_view what, Bytes& out) {
  if (const auto* list = node.as<Node::List>()) {
    for (const Node& item : *list) append_numbers(item, scalar, what, out);
    return;
  }
  const Value number = value(node, what);
  if (node.as<Node::Table>() != nullptr && scalar != Scalar::u64 && scalar != Scalar::i64)
    node.place.fail(fmt::format("{} holds an address, which {} cannot", what, name(scalar)));
  const std::size_t at = out.size();
  out.resize(at + size_of(scalar));
  if (!support::store_number(number, scalar, &out[at])) {
    node.place.fail(
        fmt::format("{} holds {}, which {} cannot", what, to_string(number), name(scalar)));
  }
}

Bytes TomlData::numbers(const Node& node, Scalar scalar, std::string_view what) {
  Bytes bytes;
  append_numbers(node, scalar, what, bytes);
  return bytes;
}

Bytes TomlData::pattern(const Node& node, Scalar scalar, std::uint64_t count,
                        std::string_view what) {
  Bytes bytes = numbers(node, scalar, what);
  const std::uint64_t given = bytes.size() / size_of(scalar);
  if (given == 0 || count % given != 0) {
    node.place.fail(
        fmt::format("{} has {} numbers, which do not divide into {}", what, given, count));
  }
  return bytes;
}

std::filesystem::path TomlData::path(const Node& node, std::string_view what) const {
  return std::filesystem::path(test_.file).parent_path() / node.text(what);
}

}  // namespace crosskern::conformance
