#include "compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "backend/quirks.hpp"
#include "normal_form/normal_form.hpp"

namespace crosskern::gl {

using spirv::Id;
using spirv_cross::SPIRBlock;
using spirv_cross::SPIRFunction;
using spirv_cross::SPIRVariable;

Compiler::Compiler(const spirv::Module& module, const DeviceInfo& info, bool with_places)
    : CompilerGLSL(module.write(with_places)),
      has_subgroups_(info.extensions.contains("GL_KHR_shader_subgroup")),
      counters_(find_counters(module)) {
  if (has_quirk(info, backend::Quirk::misread_loop_bounds))
    open_loops_ = find_loops_with_odd_conditions(module);
  options.emit_line_directives = with_places;
  options.enable_row_major_load_workaround = false;
  backend.int16_t_literal_suffix = backend.uint16_t_literal_suffix = "";  // NVIDIA has none.
  for (const Id value : find_statements(module)) forced_temporaries.insert(value);
}

// This is the first call after SPIRV-Cross has analysed the functions.
void Compiler::emit_header() {
  ir.for_each_typed_id<SPIRFunction>([&](Id, SPIRFunction& function) {
    declare_at_top(function);
    keep_parameters(function);
    mark_impure(function);
  });
  for (const Id block : late_increments) get<SPIRBlock>(block).complex_continue = true;
  for (const Id header : open_loops_) get<SPIRBlock>(header).disable_block_optimization = true;
  CompilerGLSL::emit_header();
}

// In a narrower scope, a variable can lose its value between two iterations of a loop.
void Compiler::declare_at_top(SPIRFunction& function) {
  std::set<Id> kept;
  for (const Id label : function.blocks) {
    SPIRBlock& block = get<SPIRBlock>(label);
    block.dominated_variables.clear();
    for (const Id id : std::exchange(block.loop_variables, {})) {
      if (!counters_.contains(id) || counters_.at(id) != label) continue;
      block.loop_variables.push_back(id);
      kept.insert(id);
    }
  }
  for (const Id id : function.local_variables) {
    if (kept.contains(id)) continue;
    SPIRVariable& variable = get<SPIRVariable>(id);
    variable.loop_variable = false;
    variable.dominator = function.entry_block;
    get<SPIRBlock>(function.entry_block).dominated_variables.push_back(id);
  }
}

// SPIRV-Cross takes a parameter that is assigned a constant array for that array, and one that
// seems wholly written for `out`.
void Compiler::keep_parameters(SPIRFunction& function) {
  for (SPIRFunction::Parameter& parameter : function.arguments) {
    SPIRVariable& variable = get<SPIRVariable>(parameter.id);
    if (variable.statically_assigned) {
      variable.statically_assigned = variable.remapped_variable = false;
      variable.static_expression = 0;
    }
    ++parameter.read_count;
  }
}

// SPIRV-Cross looks through a function for a side effect, and fails on a store that it has not
// written yet. It finds this one first, which a compute shader cannot have and which is not
// written.
void Compiler::mark_impure(SPIRFunction& function) {
  auto& code = get<SPIRBlock>(function.entry_block).ops;
  if (!code.empty() && code.front().op == spv::OpEmitVertex) return;
  spirv_cross::Instruction mark;
  mark.op = spv::OpEmitVertex;
  code.insert(code.begin(), mark);
}

void Compiler::place_members_explicitly(Id block) {
  set_extended_decoration(block, spirv_cross::SPIRVCrossDecorationExplicitOffset);
}

void Compiler::take_names(Member& member, Id type_id) {
  const spirv_cross::SPIRType& type = get_type(type_id);
  if (member.shape == Member::Shape::array) return take_names(member.members[0], type.parent_type);
  if (member.shape != Member::Shape::structure) return;
  for (std::uint32_t i = 0; i < member.members.size(); ++i) {
    member.members[i].name = to_member_name(type, i);
    take_names(member.members[i], type.member_types[i]);
  }
}

// SPIRV-Cross tests the depth of level 0 with textureGrad, which GLSL lacks for arrays of cubes.
// In a compute shader, plain texture() reads that level too.
template <class Arguments>
Arguments Compiler::without_needless_level(Arguments arguments, bool compares) {
  const auto& image = arguments.base.imgtype->image;
  if (compares && image.dim == spv::DimCube && image.arrayed && arguments.lod != 0 &&
      expression_is_constant_null(arguments.lod))
    arguments.lod = 0;
  return arguments;
}

std::string Compiler::to_function_name(const TextureFunctionNameArguments& arguments) {
  return CompilerGLSL::to_function_name(without_needless_level(arguments, arguments.has_dref));
}

std::string Compiler::to_function_args(const TextureFunctionArguments& arguments, bool* forward) {
  return CompilerGLSL::to_function_args(without_needless_level(arguments, arguments.dref != 0),
                                        forward);
}

void Compiler::emit_instruction(const spirv_cross::Instruction& instruction) {
  const auto op = static_cast<spv::Op>(instruction.op);
  if (op == spv::OpEmitVertex) return;
  const std::uint32_t* operands = stream(instruction);
  if (op == spv::OpLine) place = {operands[0], operands[1]};
  const bool is_subgroup =
      (op >= spv::OpGroupNonUniformElect && op <= spv::OpGroupNonUniformQuadSwap) ||
      op == spv::OpControlBarrier || op == spv::OpMemoryBarrier;
  options.vulkan_semantics = spirv::is_atomic(op) || (is_subgroup && has_subgroups_);
  if (op == spv::OpAtomicFMinEXT || op == spv::OpAtomicFMaxEXT) {
    require_extension_internal("GL_INTEL_shader_atomic_float_minmax");
    emit_atomic_func_op(operands[0], operands[1], operands[2], operands[5],
                        op == spv::OpAtomicFMinEXT ? "atomicMin" : "atomicMax");
    flush_all_atomic_capable_variables();
  } else if (op >= spv::OpAtomicSMin && op <= spv::OpAtomicUMax &&
             is_signed(operands[0]) != (op == spv::OpAtomicSMin || op == spv::OpAtomicSMax)) {
    emit_swap_loop(op, operands[0], operands[1], operands[2], operands[5]);
  } else if (op >= spv::OpShiftRightLogical && op <= spv::OpShiftLeftLogical &&
             expression_type(operands[2]).width != expression_type(operands[3]).width) {
    emit_shift(op, operands[0], operands[1], operands[2], operands[3]);
  } else if (op == spv::OpReadClockKHR) {
    emit_clock(operands[0], operands[1], evaluate_constant_u32(operands[2]));
  } else {
    CompilerGLSL::emit_instruction(instruction);
  }
  options.vulkan_semantics = false;
}

std::string Compiler::builtin_to_glsl(spv::BuiltIn built_in, spv::StorageClass storage) {
  const bool before = std::exchange(options.vulkan_semantics, has_subgroups_);
  std::string name = CompilerGLSL::builtin_to_glsl(built_in, storage);
  options.vulkan_semantics = before;
  return name;
}

// SPIRV-Cross drops `volatile` from images.
std::string Compiler::to_qualifiers_glsl(std::uint32_t id) {
  const bool is_volatile = has_decoration(id, spv::DecorationVolatile) &&
                           expression_type(id).basetype == spirv_cross::SPIRType::Image;
  return (bindless.contains(id) ? "layout(bindless_image) " : "") +
         CompilerGLSL::to_qualifiers_glsl(id) + (is_volatile ? "volatile " : "");
}

bool Compiler::is_signed(Id type) const {
  const auto base = get_type(type).basetype;
  return base == spirv_cross::SPIRType::Int || base == spirv_cross::SPIRType::Int64;
}

// GLSL's atomicMin and atomicMax compare as the memory's type does, whatever SPIR-V asked for.
void Compiler::emit_swap_loop(spv::Op op, Id type, Id result, Id pointer, Id value) {
  const std::string own = type_to_glsl(get_type(type));
  const std::string other = is_signed(type) ? "u" + own : own.substr(1);
  const char* pick = op == spv::OpAtomicSMin || op == spv::OpAtomicUMin ? "min" : "max";
  const char* swap = check_atomic_image(pointer) ? "imageAtomicCompSwap" : "atomicCompSwap";
  emit_uninitialized_temporary_expression(type, result);
  const std::string old = to_name(result);
  statement(fmt::format(
      "{0} = {1}(0); for (;;) {{ {1} crosskern_seen = {2}({3}, {0}, "
      "{1}({4}({5}({0}), {5}({6})))); if (crosskern_seen == {0}) break; "
      "{0} = crosskern_seen; }}",
      old, own, swap, to_expression(pointer), pick, other, to_unpacked_expression(value)));
  flush_all_atomic_capable_variables();
}

// SPIRV-Cross would cast the count's bits to the value's type, which packs or unpacks them.
void Compiler::emit_shift(spv::Op op, Id type, Id result, Id value, Id count) {
  spirv_cross::SPIRType shifted = get_type(type);
  shifted.basetype = op == spv::OpShiftRightArithmetic
                         ? spirv_cross::to_signed_basetype(shifted.width)
                         : spirv_cross::to_unsigned_basetype(shifted.width);
  const std::string text =
      fmt::format("{}({}({}) {} {})", type_to_glsl(get_type(type)), type_to_glsl(shifted),
                  to_unpacked_expression(value), op == spv::OpShiftLeftLogical ? "<<" : ">>",
                  to_enclosed_unpacked_expression(count));
  emit_op(type, result, text, should_forward(value) && should_forward(count));
  inherit_expression_dependencies(result, value);
  inherit_expression_dependencies(result, count);
}

// Older versions of SPIRV-Cross have no clocks.
void Compiler::emit_clock(Id type, Id result, std::uint32_t scope) {
  const bool device = scope == spv::ScopeDevice;
  require_extension_internal(device ? "GL_EXT_shader_realtime_clock" : "GL_ARB_shader_clock");
  const std::string read = device ? "clockRealtime2x32EXT()" : "clock2x32ARB()";
  emit_op(type, result, get_type(type).vecsize == 2 ? read : "packUint2x32(" + read + ")", false);
}

}  // namespace crosskern::gl
