// Execution modes, constants and global variables. Specialization happens here, with the executor's
// own arithmetic.
#include "backend_reference/machine/machine.hpp"
#include "backend_reference/program/decoder.hpp"
#include "spirv/newer.hpp"
#include "support/round.hpp"

namespace crosskern::reference {

void Decoder::read_modes() {
  auto next = program.rules.begin();
  for (const Number number : {f16, f32, f64, bf16}) {
    Rules rules = Rules::of(number);
    for (const Instruction& mode : module.modes) {
      const auto is = [&](spv::ExecutionMode kind) {
        return mode[1] == kind && mode[2] == number.width && number != bf16;
      };
      rules.toward_zero = rules.toward_zero || is(spv::ExecutionModeRoundingModeRTZ);
      rules.flushes = rules.flushes || is(spv::ExecutionModeDenormFlushToZero);
    }
    *next = {rules, rules};
    (*next++)[1].precise = true;
  }
  for (const Instruction& mode : module.modes) {
    if (mode[1] == spv::ExecutionModeDerivativeGroupQuadsNV) program.has_square_quads = true;
  }
}

// A cooperative matrix's share depends on the group's size, so this takes the constants that lead
// to that size before all others.
void Decoder::read_group_size() {
  const auto need = [&](const auto& self, Id id) -> void {
    const Instruction& in = module[id];
    for (const std::uint16_t operand : in.ids) self(self, in[operand]);
    if (in.type == 0 || values_.contains(id)) return;
    self(self, in.type);
    add_constant(in);
  };
  for (const Instruction& mode : module.modes) {
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      if (mode[1] == spv::ExecutionModeLocalSize) program.group_size[axis] = mode[2 + axis];
      if (mode[1] != spv::ExecutionModeLocalSizeId) continue;
      need(need, mode[2 + axis]);
      program.group_size[axis] = static_cast<std::uint32_t>(bits(mode[2 + axis]));
    }
  }
  for (const Instruction& global : module.globals()) {
    if (global.op == spirv::newer::op_type_matrix)
      matrix_granule_ = std::min(matrix_granule_, shape(global[0]).granule);
    if (global.op == spv::OpVariable ||
        module.decoration(global.result, spv::DecorationBuiltIn) != spv::BuiltInWorkgroupSize) {
      continue;
    }
    need(need, global.result);
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      program.group_size[axis] =
          static_cast<std::uint32_t>(program.constants[value(global.result).slot + axis].bits);
    }
  }
  const auto [x, y, z] = program.group_size;
  if (const double lanes = 1.0 * x * y * z; lanes < 1 || lanes > std::numeric_limits<Lane>::max())
    refuse(module.modes.at(0), "a work group of this size");
}

void Decoder::add_constant(const Instruction& in) {
  const Layout& type = shape(in.type);
  Cell cell;
  switch (in.op) {
    case spv::OpConstantTrue:
    case spv::OpSpecConstantTrue: cell.bits = 1; break;
    case spv::OpConstantFalse:
    case spv::OpSpecConstantFalse:
    case spv::OpConstantNull: break;
    case spv::OpConstant:
    case spv::OpSpecConstant:
      cell.bits = in[0] | (in.operands.size() > 1 ? std::uint64_t{in[1]} << 32U : 0);
      break;
    case spv::OpUndef: cell.doubt = never_set; break;
    case spv::OpSpecConstantOp: {
      Instruction inner{static_cast<spv::Op>(in[0]),
                        in.type,
                        in.result,
                        {in.operands.begin() + 1, in.operands.end()},
                        in.place};
      return evaluate(inner);
    }
    default: return evaluate(in);
  }
  if (const auto id = module.decoration(in.result, spv::DecorationSpecId)) {
    if (specialization_.contains(*id)) cell.bits = specialization_.at(*id);
  }
  if (cell.bits != 0) cell.bits &= type.number.mask();
  define(in.result, std::vector(type.cells, cell), type.number);
}

void Decoder::evaluate(const Instruction& in) {
  const std::size_t first = program.ops.size();
  add_instruction(in);
  for (std::size_t i = first; i < program.ops.size(); ++i) fold(program, program.ops[i]);
  program.ops.resize(first);
}

void Decoder::add_variable(const Instruction& in, Variable variable) {
  const auto index = static_cast<std::uint32_t>(program.variables.size());
  const Layout& type = pointee_layout(in.type);
  variable.id = in.result;
  variable.granule = std::min(type.granule, matrix_granule_);
  if (variable.kind == Variable::Kind::shared) variable.size = type.size;
  program.variables.push_back(variable);
  define(in.result, {{.bits = std::uint64_t{index} << object_shift}}, shape(in.type).number);
  Pointer known = pointer(in.result);
  known.root = {index};
  known.is_volatile = module.decoration(in.result, spv::DecorationVolatile).has_value();
  describe(in.result, std::move(known));
}

void Decoder::add_global(const Instruction& in) {
  using Kind = Variable::Kind;
  const bool has_initializer = in.operands.size() > 1;
  switch (in[0]) {
    case spv::StorageClassWorkgroup:
      return add_variable(in, {.kind = Kind::shared, .starts_at_zero = has_initializer});
    case spv::StorageClassPushConstant: return add_variable(in, {Kind::push});
    case spv::StorageClassStorageBuffer:
    case spv::StorageClassUniform:
    case spv::StorageClassUniformConstant: return add_variable(in, {Kind::resource});
    default: break;
  }
  const Value cells = reserve(pointee_layout(in.type));
  add_variable(in, {.kind = Kind::local, .cells = cells});
  if (const auto built_in = module.decoration(in.result, spv::DecorationBuiltIn)) {
    program.built_ins.emplace_back(static_cast<spv::BuiltIn>(*built_in), cells);
    if (is_of_subgroups(program.built_ins.back().first) && is_used(in.result))
      program.uses_subgroups = true;
  } else if (has_initializer) {
    emit_into(in, concatenate, cells, {value(in[1])});
  } else {
    emit_into(in, forget, cells, {});
  }
}

// Shared blocks all start at one address.
void Decoder::place_shared_variables() {
  std::vector<Variable*> blocks;
  Variable all;
  for (Variable& variable : program.variables) {
    if (variable.kind != Variable::Kind::shared || !pointer(variable.id).is_block) continue;
    blocks.push_back(&variable);
    all.size = std::max(all.size, variable.size);
    all.granule = std::min(all.granule, variable.granule);
  }
  const auto place = [&](Variable& variable) {
    variable.first_location = program.shared_locations;
    program.shared_locations += support::round_up(variable.size, 4) / variable.granule;
  };
  place(all);
  for (Variable& variable : program.variables) {
    if (std::ranges::count(blocks, &variable) != 0) {
      variable.granule = all.granule;
    } else if (variable.kind == Variable::Kind::shared) {
      place(variable);
    }
  }
}

}  // namespace crosskern::reference
