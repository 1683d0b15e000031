#include "backend/quirks.hpp"

#include <algorithm>
#include <charconv>

#include "support/fail.hpp"
#include "support/suggest.hpp"
#include "support/text.hpp"

namespace crosskern::backend {
namespace {

using support::contains;

bool is_gl(const DeviceInfo& info) { return info.backend == Backend::gl; }
bool is_mesa(const DeviceInfo& info) { return contains(info.driver, "Mesa"); }
bool is_mesa_gl(const DeviceInfo& info) { return is_gl(info) && is_mesa(info); }
bool is_nvidia_gl(const DeviceInfo& info) { return is_gl(info) && is_nvidia(info); }
bool is_swiftshader(const DeviceInfo& info) { return info.name.starts_with("SwiftShader"); }
bool is_nvidia_vulkan(const DeviceInfo& info) { return !is_gl(info) && is_nvidia(info); }
// Lavapipe's device has this name too.
bool is_llvmpipe(const DeviceInfo& info) { return info.name.starts_with("llvmpipe"); }

// 0 for other drivers.
int mesa_version(const DeviceInfo& info) {
  constexpr std::string_view mesa = "Mesa ";
  const std::size_t at = info.driver.find(mesa);
  int major = 0;
  if (at != std::string::npos)
    std::from_chars(&info.driver[at + mesa.size()], info.driver.data() + info.driver.size(), major);
  return major;
}

// Mesa 22 and 26 are tested. The versions between are taken to have the faults of both.
bool is_old_llvmpipe(const DeviceInfo& info) {
  return is_llvmpipe(info) && mesa_version(info) < 26;
}
bool is_new_llvmpipe(const DeviceInfo& info) { return is_llvmpipe(info) && !is_old_llvmpipe(info); }
bool is_new_mesa_vulkan(const DeviceInfo& info) { return !is_gl(info) && mesa_version(info) > 22; }
bool is_old_lavapipe(const DeviceInfo& info) { return !is_gl(info) && is_old_llvmpipe(info); }
bool is_new_lavapipe(const DeviceInfo& info) {
  return is_llvmpipe(info) && is_new_mesa_vulkan(info);
}

bool binds_textures_to_units(const DeviceInfo& info) {
  return is_old_llvmpipe(info) || (is_llvmpipe(info) && is_gl(info));
}

bool is_old_mesa_gl(const DeviceInfo& info) { return is_mesa_gl(info) && mesa_version(info) < 26; }
bool is_new_mesa_gl(const DeviceInfo& info) { return is_mesa_gl(info) && mesa_version(info) > 22; }

bool measures_one_resource(const DeviceInfo& info) {
  return is_new_lavapipe(info) || is_swiftshader(info);
}

bool has_naive_asinh(const DeviceInfo& info) { return is_nvidia_gl(info) || is_swiftshader(info); }

bool picks_wrong_components(const DeviceInfo& info) {
  return is_nvidia_vulkan(info) || is_mesa_gl(info);
}

bool skips_rounding(const DeviceInfo& info) { return is_nvidia(info) || is_new_mesa_vulkan(info); }

bool is_intel_gl(const DeviceInfo& info) { return is_gl(info) && contains(info.name, "Intel"); }

// For a lack that the driver states itself, and that the backend therefore enters.
bool is_left_to_backend(const DeviceInfo& /*info*/) { return false; }

constexpr std::array table = std::to_array<QuirkRow>({
    {Quirk::loop_cap, is_old_llvmpipe,
     "It silently ends an invocation's loops after 65535 iterations in all.",
     "Quirks.ALongLoopRunsWholeOrFails", "instrument"},
    {Quirk::unguarded_local_arrays, is_old_llvmpipe,
     "An index past a shared or local array reaches the host's memory, even with robust access.",
     "Quirks.AnIndexPastALocalArrayGivesZero", "guard_local_arrays"},
    {Quirk::odd_width_operands, is_old_llvmpipe,
     "Its compiler crashes on a shift count or an exponent that is not 32 bits wide.",
     "Operands.AWideExponentIsNotCut", "resize_shift_counts and resize_exponents"},
    {Quirk::mixed_texture_indices, binds_textures_to_units,
     "Once one texture is picked by a variable index, those picked by a constant read wrongly.",
     "compilers/texture_after_array", "spell_out_texture_indices"},
    {Quirk::lost_continue, is_new_mesa_vulkan,
     "A `continue` in a switch inside another can act as a `break`.",
     "compilers/continue_before_another_switch", "simplify_nested_switches"},
    {Quirk::wide_subgroup_barriers, is_new_lavapipe,
     "A subgroup's barrier acts as the work group's, so one that others skip loses later stores.",
     "subgroups/barrier_in_one_subgroup", "replace_subgroup_barriers"},
    {Quirk::first_lanes_length, measures_one_resource,
     "A resource that a non-uniform index picks has the size of the first lane's, or it crashes.",
     "buffers/nonuniform_length", "spell_out_measured_resources"},
    {Quirk::miscounted_subgroups, is_old_lavapipe,
     "gl_SubgroupID and gl_NumSubgroups do not count subgroups that are only partly filled.",
     "subgroups/ids_in_three_dimensions", "compute_subgroup_inputs"},
    {Quirk::reordered_aliases, is_gl,
     "It moves a read of one variable past a write to the same memory through another.",
     "the Aliasing tests", "order_aliased_accesses"},
    {Quirk::negative_asinh, has_naive_asinh,
     "asinh loses a large negative argument to cancellation.", "types/asinh", "fold_asinh"},
    {Quirk::measured_blocks, is_nvidia_gl, "A block that is only measured has a length of zero.",
     "buffers/measured_only", "keep_measured_blocks"},
    {Quirk::missing_small_types, is_mesa_gl,
     "It lists GL_NV_gpu_shader5 without that extension's 8- and 16-bit types.", "types/float16",
     "those features are not offered"},
    {Quirk::narrow_subgroups, is_intel_gl,
     "It reports subgroups of 32, but may run them with 8 or 16 invocations.",
     "gl_NumSubgroups in a work group of 128", "min_subgroup_size is 8"},
    {Quirk::unguarded_matrices, is_left_to_backend,
     "Robust access does not cover the loads and stores of cooperative matrices.",
     "Quirks.AMatrixPastItsBufferIsZeroAndIsNotStored", "guard_matrices"},
    {Quirk::negated_dividends, is_nvidia_gl,
     "It takes an unsigned (-x) / y for -(x / y) where it has also seen x / y.",
     "compilers/negated_quotient", "subtract_from_zero"},
    {Quirk::folded_indices, is_nvidia_gl,
     "It rejects an index that it has worked out to be out of range, even if that never runs.",
     "compilers/index_in_dead_code", "hide_variable_indices, once the shader has been rejected"},
    {Quirk::partial_matrix_stores, is_nvidia_gl,
     "A store to a part of a local matrix is lost, or happens where it should not.",
     "compilers/part_of_a_local_matrix and compilers/matrix_stored_*", "store_whole_matrices"},
    {Quirk::reads_past_barriers, is_mesa_gl,
     "It moves a read whose value is used once to that use, even past a barrier.",
     "compilers/read_before_barrier", "isolate_barriers"},
    {Quirk::partial_small_types, is_nvidia_gl,
     "Its 8- and 16-bit types are wrong or rejected in many operations, and integers do not wrap.",
     "compilers/widened_operands, compilers/signs_of_*_halves, compilers/halves_of_*, "
     "compilers/component_beside_halves and "
     "types/small_integers_wrap",
     "their emulation, or hide_signs_of_halves and convert_halves_by_words"},
    {Quirk::unwrapped_negations, is_nvidia_vulkan,
     "The negative of the least 8- or 16-bit integer is positive once it is widened.",
     "compilers/least_integer_negated", "subtract_from_zero"},
    {Quirk::unconverted_texels, is_nvidia_vulkan,
     "A sampled texel that is converted to a vector of doubles keeps the bits of its floats.",
     "compilers/texel_as_doubles", "widen_floats_one_by_one"},
    {Quirk::cut_wide_integers, is_nvidia_gl,
     "A 64-bit integer loses its upper half in an array or from a float, and findLSB's -1 its "
     "sign.",
     "compilers/wide_element_shifted and types/int64_from_floats",
     "hold_in_plain_types, convert_floats_by_words and extend_signs_by_hand"},
    {Quirk::constant_shift_counts, is_old_mesa_gl,
     "A vector of 64-bit constants is shifted by the wrong counts, if those are constants too.",
     "compilers/wide_constant_shifted", "hide_wide_shift_counts"},
    {Quirk::late_increments, is_nvidia_gl,
     "It can run a loop's increment after the body has left the loop.",
     "compilers/increment_after_*", "undo_late_increments"},
    {Quirk::wide_extremes, is_mesa_gl,
     "Its compiler crashes on nested minima and maxima of 64-bit integers with constants.",
     "compilers/clamp_of_a_64_bit_integer", "select_wide_extremes"},
    {Quirk::vector_votes, is_swiftshader,
     "subgroupAllEqual compares only the first component of a vector.",
     "compilers/vote_on_a_vector", "vote_on_each_component"},
    {Quirk::overwritten_loop_values, is_swiftshader,
     "An invocation that leaves a loop before others loses a value from inside it.",
     "compilers/value_from_a_do_while", "add_early_loop_exits"},
    {Quirk::merged_factors, is_mesa_gl,
     "It takes umulExtended(a, b * x) with constants a and b for umulExtended(a * b, x).",
     "compilers/extended_product_of_a_product", "expand_extended_multiplications"},
    {Quirk::double_vectors, is_nvidia_gl,
     "The upper half of a shared dvec4 is read wrongly, and a store to v[i] can be rejected.",
     "compilers/shared_doubles_* and compilers/double_stored_by_a_variable_index",
     "hold_in_plain_types and branch_on_double_components"},
    {Quirk::unsigned_bit_counts, is_nvidia_gl,
     "It takes bitCount, findLSB and findMSB of a uint for unsigned.",
     "compilers/signs_of_bit_functions", "make_bit_counts_signed"},
    {Quirk::narrowed_dividends, is_nvidia,
     "An unsigned division takes a signed or masked operand for smaller than it is.",
     "compilers/dividends_with_signs", "hide_dividends"},
    {Quirk::misread_loop_bounds, is_nvidia_gl,
     "It miscounts a loop whose condition has 64-bit integers, or picks a component by a variable.",
     "compilers/wide_counter and compilers/shared_vector_stepped_in_a_loop",
     "such a condition is written in the body"},
    {Quirk::boolean_indices, is_nvidia_gl,
     "It takes an index into a local array for a constant if that comes from a bool.",
     "compilers/bool_set_by_a_variable_index", "hide_boolean_indices"},
    {Quirk::failing_signs, is_nvidia_vulkan,
     "Its compiler fails on sign() next to some conversions.", "compilers/sign_of_a_small_double",
     "spell_out_signs"},
    {Quirk::small_extremes, is_nvidia_vulkan,
     "A comparison with the maximum of two 16-bit integers can be wrong.",
     "compilers/maximum_of_a_cut_component", "widen_small_extremes"},
    {Quirk::picked_components, picks_wrong_components,
     "v[i] can be the wrong component, or crash the compiler.",
     "compilers/component_of_* and compilers/*_picked_*", "select_components"},
    {Quirk::untyped_lanes, is_old_llvmpipe,
     "Its compiler aborts on a vote on a computed float, or a broadcast of one.",
     "compilers/vote_on_a_computed_float", "pass_floats_as_bits"},
    {Quirk::rough_asin, is_old_mesa_gl, "asin of a small number is less exact than Vulkan allows.",
     "compilers/asin_of_small_numbers", "expand_asin"},
    {Quirk::unrolled_copies, is_llvmpipe, "It takes minutes to compile the copy of a long array.",
     "Quirks.ALongArrayIsCopiedWhole", "copy_long_arrays_in_loops"},
    {Quirk::repeated_increments, is_old_lavapipe,
     "A loop's increment changes a vector once more in an invocation that has left the loop.",
     "compilers/vector_changed_once_* and compilers/vector_changed_by_*", "move_vector_increments"},
    {Quirk::hanging_divisions, is_nvidia,
     "Its OpenGL may never compile a 64-bit division. On Vulkan the cure is a precaution.",
     "compilers/wide_division_in_a_helper", "expand_wide_divisions"},
    {Quirk::unrounded_halves, skips_rounding,
     "It takes a float that was rounded to a half and widened for the float, even under `precise`.",
     "compilers/halves_packed_and_unpacked and compilers/halves_converted_and_widened",
     "hide_rounded_halves"},
    {Quirk::empty_cube_edges, is_swiftshader,
     "In a compute shader, it filters and gathers zeros in place of the next face's texels.",
     "images/cube_edges", "refuse_crossed_cube_edges"},
    {Quirk::negative_top_bits, is_new_llvmpipe,
     "findMSB of a negative integer that came from a float is that of its magnitude.",
     "compilers/top_bit_of_a_converted_float", "find_top_bits_unsigned"},
    {Quirk::first_lanes_level, is_old_llvmpipe,
     "textureSize gives every lane the size of the level that the first asks for.",
     "compilers/size_of_a_variable_level", "derive_level_sizes"},
    {Quirk::stores_before_atomics, is_old_mesa_gl,
     "It drops a store that another replaces, although an atomic reads it in between.",
     "compilers/store_before_an_atomic", "isolate_atomics"},
    {Quirk::scaled_zeros, is_old_mesa_gl, "ldexp of a double that is zero is not zero.",
     "compilers/double_zero_scaled", "keep_scaled_zeros"},
    {Quirk::first_lanes_field, is_nvidia,
     "Lanes that take different bit fields of the same word can all get the first lane's.",
     "compilers/field_*", "expand_variable_fields"},
    {Quirk::illegal_loads, is_nvidia_vulkan,
     "It loads one word of a u64vec4 with an instruction that the GPU lacks, and never ends.",
     "compilers/word_of_a_long_vector_in_a_call, which must then not be run", "split_wide_loads"},
    {Quirk::wide_comparisons, is_old_llvmpipe,
     "A signed comparison of a widened 64-bit integer can be wrong.",
     "compilers/wide_integers_compared", "hide_wide_comparisons"},
    {Quirk::shifted_terms, is_nvidia_gl,
     "In a 64-bit sum, a term that was shifted far left lands in the wrong word.",
     "compilers/wide_terms_shifted*", "hide_shifted_terms"},
    {Quirk::positive_magnitudes, is_nvidia,
     "It takes an integer's abs() for never negative. OpenGL also moves it into a product.",
     "compilers/magnitude*", "hide_magnitudes, and on OpenGL disguise_magnitudes"},
    {Quirk::negated_swizzles, is_nvidia_gl, "not() of a swizzled comparison loses the swizzle.",
     "compilers/negated_swizzle_of_bools", "negate_bools_one_by_one"},
    {Quirk::swapped_bounds, is_nvidia_gl,
     "It takes max(min(x, a), b) of floats for min(max(x, b), a), even where a is less than b.",
     "compilers/bounds_that_cross*", "hide_nested_bounds"},
    {Quirk::repeated_copies, is_new_mesa_gl,
     "It drops a copy from a read-only buffer that repeats an earlier one, despite stores between.",
     "compilers/copy_repeated_after_a_store", "disguise_buffer_copies"},
    {Quirk::stale_copies, is_new_mesa_gl,
     "It can read an array or a matrix in place of its copy, although it has changed since.",
     "compilers/arrays_swapped and compilers/copy_of_a_changed_*", "disguise_array_copies"},
    {Quirk::noted_uniforms, is_old_lavapipe,
     "It corrupts its memory if a uniform of the fourth block or a later one decides a branch.",
     "compilers/branch_on_a_fourth_uniform_block", "pick_uniform_blocks_by_variables"},
    {Quirk::few_image_units, is_left_to_backend,
     "It has only 8 image units, but takes any number of images by their handles.",
     "images/twelve_storage_images", "a shader with more gets handles"},
    {Quirk::misplaced_elements, is_nvidia_gl,
     "A store to a[i] of a nested or copied local array can be lost, or missed by a read.",
     "compilers/element_*", "flatten_stored_arrays and branch_on_stored_vectors"},
    {Quirk::copied_swizzles, is_nvidia_gl,
     "Where an array is copied element by element, it drops a swizzle of the first.",
     "compilers/swizzle_in_*", "disguise_swizzled_copies"},
    {Quirk::early_component_stores, is_nvidia_vulkan,
     "A read of a[i].z from a local array can see a later store to a[1].z.",
     "compilers/component_read_*", "store_whole_vectors"},
    {Quirk::stray_bits, is_nvidia_vulkan,
     "Beside a routine of its own, x & 1 and 1 < x + x can be wrong unless x has 32 bits.",
     "compilers/low_bit_* and compilers/doubled_wide_integer_compared", "hide_odd_widths"},
    {Quirk::carried_bools, is_nvidia_vulkan,
     "It can crash on optimized code in which a loop carries a bool from one iteration to the "
     "next.",
     "compilers/bool_carried_*", "demote_carried_bools"},
    {Quirk::miscounted_bits, is_nvidia_vulkan,
     "bitCount() of a 16-bit integer can count bits that it does not have.",
     "compilers/bits_of_a_chosen_short", "hide_counted_extensions"},
    {Quirk::twice_indexed_matrices, is_new_lavapipe,
     "It crashes where variables pick both a cooperative matrix and its component.",
     "Quirks.VariablesPickAMatrixAndItsComponent", "index_copies_of_matrices"},
    {Quirk::lost_negations, is_nvidia_gl,
     "It takes -x for x where it works out late that x is 0x7fffffff.",
     "compilers/difference_with_its_*", "negate_by_complements"},
    {Quirk::unrounded_doubles, is_llvmpipe,
     "It leaves a double above 2^24 unrounded, and breaks ties wrongly, chiefly without AVX-512.",
     "types/doubles_rounded and types/remainder_of_doubles", "round_doubles_by_floor"},
    {Quirk::unrounded_conversions, is_mesa,
     "It takes int(float(i)) for i and double(float(d)) for d, even under `precise`.",
     "types/converted_and_back", "hide_rounded_conversions"},
    {Quirk::skipped_reductions, is_nvidia_vulkan,
     "In a shader that holds many bools, it can skip a subgroup's reduction of integers.",
     "compilers/reduction_among_many_bools", "branch_around_reductions"},
    {Quirk::mixed_selectors, is_nvidia_vulkan,
     "In a case that lanes reach with different selectors, subgroup operations disagree on them.",
     "compilers/sum_after_a_fall_through", "unmix_cases"},
    {Quirk::dropped_quotients, is_nvidia_vulkan,
     "It can drop a vector of quotients that becomes a part of a longer vector.",
     "compilers/quotients_in_a_longer_vector", "divide_one_by_one"},
    {Quirk::shared_bools, is_nvidia_gl, "A choice by a bool in shared memory can go the wrong way.",
     "compilers/choice_by_a_shared_bool", "hold_in_plain_types"},
    {Quirk::merged_conversions, is_nvidia_gl, "It takes float(uint(x)) and float(x) for the same.",
     "compilers/integer_converted_both_ways", "disguise_unsigned_conversions"},
    {Quirk::repeated_bools, is_nvidia_gl,
     "A condition that repeats a bool can be wrong, or never compile.", "compilers/bool_repeated_*",
     "test_repeated_bools_as_bits and order_repeated_tests"},
    {Quirk::dropped_changes, is_nvidia_gl,
     "Before a barrier, it can drop the change of a component that a swizzle reads.",
     "compilers/vector_changed_before_a_barrier", "disguise_swizzled_operands"},
    {Quirk::negated_extremes, is_nvidia,
     "In max(a, max(b, -x)) of integers, it can lose the minus sign.",
     "compilers/negation_in_a_maximum", "hide_negated_extremes"},
    {Quirk::lost_push_constants, is_nvidia_vulkan,
     "A component of a dvec3 in the push constants can be read as zero.",
     "compilers/pushed_doubles", "split_wide_constants"},
    {Quirk::deep_branches, is_llvmpipe,
     "It ignores the conditions of branches that are nested over 80 deep.",
     "Quirks.AHundredBranchesAreToldApart", "flatten_deep_branches"},
    {Quirk::unset_arrays, is_nvidia_gl,
     "An array can stay unset if it is set either in a loop or after it, or chosen by a constant.",
     "compilers/array_returned_* and compilers/array_chosen_*",
     "merge_returns_of_arrays, zero_arrays_set_in_loops and hide_choices_of_arrays"},
    {Quirk::wide_selections, is_old_llvmpipe,
     "It aborts on a choice of the larger or smaller 64-bit integer that is used after a barrier.",
     "compilers/wide_maximum_before_a_barrier", "select_by_words"},
    {Quirk::wide_signs, is_nvidia_gl,
     "A store of -x or abs(x) is wrong for four 64-bit numbers, and double(i * -1) is rejected.",
     "compilers/signs_of_wide_*", "part_signs_from_wide_numbers"},
    {Quirk::merged_clamps, is_nvidia_gl,
     "A clamp to 0 and 1 makes halves of unpacked bytes, and is rejected for a shuffled float.",
     "compilers/*_clamped", "part_clamps_from_sources"},
});

}  // namespace

void find_quirks(DeviceInfo& info) {
  std::vector<std::string> names;
  for (const QuirkRow& row : table) {
    names.emplace_back(name(row.quirk));
    if (row.affects(info)) info.quirks.emplace(name(row.quirk));
  }
  const std::string forced = support::environment("CROSSKERN_QUIRKS");
  for (const std::string_view word : support::split(forced, ',')) {
    if (!word.starts_with('+') && !word.starts_with('-')) {
      support::fail(Errc::invalid_argument, "CROSSKERN_QUIRKS: '{}' must start with + or -", word);
    }
    const std::string given(word.substr(1));
    if (std::ranges::count(names, given) == 0) {
      support::fail(Errc::invalid_argument, "CROSSKERN_QUIRKS: no quirk '{}'{}", given,
                    support::suggest(given, names));
    }
    info.quirks.erase(given);
    if (word.starts_with('+')) info.quirks.insert(given);
  }
}

}  // namespace crosskern::backend
