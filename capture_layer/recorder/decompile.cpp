#include "capture_layer/recorder/decompile.hpp"

#include <algorithm>
#include <crosskern/error.hpp>
#include <ranges>
#include <spirv_cross/spirv_glsl.hpp>

#include "spirv/tools.hpp"
#include "support/guarded.hpp"
#include "support/text.hpp"

namespace crosskern::capture {
namespace {

using spirv::Instruction;

constexpr std::string_view notice =
    " Decompiled to be read. The case runs the module beside it, which this does not change.\n";
constexpr char mark = '\x01';
constexpr std::size_t header_words = 5;

/// The lines at which the text stood before and after an instruction was written.
struct Span {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};
using Spans = std::unordered_map<const Instruction*, Span>;

// Line directives would change the form of loops, so this puts marks around each instruction's text
// instead. A mark holds the position of the instruction's operands in the module.
class MarkingCompiler : public spirv_cross::CompilerGLSL {
 public:
  explicit MarkingCompiler(const spirv::Words& words) : CompilerGLSL(words) {
    options.version = 460;
    options.vulkan_semantics = true;
    options.enable_row_major_load_workaround = false;
  }

 protected:
  void emit_instruction(const spirv_cross::Instruction& instruction) override {
    const std::string text = mark + std::to_string(instruction.offset) + mark;
    buffer << text;
    CompilerGLSL::emit_instruction(instruction);
    buffer << text;
  }
  // A hint such as "unroll" would take the line that its loop should have.
  void emit_block_hints(const spirv_cross::SPIRBlock& /*block*/) override {}
};

std::string write_glsl(const spirv::Module& module, Spans& spans) {
  std::vector<const Instruction*> origins;
  const spirv::Words words = module.write(false, &origins);
  std::unordered_map<std::size_t, const Instruction*> by_position;
  std::size_t position = header_words;
  for (const Instruction* origin : origins) {
    by_position[position + 1] = origin;
    position += words[position] >> 16U;
  }
  std::string marked;
  support::run_guarded(module.name, [&] { marked = MarkingCompiler(words).compile(); });
  if (support::contains(marked, "// unimplemented")) throw spirv_cross::CompilerError("too new");

  std::string text = "//" + std::string(notice);
  std::uint32_t line = 2;
  bool is_mark = false;
  for (const std::string_view part : support::split(marked, mark)) {
    if (std::exchange(is_mark, !is_mark)) {
      Span& span = spans[by_position[std::stoul(std::string(part))]];
      if (span.end == 0) (span.first == 0 ? span.first : span.end) = line;
    } else {
      text += part;
      line += static_cast<std::uint32_t>(std::ranges::count(part, '\n'));
    }
  }
  return text;
}

void place_function(spirv::Function& function, const Spans& spans, spirv::Id file) {
  // What has no text of its own, such as a branch, belongs to the statement that comes next.
  std::vector<Instruction*> code;
  std::uint32_t next = 0;
  for (spirv::Block& block : function.blocks) {
    const auto first =
        std::ranges::find_if(block.code, [&](auto& in) { return spans.contains(&in); });
    if (first != block.code.end()) next = spans.at(&*first).first;
    for (Instruction& in : block.code) {
      const auto span = spans.find(&in);
      in.place = {file, span != spans.end() ? span->second.first : next};
      if (span != spans.end()) next = span->second.end;
      code.push_back(&in);
    }
  }
  // An expression is written where it is first used.
  std::unordered_map<spirv::Id, std::uint32_t> used_at;
  for (Instruction* in : std::views::reverse(code)) {
    const auto span = spans.find(in);
    const bool is_expression = span != spans.end() && span->second.first == span->second.end;
    if (is_expression && used_at.contains(in->result)) in->place.line = used_at.at(in->result);
    if (in->place.line == 0) in->place = {};
    if (in->op == spv::OpPhi || in->place.line == 0) continue;
    for (const std::uint16_t index : in->ids) used_at[(*in)[index]] = in->place.line;
  }
}

std::string write_assembly(spirv::Module& module, spirv::Id file) {
  std::vector<const Instruction*> origins;
  const std::string listing = spirv::disassemble(module.write(false, &origins));
  // Counting from the end leaves out the header's comments, and line ends inside strings.
  auto line = static_cast<std::uint32_t>(1 + std::ranges::count(listing, '\n'));
  std::unordered_map<const Instruction*, std::uint32_t> lines;
  for (const Instruction* origin : std::views::reverse(origins)) lines[origin] = line--;
  module.edit_each_instruction([&](Instruction& in) { in.place = {file, lines.at(&in)}; });
  return ";" + std::string(notice) + listing;
}

}  // namespace

Decompiled decompile(spirv::Module& module) {
  const spirv::Id file = module.fresh();
  Decompiled result{module.name + ".glsl"};
  try {
    Spans spans;
    result.text = write_glsl(module, spans);
    for (spirv::Function& function : module.functions) place_function(function, spans, file);
  } catch (const std::runtime_error&) {
    result = {module.name + ".spvasm", write_assembly(module, file)};
  }
  module.strings[file] = result.file;
  return result;
}

}  // namespace crosskern::capture
