#include "conformance/case/toml/document.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "conformance/case/limits.hpp"
#include "support/suggest.hpp"

namespace crosskern::conformance {
namespace {

/// The parser recurses once for each part of a dotted key, with no limit of its own.
void refuse_deep_keys(std::string_view text, std::string_view file) {
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '\n' || c == ',' || c == '=') dots = 0;
    if (c == '.' && ++dots > limits::nesting) {
      const auto line = static_cast<std::uint32_t>(std::ranges::count(text.substr(0, at), '\n'));
      Place{file, line + 1}.fail("keys are nested more than 64 deep");
    }
    at = c == '"' || c == '\'' ? skip_string(text, at) : c == '#' ? text.find('\n', at) : at + 1;
  }
}

class Converter {
 public:
  Converter(std::string_view text, std::string_view file) : file_(file) {
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(text.find('\n', start), text.size());
      const std::string_view line = text.substr(start, end - start);
      opens_block_.push_back(line.ends_with("'''") || line.ends_with("\"\"\""));
      start = end + 1;
    }
  }

  [[nodiscard]] Node convert(const toml::node& from, std::size_t depth) const {
    Node node{.place = {file_, from.source().begin.line}};
    if (depth > limits::nesting) node.place.fail("values are nested more than 64 deep");
    if (const auto* table = from.as_table()) {
      auto& entries = node.content.emplace<Node::Table>();
      for (const auto& [key, value] : *table) {
        entries.push_back(
            {std::string(key.str()), key.source().begin.line, convert(value, depth + 1)});
        entries.back().node.key_column = key.source().begin.column;
      }
      std::ranges::stable_sort(entries, {}, &Node::Entry::line);
    } else if (const auto* array = from.as_array()) {
      auto& items = node.content.emplace<Node::List>();
      items.reserve(array->size());
      for (const auto& item : *array) items.push_back(convert(item, depth + 1));
    } else if (const auto* text = from.as_string()) {
      node.content = text->get();
      // TOML drops a line end that follows the opening quotes.
      const std::uint32_t line = node.place.line;
      if (from.source().end.line > line && opens_block_[line - 1]) ++node.place.line;
    } else if (const auto* integer = from.as_integer()) {
      node.content = integer->get();
    } else if (const auto* real = from.as_floating_point()) {
      node.content = real->get();
    } else if (const auto* flag = from.as_boolean()) {
      node.content = flag->get();
    } else {
      node.place.fail("a date or time has no meaning here");
    }
    return node;
  }

 private:
  std::string_view file_;
  std::vector<bool> opens_block_;
};

template <class T>
const T& expect(const Node& node, std::string_view what, std::string_view kind) {
  if (node.as<T>() == nullptr) node.place.fail(fmt::format("{} must be {}", what, kind));
  return *node.as<T>();
}

}  // namespace

const Node::Table& Node::table(std::string_view what) const {
  return expect<Table>(*this, what, "a table");
}
const Node::List& Node::list(std::string_view what) const {
  return expect<List>(*this, what, "a list");
}
const std::string& Node::text(std::string_view what) const {
  return expect<std::string>(*this, what, "a string");
}
bool Node::flag(std::string_view what) const { return expect<bool>(*this, what, "true or false"); }

std::span<const Node> Node::items() const {
  if (const auto* all = as<List>()) return *all;
  return {this, 1};
}

void Node::allow(std::string_view what, const std::vector<std::string_view>& keys) const {
  for (const Entry& entry : table(what)) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    Place{place.file, entry.line}.fail(fmt::format(
        "unknown key '{}' in {}{}", entry.key, what,
        support::suggest(entry.key, std::vector<std::string>(keys.begin(), keys.end()))));
  }
}

const Node* Node::find(std::string_view key) const {
  const auto* entries = as<Table>();
  if (entries == nullptr) return nullptr;
  const auto found = std::ranges::find(*entries, key, &Entry::key);
  return found == entries->end() ? nullptr : &found->node;
}

const Node& Node::require(std::string_view key, std::string_view what) const {
  const Node* found = find(key);
  if (found == nullptr) place.fail(fmt::format("{} needs '{}'", what, key));
  return *found;
}

std::string_view Node::one_of(std::initializer_list<std::string_view> keys) const {
  std::string_view present;
  for (const std::string_view key : keys) {
    const Node* found = find(key);
    if (found == nullptr) continue;
    if (!present.empty()) {
      found->place.fail(fmt::format("'{}' and '{}' cannot both be given", present, key));
    }
    present = key;
  }
  return present;
}

std::size_t skip_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const bool block = text.substr(start).starts_with(std::string(3, quote));
  const std::string closing(block ? 3 : 1, quote);
  for (std::size_t at = start + closing.size(); at < text.size(); ++at) {
    if (!block && text[at] == '\n') return at;
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at).starts_with(closing)) {
      // A block may end with quotes of its own, just before the closing three.
      return block ? std::min(text.find_first_not_of(quote, at), at + 5) : at + 1;
    }
  }
  return text.size();
}

Node parse_document(std::string_view text, std::string_view file) {
  refuse_deep_keys(text, file);
  try {
    return Converter(text, file).convert(toml::parse(text), 0);
  } catch (const toml::parse_error& error) {
    const bool wide = error.description().find("64 bits") != std::string_view::npos;
    Place{file, error.source().begin.line}.fail(
        fmt::format("{}{}", error.description(), wide ? "; write it as a string" : ""));
  }
}

void add_strings(const Node& node, std::set<std::string>& strings) {
  if (const auto* text = node.as<std::string>()) strings.insert(*text);
  if (const auto* list = node.as<Node::List>()) {
    for (const Node& item : *list) add_strings(item, strings);
  }
  if (const auto* table = node.as<Node::Table>()) {
    for (const Node::Entry& entry : *table) add_strings(entry.node, strings);
  }
}

void check_format_version(const Node& root) {
  const Node* format = root.find("format");
  if (format == nullptr) return;
  const auto* version = format->as<std::int64_t>();
  if (version == nullptr) format->place.fail("'format' at the top is the file's version: 1");
  if (*version != 1) {
    format->place.fail(fmt::format("this crosskern reads format 1, not format {}", *version));
  }
}

}  // namespace crosskern::conformance
