// Symptom: glslang works out a constant where code first uses it. For one that chooses between
// specialization constants, it then writes branches outside any function, or drops them with dead
// code. So functions name each such constant first. complete_constant_expressions() does the rest.
#include "frontend/repairs/repairs.hpp"

namespace crosskern::detail {

void use_choosing_constants(TokenList& tokens) {
  std::set<std::string_view> specialized{"gl_WorkGroupSize"};
  std::string uses;
  bool has_id = false;
  std::size_t name = 0;  // The last one outside brackets.
  for (std::size_t at = 0; at < tokens.size(); at = tokens.after(at)) {
    const bool starts_body = tokens[at] == "{" && (tokens[at - 1] == ")" || tokens[at - 1] == "]");
    if (starts_body && !uses.empty()) tokens.replace(at, "{" + uses);
    if (support::is_name(tokens[at])) name = at;
    for (std::size_t inner = at; tokens[at - 1] == "layout" && inner < tokens.after(at); ++inner)
      has_id = has_id || tokens[inner] == "constant_id";
    if (tokens[at] == ";") has_id = false;
    if (tokens[at] != "=" || !is_assignment(tokens, at)) continue;

    std::size_t end = at;
    while (end < tokens.size() && tokens[end] != ";" && tokens[end] != ",") end = tokens.after(end);
    bool chooses = false;
    bool depends = has_id;
    for (std::size_t i = at; i < end; ++i) {
      const std::string_view token = tokens[i];
      chooses = chooses || token == "?" || token == "[" ||
                ((token == "&" || token == "|") && tokens[i + 1] == token);
      depends = depends || specialized.contains(token);
    }
    if (depends) specialized.insert(tokens[name]);
    if (depends && chooses) uses += tokens.spelling(name) + ";";
  }
}

}  // namespace crosskern::detail
