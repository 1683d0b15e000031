// The faults of particular drivers. No other code recognises a driver by its name.
#pragma once

#include <crosskern/device_info.hpp>
#include <cstdint>
#include <string_view>

namespace crosskern::backend {

enum class Quirk : std::uint8_t {
  loop_cap,
  unguarded_local_arrays,
  odd_width_operands,
  mixed_texture_indices,
  lost_continue,
  wide_subgroup_barriers,
  first_lanes_length,
  miscounted_subgroups,
  reordered_aliases,
  negative_asinh,
  measured_blocks,
  missing_small_types,
  narrow_subgroups,
  unguarded_matrices,
  negated_dividends,
  folded_indices,
  partial_matrix_stores,
  reads_past_barriers,
  partial_small_types,
  unwrapped_negations,
  unconverted_texels,
  cut_wide_integers,
  constant_shift_counts,
  late_increments,
  wide_extremes,
  vector_votes,
  overwritten_loop_values,
  merged_factors,
  double_vectors,
  unsigned_bit_counts,
  narrowed_dividends,
  misread_loop_bounds,
  boolean_indices,
  failing_signs,
  small_extremes,
  picked_components,
  untyped_lanes,
  rough_asin,
  unrolled_copies,
  repeated_increments,
  hanging_divisions,
  unrounded_halves,
  empty_cube_edges,
  negative_top_bits,
  first_lanes_level,
  stores_before_atomics,
  scaled_zeros,
  first_lanes_field,
  illegal_loads,
  wide_comparisons,
  shifted_terms,
  positive_magnitudes,
  negated_swizzles,
  swapped_bounds,
  repeated_copies,
  stale_copies,
  noted_uniforms,
  few_image_units,
  misplaced_elements,
  copied_swizzles,
  early_component_stores,
  stray_bits,
  carried_bools,
  miscounted_bits,
  twice_indexed_matrices,
  lost_negations,
  unrounded_doubles,
  unrounded_conversions,
  skipped_reductions,
  mixed_selectors,
  dropped_quotients,
  shared_bools,
  merged_conversions,
  repeated_bools,
  dropped_changes,
  negated_extremes,
  lost_push_constants,
  deep_branches,
  unset_arrays,
  wide_selections,
  wide_signs,
  merged_clamps,
};

constexpr std::string_view name(Quirk quirk) {
  switch (quirk) {
    case Quirk::loop_cap: return "loop_cap";
    case Quirk::unguarded_local_arrays: return "unguarded_local_arrays";
    case Quirk::odd_width_operands: return "odd_width_operands";
    case Quirk::mixed_texture_indices: return "mixed_texture_indices";
    case Quirk::lost_continue: return "lost_continue";
    case Quirk::wide_subgroup_barriers: return "wide_subgroup_barriers";
    case Quirk::first_lanes_length: return "first_lanes_length";
    case Quirk::miscounted_subgroups: return "miscounted_subgroups";
    case Quirk::reordered_aliases: return "reordered_aliases";
    case Quirk::negative_asinh: return "negative_asinh";
    case Quirk::measured_blocks: return "measured_blocks";
    case Quirk::missing_small_types: return "missing_small_types";
    case Quirk::narrow_subgroups: return "narrow_subgroups";
    case Quirk::unguarded_matrices: return "unguarded_matrices";
    case Quirk::negated_dividends: return "negated_dividends";
    case Quirk::folded_indices: return "folded_indices";
    case Quirk::partial_matrix_stores: return "partial_matrix_stores";
    case Quirk::reads_past_barriers: return "reads_past_barriers";
    case Quirk::partial_small_types: return "partial_small_types";
    case Quirk::unwrapped_negations: return "unwrapped_negations";
    case Quirk::unconverted_texels: return "unconverted_texels";
    case Quirk::cut_wide_integers: return "cut_wide_integers";
    case Quirk::constant_shift_counts: return "constant_shift_counts";
    case Quirk::late_increments: return "late_increments";
    case Quirk::wide_extremes: return "wide_extremes";
    case Quirk::vector_votes: return "vector_votes";
    case Quirk::overwritten_loop_values: return "overwritten_loop_values";
    case Quirk::merged_factors: return "merged_factors";
    case Quirk::double_vectors: return "double_vectors";
    case Quirk::unsigned_bit_counts: return "unsigned_bit_counts";
    case Quirk::narrowed_dividends: return "narrowed_dividends";
    case Quirk::misread_loop_bounds: return "misread_loop_bounds";
    case Quirk::boolean_indices: return "boolean_indices";
    case Quirk::failing_signs: return "failing_signs";
    case Quirk::small_extremes: return "small_extremes";
    case Quirk::picked_components: return "picked_components";
    case Quirk::untyped_lanes: return "untyped_lanes";
    case Quirk::rough_asin: return "rough_asin";
    case Quirk::unrolled_copies: return "unrolled_copies";
    case Quirk::repeated_increments: return "repeated_increments";
    case Quirk::hanging_divisions: return "hanging_divisions";
    case Quirk::unrounded_halves: return "unrounded_halves";
    case Quirk::empty_cube_edges: return "empty_cube_edges";
    case Quirk::negative_top_bits: return "negative_top_bits";
    case Quirk::first_lanes_level: return "first_lanes_level";
    case Quirk::stores_before_atomics: return "stores_before_atomics";
    case Quirk::scaled_zeros: return "scaled_zeros";
    case Quirk::first_lanes_field: return "first_lanes_field";
    case Quirk::illegal_loads: return "illegal_loads";
    case Quirk::wide_comparisons: return "wide_comparisons";
    case Quirk::shifted_terms: return "shifted_terms";
    case Quirk::positive_magnitudes: return "positive_magnitudes";
    case Quirk::negated_swizzles: return "negated_swizzles";
    case Quirk::swapped_bounds: return "swapped_bounds";
    case Quirk::repeated_copies: return "repeated_copies";
    case Quirk::stale_copies: return "stale_copies";
    case Quirk::noted_uniforms: return "noted_uniforms";
    case Quirk::few_image_units: return "few_image_units";
    case Quirk::misplaced_elements: return "misplaced_elements";
    case Quirk::copied_swizzles: return "copied_swizzles";
    case Quirk::early_component_stores: return "early_component_stores";
    case Quirk::stray_bits: return "stray_bits";
    case Quirk::carried_bools: return "carried_bools";
    case Quirk::miscounted_bits: return "miscounted_bits";
    case Quirk::twice_indexed_matrices: return "twice_indexed_matrices";
    case Quirk::lost_negations: return "lost_negations";
    case Quirk::unrounded_doubles: return "unrounded_doubles";
    case Quirk::unrounded_conversions: return "unrounded_conversions";
    case Quirk::skipped_reductions: return "skipped_reductions";
    case Quirk::mixed_selectors: return "mixed_selectors";
    case Quirk::dropped_quotients: return "dropped_quotients";
    case Quirk::shared_bools: return "shared_bools";
    case Quirk::merged_conversions: return "merged_conversions";
    case Quirk::repeated_bools: return "repeated_bools";
    case Quirk::dropped_changes: return "dropped_changes";
    case Quirk::negated_extremes: return "negated_extremes";
    case Quirk::lost_push_constants: return "lost_push_constants";
    case Quirk::deep_branches: return "deep_branches";
    case Quirk::unset_arrays: return "unset_arrays";
    case Quirk::wide_selections: return "wide_selections";
    case Quirk::wide_signs: return "wide_signs";
    case Quirk::merged_clamps: return "merged_clamps";
  }
  return "unknown";
}

struct QuirkRow {
  Quirk quirk;
  bool (*affects)(const DeviceInfo&);
  std::string_view symptom;
  std::string_view shown_by;  ///< What fails on such a driver when the quirk is forced off.
  std::string_view cure;      ///< The pass, or what else is done.
};

/// Adds to `info.quirks` from the driver's identity and `CROSSKERN_QUIRKS`.
void find_quirks(DeviceInfo& info);
inline bool has_quirk(const DeviceInfo& info, Quirk quirk) {
  return info.quirks.contains(std::string(name(quirk)));
}

// These are inline, since the kernels are a library of their own.
inline bool is_nvidia(const DeviceInfo& info) {
  return info.driver.find("NVIDIA") != std::string::npos;
}
inline bool is_amd(const DeviceInfo& info) { return info.name.find("AMD") != std::string::npos; }
/// Whether its cooperative matrices are ordinary arithmetic, which is slower than using that
/// directly. Of Intel's GPUs, Mesa before 25.2 also offers them on those without matrix units.
inline bool imitates_matrices(const DeviceInfo& info) {
  const auto names = [&](std::string_view word) {
    return info.name.find(word) != std::string::npos;
  };
  return info.software ||
         (names("Intel") && !names("DG2") && !names("BMG") && !names("LNL") && !names("PTL"));
}
/// Whether packHalf2x16 is known to round to nearest. GLSL also lets it round toward zero.
inline bool rounds_packed_halves(const DeviceInfo& info) { return is_nvidia(info); }

}  // namespace crosskern::backend
