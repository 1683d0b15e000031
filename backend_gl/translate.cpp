#include "translate.hpp"

#include <algorithm>

#include "aliases.hpp"
#include "backend/quirks.hpp"
#include "compiler.hpp"
#include "copies.hpp"
#include "cures/cures.hpp"
#include "elements.hpp"
#include "emulate/emulation.hpp"
#include "fixups.hpp"
#include "flat_arrays.hpp"
#include "gaps.hpp"
#include "modifiers.hpp"
#include "normal_form/normal_form.hpp"
#include "operands.hpp"
#include "own_halves.hpp"
#include "repeated_bools.hpp"
#include "rewrites.hpp"
#include "signedness.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/passes/subgroups.hpp"
#include "spirv/pipeline.hpp"
#include "stored_elements.hpp"
#include "support/fail.hpp"
#include "support/guarded.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "swizzles.hpp"
#include "unset_arrays.hpp"
#include "wide_integers.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Module;
using support::fail;

constexpr const char* bindless = "GL_ARB_bindless_texture";

bool is_image(ResourceKind kind) {
  return kind == ResourceKind::storage_image || kind == ResourceKind::storage_texel_buffer;
}

class Translator {
 public:
  Translator(const backend::KernelDescription& description, const backend::Traits& traits,
             bool with_places)
      : description_(description),
        traits_(traits),
        info_(traits.info),
        with_places_(with_places),
        module_(Module::parse(description.spirv, description.name)) {
    std::size_t first = 0;
    std::uint32_t images = 0;
    for (const backend::Slot& slot : description.slots) {
      first_descriptor_.push_back(std::exchange(first, first + slot.count));
      if (is_image(slot.kind)) images += slot.count;
    }
    uses_handles_ = images > least_image_units &&
                    has_quirk(info_, backend::Quirk::few_image_units) &&
                    info_.extensions.contains(bindless);
  }

  Translation run() {
    refuse_gaps(module_, traits_);
    run_passes(module_, passes(), spirv::Rules::core);
    result_.emulated = emulated_.features;
    if (emulated_.sizes != 0) module_.names[{emulated_.sizes, spirv::whole}] = sizes_uniform;
    Compiler compiler(module_, info_, with_places_);
    compiler.late_increments = late_increments_;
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
    correct_block_qualifiers(module_.name, result_.glsl, forms);
    correct_extensions(result_.glsl, info_);
    take_places();
    return std::move(result_);
  }

 private:
  std::vector<spirv::Pass> passes() {
    using backend::Quirk;
    const bool has_subgroups = info_.extensions.contains("GL_KHR_shader_subgroup");
    const Unheld unheld{has_quirk(info_, Quirk::cut_wide_integers),
                        has_quirk(info_, Quirk::double_vectors),
                        has_quirk(info_, Quirk::shared_bools)};
    std::vector<spirv::Pass> all{
        // Parameters lose an image's format and qualifiers, and copy the memory that they point to.
        {"inline_uncopied_parameters", spirv::inline_uncopied_parameters},
        {"merge_returns_of_arrays", spirv::merge_returns_of_arrays,
         has_quirk(info_, Quirk::unset_arrays)},
        {"make_subgroup_inputs_unsigned", spirv::make_subgroup_inputs_unsigned},
        {"fence_ordered_atomics", fence_ordered_atomics},
        {"resize_exponents", spirv::resize_exponents},
        {"resize_shift_counts", spirv::resize_shift_counts},
        {"narrow_indices", spirv::narrow_indices},
        {"expand_extended_multiplications",
         [this](Module& module) {
           expand_extended_multiplications(module, has_quirk(info_, Quirk::merged_factors));
         }},
        {"expand_atomic_steps", expand_atomic_steps},
        {"define_undefined_values", define_undefined_values},
        {"make_gather_offsets_signed", make_gather_offsets_signed},
        {"select_indexed_bools", spirv::select_indexed_bools},
        {"split_whole_blocks", split_whole_blocks},
    };
    const auto append = [&](std::vector<spirv::Pass> more) {
      std::ranges::move(more, std::back_inserter(all));
    };
    append(emulation_passes(module_, traits_, description_.slots, emulated_));
    append({
        {"hide_signs_of_halves", hide_signs_of_halves,
         has_quirk(info_, Quirk::partial_small_types)},
        {"hide_wide_shift_counts", hide_wide_shift_counts,
         has_quirk(info_, Quirk::constant_shift_counts)},
        {"extend_signs_by_hand", extend_signs_by_hand, unheld.wide_integers},
        {"convert_floats_by_words", spirv::convert_floats_by_words, unheld.wide_integers},
        {"hold_in_plain_types", [=](Module& module) { hold_in_plain_types(module, unheld); },
         unheld.wide_integers || unheld.doubles || unheld.bools},
        {"branch_on_stored_vectors", branch_on_stored_vectors,
         has_quirk(info_, Quirk::misplaced_elements)},
        {"hide_boolean_indices", hide_boolean_indices, has_quirk(info_, Quirk::boolean_indices)},
        {"flatten_stored_arrays", flatten_stored_arrays,
         has_quirk(info_, Quirk::misplaced_elements)},
        {"store_whole_matrices", spirv::store_whole_matrices,
         has_quirk(info_, Quirk::partial_matrix_stores)},
        {"zero_arrays_set_in_loops", zero_arrays_set_in_loops,
         has_quirk(info_, Quirk::unset_arrays)},
        {"hide_choices_of_arrays", hide_choices_of_arrays, has_quirk(info_, Quirk::unset_arrays)},
        {"disguise_magnitudes", disguise_magnitudes, has_quirk(info_, Quirk::positive_magnitudes)},
        {"make_bit_counts_signed", make_bit_counts_signed,
         has_quirk(info_, Quirk::unsigned_bit_counts)},
    });
    append(backend::last_cures(info_));
    append({
        {"hide_shifted_terms", hide_shifted_terms, has_quirk(info_, Quirk::shifted_terms)},
        {"negate_bools_one_by_one", spirv::negate_bools_one_by_one,
         has_quirk(info_, Quirk::negated_swizzles)},
        {"disguise_swizzled_copies", disguise_swizzled_copies,
         has_quirk(info_, Quirk::copied_swizzles)},
        {"test_repeated_bools_as_bits", test_repeated_bools_as_bits,
         has_quirk(info_, Quirk::repeated_bools)},
        {"order_repeated_tests", order_repeated_tests, has_quirk(info_, Quirk::repeated_bools)},
        {"disguise_swizzled_operands", disguise_swizzled_operands,
         has_quirk(info_, Quirk::dropped_changes)},
        {"disguise_unsigned_conversions", disguise_unsigned_conversions,
         has_quirk(info_, Quirk::merged_conversions)},
        {"hide_nested_bounds", hide_nested_bounds, has_quirk(info_, Quirk::swapped_bounds)},
        {"mask_ballots", mask_ballots, !has_subgroups},
        {"order_aliased_accesses", order_aliased_accesses,
         has_quirk(info_, Quirk::reordered_aliases)},
        {"isolate_barriers", isolate_barriers, has_quirk(info_, Quirk::reads_past_barriers)},
        {"isolate_atomics", isolate_atomics, has_quirk(info_, Quirk::stores_before_atomics)},
        {"keep_scaled_zeros", keep_scaled_zeros, has_quirk(info_, Quirk::scaled_zeros)},
        {"keep_measured_blocks", keep_measured_blocks, has_quirk(info_, Quirk::measured_blocks)},
        {"transpose_row_major", spirv::transpose_row_major},
        {"part_signs_from_wide_numbers", part_signs_from_wide_numbers,
         has_quirk(info_, Quirk::wide_signs)},
        {"part_clamps_from_sources", part_clamps_from_sources,
         has_quirk(info_, Quirk::merged_clamps)},
        {"branch_on_double_components", branch_on_double_components, unheld.doubles},
        {"disguise_buffer_copies", disguise_buffer_copies,
         has_quirk(info_, Quirk::repeated_copies)},
        {"subtract_from_zero", spirv::subtract_from_zero,
         has_quirk(info_, Quirk::negated_dividends)},
        {"negate_by_complements", negate_by_complements, has_quirk(info_, Quirk::lost_negations)},
        {"convert_halves_by_words", convert_halves_by_words,
         has_quirk(info_, Quirk::partial_small_types)},
    });
    append(spirv::plain_control_flow());
    all.push_back({"shorten_increments", shorten_increments});
    all.push_back({"undo_late_increments",
                   [this](Module& module) { late_increments_ = undo_late_increments(module); },
                   has_quirk(info_, Quirk::late_increments)});
    all.push_back(
        {"disguise_array_copies", disguise_array_copies, has_quirk(info_, Quirk::stale_copies)});
    all.push_back({"convert_blocks", [this](Module& module) { forms_ = convert_blocks(module); }});
    all.push_back({"make_names_unique", make_names_unique});
    return all;
  }

  [[noreturn]] void refuse(const std::string& place, std::string_view cause) const {
    fail(Errc::unsupported, "{}: crosskern cannot translate it for OpenGL: {}", place, cause);
  }

  void add_extensions(Compiler& compiler) {
    if (uses_handles_) compiler.require_extension(bindless);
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
      result_.placements.push_back({target, next++, descriptor, combined ? descriptor : sampler,
                                    emulated_.padded_slots.contains(*slot)});
    }
    const std::array limits{info_.limits.storage_buffers, info_.limits.uniform_buffers,
                            info_.limits.storage_images, info_.limits.sampled_images};
    const std::array names{
        "storage buffers, with the push constants and uniform blocks that are not std140",
        "uniform buffers, with the push constants", "storage images",
        "pairs of texture and sampler"};
    const auto kind = static_cast<std::size_t>(target);
    support::require_at_most(module_.name, names.at(kind), next, limits.at(kind), info_);
    return first;
  }

  // Variables that share a slot cannot share a uniform, so each has its own.
  void give_handles(Compiler& compiler, Id variable, std::uint32_t slot) {
    const std::string name = fmt::format("crosskern_image_{}", reserve(Target::image, slot));
    compiler.set_name(variable, name);
    compiler.bindless.insert(variable);
    compiler.unset_decoration(variable, spv::DecorationDescriptorSet);
    compiler.unset_decoration(variable, spv::DecorationBinding);
    const bool is_array = spirv::is_array(module_[module_.pointee(variable)].op);
    for (std::uint32_t i = 0; i < description_.slots[slot].count; ++i)
      result_.image_uniforms.push_back(is_array ? fmt::format("{}[{}]", name, i) : name);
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
      } else if (is_image(kind)) {
        target = Target::image;
      }
      if (target == Target::image && uses_handles_) {
        give_handles(compiler, variable, *slot);
        continue;
      }
      if (!units.contains({target, slot})) units[{target, slot}] = reserve(target, slot);
      bind(variable, units[{target, slot}]);
    }

    compiler.build_dummy_sampler_for_combined_images();
    compiler.build_combined_image_samplers();
    for (const auto& pair : compiler.get_combined_image_samplers()) {
      const auto sampler = slot_of(pair.sampler_id);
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
        glsl += std::exchange(trailer_, {});
        result_.places.push_back(place);
      }
    }
    if (!trailer_.empty()) support::fail_internally(module_.name, "the GLSL has no group size");
    result_.glsl = std::move(glsl);
  }

  const backend::KernelDescription& description_;
  const backend::Traits& traits_;
  const DeviceInfo& info_;
  bool with_places_;
  Module module_;
  std::vector<std::size_t> first_descriptor_;
  std::map<Id, BlockForm> forms_;
  std::set<Id> late_increments_;
  Emulated emulated_;
  std::map<Target, std::uint32_t> next_unit_;
  bool uses_handles_ = false;
  std::string trailer_;  // Follows the work-group size.
  Translation result_;
};

}  // namespace

Translation translate(const backend::KernelDescription& description, const backend::Traits& traits,
                      bool with_places) {
  Translation result;
  support::run_guarded(description.name, [&] {
    try {
      result = Translator(description, traits, with_places).run();
    } catch (const Error&) {
      if (with_places) throw;
      Translator(description, traits, true).run();  // Fails again, and knows the line.
      throw;
    } catch (const spirv_cross::CompilerError& error) {
      support::fail_internally(description.name, "SPIRV-Cross cannot read it: {}", error.what());
    }
  });
  return result;
}

}  // namespace crosskern::gl
