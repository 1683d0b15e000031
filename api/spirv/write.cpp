#include <cstring>
#include <unordered_set>

#include "spirv/module.hpp"
#include "support/fail.hpp"

namespace crosskern::spirv {
namespace {

Words joined(Words head, const Words& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

Words encode(std::string_view text) {
  Words words(text.size() / 4 + 1);
  text.copy(reinterpret_cast<char*>(words.data()), text.size());
  return words;
}

class Writer {
 public:
  Writer(Words header, bool with_lines, std::vector<const Instruction*>* origins)
      : words_(std::move(header)), with_lines_(with_lines), origins_(origins) {}

  void put(spv::Op op, const Words& operands, Id result = 0, const Instruction* origin = nullptr) {
    const Id type = origin != nullptr ? origin->type : 0;
    const std::size_t size = 1 + int{type != 0} + int{result != 0} + operands.size();
    if (size > 0xffff) support::fail(Errc::limit_exceeded, "a SPIR-V instruction is too long");
    words_.push_back(static_cast<std::uint32_t>(size) << 16U | op);
    if (type != 0) words_.push_back(type);
    if (result != 0) words_.push_back(result);
    words_.insert(words_.end(), operands.begin(), operands.end());
    if (origins_ != nullptr) origins_->push_back(origin);
  }

  void put(const Instruction& in) { put(in.op, in.operands, in.result, &in); }

  void put(const Function& function) {
    put(function.head);
    for (const Instruction& parameter : function.parameters) put(parameter);
    for (const Block& block : function.blocks) {
      put(spv::OpLabel, {}, block.label);
      Place current;
      bool after_merge = false;  // Nothing may come between a merge and its branch.
      for (const Instruction& in : block.code) {
        if (with_lines_ && !after_merge && in.place.file != 0 && in.place != current) {
          put(spv::OpLine, {in.place.file, in.place.line, 0});
          current = in.place;
        }
        put(in);
        after_merge = in.op == spv::OpLoopMerge || in.op == spv::OpSelectionMerge;
      }
    }
    put(spv::OpFunctionEnd, {});
  }

  Words finish() { return std::move(words_); }

 private:
  Words words_;
  bool with_lines_;
  std::vector<const Instruction*>* origins_;
};

}  // namespace

Words Module::write(bool with_lines, std::vector<const Instruction*>* origins) const {
  // Names and decorations of what a pass has removed are left out.
  std::unordered_set<Id> defined;
  for (const Instruction& global : globals_) defined.insert(global.result);
  for (const Function& function : functions) {
    defined.insert(function.head.result);
    for (const Instruction& parameter : function.parameters) defined.insert(parameter.result);
  }
  for_each_instruction([&](const Instruction& in) { defined.insert(in.result); });

  Writer out({spv::MagicNumber, version, generator, bound_, 0}, with_lines, origins);
  for (const std::uint32_t capability : capabilities) out.put(spv::OpCapability, {capability});
  for (const std::string& extension : extensions) out.put(spv::OpExtension, encode(extension));
  for (const auto& [id, set] : imports) out.put(spv::OpExtInstImport, encode(set), id);
  if (!memory_model.empty()) out.put(spv::OpMemoryModel, memory_model);
  for (const EntryPoint& point : entry_points) {
    out.put(spv::OpEntryPoint,
            joined(joined({point.model, point.function}, encode(point.name)), point.interface));
  }
  for (const Instruction& mode : modes) out.put(mode);
  for (const auto& [id, text] : strings) out.put(spv::OpString, encode(text), id);
  for (const std::string& note : notes) {
    out.put(spv::OpSourceExtension, encode(std::string(note_prefix) + note));
  }
  for (const auto& [target, text] : names) {
    const auto [id, member] = target;
    if (!defined.contains(id)) continue;
    out.put(member == whole ? spv::OpName : spv::OpMemberName,
            joined(member == whole ? Words{id} : Words{id, member}, encode(text)));
  }
  for (const auto& [id, list] : decorations) {
    if (!defined.contains(id)) continue;
    for (const auto& [member, kind, values] : list) {
      out.put(member == whole ? spv::OpDecorate : spv::OpMemberDecorate,
              joined(member == whole ? Words{id, kind} : Words{id, member, kind}, values));
    }
  }
  for (const Instruction& global : globals_) out.put(global);
  for (const Function& function : functions) out.put(function);
  return out.finish();
}

}  // namespace crosskern::spirv
