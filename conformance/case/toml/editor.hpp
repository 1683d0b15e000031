// Changes the expectations in the text of a case, and leaves every other byte as it is.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "conformance/case/toml/document.hpp"

namespace crosskern::conformance {

class CaseEditor {
 public:
  /// A key, and its value as TOML.
  using Entry = std::pair<std::string, std::string>;

  /// `text` is UTF-8, as the file has it. `file` must outlive this.
  CaseEditor(std::string text, std::string_view file);

  /// The table of a resource's expectation after a step or at the end, or null.
  [[nodiscard]] const Node* find(std::optional<std::size_t> step,
                                 const std::string& resource) const;
  /// Puts `contents` in place of the expected contents, and adds the keys in `more`. Each
  /// expectation is set at most once. Returns the change, as lines that start with - and +.
  std::string set(std::optional<std::size_t> step, const std::string& resource,
                  const Entry& contents, const std::vector<Entry>& more);

  [[nodiscard]] std::string text() const;

 private:
  /// Where `key = value` stands in the text.
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string prefix;      ///< What leads a dotted key, such as "expect.y.", and any indent.
    bool is_inline = false;  ///< It is inside braces.
    std::vector<std::string> comments;  ///< Those inside its value.
  };
  struct Edit {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string text;
  };

  /// Nothing for a table that has a header or dotted keys of its own.
  [[nodiscard]] std::optional<Span> span_of(const Node::Entry& entry) const;
  void add_after(const Span& anchor, const std::vector<Entry>& entries);
  void add_table(const std::string& resource, const std::vector<Entry>& entries);

  std::string text_;
  std::vector<std::size_t> line_starts_;
  Node root_;
  std::vector<Edit> edits_;
  bool has_new_entry_ = false;  ///< An expectation was added at the end of the others.
};

}  // namespace crosskern::conformance
