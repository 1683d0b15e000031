// A TOML document as a plain tree whose nodes know their line. Only document.cpp sees the parser.
#pragma once

#include <crosskern/value.hpp>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "conformance/case/formats.hpp"

namespace crosskern::conformance {

struct Node {
  struct Entry;
  using List = std::vector<Node>;
  using Table = std::vector<Entry>;  ///< In the file's order.

  Place place;  ///< For text, the line of its first character.
  std::variant<bool, std::int64_t, double, std::string, List, Table> content;
  std::uint32_t key_column = 0;  ///< Of its key in a table, in characters from 1.

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&content);
  }

  // These fail with "`what` must be ...".
  [[nodiscard]] const Table& table(std::string_view what) const;
  [[nodiscard]] const List& list(std::string_view what) const;
  [[nodiscard]] const std::string& text(std::string_view what) const;
  [[nodiscard]] bool flag(std::string_view what) const;

  /// A list's items, or else this node alone.
  [[nodiscard]] std::span<const Node> items() const;
  /// Fails unless this is a table with only these keys, and suggests the nearest.
  void allow(std::string_view what, const std::vector<std::string_view>& keys) const;
  [[nodiscard]] const Node* find(std::string_view key) const;
  [[nodiscard]] const Node& require(std::string_view key, std::string_view what) const;
  /// Which of these keys is present, or "" for none. Two is an error.
  [[nodiscard]] std::string_view one_of(std::initializer_list<std::string_view> keys) const;
};

struct Node::Entry {
  std::string key;
  std::uint32_t line = 0;
  Node node;
};

/// `file` must outlive the result.
Node parse_document(std::string_view text, std::string_view file);

/// Adds every string in the node, at any depth. Keys do not count.
void add_strings(const Node& node, std::set<std::string>& strings);

/// The position after the string that starts at `start`, or after its line if it is not closed.
std::size_t skip_string(std::string_view text, std::size_t start);

/// Fails if the document's `format` is not one that this version reads.
void check_format_version(const Node& root);

}  // namespace crosskern::conformance
