#include "translate.hpp"

#include <algorithm>
#include <spirv_cross/spirv_glsl.hpp>

#include "aliases.hpp"
#include "bitcasts.hpp"
#include "fixups.hpp"
#include "operands.hpp"
#include "phis.hpp"
#include "spirv/tools.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Module;
using support::fail;

// SPIRV-Cross keeps some things to Vulkan's dialect that OpenGL drivers have as extensions.
class Compiler : public spirv_cross::CompilerGLSL {
 public:
  Compiler(spirv::Words words, const DeviceInfo& info, bool with_places)
      : CompilerGLSL(std::move(words)),
        has_subgroups_(info.extensions.contains("GL_KHR_shader_subgroup")) {
    options.emit_line_directives = with_places;
    backend.int16_t_literal_suffix = backend.uint16_t_literal_suffix = "";  // NVIDIA has none.
  }

  void place_members_explicitly(Id block) {
    set_extended_decoration(block, spirv_cross::SPIRVCrossDecorationExplicitOffset);
  }

  void take_names(Member& member, Id type_id) {
    const spirv_cross::SPIRType& type = get_type(type_id);
    if (member.shape == Member::Shape::array)
      return take_names(member.members[0], type.parent_type);
    if (member.shape != Member::Shape::structure) return;
    for (std::uint32_t i = 0; i < member.members.size(); ++i) {
      member.members[i].name = to_member_name(type, i);
      take_names(member.members[i], type.member_types[i]);
    }
  }

  spirv::Place place;  ///< Of the instruction in hand.

 protected:
  void emit_instruction(const spirv_cross::Instruction& instruction) override {
    const auto op = static_cast<spv::Op>(instruction.op);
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
    } else if (op == spv::OpReadClockKHR) {
      emit_clock(operands[0], operands[1], evaluate_constant_u32(operands[2]));
    } else {
      CompilerGLSL::emit_instruction(instruction);
    }
    options.vulkan_semantics = false;
  }

  std::string builtin_to_glsl(spv::BuiltIn built_in, spv::StorageClass storage) override {
    const bool before = std::exchange(options.vulkan_semantics, has_subgroups_);
    std::string name = CompilerGLSL::builtin_to_glsl(built_in, storage);
    options.vulkan_semantics = before;
    return name;
  }

  // SPIRV-Cross drops `volatile` from images.
  std::string to_qualifiers_glsl(std::uint32_t id) override {
    const bool is_volatile = has_decoration(id, spv::DecorationVolatile) &&
                             expression_type(id).basetype == spirv_cross::SPIRType::Image;
    return CompilerGLSL::to_qualifiers_glsl(id) + (is_volatile ? "volatile " : "");
  }

 private:
  bool is_signed(Id type) const {
    const auto base = get_type(type).basetype;
    return base == spirv_cross::SPIRType::Int || base == spirv_cross::SPIRType::Int64;
  }

  // GLSL's atomicMin and atomicMax compare as the memory's type does, whatever SPIR-V asked for.
  void emit_swap_loop(spv::Op op, Id type, Id result, Id pointer, Id value) {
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

  // Older versions of SPIRV-Cross have no clocks.
  void emit_clock(Id type, Id result, std::uint32_t scope) {
    const bool device = scope == spv::ScopeDevice;
    require_extension_internal(device ? "GL_EXT_shader_realtime_clock" : "GL_ARB_shader_clock");
    const std::string read = device ? "clockRealtime2x32EXT()" : "clock2x32ARB()";
    emit_op(type, result, get_type(type).vecsize == 2 ? read : "packUint2x32(" + read + ")", false);
  }

  bool has_subgroups_;
};

class Translator {
 public:
  Translator(const backend::KernelDescription& description, const backend::Traits& traits,
             bool with_places)
      : description_(description),
        info_(traits.info),
        with_places_(with_places),
        module_(Module::parse(description.spirv, description.name)) {
    std::size_t first = 0;
    for (const backend::Slot& slot : description.slots)
      first_descriptor_.push_back(std::exchange(first, first + slot.count));
  }

  Translation run() {
    refuse_missing_subgroup_parts(module_, info_);
    spirv::inline_image_parameters(module_);  // Parameters lose an image's format and qualifiers.
    fence_ordered_atomics(module_);
    narrow_exponents(module_);
    expand_extended_multiplications(module_);
    define_undefined_constants(module_);
    split_whole_blocks(module_);
    fold_asinh(module_);
    regroup_bitcasts(module_);
    mask_ballots(module_, info_);
    order_aliased_accesses(module_);
    keep_measured_blocks(module_);
    hide_texture_indices(module_, info_);
    demote_phis(module_);
    forms_ = convert_blocks(module_);
    Compiler compiler(module_.write(with_places_), info_, with_places_);
    try {
      add_extensions(compiler);
      place_resources(compiler);
      result_.glsl = compiler.compile();
    } catch (const spirv_cross::CompilerError& error) {
      refuse(module_.locate(compiler.place), error.what());
    }
    std::map<std::string, BlockForm> forms;
    for (const auto& [variable, form] : forms_) {
      const std::string name = compiler.get_remapped_declared_block_name(variable);
      const Id type = module_.without_arrays(module_.pointee(variable));
      compiler.take_names(result_.blocks[name] = spirv::describe_type(module_, type), type);
      forms[name] = form;
    }
    correct_block_qualifiers(result_.glsl, forms);
    correct_extensions(result_.glsl, info_);
    take_places();
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(const std::string& place, std::string_view cause) const {
    fail(Errc::unsupported, "{}: cannot be translated for OpenGL: {}", place, cause);
  }

  void add_extensions(Compiler& compiler) {
    if (module_.capabilities.contains(spv::CapabilityInt64Atomics)) {
      compiler.require_extension("GL_NV_shader_atomic_int64");
      // NVIDIA declares the functions only with this one too.
      if (info_.extensions.contains("GL_NV_gpu_shader5"))
        compiler.require_extension("GL_NV_gpu_shader5");
    }
    for (const spirv::Instruction& mode : module_.modes) {
      const bool quads = mode[1] == spv::ExecutionModeDerivativeGroupQuadsNV;
      if (!quads && mode[1] != spv::ExecutionModeDerivativeGroupLinearNV) continue;
      compiler.require_extension("GL_NV_compute_shader_derivatives");
      trailer_ = fmt::format("layout(derivative_group_{}NV) in;\n", quads ? "quads" : "linear");
    }
  }

  // Takes one unit for each element of a slot.
  std::uint32_t reserve(Target target, std::optional<std::uint32_t> slot,
                        std::optional<std::size_t> sampler = {}) {
    std::uint32_t& next = next_unit_[target];
    const std::uint32_t first = next;
    if (!slot) result_.push = Placement{target, next++};
    for (std::uint32_t i = 0; slot && i < description_.slots[*slot].count; ++i) {
      const std::size_t descriptor = first_descriptor_[*slot] + i;
      const bool combined = description_.slots[*slot].kind == ResourceKind::sampled_image;
      result_.placements.push_back({target, next++, descriptor, combined ? descriptor : sampler});
    }
    const std::array limits{info_.limits.storage_buffers, info_.limits.uniform_buffers,
                            info_.limits.storage_images, info_.limits.sampled_images};
    const std::array names{
        "storage buffers, with the push constants and uniform blocks that are not std140",
        "uniform buffers, with the push constants", "storage images",
        "pairs of texture and sampler"};
    if (const auto kind = static_cast<std::size_t>(target); next > limits.at(kind)) {
      fail(Errc::limit_exceeded, "{}: {} {}, over the limit of {} on {} (gl)", module_.name, next,
           names.at(kind), limits.at(kind), info_.name);
    }
    return first;
  }

  // OpenGL has no sets and no separate samplers, and an array takes a unit for each element.
  void place_resources(Compiler& compiler) {
    const auto slot_of = [&](Id variable) {
      return module_.decoration(variable, spv::DecorationBinding);
    };
    const auto bind = [&](Id variable, std::uint32_t unit) {
      compiler.unset_decoration(variable, spv::DecorationDescriptorSet);
      compiler.set_decoration(variable, spv::DecorationBinding, unit);
    };
    std::map<std::pair<Target, std::optional<std::uint32_t>>, std::uint32_t>
        units;  // Aliases share.
    for (const spirv::Instruction& global : module_.globals()) {
      const Id variable = global.result;
      const auto slot = slot_of(variable);
      Target target = Target::texture;
      if (const auto form = forms_.find(variable); form != forms_.end()) {
        target = form->second.storage ? Target::storage : Target::uniform;
        compiler.place_members_explicitly(module_.without_arrays(module_.pointee(variable)));
      } else if (!slot) {
        continue;
      } else if (const ResourceKind kind = description_.slots[*slot].kind;
                 kind == ResourceKind::texture || kind == ResourceKind::sampler) {
        continue;
      } else if (kind == ResourceKind::storage_image ||
                 kind == ResourceKind::storage_texel_buffer) {
        target = Target::image;
      }
      if (!units.contains({target, slot})) units[{target, slot}] = reserve(target, slot);
      bind(variable, units[{target, slot}]);
    }

    compiler.build_dummy_sampler_for_combined_images();
    compiler.build_combined_image_samplers();
    for (const auto& pair : compiler.get_combined_image_samplers()) {
      const auto sampler = slot_of(pair.sampler_id);
      if (sampler && description_.slots[*sampler].count > 1) {
        refuse(module_.name, fmt::format("'{}' is an array of separate samplers",
                                         module_.name_of(pair.sampler_id)));
      }
      bind(pair.combined_id,
           reserve(Target::texture, slot_of(pair.image_id),
                   sampler ? std::optional(first_descriptor_[*sampler]) : std::nullopt));
    }
  }

  // Line directives name files, which needs an extension. They leave the text for a list.
  void take_places() {
    std::string glsl;
    std::string place = module_.name;
    for (const std::string_view line : support::split(result_.glsl, '\n')) {
      const std::string_view code = line.substr(std::min(line.find_first_not_of(' '), line.size()));
      if (code.starts_with("#line ")) {
        const std::size_t quote = code.find('"');
        place = fmt::format("{}:{}", code.substr(quote + 1, code.size() - quote - 2),
                            code.substr(6, quote - 7));
      } else if (code.starts_with("// unimplemented")) {
        refuse(place, code.substr(3));
      } else if (!support::contains(code, "GL_GOOGLE_cpp_style_line_directive")) {
        (glsl += line) += '\n';
        result_.places.push_back(place);
      }
      if (code.starts_with("layout(local_size_x") && !trailer_.empty()) {
        glsl += trailer_;
        result_.places.push_back(place);
      }
    }
    result_.glsl = std::move(glsl);
  }

  const backend::KernelDescription& description_;
  const DeviceInfo& info_;
  bool with_places_;
  Module module_;
  std::vector<std::size_t> first_descriptor_;
  std::map<Id, BlockForm> forms_;
  std::map<Target, std::uint32_t> next_unit_;
  std::string trailer_;  // Follows the work-group size.
  Translation result_;
};

}  // namespace

Translation translate(const backend::KernelDescription& description, const backend::Traits& traits,
                      bool with_places) {
  try {
    return Translator(description, traits, with_places).run();
  } catch (const Error&) {
    if (with_places) throw;
    Translator(description, traits, true).run();  // Fails again, and knows the line.
    throw;
  } catch (const spirv_cross::CompilerError& error) {
    fail(Errc::unsupported, "{}: cannot be translated for OpenGL: {}", description.name,
         error.what());
  }
}

}  // namespace crosskern::gl
