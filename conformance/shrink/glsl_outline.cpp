#include "conformance/shrink/glsl_outline.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace crosskern::conformance::shrink {
namespace {

/// Deeper nesting is left as it is until the code around it has gone.
constexpr unsigned most_depth = 200;

/// Higher binds more tightly, and 0 is no binary operator.
int precedence(std::string_view sign) {
  static const std::map<std::string_view, int> table{
      {",", 1},   {"=", 2},   {"+=", 2},  {"-=", 2},  {"*=", 2},  {"/=", 2}, {"%=", 2}, {"&=", 2},
      {"|=", 2},  {"^=", 2},  {"<<=", 2}, {">>=", 2}, {"?", 3},   {"||", 4}, {"^^", 5}, {"&&", 6},
      {"|", 7},   {"^", 8},   {"&", 9},   {"==", 10}, {"!=", 10}, {"<", 11}, {">", 11}, {"<=", 11},
      {">=", 11}, {"<<", 12}, {">>", 12}, {"+", 13},  {"-", 13},  {"*", 14}, {"/", 14}, {"%", 14}};
  const auto found = table.find(sign);
  return found == table.end() ? 0 : found->second;
}

std::string directive_name(std::string_view token) {
  const Tokens words = is_directive(token) ? split_glsl(token.substr(1)) : Tokens();
  return words.empty() ? "" : words[0];
}

class Parser {
 public:
  explicit Parser(Outline& outline) : o_(outline) {}

  void list(Span span) {
    const std::size_t index = o_.lists.size();
    o_.lists.emplace_back();
    for (std::size_t at = span.begin; at < span.end;) {
      const std::size_t end = std::min(statement(at, span.end), span.end);
      o_.lists[index].push_back({at, end});
      at = end;
    }
  }

 private:
  struct Deeper {
    explicit Deeper(unsigned& counter) : depth(++counter) {}
    ~Deeper() { --depth; }
    unsigned& depth;
  };

  /// Returns its end.
  std::size_t statement(std::size_t at, std::size_t limit) {
    const Deeper deeper(depth_);
    const std::string_view word = o_.at(at);
    if (depth_ > most_depth || at >= limit) return limit;
    if (is_directive(word)) return conditional(at);
    if (is_comment(word) || word == ";") return at + 1;
    if (word == "[" && o_.at(at + 1) == "[") return o_.after(at);
    if (word == "{") {
      const Span inside{at + 1, std::max(o_.after(at) - 1, at + 1)};
      o_.compounds.push_back({{at, o_.after(at)}, {inside}});
      list(inside);
      return o_.after(at);
    }
    if (word == "case" || word == "default") {
      while (at < limit && o_.at(at) != ":") at = o_.after(at);
      return at + 1;
    }
    if (word == "do" || ((word == "if" || word == "for" || word == "while" || word == "switch") &&
                         o_.at(at + 1) == "("))
      return control(at, limit);
    return simple(at, limit);
  }

  /// `#if` to `#endif` is one statement, with a body for each of its branches.
  std::size_t conditional(std::size_t at) {
    const std::size_t end = o_.after(at);
    Outline::Compound compound{{at, end}};
    for (std::size_t i = at + 1, begin = i; i < end; i = o_.after(i)) {
      if (i + 1 != end && !directive_name(o_.at(i)).starts_with("el")) continue;
      compound.bodies.push_back({begin, i});
      list(compound.bodies.back());
      begin = i + 1;
    }
    if (!compound.bodies.empty()) o_.compounds.push_back(std::move(compound));
    return end;
  }

  std::size_t control(std::size_t at, std::size_t limit) {
    const std::string_view word = o_.at(at);
    const std::size_t index = o_.compounds.size();
    o_.compounds.push_back({{at, at}});
    std::size_t end = word == "do" ? at + 1 : o_.after(at + 1);
    const auto body = [&] {
      const std::size_t begin = end;
      end = std::min(statement(begin, limit), limit);
      const bool has_braces = o_.at(begin) == "{" && end > begin + 1;
      o_.compounds[index].bodies.push_back(has_braces ? Span{begin + 1, end - 1}
                                                      : Span{std::min(begin, end), end});
    };
    if (word == "for") {
      const std::vector<Span> parts = o_.items(at + 1, ";");
      for (const Span& part : parts) simple(part.begin, part.end);
      if (parts.size() > 1) o_.compounds[index].start = {parts[0].begin, parts[0].end + 1};
    } else if (word != "do") {
      expression(at + 2, 1);
    }
    body();
    if (word == "if" && o_.at(end) == "else") {
      const std::size_t otherwise = end++;
      body();
      o_.compounds.push_back({{otherwise, end}, {{end, end}}});
    } else if (word == "do" && o_.at(end) == "while") {
      expression(end + 2, 1);
      end = o_.after(end + 1) + 1;
    }
    end = std::min(end, limit);
    o_.compounds[index].span.end = end;
    return end;
  }

  /// A declaration, a function, or an expression and its semicolon.
  std::size_t simple(std::size_t begin, std::size_t limit) {
    std::size_t end = begin;
    std::size_t last = begin;
    std::optional<std::size_t> equals;
    bool declares = false;
    for (; end < limit && o_.at(end) != ";" && !is_directive(o_.at(end));
         last = end, end = o_.after(end)) {
      if (o_.at(end) == "{" && o_.at(last) == "(" && !equals) {
        const Span body{end + 1, std::max(o_.after(end) - 1, end + 1)};
        o_.functions.push_back({{begin, o_.after(end)}, last - 1, body});
        list(body);
        return o_.after(end);
      }
      if (o_.at(end) == "{" && !equals) o_.member_lists.push_back(end);
      if (o_.at(end) == "=" && !equals) equals = end;
      const bool follows_type =
          end != begin && o_.at(last) != "return" && (is_name(o_.at(last)) || o_.at(last) == "[");
      declares = declares || (!equals && follows_type && is_name(o_.at(end)));
    }
    if (declares && equals) {
      expression(*equals + 1, 2);
      o_.variables.push_back({{begin, end + 1}, *equals - 1, limit});
    } else if (!declares && end != begin) {
      expression(o_.at(begin) == "return" ? begin + 1 : begin, 1);
    }
    return o_.at(end) == ";" ? end + 1 : std::max(end, begin + 1);
  }

  using Index = std::optional<std::size_t>;

  Index node(std::size_t begin, std::size_t end, const std::vector<Index>& operands) {
    Outline::Expression made{{begin, std::min(end, o_.tokens.size())}};
    for (const Index& operand : operands) {
      if (operand) made.operands.push_back(*operand);
    }
    o_.expressions.push_back(std::move(made));
    return o_.expressions.size() - 1;
  }

  [[nodiscard]] std::size_t end_of(Index index) const { return o_.expressions[*index].span.end; }

  Index expression(std::size_t at, int least) {
    Index left = operand(at);
    while (left) {
      const std::string_view sign = o_.at(end_of(left));
      const int level = precedence(sign);
      if (level < least) break;
      const Index middle = sign == "?" ? expression(end_of(left) + 1, 1) : Index();
      const bool leans_right = level == 2 || level == 3;
      const Index right =
          expression(end_of(middle ? middle : left) + 1, leans_right ? 2 : level + 1);
      if (!right) break;
      left = node(at, end_of(right), {left, middle, right});
    }
    return left;
  }

  Index operand(std::size_t at) {
    const Deeper deeper(depth_);
    const std::string_view word = o_.at(at);
    if (depth_ > most_depth) return {};
    if (word == "-" || word == "+" || word == "!" || word == "~" || word == "++" || word == "--") {
      const Index inner = operand(at + 1);
      return inner ? node(at, end_of(inner), {inner}) : inner;
    }
    if (word != "(" && !is_name(word) && !starts_with_number(word)) return {};
    std::size_t open = at + 1;
    while (o_.at(open) == "[") open = o_.after(open);
    Index made;
    if (word == "(") {
      made = node(at, o_.after(at), {expression(at + 1, 1)});
    } else if (o_.at(open) == "(") {
      std::vector<Index> arguments;
      for (const Span& item : o_.items(open)) arguments.push_back(expression(item.begin, 2));
      made = node(at, o_.after(open), arguments);
    } else {
      made = node(at, at + 1, {});
    }
    for (;;) {
      const std::size_t next = end_of(made);
      if (o_.at(next) == "[") {
        made = node(at, o_.after(next), {made, expression(next + 1, 1)});
      } else if (o_.at(next) == ".") {
        made = node(at, o_.at(next + 2) == "(" ? o_.after(next + 2) : next + 2, {made});
      } else if (o_.at(next) == "++" || o_.at(next) == "--") {
        made = node(at, next + 1, {made});
      } else {
        return made;
      }
    }
  }

  Outline& o_;
  unsigned depth_ = 0;
};

}  // namespace

Outline::Outline(const Tokens& text) : tokens(text), ends(text.size()) {
  std::vector<std::size_t> brackets;
  std::vector<std::size_t> conditions;
  const auto close = [&](std::vector<std::size_t>& open, std::size_t i) {
    if (open.empty()) return;
    ends[open.back()] = i + 1;
    open.pop_back();
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string& token = tokens[i];
    const std::string directive = directive_name(token);
    ends[i] = i + 1;
    if (token == "(" || token == "[" || token == "{") brackets.push_back(i);
    if (token == ")" || token == "]" || token == "}") close(brackets, i);
    if (directive.starts_with("if")) conditions.push_back(i);
    if (directive == "endif") close(conditions, i);
  }
  Parser(*this).list({0, tokens.size()});
}

std::vector<Span> Outline::items(std::size_t open, std::string_view separator) const {
  std::vector<Span> found;
  const std::size_t close = after(open) - 1;
  std::size_t begin = open + 1;
  for (std::size_t i = begin; i < close; i = after(i)) {
    if (at(i) != separator) continue;
    found.push_back({begin, i});
    begin = i + 1;
  }
  if (begin < close) found.push_back({begin, close});
  return found;
}

}  // namespace crosskern::conformance::shrink
