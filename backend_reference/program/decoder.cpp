// Functions, blocks and the slots of their values.
#include "backend_reference/program/decoder.hpp"

#include <spirv-tools/libspirv.h>

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/program/flow.hpp"
#include "spirv/flow.hpp"
#include "spirv/tools.hpp"
#include "support/fail.hpp"

namespace crosskern::reference {
namespace {

constexpr std::uint32_t most_slots = 1U << 30U;

void call(Machine& m, const Op& op) { m.call(op.words[0]); }

// glslang copies a constant array to a variable before it picks an element by a variable index.
// Gives the variables that get only one constant, and are otherwise only read.
std::map<Id, Id> find_constant_copies(const spirv::Module& module,
                                      const spirv::Function& function) {
  std::map<Id, Id> copies;
  std::map<Id, Id> roots;
  std::set<Id> others;
  for (const spirv::Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      if (in.op == spv::OpVariable && spirv::is_array(module[module.pointee(in.result)].op)) {
        roots[in.result] = in.result;
        if (in.operands.size() > 1) copies[in.result] = in[1];
      }
      for (const std::uint16_t operand : in.ids) {
        if (!roots.contains(in[operand]) || in.op == spv::OpLoad) continue;
        const Id root = roots[in[operand]];
        if (spirv::is_access_chain(in.op)) {
          roots[in.result] = root;
        } else if (in.op != spv::OpStore || in[0] != root || module.find(in[1]) == nullptr ||
                   copies.emplace(root, in[1]).first->second != in[1]) {
          others.insert(root);
        }
      }
    }
  }
  std::erase_if(copies, [&](const auto& copy) { return others.contains(copy.first); });
  return copies;
}

}  // namespace

Program::Program(spirv::Module source, const Specialization& specialization, std::uint32_t width)
    : module(std::move(source)), subgroup_size(width) {
  for (spirv::Function& function : module.functions) spirv::sort_blocks(function);
  module.renew_ids();
  Decoder(*this, specialization).decode();
  for (const Target& target : effects_of_entry(*this).targets) {
    for (std::uint32_t i = 0; i < variables.size(); ++i) {
      if (target.root.variable == i || target.root.variable == 0) variables[i].is_written = true;
    }
  }
}

std::uint32_t code_of(const spirv::Module& module, const Instruction& in) {
  if (in.op != spv::OpExtInst) return in.op;
  const std::string& set = module.imports.at(in[0]);
  if (set == "GLSL.std.450") return glsl + in[1];
  return set == "SPV_AMD_shader_trinary_minmax" ? trinary + in[1] : std::uint32_t{in.op};
}

Decoder::Decoder(Program& target, const Specialization& specialization)
    : program(target), module(target.module), specialization_(specialization) {}

void Decoder::decode() {
  for (const spirv::Function& function : module.functions) find_uses(function);
  read_modes();
  read_group_size();
  for (const Instruction& global : module.globals()) {
    if (global.op == spv::OpVariable) {
      if (is_used(global.result) || global[0] == spv::StorageClassWorkgroup) add_global(global);
    } else if (global.type != 0 && global.op != spv::OpExtInst &&
               !values_.contains(global.result)) {
      add_constant(global);
    }
  }
  place_shared_variables();
  program.setup_ops = static_cast<std::uint32_t>(program.ops.size());

  in_function_ = true;
  for (const spirv::Function& function : module.functions) {
    function_index_[function.head.result] = static_cast<std::uint32_t>(program.functions.size());
    Function& decoded = program.functions.emplace_back();
    decoded.result = reserve(shape(function.head.type));
    for (const Instruction& parameter : function.parameters)
      decoded.parameters.push_back(values_[parameter.result] = reserve(shape(parameter.type)));
  }
  for (std::uint32_t i = 0; i < module.functions.size(); ++i) add_function(module.functions[i], i);
  program.entry = function_index_.at(module.entry_points.at(0).function);
}

// A value that only its own block uses gives its slots back after its last use.
void Decoder::find_uses(const spirv::Function& function) {
  std::unordered_map<Id, Id> homes;
  for (const spirv::Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      for (const std::uint16_t operand : in.ids) {
        last_use_[in[operand]] = &in;
        if (in.op == spv::OpPhi || homes[in[operand]] != block.label) lasting_.insert(in[operand]);
      }
      homes[in.result] = block.label;
    }
  }
}

void Decoder::add_function(const spirv::Function& function, std::uint32_t index) {
  free_slots_.clear();  // A caller's values live on while this function runs.
  for (std::uint32_t i = 0; i < function.parameters.size(); ++i) {
    const Instruction& parameter = function.parameters[i];
    Pointer known = pointer(parameter.result);
    if (!is_address(parameter.result)) known.root.parameter = i;
    describe(parameter.result, known);
  }
  const auto first = static_cast<std::uint32_t>(program.blocks.size());
  program.functions[index].first_block = first;
  for (std::uint32_t i = 0; i < function.blocks.size(); ++i) {
    block_index_[function.blocks[i].label] = first + i;
    for (const Instruction& in : function.blocks[i].code) {
      if (in.op != spv::OpPhi) continue;
      incoming_[in.result] = reserve(shape(in.type));
      for (std::size_t k = 0; k < in.operands.size(); k += 2)
        fed_phis_[in[k + 1]].emplace_back(&in, in[k]);
    }
  }
  const auto first_op = static_cast<std::uint32_t>(program.ops.size());
  add_locals(function);
  for (const spirv::Block& block : function.blocks) add_block(block, index);
  program.blocks[first].first_op = first_op;
  for (Block& block : std::span(program.blocks).subspan(first)) {
    for (std::uint32_t i = block.first_op; i <= block.last_op; ++i)
      block.cost += program.ops[i].cost;
  }
}

void Decoder::add_locals(const spirv::Function& function) {
  const std::map<Id, Id> copies = find_constant_copies(module, function);
  for (const spirv::Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      if (in.op == spv::OpStore && copies.contains(in[0])) skipped_.insert(&in);
      if (in.op != spv::OpVariable) continue;
      skipped_.insert(&in);
      if (copies.contains(in.result)) {
        add_variable(in, {.kind = Variable::Kind::local, .cells = value(copies.at(in.result))});
      } else {
        add_global(in);
      }
    }
  }
}

void Decoder::add_block(const spirv::Block& block, std::uint32_t function) {
  Block decoded{.first_op = static_cast<std::uint32_t>(program.ops.size()), .function = function};
  for (const Instruction& in : std::span(block.code).first(block.code.size() - 1)) {
    if (in.op == spv::OpPhi) {
      decoded.has_phis = true;
      emit(in, concatenate, {incoming_.at(in.result)}, Op::Role::other);
    } else if (in.op == spv::OpLoopMerge) {
      decoded.loop_end = block_index_.at(in[0]);
    } else if (in.op != spv::OpSelectionMerge && !skipped_.contains(&in)) {
      add_instruction(in);
    }
    release_operands(in);
  }
  add_end(block, decoded);
  release_operands(block.code.back());
  decoded.last_op = static_cast<std::uint32_t>(program.ops.size() - 1);
  decoded.first_edge = program.edges;
  program.edges += static_cast<std::uint32_t>(decoded.targets.size());
  program.blocks.push_back(std::move(decoded));
}

void Decoder::add_end(const spirv::Block& block, Block& decoded) {
  const Instruction& end = block.code.back();
  for (const auto& [phi, given] : fed_phis_[block.label])
    emit_into(end, concatenate, incoming_.at(phi->result), {value(given)});
  std::vector<Value> selector;
  if (end.op == spv::OpReturnValue) {
    emit_into(end, concatenate, program.functions[decoded.function].result, {value(end[0])}).role =
        Op::Role::assignment;
  } else if (end.op == spv::OpBranch) {
    decoded.targets = {block_index_.at(end[0])};
  } else if (end.op == spv::OpBranchConditional) {
    selector = {value(end[0])};
    decoded.targets = {block_index_.at(end[2]), block_index_.at(end[1])};
    decoded.cases = {1};
  } else if (end.op == spv::OpSwitch) {
    selector = {value(end[0])};
    const Number number = selector[0].number;
    decoded.targets = {block_index_.at(end[1])};
    decoded.switch_end = block_index_.at((*merge_of(block))[0]);
    for (std::size_t i = 2; i < end.operands.size(); i += 2) {
      std::uint64_t literal = end[i];
      if (number.width == 64) literal |= std::uint64_t{end[++i]} << 32U;
      decoded.cases.push_back(literal & number.mask());
      decoded.targets.push_back(block_index_.at(end[i + 1]));
    }
  }
  emit_into(end, nullptr, {}, std::move(selector));
}

void Decoder::add_instruction(const Instruction& in) {
  if (in.op == spv::OpFunctionCall) return add_call(in);
  if (in.op == spv::OpUndef) return add_constant(in);
  if (in.op == spv::OpNop || in.op == spv::OpAssumeTrueKHR) return;
  if (in.op == spv::OpExtInst && module.imports.at(in[0]).starts_with("NonSemantic.")) return;
  for (const auto decode : {decode_cooperative_matrix, decode_move, decode_address, decode_pointer,
                            decode_integer, decode_float, decode_conversion, decode_geometry,
                            decode_synchronization, decode_image, decode_subgroup}) {
    if (decode(*this, in)) return;
  }
  refuse(in, in.op == spv::OpExtInst
                 ? fmt::format("instruction {} of {}", in[1], module.imports.at(in[0]))
                 : fmt::format("Op{}", spvOpcodeString(in.op)));
}

void Decoder::add_call(const Instruction& in) {
  const std::uint32_t index = function_index_.at(in[0]);
  const Function& callee = program.functions[index];
  std::vector<Root> roots;
  for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
    emit_into(in, concatenate, callee.parameters[i], {value(in[i + 1])});
    roots.push_back(pointer(in[i + 1]).root);
  }
  Op& op = emit_into(in, call, {}, {});
  op.words = {index};
  op.targets = std::move(roots);
  emit(in, concatenate, {callee.result}, Op::Role::other);
}

Value Decoder::value(Id id) const {
  const auto found = values_.find(id);
  if (found == values_.end())
    support::fail_internally(module.name, "the reference backend has no value for %{}", id);
  return found->second;
}

std::vector<Value> Decoder::operands(const Instruction& in, std::size_t first) const {
  std::vector<Value> values;
  for (std::size_t i = first + (in.op == spv::OpExtInst ? 2 : 0); i < in.operands.size(); ++i)
    values.push_back(value(in[i]));
  return values;
}

std::uint64_t Decoder::bits(Id constant) const {
  return program.constants.at(value(constant).slot).bits;
}

Pointer Decoder::pointer(Id id) {
  if (const auto known = pointers_.find(id); known != pointers_.end()) return known->second;
  const Id type = module.type_of(id);
  if (module[type].op != spv::OpTypePointer) return {.name = module.name_of(id)};
  if (is_address(id)) {
    if (program.addressed == 0) {
      program.addressed = static_cast<std::uint32_t>(program.variables.size());
      program.variables.push_back({.kind = Variable::Kind::resource, .granule = matrix_granule_});
    }
    return {
        .layout = &pointee_layout(type), .root = {program.addressed}, .name = module.name_of(id)};
  }
  const spv::StorageClass storage = module.storage(id);
  const Id inner = module.without_arrays(module.pointee(id));
  const bool is_block = module.decoration(inner, spv::DecorationBlock) ||
                        module.decoration(inner, spv::DecorationBufferBlock);
  const bool is_resource = storage == spv::StorageClassUniformConstant ||
                           (is_block && (storage == spv::StorageClassStorageBuffer ||
                                         storage == spv::StorageClassUniform));
  return {.layout = &pointee_layout(type),
          .name = module.name_of(id),
          .is_block = is_block,
          .is_resource_array = is_resource && inner != module.pointee(id)};
}

Value Decoder::reserve(const Layout& shape) {
  if (shape.cells > most_slots - program.slots) refuse(module[shape.type], "values this large");
  return {std::exchange(program.slots, program.slots + shape.cells), shape.cells, shape.number,
          false, true};
}

Value Decoder::allocate(const Instruction& in) {
  const Layout& type = shape(in.type);
  if (!in_function_) {
    define(in.result, std::vector<Cell>(type.cells), type.number);
    return value(in.result);
  }
  std::vector<std::uint32_t>& spare = free_slots_[type.cells];
  Value made{.count = type.cells, .number = type.number, .lasts = lasting_.contains(in.result)};
  if (made.lasts || spare.empty()) {
    made.slot = reserve(type).slot;
  } else {
    made.slot = spare.back();
    spare.pop_back();
  }
  return values_[in.result] = made;
}

void Decoder::release_operands(const Instruction& in) {
  for (const std::uint16_t operand : in.ids) {
    const auto found = values_.find(in[operand]);
    if (found == values_.end() || last_use_.at(in[operand]) != &in) continue;
    if (found->second.lasts || found->second.is_constant) continue;
    free_slots_[found->second.count].push_back(found->second.slot);
    values_.erase(found);
  }
}

Op& Decoder::emit(const Instruction& in, Op::Handler run, std::vector<Value> inputs,
                  Op::Role role) {
  Op& op = emit_into(in, run, in.type != 0 ? allocate(in) : Value{}, std::move(inputs));
  op.role = role;
  return op;
}

Op& Decoder::emit_into(const Instruction& in, Op::Handler run, Value result,
                       std::vector<Value> inputs) {
  program.ops.push_back({.run = run,
                         .source = &in,
                         .index = static_cast<std::uint32_t>(program.ops.size()),
                         .result = result,
                         .in = std::move(inputs),
                         .cost = std::max(result.count, 1U)});
  return program.ops.back();
}

Value Decoder::constant(const std::vector<Cell>& cells, Number number) {
  const auto slot = static_cast<std::uint32_t>(program.constants.size());
  program.constants.insert(program.constants.end(), cells.begin(), cells.end());
  return {slot, static_cast<std::uint32_t>(cells.size()), number, true};
}

const Rules* Decoder::rules(const Instruction& in, Number number) const {
  if (!number.is_real()) return nullptr;
  // What an extended instruction or a product of vectors inherits may be rearranged in any case.
  const bool is_single = in.op == spv::OpFAdd || in.op == spv::OpFSub || in.op == spv::OpFMul ||
                         in.op == spv::OpFDiv || in.op == spv::OpVectorTimesScalar;
  return &program.rules_for(
      number, is_single && module.decoration(in.result, spv::DecorationNoContraction));
}

void Decoder::refuse(const Instruction& in, std::string_view what) const {
  const bool is_global = in.result != 0 && module.find(in.result) != nullptr;
  support::fail(Errc::unsupported, "{}: needs {}, which the reference backend lacks",
                module.locate(is_global ? spirv::first_use(module, in.result) : in.place), what);
}

}  // namespace crosskern::reference
