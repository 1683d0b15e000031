#include "layers/judge/probe.hpp"

#include <charconv>
#include <sstream>

#include "frontend/shader_state.hpp"
#include "layers/checker.hpp"
#include "layers/device_state.hpp"
#include "record/program.hpp"
#include "spirv/builder.hpp"
#include "support/handles.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;

// The id of the value that an operation stores, returns or branches on, or 0.
Id probed_value(const spirv::Module& module, const Instruction& in) {
  Id value = 0;
  if (in.op == spv::OpStore) value = in[1];
  if (in.op == spv::OpReturnValue || in.op == spv::OpBranchConditional || in.op == spv::OpSwitch)
    value = in[0];
  if (value == 0 || module.is_storage_only(module.type_of(value))) return 0;
  const Instruction& type = module[module.type_of(value)];
  const bool is_plain = type.op >= spv::OpTypeBool && type.op <= spv::OpTypeVector;
  return is_plain ? value : 0;
}

class Prober {
 public:
  Prober(const reference::Program& program, reference::Triple group,
         const std::set<reference::Lane>& lanes)
      : module_(program.module), group_(group), lanes_(lanes) {
    // The copy has the same instructions in the same order.
    std::map<const Instruction*, std::uint32_t> last_ops;
    for (const reference::Op& op : program.ops) {
      const bool gives_value =
          op.role == reference::Op::Role::assignment || !op.targets.empty() || op.run == nullptr;
      if (gives_value) last_ops.try_emplace(op.source, op.index);
    }
    for (const spirv::Function& function : program.module.functions) {
      for (const spirv::Block& block : function.blocks) {
        for (const Instruction& in : block.code) {
          if (in.op == spv::OpPhi) continue;
          // A branch is offered to a rewrite through its merge, if it has one.
          const bool is_merge = in.op == spv::OpSelectionMerge || in.op == spv::OpLoopMerge;
          const Instruction& subject = is_merge ? block.code.back() : in;
          sites_.emplace_back(last_ops.contains(&subject) ? probed_value(module_, subject) : 0,
                              last_ops[&subject]);
          if (is_merge) break;
        }
      }
    }
  }

  spirv::Module finish() {
    module_.extensions.insert("SPV_KHR_non_semantic_info");
    std::size_t next = 0;
    Builder::rewrite(module_, [&](Builder& b, const Instruction& in) {
      const auto [value, op] = sites_.at(next++);
      // The shader's own lines would get in the way.
      if (in.op == spv::OpExtInst && module_.imports.at(in[0]) == spirv::printf_set) return true;
      if (value != 0)
        b.when(is_watched(b), [&, value = value, op = op] { return print(b, value, op); });
      return false;
    });
    return std::move(module_);
  }

 private:
  Id is_watched(Builder& b) {
    const Id flag = module_.bool_type();
    const Id groups = b.built_in(spv::BuiltInWorkgroupId, 3);
    const auto equals = [&](Id value, std::uint32_t number) {
      return b.op(spv::OpIEqual, flag, {value, module_.uint_constant(number)});
    };
    Id holds =
        module_.intern(lanes_.empty() ? spv::OpConstantTrue : spv::OpConstantFalse, flag, {});
    for (const reference::Lane lane : lanes_)
      holds = b.op(spv::OpLogicalOr, flag,
                   {holds, equals(b.built_in(spv::BuiltInLocalInvocationIndex, 1), lane)});
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      const Id id = b.op(spv::OpCompositeExtract, module_.uint_type(), {groups, axis});
      holds = b.op(spv::OpLogicalAnd, flag, {holds, equals(id, group_[axis])});
    }
    return holds;
  }

  // A line is the operation, and then each number in as many digits as it takes to get it back.
  Id print(Builder& b, Id value, std::uint32_t op) {
    const Instruction type = module_[module_.type_of(value)];
    const Instruction scalar = module_.scalar_type(type.result);
    const bool is_wide = scalar.op == spv::OpTypeInt && scalar[0] == 64;
    const std::uint32_t count = type.op == spv::OpTypeVector ? type[1] : 1;
    const Id format = module_.fresh();
    std::string& text = module_.strings[format] = std::to_string(op);
    spirv::Words operands{module_.require_import(spirv::printf_set), 1, format};
    for (std::uint32_t i = 0; i < count; ++i) {
      text += scalar.op == spv::OpTypeFloat ? " %.17g" : is_wide ? " %lu" : " %u";
      operands.push_back(count == 1 ? value
                                    : b.op(spv::OpCompositeExtract, scalar.result, {value, i}));
    }
    b.op(spv::OpExtInst, module_.intern(spv::OpTypeVoid, 0, {}), operands);
    return 0;
  }

  spirv::Module module_;
  reference::Triple group_;
  const std::set<reference::Lane>& lanes_;
  std::vector<std::pair<Id, std::uint32_t>>
      sites_;  ///< For each instruction: its value and operation.
};

}  // namespace

Probed probe(DeviceState& device, const Judgement& judgement, reference::Triple group,
             const std::set<reference::Lane>& lanes) {
  const reference::Program& program = judgement.result->decoded->program;
  const Replay& replay = *judgement.replay;
  const Program& kernel = *replay.step.program;
  const Shader shader = Shader::from_spirv(
      Prober(program, group, lanes).finish().write(),
      {.optimize = Handles::state(kernel.shader())->unoptimized.has_value()}, kernel.name());
  DispatchStep step = replay.step;
  step.indirect = {};
  step.program = device.create_program(shader, kernel.options(), Checks{.print = true});
  step.kernel = step.program->variant(step.bindings);
  for (const Input& input : replay.inputs) device.queue.write(input.region, input.bytes);
  Region log;
  if (step.program->log_layout() == nullptr) return {};
  attach_log(device.queue, step, log);
  device.queue.wait(device.queue.run({step}));

  Probed probed;
  for (const Logged& logged : read_log(device.queue, step)) {
    if (logged.finding.kind != Finding::Kind::print) continue;
    std::istringstream words(logged.finding.text);
    std::uint32_t op = 0;
    words >> op;
    const auto [x, y, z] = logged.finding.invocation;
    const auto lane =
        static_cast<reference::Lane>((z * program.group_size[1] + y) * program.group_size[0] + x);
    std::vector<std::uint64_t>& bits = probed[{op, lane}].emplace_back();
    const reference::Number number = program.ops[op].in.back().number;
    for (std::string word; words >> word;) {
      double real = 0;
      if (number.is_real()) std::from_chars(word.data(), word.data() + word.size(), real);
      bits.push_back(number.is_real() ? reference::to_bits(real, number)
                                      : std::stoull(word) & number.mask());
    }
  }
  return probed;
}

}  // namespace crosskern::detail
