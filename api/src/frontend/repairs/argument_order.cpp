// Symptom: in f(i, i++), glslang reads the first `i` only after it has evaluated every argument.
// GLSL evaluates them from left to right (4.60, section 6.1.1).
//
// The module does not show where one argument ends and the next begins. So a function that has
// such a call gets a constant parameter after each of its own, which glslang does evaluate in its
// turn. In the module, each late read then moves up to its mark, and the marks are removed.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "frontend/repairs/repairs.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using Names = std::set<std::string_view>;

constexpr std::string_view mark = "crosskern_argument_end";

bool may_write(const TokenList& tokens, std::size_t at, const Names& functions) {
  const std::string_view token = tokens[at];
  if (is_assignment(tokens, at)) return true;
  static const std::array parts{"tomic",     "arrier",     "Store", "Load", "Extended",
                                "uaddCarry", "usubBorrow", "modf",  "frexp"};
  return tokens[at + 1] == "(" &&
         (functions.contains(token) || std::ranges::any_of(parts, [&](const char* part) {
            return support::contains(token, part);
          }));
}

bool is_call_of(const Names& names, const TokenList& tokens, std::size_t at) {
  return names.contains(tokens[at]) && tokens[at + 1] == "(" && tokens[at - 1] != ".";
}

// Gives each call a line whose number is the index of its name, plus one.
std::string number_calls(TokenList tokens, const Names& functions) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (!is_call_of(functions, tokens, at)) continue;
    for (const std::size_t end : {at, tokens.after(at + 1) - 1})
      tokens.insert_before(end, fmt::format("\n#line {}\n", at + 1));
  }
  return tokens.text();
}

// A shader may overload a built-in, and only the types tell which of the two a call means. The tree
// of number_calls() has a line such as "0:17  Function Call: min(" for each that is no built-in.
std::set<std::size_t> find_own_calls(std::string_view tree) {
  std::set<std::size_t> calls;
  for (const std::string_view line : support::split(tree, '\n')) {
    if (!support::contains(line, " Function Call: ")) continue;
    std::size_t number = 0;
    std::from_chars(line.data() + line.find(':') + 1, line.data() + line.size(), number);
    calls.insert(number - 1);
  }
  return calls;
}

void add_marks(TokenList& tokens, const Names& wanted, std::string_view tree) {
  const std::set<std::size_t> declarations = find_function_declarations(tokens);
  const std::set<std::size_t> own_calls = find_own_calls(tree);
  bool used = false;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (!is_call_of(wanted, tokens, at) || tokens[at + 2] == ")" || tokens[at + 2] == "void")
      continue;
    // Of f(x).length(), only the number is in the tree.
    const bool is_measured = tokens[tokens.after(at + 1) + 1] == "length";
    if (!declarations.contains(at) && !own_calls.contains(at) && !is_measured) continue;
    used = true;
    for (const std::size_t end : argument_ends(tokens, at)) {
      tokens.insert_before(end, declarations.contains(at)
                                    ? fmt::format(", const highp int {}_{}", mark, end)
                                    : fmt::format(", {}", mark));
    }
  }
  if (used) tokens.insert_before(0, fmt::format("highp int {}; ", mark));
}

class ReadMover {
 public:
  ReadMover(const Module& module, spirv::Function& function)
      : module_(module), function_(function) {}

  void run() {
    std::set<Id> marks;
    std::map<Id, std::vector<Instruction>> moved;  // By the mark that they go to.
    for (spirv::Block& block : function_.blocks) {
      std::vector<Instruction> code;
      for (Instruction& in : block.code) {
        if (spirv::is_access_chain(in.op)) roots_[in.result] = root(in[0]);
        if (in.op == spv::OpLoad && module_.name_of(in[0]) == mark) marks.insert(in.result);
        if (in.op == spv::OpFunctionCall && marks.contains(in.operands.back()))
          take_reads(code, in, moved);
        code.push_back(std::move(in));
      }
      block.code = std::move(code);
    }
    for (spirv::Block& block : function_.blocks) {
      std::vector<Instruction> code;
      for (Instruction& in : block.code) {
        if (marks.contains(in.result)) {
          std::ranges::move(moved[in.result], std::back_inserter(code));
        } else {
          code.push_back(std::move(in));
        }
      }
      block.code = std::move(code);
    }
  }

 private:
  Id root(Id pointer) const { return roots_.contains(pointer) ? roots_.at(pointer) : pointer; }

  // Between the last mark and the call, glslang copies each argument in turn to a variable.
  void take_reads(std::vector<Instruction>& code, Instruction& call,
                  std::map<Id, std::vector<Instruction>>& moved) {
    const auto first =
        std::ranges::find(code.rbegin(), code.rend(), call.operands.back(), &Instruction::result)
            .base();
    auto next = first;
    spirv::Words operands{call[0]};
    for (std::size_t i = 1; i < call.operands.size(); i += 2) {
      operands.push_back(call[i]);
      auto end = next;
      for (auto each = next; each != code.end(); ++each) {
        if (each->op == spv::OpStore && root((*each)[0]) == call[i]) end = each + 1;
      }
      moved[call[i + 1]].assign(next, end);
      next = end;
    }
    code.erase(first, next);
    call.operands = std::move(operands);
  }

  const Module& module_;
  spirv::Function& function_;
  std::map<Id, Id> roots_;
};

}  // namespace

void mark_argument_ends(std::span<TokenList> units, const Parser& parse) {
  Names functions;
  for (const TokenList& tokens : units) {
    for (const std::size_t at : find_function_declarations(tokens)) functions.insert(tokens[at]);
  }
  Names wanted;
  for (const TokenList& tokens : units) {
    for (std::size_t call = 0; call < tokens.size(); ++call) {
      if (!is_call_of(functions, tokens, call) || wanted.contains(tokens[call])) continue;
      const std::vector<std::size_t> ends = argument_ends(tokens, call);
      for (std::size_t at = ends.front(); at < ends.back(); ++at) {
        if (may_write(tokens, at, functions)) wanted.insert(tokens[call]);
      }
    }
  }
  if (wanted.empty()) return;
  std::vector<std::string> numbered;
  for (const TokenList& tokens : units) numbered.push_back(number_calls(tokens, functions));
  // If that fails, the units do not compile without marks either, and the errors are the shader's.
  const std::vector<std::string> trees = parse(numbered);
  for (std::size_t i = 0; i < trees.size(); ++i) add_marks(units[i], wanted, trees[i]);
}

void read_arguments_in_order(Module& module) {
  std::set<Id> variables;
  for (const Instruction& global : module.globals()) {
    if (module.name_of(global.result) == mark) variables.insert(global.result);
  }
  if (variables.empty()) return;
  for (spirv::Function& function : module.functions) {
    ReadMover(module, function).run();
    const auto is_mark = [&](const Instruction& in) {
      return module.name_of(in.result).starts_with(mark);
    };
    if (std::erase_if(function.parameters, is_mark) == 0) continue;
    spirv::Words types{function.head.type};
    for (const Instruction& parameter : function.parameters) types.push_back(parameter.type);
    function.head.operands[1] = module.intern(spv::OpTypeFunction, 0, types);
  }
  module.remove_globals(variables);
}

}  // namespace crosskern::detail
