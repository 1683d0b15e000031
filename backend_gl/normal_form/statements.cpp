// Symptoms: SPIRV-Cross writes an expression where it is used, not where it stands. It then moves
// reads past barriers and calls, moves ballots into branches, and drops calls that it takes for
// pure.

#include <unordered_map>

#include "normal_form/normal_form.hpp"
#include "spirv/origins.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

bool has_side_effect(const Module& module, const Instruction& in) {
  if (in.op == spv::OpExtInst) return stores_second_result(module, in);
  return in.result == 0 || in.op == spv::OpFunctionCall || spirv::is_atomic(in.op);
}

// Its result depends on which invocations get there, or when. `?:` and `&&` must not hide it.
bool depends_on_place(spv::Op op) {
  return spirv::is_subgroup_operation(op) || (op >= spv::OpDPdx && op <= spv::OpFwidthCoarse) ||
         op == spv::OpImageSampleImplicitLod || op == spv::OpImageSampleProjImplicitLod ||
         op == spv::OpImageQueryLod || op == spv::OpReadClockKHR;
}

class StatementFinder {
 public:
  explicit StatementFinder(const Module& module) : module_(module) {}

  void visit(const Instruction& in) {
    if (in.op == spv::OpVariable || in.op == spv::OpSelectionMerge) return;
    use_operands(in);
    const bool writes = has_side_effect(module_, in);
    if (writes) ++stretch_;
    if (in.type == 0) return;
    made_[in.result] = {&in, stretch_};
    // NVIDIA rejects an index on the constructor of an array of arrays.
    const bool nests = in.op == spv::OpCompositeConstruct &&
                       module_[in.type].op == spv::OpTypeArray &&
                       module_[module_[in.type][0]].op == spv::OpTypeArray;
    if ((writes || nests || depends_on_place(in.op)) && module_.is_plain_data(in.type))
      statements.insert(in.result);
  }

  std::set<Id> statements;

 private:
  struct Made {
    const Instruction* by = nullptr;
    std::size_t stretch = 0;
  };

  void use_operands(const Instruction& in) {
    for (const std::uint16_t at : in.ids) {
      const auto found = made_.find(in[at]);
      if (found == made_.end()) continue;
      const auto [by, stretch] = found->second;
      if (!module_.is_plain_data(by->type)) {
        use_operands(*by);  // A pointer or an image is always spelled out, with its indices.
      } else if (stretch != stretch_) {
        statements.insert(by->result);
      }
    }
  }

  const Module& module_;
  std::unordered_map<Id, Made> made_;
  std::size_t stretch_ = 0;  // Counts the side effects and branches so far.
};

}  // namespace

std::set<Id> find_statements(const Module& module) {
  StatementFinder finder(module);
  module.for_each_instruction([&](const Instruction& in) { finder.visit(in); });
  return std::move(finder.statements);
}

}  // namespace crosskern::gl
