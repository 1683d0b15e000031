#include "conformance/shrink/glsl_edits.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "conformance/shrink/glsl_outline.hpp"

namespace crosskern::conformance::shrink {
namespace {

std::size_t size_of(Span span) { return span.end - span.begin; }

Tokens operator+(Tokens first, const Tokens& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// One item of a list, with one of its commas.
Splice without_item(const std::vector<Span>& items, std::size_t i) {
  if (items.size() == 1) return {items[0]};
  return {i == 0 ? Span{items[0].begin, items[1].begin} : Span{items[i - 1].end, items[i].end}};
}

class Finder {
 public:
  explicit Finder(const Tokens& tokens) : o_(tokens) {}

  Edits find() {
    remove_statements();
    for (const Outline::Compound& compound : o_.compounds) unwrap(compound);
    for (const Outline::Function& function : o_.functions) {
      inline_function(function);
      simplify_signature(function);
    }
    for (const Outline::Variable& variable : o_.variables) inline_variable(variable);
    inline_macros();
    std::vector<Outline::Expression> outer_first = o_.expressions;
    std::ranges::stable_sort(outer_first, {}, [](const Outline::Expression& expression) {
      return std::pair(expression.span.begin, ~expression.span.end);
    });
    for (const Outline::Expression& expression : outer_first) simplify(expression);
    for (const std::vector<Span>& list : o_.lists) {
      for (const Span& statement : list) remove_declarators(statement);
    }
    for (const std::size_t open : o_.member_lists) remove_members(open);
    for (std::size_t at = 0; at < o_.tokens.size(); ++at) simplify_token(at);
    return std::move(edits_);
  }

 private:
  [[nodiscard]] Tokens copy(Span span) const {
    const std::span all(o_.tokens);
    const auto part = all.first(std::min(span.end, all.size()))
                          .subspan(std::min({span.begin, span.end, all.size()}));
    return {part.begin(), part.end()};
  }

  /// Where the name stands, other than as a member.
  [[nodiscard]] std::vector<std::size_t> uses(std::string_view name, Span within) const {
    std::vector<std::size_t> found;
    for (std::size_t at = within.begin; at < within.end; ++at) {
      if (o_.at(at) == name && o_.at(at - 1) != ".") found.push_back(at);
    }
    return found;
  }

  /// The bracket after each use of the name.
  [[nodiscard]] std::vector<std::size_t> calls(std::string_view name) const {
    std::vector<std::size_t> found;
    for (const std::size_t at : uses(name, {0, o_.tokens.size()})) {
      if (o_.at(at + 1) == "(") found.push_back(at + 1);
    }
    return found;
  }

  /// Declarations go after the code that uses them.
  void remove_statements() {
    std::vector<Edit> globals;
    for (auto item = o_.lists[0].rbegin(); item != o_.lists[0].rend(); ++item) {
      // Without these, the shader would only look as if it had lost something.
      const bool is_needed =
          o_.at(item->begin).starts_with("#version") || o_.at(item->begin + 1) == "main";
      if (!is_needed) globals.push_back({{*item}});
    }
    std::vector<std::vector<Span>> lists(o_.lists.begin() + 1, o_.lists.end());
    std::erase_if(lists, [](const std::vector<Span>& list) { return list.empty(); });
    std::ranges::stable_sort(lists, {},
                             [](const std::vector<Span>& list) { return ~list.back().end; });
    for (const std::vector<Span>& list : lists) add_removals(list, edits_.removals);
    // A long shader may be mostly a library that it does not use.
    if (globals.size() > 40) add_removals(o_.lists[0], edits_.removals);
    edits_.removals.insert(edits_.removals.end(), globals.begin(), globals.end());
  }

  void unwrap(const Outline::Compound& compound) {
    for (const Span& body : compound.bodies) {
      edits_.unwrappings.push_back({{compound.span, copy(compound.start) + copy(body)}});
      // Once more without the labels and jumps, which mean nothing outside it.
      Tokens plain;
      for (std::size_t at = body.begin; at < body.end; ++at) {
        const std::string_view word = o_.at(at);
        if (word == "case" || word == "default") {
          while (at < body.end && o_.at(at) != ":") ++at;
        } else if (word != "break" && word != "continue") {
          plain.emplace_back(word);
        }
      }
      if (plain.size() < size_of(body))
        edits_.unwrappings.push_back({{compound.span, copy(compound.start) + plain}});
    }
  }

  /// With its arguments in place of its parameters. That need not mean the same.
  void inline_function(const Outline::Function& function) {
    const std::vector<Span> parameters = o_.items(function.name + 1);
    Span body = function.body;
    const bool is_expression = o_.at(body.begin) == "return";
    if (is_expression) body = {body.begin + 1, body.end - 1};
    Edit all{{function.span}};
    for (const std::size_t open : calls(o_.at(function.name))) {
      const std::vector<Span> arguments = o_.items(open);
      if (open < all.back().span.end || arguments.size() != parameters.size()) continue;
      Tokens code;
      for (std::size_t at = body.begin; at < body.end; ++at) {
        const auto is_it = [&](const Span& parameter) {
          return o_.at(parameter.end - 1) == o_.at(at);
        };
        const auto found = std::ranges::find_if(parameters, is_it);
        if (found == parameters.end() || o_.at(at - 1) == ".") {
          code.emplace_back(o_.at(at));
        } else {
          code = std::move(code) + Tokens{"("} +
                 copy(arguments[static_cast<std::size_t>(found - parameters.begin())]) +
                 Tokens{")"};
        }
      }
      const bool ends_statement = !is_expression && o_.at(o_.after(open)) == ";";
      all.push_back({{open - 1, o_.after(open) + (ends_statement ? 1 : 0)},
                     is_expression ? Tokens{"("} + code + Tokens{")"} : code});
    }
    if (all.size() > 1) edits_.unwrappings.push_back(std::move(all));
  }

  void simplify_signature(const Outline::Function& function) {
    const std::size_t count = o_.items(function.name + 1).size();
    for (std::size_t i = count; i-- != 0;)
      edits_.details.push_back(without_argument(o_.at(function.name), count, i));
    if (o_.at(function.span.begin) == "void") return;
    Edit edit{{{function.span.begin, function.name}, {"void"}}};
    for (const std::size_t at : uses("return", function.body)) {
      std::size_t end = at;
      while (end < function.body.end && o_.at(end) != ";") ++end;
      edit.push_back({{at + 1, end}});
    }
    edits_.details.push_back(std::move(edit));
  }

  [[nodiscard]] Edit without_argument(std::string_view name, std::size_t count,
                                      std::size_t i) const {
    Edit edit;
    for (const std::size_t open : calls(name)) {
      if (const std::vector<Span> items = o_.items(open); items.size() == count)
        edit.push_back(without_item(items, i));
    }
    return edit;
  }

  void inline_variable(const Outline::Variable& variable) {
    const Tokens value =
        Tokens{"("} + copy({variable.name + 2, variable.span.end - 1}) + Tokens{")"};
    Edit edit{{variable.span}};
    for (const std::size_t at : uses(o_.at(variable.name), {variable.span.end, variable.scope_end}))
      edit.push_back({{at, at + 1}, value});
    if (edit.size() > 1) edits_.unwrappings.push_back(std::move(edit));
    edits_.details.push_back({{{variable.span.begin, variable.name + 2}}});
  }

  /// Those without parameters.
  void inline_macros() {
    for (std::size_t at = 0; at < o_.tokens.size(); ++at) {
      const Tokens words = is_directive(o_.at(at)) ? split_glsl(o_.at(at).substr(1)) : Tokens();
      if (words.size() < 2 || words[0] != "define") continue;
      Edit edit{{{at, at + 1}}};
      for (const std::size_t use : uses(words[1], {at, o_.tokens.size()}))
        edit.push_back({{use, use + 1}, {words.begin() + 2, words.end()}});
      if (edit.size() > 1) edits_.unwrappings.push_back(std::move(edit));
    }
  }

  void simplify(const Outline::Expression& expression) {
    const Span span = expression.span;
    const auto offer = [&](Tokens tokens) {
      edits_.expressions.push_back({{span, std::move(tokens)}});
    };
    const std::string_view first = o_.at(span.begin);
    const bool is_bracket = first == "(" && o_.after(span.begin) == span.end;
    const bool is_statement =
        o_.at(span.end) == ";" &&
        std::set<std::string_view>{";", "{", "}"}.contains(o_.at(span.begin - 1));
    if (!is_statement && !starts_with_number(first) && first != "true" && first != "false" &&
        o_.at(span.end) != "=") {
      for (const char* constant : {"1", "true"}) offer({constant});
      if (size_of(span) > 1) offer({"0"});
    }
    if (is_name(first) && size_of(span) > 4 && o_.after(span.begin + 1) == span.end)
      offer({std::string(first), "(", "1", ")"});
    for (const std::size_t index : expression.operands) {
      const Outline::Expression& operand = o_.expressions[index];
      offer(copy(operand.span));
      if (is_bracket) continue;
      // A conversion, with or without brackets, often stands between two values of one type.
      for (const std::size_t inner : operand.operands) offer(copy(o_.expressions[inner].span));
    }
  }

  /// One variable of `int a = 1, b[2], c;`.
  void remove_declarators(Span statement) {
    static const std::set<std::string_view> after_names{"=", "[", ","};
    std::vector<Span> items;
    for (std::size_t at = statement.begin + 2; at < statement.end; at = o_.after(at)) {
      if (items.empty() && after_names.contains(o_.at(at)))
        items.push_back({at - 1, statement.end - 1});
      if (o_.at(at) != ",") continue;
      items.back().end = at;
      items.push_back({at + 1, statement.end - 1});
    }
    for (std::size_t i = 0; items.size() > 1 && i < items.size(); ++i)
      edits_.details.push_back({without_item(items, i)});
  }

  void remove_members(std::size_t open) {
    const std::vector<Span> members = o_.items(open, ";");
    for (std::size_t i = members.size(); i-- != 0;) {
      edits_.details.push_back(without_argument(o_.at(open - 1), members.size(), i));
      edits_.details.back().push_back({{members[i].begin, members[i].end + 1}});
    }
  }

  void simplify_token(std::size_t at) {
    static const std::set<std::string_view> qualifiers{
        "const",    "in",       "out",     "inout", "readonly", "writeonly", "restrict",
        "coherent", "volatile", "precise", "highp", "mediump",  "lowp"};
    const std::string_view word = o_.at(at);
    const auto offer = [&](Span span, Tokens tokens) {
      edits_.details.push_back({{span, std::move(tokens)}});
    };
    if (qualifiers.contains(word)) offer({at, at + 1}, {});
    if (word == "layout") {
      // Others have to say where a resource is bound.
      const std::vector<Span> items = o_.items(at + 1);
      for (std::size_t i = 0; i < items.size(); ++i) {
        if (o_.at(items[i].begin) == "binding") continue;
        edits_.details.push_back(
            {items.size() == 1 ? Splice{{at, o_.after(at + 1)}} : without_item(items, i)});
      }
    }
    std::uint64_t number = 0;
    const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    const std::string suffix(rest, word.data() + word.size());
    if (error != std::errc() || number < 2 || o_.at(at - 2) == "binding") return;
    for (const std::uint64_t smaller :
         {std::uint64_t{1}, std::uint64_t{2}, std::uint64_t{8}, number / 2}) {
      if (smaller < number) offer({at, at + 1}, {std::to_string(smaller) + suffix});
    }
  }

  Outline o_;
  Edits edits_;
};

}  // namespace

Tokens edited(const Tokens& tokens, Edit edit) {
  std::ranges::sort(edit, {}, [](const Splice& splice) { return splice.span.begin; });
  Tokens result;
  std::size_t at = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; at < std::min(end, tokens.size()); ++at) result.push_back(tokens[at]);
  };
  for (const Splice& splice : edit) {
    if (splice.span.begin < at) continue;  // It lies in what has just gone.
    keep_until(splice.span.begin);
    result.insert(result.end(), splice.tokens.begin(), splice.tokens.end());
    at = std::max(at, splice.span.end);
  }
  keep_until(tokens.size());
  return result;
}

void add_removals(const std::vector<Span>& neighbours, std::vector<Edit>& edits) {
  for (std::size_t run = neighbours.size(); run != 0; run = run == 1 ? 0 : (run + 1) / 2) {
    for (std::size_t end = neighbours.size(); end != 0; end -= std::min(end, run))
      edits.push_back({{{neighbours[end - std::min(end, run)].begin, neighbours[end - 1].end}}});
  }
}

Edits find_edits(const Tokens& tokens) { return Finder(tokens).find(); }

}  // namespace crosskern::conformance::shrink
