#include "conformance/shrink/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "conformance/shrink/glsl_text.hpp"
#include "support/shader_text.hpp"
#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance::shrink {
namespace {

namespace toml = support::toml;
using Path = std::vector<std::size_t>;  ///< The index of each entry or item on the way to a node.

std::string spell(const Node& node) {
  std::vector<std::string> parts;
  if (const auto* table = node.as<Node::Table>()) {
    for (const Node::Entry& entry : *table) {
      const bool leads = entry.key == "type" || entry.key == "format" || entry.key == "min";
      parts.insert(leads ? parts.begin() : parts.end(),
                   toml::key(entry.key) + " = " + spell(entry.node));
    }
    return parts.empty() ? "{}" : fmt::format("{{ {} }}", fmt::join(parts, ", "));
  }
  if (const auto* list = node.as<Node::List>()) {
    for (const Node& item : *list) parts.push_back(spell(item));
    return toml::list(parts);
  }
  if (const auto* text = node.as<std::string>()) {
    const bool is_code = text->ends_with('\n') && !support::contains(*text, "'''");
    return is_code ? "'''\n" + *text + "'''" : toml::quote(*text);
  }
  if (const auto* real = node.as<double>()) return toml::value(*real);
  return node.as<bool>() != nullptr ? toml::value(*node.as<bool>())
                                    : toml::value(*node.as<std::int64_t>());
}

std::string spell_entries(const Node& table) {
  std::string text;
  for (const Node::Entry& entry : table.table(""))
    text += toml::key(entry.key) + " = " + spell(entry.node) + "\n";
  return text;
}

Node::Table& entries(Node& node) { return std::get<Node::Table>(node.content); }
Node::List& items(Node& node) { return std::get<Node::List>(node.content); }

Node* find(Node& table, std::string_view key) {
  const auto found = std::ranges::find(entries(table), key, &Node::Entry::key);
  return found == entries(table).end() ? nullptr : &found->node;
}

Node& follow(Node& node, std::span<const std::size_t> path) {
  if (path.empty()) return node;
  return follow(
      node.as<Node::List>() != nullptr ? items(node)[path[0]] : entries(node)[path[0]].node,
      path.subspan(1));
}

void drop_empty_tables(Node& table) {
  std::erase_if(entries(table), [](const Node::Entry& entry) {
    return entry.node.as<Node::Table>() != nullptr && entry.node.as<Node::Table>()->empty();
  });
}

void prune_step(Node& step) {
  const Node* source = step.find("source");
  if (source == nullptr || support::is_spirv_assembly(source->items()[0].text(""))) return;
  std::set<std::string> words;
  for (const Node& unit : source->items()) {
    std::string text = unit.text("");
    std::ranges::replace(text, '#', ' ');
    const Tokens tokens = split_glsl(text);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (is_name(tokens[i]) || (i >= 2 && tokens[i - 2].ends_with("_id"))) words.insert(tokens[i]);
    }
  }
  for (const std::string_view key : {"bind", "params", "constants"}) {
    Node* table = find(step, key);
    if (table == nullptr) continue;
    std::erase_if(entries(*table), [&](const Node::Entry& entry) {
      return std::ranges::any_of(split_glsl(entry.key), [&](const std::string& word) {
        return (key == "constants" || is_name(word)) && !word.starts_with("gl_") &&
               !words.contains(word);
      });
    });
  }
  drop_empty_tables(step);
}

class ChangeFinder {
 public:
  std::vector<Change> find(const Node& draft) {
    // Steps come first, since less work makes every later try faster.
    for (const bool is_data : {false, true}) {
      each_entry(draft, [&](const Node::Entry& section) {
        if (section.key == "steps" && !is_data) each_step(section.node);
        if ((section.key == "buffers" || section.key == "images") && is_data)
          each_entry(section.node,
                     [&](const Node::Entry& resource) { simplify_data(resource.node); });
      });
    }
    return std::move(changes_);
  }

 private:
  void each_entry(const Node& table, const std::function<void(const Node::Entry&)>& visit) {
    path_.push_back(0);
    for (const Node::Entry& entry : table.table("")) {
      visit(entry);
      ++path_.back();
    }
    path_.pop_back();
  }

  /// Changes the node that is being visited.
  void offer(const std::function<void(Node&)>& change) {
    changes_.emplace_back([path = path_, change](Node& draft) { change(follow(draft, path)); });
  }

  void offer_removal() {
    changes_.emplace_back([path = path_](Node& draft) {
      Node::Table& table = entries(follow(draft, std::span(path).first(path.size() - 1)));
      table.erase(table.begin() + static_cast<std::ptrdiff_t>(path.back()));
    });
  }

  void lower(const Node& node) {
    if (const auto* list = node.as<Node::List>()) {
      for (path_.push_back(0); path_.back() < list->size(); ++path_.back())
        lower((*list)[path_.back()]);
      path_.pop_back();
    } else if (const auto* number = node.as<std::int64_t>(); number != nullptr && *number > 1) {
      for (const std::int64_t smaller :
           {std::int64_t{1}, *number / 16 + 1, *number / 2, *number - 1}) {
        if (smaller != *number - 1 || *number <= 8)
          offer([=](Node& each) { each.content = smaller; });
      }
    }
  }

  void each_step(const Node& steps) {
    const auto count = static_cast<std::ptrdiff_t>(steps.items().size());
    for (std::ptrdiff_t run = count / 2; run != 0; run /= 2) {
      for (std::ptrdiff_t end = count; end >= run; end -= run)
        offer([=](Node& list) {
          items(list).erase(items(list).begin() + end - run, items(list).begin() + end);
        });
    }
    for (path_.push_back(0); path_.back() < steps.items().size(); ++path_.back()) {
      each_entry(steps.items()[path_.back()], [&](const Node::Entry& entry) {
        const std::string& key = entry.key;
        if (key == "source" || key == "copy" || key == "fill" || key == "indirect") return;
        if (key != "groups" && key != "threads") offer_removal();
        if (key == "bind" || key == "params" || key == "constants") {
          each_entry(entry.node, [&](const Node::Entry& inner) {
            offer_removal();
            if (key != "bind") lower(inner.node);
          });
        } else if (key != "push_constants" && key != "subgroup_size") {
          lower(entry.node);
        }
      });
    }
    path_.pop_back();
  }

  void simplify_data(const Node& resource) {
    const Node* values = resource.find("values");
    const auto count = static_cast<std::int64_t>(values != nullptr ? values->items().size() : 0);
    const auto offer_in_place_of_values = [&](const Node::Table& added) {
      offer([=, is_buffer = resource.find("size") == nullptr](Node& table) {
        std::erase_if(entries(table),
                      [](const Node::Entry& entry) { return entry.key == "values"; });
        if (is_buffer) entries(table).push_back({"count", 0, {{}, count}});
        entries(table).insert(entries(table).end(), added.begin(), added.end());
      });
    };
    if (count != 0) {
      offer_in_place_of_values({});
      offer_in_place_of_values({{"fill", 0, values->items()[0]}});
      offer_in_place_of_values({{"fill", 0, {{}, std::int64_t{3}}}});
      offer_in_place_of_values(
          {{"random",
            0,
            {{},
             Node::Table{{"min", 0, {{}, std::int64_t{0}}}, {"max", 0, {{}, std::int64_t{9}}}}}}});
    }
    each_entry(resource, [&](const Node::Entry& entry) {
      if (entry.key == "count" || entry.key == "size") lower(entry.node);
      if (entry.key == "fill" || entry.key == "random") offer_removal();
      if (entry.key == "values") simplify_list(static_cast<std::size_t>(count));
    });
  }

  void simplify_list(std::size_t count) {
    constexpr std::size_t most_runs = 16;
    for (std::size_t cut = count / 2; cut != 0; cut /= 2)
      offer([=](Node& list) { items(list).resize(count - cut); });
    for (std::size_t run = (count + 1) / 2; run != 0 && count / run <= most_runs; run /= 2) {
      for (std::size_t begin = 0; begin < count; begin += run) {
        offer([=](Node& list) {
          for (std::size_t i = begin; i < std::min(begin + run, count); ++i)
            items(list)[i].content = std::int64_t{0};
        });
      }
    }
  }

  Path path_;
  std::vector<Change> changes_;
};

}  // namespace

std::string to_toml(const Node& draft) {
  std::string head;
  std::string text;
  for (const auto& [key, line, node] : draft.table("")) {
    if (key == "steps") {
      for (const Node& step : node.items()) text += "[[steps]]\n" + spell_entries(step);
    } else if (node.as<Node::Table>() != nullptr) {
      text += fmt::format("[{}]\n{}", key, spell_entries(node));
    } else {
      head += key + " = " + spell(node) + "\n";
    }
  }
  return head + text;
}

std::vector<std::string*> sources_of(Node& draft) {
  std::vector<std::string*> sources;
  for (Node& step : items(*find(draft, "steps"))) {
    Node* source = find(step, "source");
    if (source == nullptr) continue;
    for (Node& unit :
         source->as<Node::List>() != nullptr ? std::span(items(*source)) : std::span(source, 1))
      sources.push_back(&std::get<std::string>(unit.content));
  }
  return sources;
}

void prune(Node& draft) {
  std::set<std::string> named;
  for (Node& step : items(*find(draft, "steps"))) {
    prune_step(step);
    add_strings(step, named);
  }
  if (const Node* addresses = draft.find("addresses")) {
    for (const Node::Entry& entry : addresses->table("")) named.insert(entry.key);
  }
  for (const char* key : {"buffers", "images", "expect"}) {
    if (Node* table = find(draft, key))
      std::erase_if(entries(*table),
                    [&](const Node::Entry& entry) { return !named.contains(entry.key); });
  }
  drop_empty_tables(draft);
}

void set_expectations(Node& draft, const Node& added) {
  if (find(draft, "expect") == nullptr)
    entries(draft).push_back({"expect", 0, {{}, Node::Table()}});
  Node::Table& table = entries(*find(draft, "expect"));
  std::erase_if(table, [&](const Node::Entry& entry) { return added.find(entry.key) != nullptr; });
  table.insert(table.end(), added.table("").begin(), added.table("").end());
}

std::vector<Change> find_changes(const Node& draft) { return ChangeFinder().find(draft); }

}  // namespace crosskern::conformance::shrink
