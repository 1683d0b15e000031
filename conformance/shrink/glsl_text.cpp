#include "conformance/shrink/glsl_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "conformance/case/inputs.hpp"
#include "support/file.hpp"
#include "support/preamble.hpp"
#include "support/text.hpp"

namespace crosskern::conformance::shrink {
namespace {

namespace fs = std::filesystem;
constexpr auto npos = std::string_view::npos;

// An operator of several signs is one token here.
std::size_t token_length(std::string_view text) {
  for (const std::string_view sign :
       {"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^",
        "++",  "--",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}) {
    if (text.starts_with(sign)) return sign.size();
  }
  return support::token_length(text);
}

/// Takes a directive from the front of the text, without its comments.
std::string take_directive(std::string_view& text) {
  std::string line;
  while (!text.empty() && text[0] != '\n' && !text.starts_with("//")) {
    const bool is_remark = text.starts_with("/*");
    const std::size_t size =
        is_remark ? std::min(text.find("*/", 2), text.size()) + 2 : token_length(text);
    line += is_remark ? " " : text.substr(0, size);
    text.remove_prefix(std::min(size, text.size()));
  }
  return line.erase(line.find_last_not_of(" \t") + 1);
}

/// The words after the `#`.
Tokens words_of(std::string_view directive) { return split_glsl(directive.substr(1)); }

bool ends_operand(const std::string& token) {
  return token == ")" || token == "]" || starts_with_number(token) ||
         (is_name(token) && token != "return" && token != "case");
}

bool has_space_before(const Tokens& tokens, std::size_t at) {
  static const std::set<std::string_view> keywords{"if",     "for",  "while", "switch",
                                                   "return", "case", "else"};
  const std::string& token = tokens[at];
  const std::string& before = tokens[at - 1];
  if (token == ";" || token == "," || token == ")" || token == "]" || token == ".") return false;
  if (before == "(" || before == "[" || before == "." || before == "!" || before == "~")
    return false;
  if (token == "(" || token == "[" || token == "++" || token == "--")
    return !ends_operand(before) || keywords.contains(before);
  const bool is_prefix =
      at < 2 || !(ends_operand(tokens[at - 2]) || tokens[at - 2] == "++" || tokens[at - 2] == "--");
  return !(is_prefix && (before == "-" || before == "++" || before == "--") && token != "-");
}

class Includer {
 public:
  explicit Includer(const CompileOptions& options) : options_(options) {}

  void add(const Source& source, Tokens& all) {
    const fs::path own = resolved(source.name);
    open_.insert(own);
    for (std::string& token : split_glsl(source.text)) {
      const Tokens words = is_directive(token) ? words_of(token) : Tokens();
      if (words == Tokens{"pragma", "once"}) {
        finished_.insert(own);
      } else if (!words.empty() && words[0] == "include") {
        include(token, source, all);
      } else if (words.empty() || words[0] != "line") {
        all.push_back(std::move(token));
      }
    }
    open_.erase(own);
  }

 private:
  /// One that is not found may lie in code that is switched off, so it stays.
  void include(const std::string& directive, const Source& includer, Tokens& all) {
    const std::size_t open = directive.find_first_of("\"<");
    const std::string name = directive.substr(open + 1, directive.size() - open - 2);
    if (options_.includes.contains(name)) return add_once({options_.includes.at(name), name}, all);
    std::vector<fs::path> folders = options_.include_dirs;
    if (open != npos && directive[open] == '"')
      folders.insert(folders.begin(), fs::path(includer.name).parent_path());
    for (const fs::path& folder : folders) {
      if (std::error_code ignored; fs::is_regular_file(folder / name, ignored))
        return add_once({support::read_text(folder / name), (folder / name).string()}, all);
    }
    all.push_back(directive);
  }

  void add_once(const Source& source, Tokens& all) {
    const fs::path path = resolved(source.name);
    if (!open_.contains(path) && !finished_.contains(path)) add(source, all);
  }

  const CompileOptions& options_;
  std::set<fs::path> open_;
  std::set<fs::path> finished_;
};

}  // namespace

Tokens split_glsl(std::string_view given) {
  std::string joined(given);
  support::replace_all(joined, "\\\n", "");
  std::string_view text = joined;
  Tokens tokens;
  while (!text.empty()) {
    std::size_t size = 1;
    if (text[0] == '#') {
      tokens.push_back(take_directive(text));
      continue;
    }
    if (text.starts_with("//")) {
      size = text.find('\n');
      if (support::contains(text.substr(0, size), "crosskern: allow"))
        tokens.emplace_back(text.substr(0, size));
    } else if (text.starts_with("/*")) {
      size = std::min(text.find("*/", 2), text.size()) + 2;
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      size = token_length(text);
      tokens.emplace_back(text.substr(0, size));
    }
    text.remove_prefix(std::min(size, text.size()));
  }
  return tokens;
}

std::string join_glsl(const Tokens& tokens) {
  std::string text;
  std::size_t depth = 0;     // Of the braces around code.
  std::size_t brackets = 0;  // Those of structs, blocks and initializers count here.
  std::size_t questions = 0;
  const auto end_line = [&] {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
  };
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string& token = tokens[at];
    const std::string_view before = at == 0 ? std::string_view() : tokens[at - 1];
    const std::string_view next = at + 1 == tokens.size() ? std::string_view() : tokens[at + 1];
    if (is_directive(token)) {
      end_line();
      text += token + '\n';
      continue;
    }
    const bool opens = token == "{" && brackets == 0 && before != "=" &&
                       (!is_name(before) || before == "else" || before == "do");
    const bool closes = token == "}" && brackets == 0;
    const bool is_label = token == ":" && questions == 0;
    if (closes) {
      end_line();
      depth -= depth != 0 ? 1 : 0;
    }
    if (text.empty() || text.ends_with('\n')) {
      text.append(2 * depth, ' ');
    } else if (!is_label && has_space_before(tokens, at)) {
      text += ' ';
    }
    text += token;
    if (opens) {
      ++depth;
    } else if (token == "(" || token == "{") {
      ++brackets;
    } else if (brackets != 0 && (token == ")" || token == "}")) {
      --brackets;
    } else if (token == "?" || (token == ":" && !is_label)) {
      token == "?" ? ++questions : --questions;
    }
    const bool ends = opens || (closes && next != "else") ||
                      (brackets == 0 && (token == ";" || (is_label && next != "{")));
    if (is_comment(token) || (ends && !is_comment(next))) end_line();
  }
  end_line();
  return text;
}

std::string self_contained(const Source& unit, const CompileOptions& options) {
  std::string head;
  for (const auto& [name, value] : options.defines)
    head += fmt::format("#define {} {}\n", name, value);
  Tokens added;
  Tokens tokens;
  Includer includer(options);
  const Source preamble = support::preamble_of(options);
  includer.add({head + preamble.text, preamble.name}, added);
  includer.add(unit, tokens);
  const auto is_version = [](const std::string& token) {
    return is_directive(token) && support::contains(token, "version") &&
           words_of(token)[0] == "version";
  };
  const auto version = std::ranges::find_if(tokens, is_version);
  tokens.insert(version == tokens.end() ? tokens.begin() : version + 1, added.begin(), added.end());
  return join_glsl(tokens);
}

}  // namespace crosskern::conformance::shrink
