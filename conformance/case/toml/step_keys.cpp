#include "conformance/case/toml/step_keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/case/toml/expression.hpp"
#include "conformance/import/script.hpp"

namespace crosskern::conformance {

std::string spell(const Node& node, std::string_view what) {
  if (const auto* integer = node.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* flag = node.as<bool>()) return *flag ? "true" : "false";
  if (const auto* real = node.as<double>()) {
    const std::string text = fmt::format("{}", *real);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
  if (node.as<std::string>() == nullptr) {
    node.place.fail(fmt::format("{} must be a string, a number or a bool", what));
  }
  return node.text(what);
}

bool mentions(const std::string& expression, const std::string& name) {
  Lines lines(expression, "");
  while (auto words = lines.next(" \t+-*/%()")) {
    while (!words->done()) {
      if (words->word("") == name && !parse_number(name)) return true;
    }
  }
  return false;
}

void replace_text(const Node& node, std::vector<Source>& units) {
  Node::Table entries = node.table("'replace'");
  std::ranges::stable_sort(entries, std::greater{}, [](const auto& e) { return e.key.size(); });
  for (const auto& [from, line, given] : entries) {
    const std::string to = spell(given, "a replacement");
    bool found = false;
    for (Source& unit : units) {
      if (from.empty() || is_spirv(unit.text)) continue;
      std::string out;
      std::size_t done = 0;
      for (std::size_t at = 0; (at = unit.text.find(from, done)) != std::string::npos;) {
        out.append(unit.text, done, at - done).append(to);
        done = at + from.size();
        found = true;
        if (out.size() > std::size_t{64} << 20U) given.place.fail("the shader grows past 64 MiB");
      }
      unit.text = out.append(unit.text, done);
    }
    if (!found) given.place.fail(fmt::format("the shader has no \"{}\" to replace", from));
  }
}

std::vector<std::pair<std::string, const Node*>> binds_in(const Node& node) {
  std::vector<std::pair<std::string, const Node*>> binds;
  for (const auto& [key, line, given] : node.table("'bind'")) {
    // Without quotes, TOML reads the key 0.1 as a table.
    const auto* set = given.as<Node::Table>();
    if (set == nullptr || set->empty() || !parse_number(key) || !parse_number(set->front().key)) {
      binds.emplace_back(key, &given);
      continue;
    }
    for (const Node::Entry& entry : *set) binds.emplace_back(key + "." + entry.key, &entry.node);
  }
  return binds;
}

}  // namespace crosskern::conformance
