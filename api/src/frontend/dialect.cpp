#include "frontend/dialect.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <utility>

#include "frontend/tokens.hpp"
#include "support/fail.hpp"
#include "support/preamble.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

// glslang is given a later version than some shaders declare, and its __VERSION__ says that one.
constexpr std::string_view version_macro = "crosskern_version";

// A #pragma, which outlasts preprocessing.
constexpr std::string_view end_of_preamble = "crosskern_end_of_preamble";

constexpr char hidden_backslash = '\1';
constexpr char hidden_quote = '\2';

void blank(std::string& text, std::string_view part) {
  const auto first = text.begin() + (part.data() - text.data());
  std::replace_if(
      first, first + std::ssize(part), [](char c) { return c != '\n'; }, ' ');
}

struct Version {
  int declared = 460;
  std::string used = "460";
};

// Blanks the #version line. glslang has compute shaders and
// debugPrintfEXT from version 450, which takes what the earlier ones do.
std::optional<Version> take_version(std::string& text, const Source& source) {
  Tokens tokens(text);
  const std::string_view hash = tokens.next();
  if (hash != "#" || tokens.next() != "version") return std::nullopt;
  const std::string_view digits = tokens.next();
  const std::string_view after = tokens.next();
  const bool has_profile = after == "es" || after == "core" || after == "compatibility";
  int number = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), number);
  static const std::set desktop{110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460};
  const bool is_es = after == "es";
  if (parsed.ptr != digits.end() ||
      (is_es ? number != 310 && number != 320 : !desktop.contains(number))) {
    support::fail(Errc::invalid_shader,
                  "{}:{}: '#version {}{}' has no compute shaders; use 430 to 460, 310 es or 320 es",
                  source.name, source.first_line + std::count(text.c_str(), hash.data(), '\n'),
                  digits, is_es ? " es" : "");
  }
  blank(text, {hash.begin(), has_profile ? after.end() : digits.end()});
  return Version{number,
                 is_es ? fmt::format("{} es", number) : std::to_string(std::max(number, 450))};
}

void require_name(std::string_view name, std::string_view what) {
  if (!is_name(name)) {
    support::fail(Errc::invalid_argument, "'{}' is not a valid name for {}", name, what);
  }
}

std::string definitions(const CompileOptions& options) {
  std::string text;
  for (const auto& [name, value] : options.defines) {
    require_name(name.substr(0, name.find('(')), "a macro");
    std::string body = value;
    support::replace_all(body, "\n", " ");
    text += fmt::format("#define {} {}\n", name, body);
  }
  return text;
}

bool mentions(std::string_view text, std::string_view word) {
  Tokens tokens(text);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == word) return true;
  }
  return false;
}

// The names in each `layout(...)`, in lower case, as glslang takes them.
std::set<std::string> find_layout_qualifiers(std::string_view text) {
  std::set<std::string> names;
  const TokenList tokens(text);
  for (std::size_t at = 0; at < tokens.size(); at = tokens.after(at)) {
    if (tokens[at] != "layout") continue;
    for (std::size_t each = at + 2; each < tokens.after(at + 1); each = tokens.after(each)) {
      if (each != at + 2 && tokens[each - 1] != ",") continue;
      std::string name(tokens[each]);
      for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      names.insert(name);
    }
  }
  return names;
}

// Mesa lets a buffer block's member say `shared`, to no effect.
void drop_shared_members(std::string& text) {
  Tokens tokens(text);
  std::array<std::string_view, 2> before;
  bool in_block = false;
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    in_block = token == "{" ? before[0] == "buffer" : in_block && token != "}";
    if (in_block && token == "shared") blank(text, token);
    before = {before[1], token};
  }
}

// The text with each token replaced by what `edit` makes of it.
template <class Edit>
std::string edit_tokens(std::string_view text, const Edit& edit) {
  std::string result;
  const char* copied = text.data();
  Tokens tokens(text);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    result.append(copied, token.data()).append(edit(token));
    copied = token.data() + token.size();
  }
  return result.append(copied, text.data() + text.size());
}

// A top-level statement that declares loose uniforms.
struct Declaration {
  std::vector<std::string_view> qualifiers;  // `uniform`, and the tokens of `layout(...)`.
  std::vector<std::string_view> names;
  std::vector<std::string_view> initialized;
};

std::vector<Declaration> find_loose_uniforms(std::string_view text) {
  std::vector<Declaration> found;
  Declaration current;
  Tokens tokens(text);
  std::string_view word;
  int depth = 0;
  bool in_layout = false;
  bool in_value = false;
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token == "#") {
      tokens.skip_line();
      continue;
    }
    in_layout = in_layout || (depth == 0 && token == "layout");
    if (in_layout || (depth == 0 && token == "uniform")) current.qualifiers.push_back(token);
    depth += int{support::contains("([{", token)} - int{support::contains(")]}", token)};
    if (depth > 0) continue;
    if (token == ")") in_layout = false;
    if (is_word(token[0])) word = token;
    if (!in_value && support::contains("=,;", token)) current.names.push_back(word);
    if (!in_value && token == "=") current.initialized.push_back(word);
    if (support::contains("=,;", token)) in_value = token == "=";
    if (token == ";") {
      if (std::ranges::count(current.qualifiers, "uniform") > 0) found.push_back(current);
      current = {};
    }
  }
  return found;
}

}  // namespace

std::string in_vulkan_terms(std::string text) {
  // The character after the first name keeps the float64 extension out.
  support::replace_all(text, "GL_NV_shader_atomic_float ", "GL_EXT_shader_atomic_float ");
  support::replace_all(text, "GL_NV_shader_atomic_float:", "GL_EXT_shader_atomic_float:");
  support::replace_all(text, "GL_INTEL_shader_atomic_float_minmax", "GL_EXT_shader_atomic_float2");
  return edit_tokens(text,
                     [](auto token) { return token == "__VERSION__" ? version_macro : token; });
}

std::string with_include_guard(const std::string& text, std::size_t file) {
  const std::string guard = fmt::format("crosskern_included_{}", file);
  std::array<std::string_view, 2> before;
  std::string guarded = text;
  bool found = false;
  Tokens tokens(text);
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (before[0] == "#" && before[1] == "pragma" && token == "once") {
      // From the end, so that an earlier replacement does not move this one.
      const auto rest = static_cast<std::size_t>(text.data() + text.size() - before[1].data());
      guarded.replace(guarded.size() - rest,
                      static_cast<std::size_t>(token.end() - before[1].begin()), "define " + guard);
      found = true;
    }
    before = {before[1], token};
  }
  return found ? fmt::format("#ifndef {}\n#line 1\n{}\n#endif\n", guard, guarded) : text;
}

std::string hide_escapes(std::string_view text) {
  std::string_view before;
  return edit_tokens(text, [&](std::string_view token) {
    std::string spelled(token);
    if (std::exchange(before, token) == "include" || !token.starts_with('"')) return spelled;
    for (auto at = spelled.find('\\'); at < spelled.size() - 1; at = spelled.find('\\', at + 2)) {
      if (spelled[at + 1] == '\n') continue;  // It continues the line.
      spelled[at] = hidden_backslash;
      if (spelled[at + 1] == '\\') spelled[at + 1] = hidden_backslash;
      if (spelled[at + 1] == '"') spelled[at + 1] = hidden_quote;
    }
    return spelled;
  });
}

void show_escapes(std::string& text) {
  std::ranges::replace(text, hidden_backslash, '\\');
  std::ranges::replace(text, hidden_quote, '"');
}

std::vector<Unit> make_units(const std::vector<Source>& sources, const CompileOptions& options,
                             bool rename_sampler) {
  require_name(options.entry, "an entry point");
  const bool other_entry = options.entry != "main";
  bool has_main = !other_entry;
  std::vector<Unit> units;
  for (const Source& source : sources) {
    std::string text = in_vulkan_terms(source.text);
    drop_shared_members(text);
    const bool counter_ops = support::contains(text, "GL_ARB_shader_atomic_counter_ops");
    // A host that pastes its own text in front may keep the #version line there.
    Source preamble = support::preamble_of(options);
    preamble.text = in_vulkan_terms(preamble.text) + "\n";
    const Version hosts = take_version(preamble.text, preamble).value_or(Version{});
    auto [declared, version] = take_version(text, source).value_or(hosts);
    if (counter_ops && version == "450") version = "460";
    std::string head = fmt::format(
        "#version {}\n"
        "#extension GL_GOOGLE_include_directive : enable\n"
        "#extension GL_EXT_scalar_block_layout : enable\n"
        "#extension GL_EXT_debug_printf : enable\n"
        "#define crosskern_assert(holds) debugPrintfEXT(\"{}\", uint(bool(holds)))\n"
        "#define {} {}\n",
        version, assert_format, version_macro, declared);
    // For Vulkan, glslang has this extension's functions only under their names in version 460.
    for (const char* operation :
         {"Add", "Subtract", "Min", "Max", "And", "Or", "Xor", "Exchange", "CompSwap"}) {
      if (counter_ops)
        head += fmt::format("#define atomicCounter{0}ARB atomicCounter{0}\n", operation);
    }
    // OpenGL's extension brings atomicExchange, which Vulkan keeps in another.
    if (support::contains(source.text, "GL_INTEL_shader_atomic_float_minmax")) {
      head += "#extension GL_EXT_shader_atomic_float : enable\n";
    }
    if (rename_sampler) head += fmt::format("#define sampler {}sampler\n", renamed_prefix);
    if (other_entry) head += "#define main crosskern_unused_main\n";
    for (std::size_t axis = 0; options.group_size && axis < 3; ++axis) {
      if (const std::uint32_t side = (*options.group_size)[axis])
        head += fmt::format("layout(local_size_{} = {}) in;\n", "xyz"[axis], side);
    }
    std::string pasted = preamble.name == support::unnamed_preamble
                             ? preamble.text
                             : fmt::format("#include <{}>\n", preamble_include);
    if (!units.empty()) pasted += fmt::format("#pragma {}\n", end_of_preamble);
    Unit unit{{head + in_vulkan_terms(definitions(options)), pasted,
               fmt::format("#line {}\n{}\n", source.first_line, text)},
              {"<defines>", std::string(support::unnamed_preamble), source.name},
              source.name,
              preamble};
    if (!has_main && (mentions(text, options.entry) || &source == &sources.back())) {
      unit.texts.push_back(fmt::format("#undef main\nvoid main() {{ {}(); }}\n", options.entry));
      unit.names.emplace_back("<entry>");
      has_main = true;
    }
    units.push_back(std::move(unit));
  }
  return units;
}

std::array<std::uint32_t, 3> undeclared_sides(const std::vector<std::string>& texts,
                                              std::array<std::uint32_t, 3> sides) {
  std::set<std::string> qualifiers;
  for (const std::string& text : texts) qualifiers.merge(find_layout_qualifiers(text));
  const auto declares = [&](char axis, std::string_view suffix) {
    return qualifiers.contains(fmt::format("local_size_{}{}", axis, suffix));
  };
  const bool declares_any = std::ranges::any_of(std::string_view("xyz"), [&](char axis) {
    return declares(axis, "") || declares(axis, "_id");
  });
  for (std::size_t axis = 0; declares_any && axis < 3; ++axis) {
    if (declares("xyz"[axis], "") || !declares("xyz"[axis], "_id")) sides[axis] = 0;
  }
  return sides;
}

bool define_preamble_once(std::vector<std::string>& texts) {
  bool changed = false;
  for (std::string& text : texts) {
    const std::size_t end = text.find(end_of_preamble);
    if (end == std::string::npos) continue;
    TokenList tokens(std::string_view(text).substr(0, end));
    for (const std::size_t name : find_function_declarations(tokens)) {
      const std::size_t body = tokens.after(name + 1);
      if (tokens[body] != "{") continue;
      for (std::size_t at = body; at < tokens.after(body); ++at)
        tokens.replace(at, at == body ? ";" : "");
    }
    changed = changed || tokens.is_edited();
    text.replace(0, end, tokens.text());
  }
  return changed;
}

std::set<std::string> make_initialized_uniforms_global(std::vector<std::string>& texts) {
  std::set<std::string> names;
  for (const std::string& text : texts) {
    for (const Declaration& each : find_loose_uniforms(text)) {
      for (const std::string_view name : each.initialized) names.emplace(name);
    }
  }
  const auto is_initialized = [&](auto name) { return names.contains(std::string(name)); };
  for (std::string& text : texts) {
    for (const Declaration& each : find_loose_uniforms(text)) {
      if (!std::ranges::any_of(each.names, is_initialized)) continue;
      for (const std::string_view qualifier : each.qualifiers) blank(text, qualifier);
    }
  }
  return names;
}

}  // namespace crosskern::detail
