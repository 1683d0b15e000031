#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "spirv/module.hpp"
#include "spirv/newer.hpp"
#include "support/fail.hpp"

namespace crosskern::spirv {
namespace {

constexpr std::uint32_t largest_id = 1U << 22U;  // SPIR-V's universal limit.
constexpr std::uint32_t debug_source = 35;       // In NonSemantic.Shader.DebugInfo.100.
constexpr std::uint32_t debug_line = 103;

std::string text_at(const Instruction& instruction, std::size_t first) {
  const char* text = reinterpret_cast<const char*>(instruction.operands.data() + first);
  return {text, strnlen(text, (instruction.operands.size() - first) * 4)};
}

Words from(const Instruction& instruction, std::size_t first) {
  return {instruction.operands.begin() + static_cast<std::ptrdiff_t>(first),
          instruction.operands.end()};
}

Instruction convert(const spv_parsed_instruction_t& parsed) {
  Instruction instruction{static_cast<spv::Op>(parsed.opcode), parsed.type_id, parsed.result_id};
  const int skipped = 1 + int{parsed.type_id != 0} + int{parsed.result_id != 0};
  instruction.operands.assign(parsed.words + skipped, parsed.words + parsed.num_words);
  for (const spv_parsed_operand_t& operand : std::span(parsed.operands, parsed.num_operands)) {
    const bool is_id = operand.type == SPV_OPERAND_TYPE_ID ||
                       operand.type == SPV_OPERAND_TYPE_SCOPE_ID ||
                       operand.type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID;
    if (is_id) instruction.ids.push_back(static_cast<std::uint16_t>(operand.offset - skipped));
  }
  return instruction;
}

std::vector<Instruction> split_instructions(std::span<const std::uint32_t> words,
                                            std::string_view name) {
  std::vector<Instruction> instructions;
  const auto collect = [](void* list, const spv_parsed_instruction_t* parsed) {
    static_cast<std::vector<Instruction>*>(list)->push_back(convert(*parsed));
    return SPV_SUCCESS;
  };
  const std::unique_ptr<spv_context_t, void (*)(spv_context)> context(
      spvContextCreate(SPV_ENV_UNIVERSAL_1_6), spvContextDestroy);
  spv_diagnostic diagnostic = nullptr;
  const spv_result_t result = spvBinaryParse(context.get(), &instructions, words.data(),
                                             words.size(), nullptr, collect, &diagnostic);
  const std::string cause = diagnostic != nullptr ? diagnostic->error : "it cannot be parsed";
  spvDiagnosticDestroy(diagnostic);
  if (result != SPV_SUCCESS) {
    if (cause.starts_with("Invalid capability operand")) {
      support::fail(Errc::unsupported,
                    "{}: the SPIRV-Tools that crosskern was built with is too old for it: {}", name,
                    cause);
    }
    support::fail(Errc::invalid_shader, "{}: not valid SPIR-V: {}", name, cause);
  }
  return instructions;
}

}  // namespace

class Parser {
 public:
  Parser(Module& module, std::span<const std::uint32_t> lines) : module_(module), lines_(lines) {
    if (!lines.empty())
      text_file_ = module.strings.emplace(module.fresh(), module.name).first->first;
  }

  void add(Instruction instruction) {
    if (instruction.result >= module_.bound_) refuse("an id is over the module's bound");
    if (!has_own_lines_ && count_ < lines_.size()) place_ = {text_file_, lines_[count_]};
    ++count_;
    instruction.place = place_;
    if (instruction.type != 0) module_.types_[instruction.result] = instruction.type;
    if (!add_header(instruction) && !add_debug(instruction) && !add_decoration(instruction)) {
      add_code(std::move(instruction));
    }
  }

  void finish() {
    if (in_function_) refuse("the last function has no end");
    std::erase_if(module_.imports, [](const auto& set) { return is_dropped(set.second); });
    module_.extensions.erase("SPV_KHR_relaxed_extended_instruction");
    module_.extensions.erase("SPV_GOOGLE_hlsl_functionality1");
    module_.extensions.erase("SPV_GOOGLE_decorate_string");
    module_.extensions.erase("SPV_GOOGLE_user_type");
  }

 private:
  static bool is_dropped(std::string_view set) {
    return (set.starts_with("NonSemantic.") && set != printf_set) || set == "OpenCL.DebugInfo.100";
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    support::fail(Errc::invalid_shader, "{}: not valid SPIR-V: {}", module_.name, cause);
  }

  bool add_header(const Instruction& in) {
    switch (in.op) {
      case spv::OpCapability: module_.capabilities.insert(in[0]); return true;
      case spv::OpExtension: module_.extensions.insert(text_at(in, 0)); return true;
      case spv::OpExtInstImport: module_.imports[in.result] = text_at(in, 0); return true;
      case spv::OpMemoryModel: module_.memory_model = in.operands; return true;
      case spv::OpExecutionMode:
      case spv::OpExecutionModeId: module_.modes.push_back(in); return true;
      case spv::OpEntryPoint: {
        const std::string name = text_at(in, 2);
        module_.entry_points.push_back(
            {static_cast<spv::ExecutionModel>(in[0]), in[1], name, from(in, 3 + name.size() / 4)});
        return true;
      }
      default: return false;
    }
  }

  bool add_debug(const Instruction& in) {
    switch (in.op) {
      case spv::OpString: module_.strings[in.result] = text_at(in, 0); return true;
      // After `const int b = a;`, glslang gives the specialization constant `a` both names.
      case spv::OpName: module_.names.try_emplace({in[0], whole}, text_at(in, 1)); return true;
      case spv::OpMemberName: module_.names[{in[0], in[1]}] = text_at(in, 2); return true;
      case spv::OpLine: set_place({in[0], in[1]}); return true;
      case spv::OpNoLine: place_ = {}; return true;
      case spv::OpSourceExtension:
        if (const std::string note = text_at(in, 0); note.starts_with(note_prefix)) {
          module_.notes.push_back(note.substr(note_prefix.size()));
        }
        return true;
      case spv::OpSource:
      case spv::OpSourceContinued:
      case spv::OpModuleProcessed: return true;
      default: break;
    }
    if (in.op != spv::OpExtInst && in.op != newer::op_ext_inst_with_forward_refs) return false;
    const std::string& set = module_.imports.at(in[0]);
    if (set == printf_set && (in.operands.size() < 3 || !module_.strings.contains(in[2])))
      refuse("the format of a DebugPrintf is not an OpString");
    if (set == "NonSemantic.Shader.DebugInfo.100" && in.operands.size() > 2) {
      if (in[1] == debug_source) debug_files_[in.result] = in[2];
      if (in[1] == debug_line && in.operands.size() > 3) {
        const auto line = static_cast<std::uint32_t>(module_.integer(in[3]).value_or(0));
        set_place({debug_files_[in[2]], line});
      }
    }
    return is_dropped(set);
  }

  void set_place(Place place) {
    has_own_lines_ = true;
    place_ = module_.strings.contains(place.file) ? place : Place{};
  }

  void decorate(Id target, const Decoration& decoration) {
    std::vector<Decoration>& list = module_.decorations[target];
    // Members' decorations come in order, so a repeat is near the end.
    const auto recent = list.end() - std::min<std::ptrdiff_t>(std::ssize(list), 32);
    if (std::find(recent, list.end(), decoration) == list.end()) list.push_back(decoration);
  }

  bool add_decoration(const Instruction& in) {
    const auto kind = [&](std::size_t at) { return static_cast<spv::Decoration>(in[at]); };
    switch (in.op) {
      case spv::OpDecorate: decorate(in[0], {whole, kind(1), from(in, 2)}); return true;
      case spv::OpMemberDecorate: decorate(in[0], {in[1], kind(2), from(in, 3)}); return true;
      case spv::OpGroupDecorate:
      case spv::OpGroupMemberDecorate: {
        const bool members = in.op == spv::OpGroupMemberDecorate;
        for (Decoration decoration : std::vector(module_.decorations[in[0]])) {
          for (std::size_t i = 1; i < in.operands.size(); i += members ? 2 : 1) {
            decoration.member = members ? in[i + 1] : whole;
            decorate(in[i], decoration);
          }
        }
        return true;
      }
      case spv::OpDecorationGroup:
      case spv::OpDecorateId:  // This and the next two carry only hints.
      case spv::OpDecorateString:
      case spv::OpMemberDecorateString: return true;
      default: return false;
    }
  }

  void add_code(Instruction in) {
    if (in.op == spv::OpFunction) {
      if (in_function_) refuse("a function starts inside another");
      in_function_ = true;
      module_.functions.push_back({.head = std::move(in)});
      return;
    }
    if (!in_function_) {
      module_.insert(std::move(in));
      return;
    }
    Function& function = module_.functions.back();
    if (in.op == spv::OpFunctionEnd) {
      in_function_ = false;
      place_ = {};
    } else if (in.op == spv::OpLabel) {
      function.blocks.push_back({.label = in.result});
    } else if (!function.blocks.empty()) {
      function.blocks.back().code.push_back(std::move(in));
    } else if (in.op == spv::OpFunctionParameter) {
      function.parameters.push_back(std::move(in));
    } else {
      refuse("an instruction stands outside any block");
    }
  }

  Module& module_;
  std::span<const std::uint32_t> lines_;
  std::map<Id, Id> debug_files_;
  std::size_t count_ = 0;
  Id text_file_ = 0;
  Place place_;
  bool has_own_lines_ = false;
  bool in_function_ = false;
};

Module Module::parse(std::span<const std::uint32_t> words, std::string_view name,
                     std::span<const std::uint32_t> lines) {
  if (words.size() < 5 || words[0] != spv::MagicNumber || words[3] > largest_id) {
    support::fail(Errc::invalid_shader, "{}: not valid SPIR-V: the header is damaged", name);
  }
  std::vector<Instruction> instructions = split_instructions(words, name);
  Module module;
  module.name = name;
  module.version = words[1];
  module.generator = words[2];
  module.bound_ = std::max(words[3], 1U);
  Parser parser(module, lines);
  for (Instruction& instruction : instructions) parser.add(std::move(instruction));
  parser.finish();
  return module;
}

void Module::renew_ids() {
  std::vector<const Instruction*> origins;
  std::vector<Instruction> parsed = split_instructions(write(false, &origins), name);
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    if (origins[i] == nullptr) continue;
    auto& own = const_cast<Instruction&>(*origins[i]);  // It is part of this module.
    own.ids = std::move(parsed[i].ids);
    if (own.type != 0) types_[own.result] = own.type;
  }
}

}  // namespace crosskern::spirv
