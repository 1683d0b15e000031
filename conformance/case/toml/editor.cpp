#include "conformance/case/toml/editor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::string spell(const CaseEditor::Entry& entry) { return entry.first + " = " + entry.second; }

/// Each line behind the sign. Of a long value, only the start is shown.
std::string marked(char sign, std::string_view text) {
  constexpr std::size_t most_lines = 8;
  const std::vector<std::string_view> lines = support::split(text, '\n');
  std::string out;
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
    out += fmt::format("{} {:.200}\n", sign, lines[i].substr(0, lines[i].find('\r')));
  return lines.size() > most_lines ? fmt::format("{}{} ...\n", out, sign) : out;
}

}  // namespace

CaseEditor::CaseEditor(std::string text, std::string_view file)
    : text_(std::move(text)),
      line_starts_{text_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0},
      root_(parse_document(std::string_view(text_).substr(line_starts_[0]), file)) {
  for (std::size_t at = 0; (at = text_.find('\n', at)) != std::string::npos;)
    line_starts_.push_back(++at);
}

const Node* CaseEditor::find(std::optional<std::size_t> step, const std::string& resource) const {
  const Node* all = (step ? root_.find("steps")->items()[*step] : root_).find("expect");
  return all != nullptr ? all->find(resource) : nullptr;
}

std::optional<CaseEditor::Span> CaseEditor::span_of(const Node::Entry& entry) const {
  const std::size_t line = line_starts_.at(entry.line - 1);
  std::size_t at = line;
  for (std::uint32_t column = 1; column < entry.node.key_column; ++column) {
    do ++at;
    while ((static_cast<unsigned char>(text_[at]) & 0xc0U) == 0x80);  // The rest of a character.
  }
  Span span{.begin = at};
  const std::string_view before = std::string_view(text_).substr(line, at - line);
  const std::size_t separator = before.find_last_of("{,");
  span.is_inline = separator != std::string_view::npos;
  span.prefix = before.substr(span.is_inline ? separator + 1 : 0);

  const auto is_quote = [&] { return text_[at] == '"' || text_[at] == '\''; };
  at = text_.find_first_not_of(" \t", is_quote() ? skip_string(text_, at) : at + entry.key.size());
  if (at == std::string::npos || text_[at] != '=') return std::nullopt;
  at = text_.find_first_not_of(" \t", at + 1);
  for (int depth = 0; at < text_.size();) {
    const char c = text_[at];
    if (depth == 0 && std::string_view(",}# \t\r\n").find(c) != std::string_view::npos) break;
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    const std::size_t next = is_quote() ? skip_string(text_, at)
                             : c == '#' ? text_.find_first_of("\r\n", at)
                                        : at + 1;
    if (c == '#') span.comments.push_back(text_.substr(at, next - at));
    at = next;
  }
  span.end = at;
  return span;
}

void CaseEditor::add_after(const Span& anchor, const std::vector<Entry>& entries) {
  // A comment at the end of the anchor's line stays with it.
  const std::size_t at = anchor.is_inline
                             ? anchor.end
                             : std::min(text_.find_first_of("\r\n", anchor.end), text_.size());
  const std::string lead = !anchor.is_inline ? "\n" : anchor.prefix.starts_with(' ') ? "," : ", ";
  for (const Entry& entry : entries)
    edits_.push_back({at, at, lead + anchor.prefix + spell(entry)});
}

void CaseEditor::add_table(const std::string& resource, const std::vector<Entry>& entries) {
  std::vector<std::string> lines;
  for (const Entry& entry : entries) lines.push_back(spell(entry));
  const std::string key = support::toml::key(resource);
  const Node::Table& top = root_.table("the case");
  const auto expect = std::ranges::find(top, "expect", &Node::Entry::key);
  // `expect = { ... }` is closed to later headers.
  if (const auto braces = expect != top.end() ? span_of(*expect) : std::nullopt) {
    const std::size_t at = text_.find_last_not_of(" \t", braces->end - 2) + 1;
    const bool follows =
        std::exchange(has_new_entry_, true) || !expect->node.table("'expect'").empty();
    edits_.push_back(
        {at, at, fmt::format("{} {} = {{ {} }}", follows ? "," : "", key, fmt::join(lines, ", "))});
    return;
  }
  // This comes after a key that is added to the file's last line.
  const bool ends_line = std::exchange(has_new_entry_, true) || text_.ends_with('\n');
  edits_.push_back(
      {SIZE_MAX, SIZE_MAX,
       fmt::format("{}\n[expect.{}]\n{}\n", ends_line ? "" : "\n", key, fmt::join(lines, "\n"))});
}

std::string CaseEditor::set(std::optional<std::size_t> step, const std::string& resource,
                            const Entry& contents, const std::vector<Entry>& more) {
  std::vector<Entry> all{contents};
  all.insert(all.end(), more.begin(), more.end());
  std::string added;
  for (const Entry& entry : all) added += marked('+', spell(entry));
  const Node* table = find(step, resource);
  if (table == nullptr) {
    add_table(resource, all);
    return added;
  }
  const std::string_view old = table->one_of({"values", "records", "file", "fill"});
  std::optional<Span> anchor;
  for (const Node::Entry& entry : table->table("an expectation")) {
    if (!anchor && (old.empty() || entry.key == old)) anchor = span_of(entry);
  }
  if (!anchor) {
    table->place.fail(
        fmt::format("--accept rewrites only keys of the form `KEY = VALUE`, and the "
                    "expectation for '{}' has a table of its own in their place",
                    resource));
  }
  add_after(*anchor, old.empty() ? all : more);
  if (old.empty()) return added;
  // Comments inside the old list move to the lines above its key.
  const std::size_t line = *std::prev(std::ranges::upper_bound(line_starts_, anchor->begin));
  for (const std::string& comment : anchor->comments)
    edits_.push_back({line, line, comment + "\n"});
  edits_.push_back({anchor->begin, anchor->end, spell(contents)});
  return marked('-', std::string_view(text_).substr(anchor->begin, anchor->end - anchor->begin)) +
         added;
}

std::string CaseEditor::text() const {
  std::vector<Edit> edits = edits_;
  std::ranges::stable_sort(edits, {},
                           [](const Edit& edit) { return std::pair(edit.begin, edit.end); });
  const bool has_returns = support::contains(text_, "\r\n");
  std::string out;
  std::size_t done = 0;
  for (Edit& edit : edits) {
    if (has_returns) support::replace_all(edit.text, "\n", "\r\n");
    out.append(text_, done, edit.begin - done).append(edit.text);
    done = std::min(edit.end, text_.size());
  }
  return out.append(text_, done);
}

}  // namespace crosskern::conformance
