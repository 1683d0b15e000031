#include <algorithm>
#include <utility>

#include "instrument/passes.hpp"
#include "spirv/flow.hpp"
#include "spirv/math.hpp"

namespace crosskern::detail {
namespace {

using spirv::Block;
using spirv::Function;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

auto find_block(Function& function, Id label) {
  return std::ranges::find(function.blocks, label, &Block::label);
}

auto after_phis(std::vector<Instruction>& code, std::size_t from = 0) {
  return std::find_if(code.begin() + static_cast<std::ptrdiff_t>(from), code.end(),
                      [](const Instruction& in) { return in.op != spv::OpPhi; });
}

// A number that may only be stored is held in 32 bits.
Id held_type(Module& module, Id type) {
  if (!module.is_storage_only(type)) return type;
  return is_real(module, type) ? module.shaped_like(type, module.intern(spv::OpTypeFloat, 0, {32}))
                               : module.integers_like(type, 32, true);
}

// The new exit bypasses the loop's code. So its values reach later code through variables.
void spill_escaping_values(Module& module, Function& function, const Loop& loop) {
  std::map<Id, Id> defined;  // From each value to the load that replaces it, once there is one.
  for (const Block& block : function.blocks) {
    if (block.label == loop.header || !loop.blocks.contains(block.label)) continue;
    for (const Instruction& in : block.code) defined[in.result] = 0;
  }
  for (Block& block : function.blocks) {
    if (loop.blocks.contains(block.label)) continue;
    for (Instruction& in : block.code) {
      if (block.label == loop.merge && in.op == spv::OpPhi) continue;
      for (const std::uint16_t at : in.ids) {
        const auto found = defined.find(in[at]);
        if (found == defined.end()) continue;
        if (found->second == 0) found->second = module.fresh(module.type_of(found->first));
        in.operands[at] = found->second;
      }
    }
  }
  std::vector<Instruction> variables;
  std::vector<Instruction> loads;
  for (Block& block : function.blocks) {
    for (std::size_t i = 0; i < block.code.size(); ++i) {
      const Instruction in = block.code[i];
      if (!defined.contains(in.result) || defined[in.result] == 0) continue;
      const Id type = held_type(module, in.type);
      const Id pointer = module.pointer_type(spv::StorageClassFunction, type);
      const Id variable = module.fresh(pointer);
      variables.push_back(
          {spv::OpVariable,
           pointer,
           variable,
           {spv::StorageClassFunction, module.intern(spv::OpConstantNull, type, {})}});
      const Id stored = type == in.type ? in.result : module.fresh(type);
      const Id loaded = type == in.type ? defined[in.result] : module.fresh(type);
      std::vector<Instruction> store;
      loads.push_back({spv::OpLoad, type, loaded, {variable}});
      if (type != in.type) {
        const spv::Op convert = is_real(module, type) ? spv::OpFConvert : spv::OpSConvert;
        store.push_back({convert, type, stored, {in.result}, in.place, {0}});
        loads.push_back({convert, in.type, defined[in.result], {loaded}});
      }
      store.push_back({spv::OpStore, 0, 0, {variable, stored}, in.place, {0, 1}});
      block.code.insert(after_phis(block.code, i + 1), store.begin(), store.end());
    }
  }
  std::vector<Instruction>& start = function.blocks[0].code;
  start.insert(start.begin(), variables.begin(), variables.end());
  std::vector<Instruction>& after = find_block(function, loop.merge)->code;
  after.insert(after_phis(after), loads.begin(), loads.end());
}

void add_exit(Runtime& runtime, Function& function, const Loop& loop, std::uint32_t site) {
  Module& module = runtime.module;
  const Id uint = module.uint_type();
  Instruction trips{spv::OpPhi, uint, module.fresh(uint)};
  const Instruction next{spv::OpIAdd, uint, module.fresh(uint), {trips.result, runtime.number(1)}};
  for (const Block& block : function.blocks) {
    if (std::ranges::count(successors(block), loop.header) == 0) continue;
    const Id value = loop.blocks.contains(block.label) ? next.result : runtime.number(0);
    trips.operands.insert(trips.operands.end(), {value, block.label});
  }
  const auto header = find_block(function, loop.header);
  header->code.insert(header->code.begin(), trips);
  const Id test = module.fresh();
  const Id body = std::exchange(header->code.back().operands[0], test);
  Instruction call = runtime.make_call(loop.has_barrier ? "keep_looping_together" : "keep_looping",
                                       {runtime.number(site), trips.result});
  const Instruction branch =
      body == loop.merge
          ? Instruction{spv::OpBranch, 0, 0, {body}}
          : Instruction{spv::OpBranchConditional, 0, 0, {call.result, body, loop.merge}};
  function.blocks.insert(header + 1, Block{test, {next, std::move(call), branch}});
  for (Instruction& in : find_block(function, body)->code) {
    if (in.op == spv::OpPhi) std::ranges::replace(in.operands, loop.header, test);
  }
  if (body == loop.merge) return;

  std::vector<Instruction>& after = find_block(function, loop.merge)->code;
  for (Instruction& in : after) {
    if (in.op == spv::OpPhi)
      in.operands.insert(in.operands.end(),
                         {module.intern(spv::OpConstantNull, in.type, {}), test});
  }
  if (after.back().op != spv::OpUnreachable) return;
  const Id result = function.head.type;  // The loop had no way out before.
  after.back() =
      module[result].op == spv::OpTypeVoid
          ? Instruction{spv::OpReturn}
          : Instruction{spv::OpReturnValue, 0, 0, {module.intern(spv::OpConstantNull, result, {})}};
}

}  // namespace

std::optional<std::uint32_t> limit_loops(Runtime& runtime, const std::vector<Loop>& loops) {
  std::optional<std::uint32_t> first;
  for (const Loop& loop : loops) {
    if (loop.is_short && first) continue;
    const std::uint32_t site =
        runtime.add_site_pair({.kind = Finding::Kind::runaway_loop,
                               .body_file = runtime.module.file_of(loop.body),
                               .body_line = loop.body.line},
                              Finding::Kind::loop_cut, loop.place);
    first = first.value_or(site);
    if (loop.is_short) continue;
    Function& function = runtime.module.functions[loop.function];
    spill_escaping_values(runtime.module, function, loop);
    add_exit(runtime, function, loop, site);
  }
  return first;
}

}  // namespace crosskern::detail
