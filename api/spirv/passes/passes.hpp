// Changes that make a module mean the same on every driver. Each has a file of its own.
#pragma once

#include <map>

#include "spirv/pipeline.hpp"

namespace crosskern::spirv {

/// Optimizes for speed, and keeps every resource and specialization constant.
void optimize(Module& module);
/// Leaves only the entry point.
void inline_calls(Module& module);
/// Runs inline_calls(), if a function takes what a copy cannot stand for: an image, a sampler, a
/// pointer to global memory, or one variable twice.
void inline_uncopied_parameters(Module& module);
/// Leaves each function one return, if any that gives an array or a matrix has one in a
/// loop.
void merge_returns_of_arrays(Module& module);
/// Shared and local variables get types without offsets and strides.
void drop_local_layouts(Module& module);
/// Once pointers have other types, converts each value that is loaded or stored through them.
void convert_at_loads_and_stores(Module& module);
/// Keeps one of each set of equal types. Every reference into the module goes stale.
void merge_equal_types(Module& module);
/// Evaluates the expressions of constants that have been frozen. Their ids stay as they are.
void fold_constants(Module& module);
/// Whether the instruction only makes a pointer or an image, so that it can be repeated anywhere.
bool is_pointer_or_image(const Module& module, const Instruction& in);
/// Gives each use of a pointer or an image its own, directly before it. Like any rewrite, this also
/// leaves only phis and the merge in each loop's header.
void sink_pointers_and_images(Module& module);
/// No phi is left, and no value outlives its block if a variable can hold it. Pointers and images
/// must have been sunk.
void demote_values(Module& module);
/// It rewires blocks freely, so values must have been demoted.
void separate_loop_headers(Module& module);
/// The three passes above, and one that leaves only switches whose cases end at their merge block.
/// With `unmixes_cases`, the lanes at a subgroup operation in a case also have one selector.
std::vector<Pass> plain_control_flow(bool unmixes_cases = false);
/// Runs plain_control_flow(true), if lanes with different selectors may meet at such an operation.
void unmix_cases(Module& module);
/// Runs plain_control_flow(), if a function has a loop and several switches.
void simplify_nested_switches(Module& module);
/// In a module whose branches a compiler may nest very deeply, only loops stay nested. In any
/// module, a loop loses its request to be unrolled unless it only counts between constants.
void flatten_deep_branches(Module& module);
/// A branch that leads to the same block either way loses its condition.
void drop_idle_conditions(Module& module);
/// A loop gets an exit before its body that is never taken, unless a value leaves it that no
/// variable can hold.
void add_early_loop_exits(Module& module);
/// The third part of a `for` moves to the end of the body, if it may change a vector.
void move_vector_increments(Module& module);
/// The exponent of each ldexp becomes 32 bits wide.
void resize_exponents(Module& module);
/// So does the count of each shift.
void resize_shift_counts(Module& module);
/// So does each 64-bit index.
void narrow_indices(Module& module);
/// A texture or sampler that a variable picks becomes a choice between those that constants pick.
void spell_out_texture_indices(Module& module);
/// So does any other resource, and the module no longer needs non-uniform indices.
void pick_descriptors_by_constants(Module& module);
/// bfloat16 numbers are held as 16-bit integers, and converted through floats.
void emulate_bfloat16(Module& module);
/// asinh gets its argument's magnitude, and the sign is put back.
void fold_asinh(Module& module);
/// asin becomes the atan2 from which Vulkan derives its precision.
void expand_asin(Module& module);
/// Whatever rounds a double to a whole number does so through floor() and ceil().
void round_doubles_by_floor(Module& module);
/// sign() becomes selections for floats, and a clamp for integers.
void spell_out_signs(Module& module);
/// findMSB of a signed integer becomes that of an unsigned one, which is inverted if it is
/// negative.
void find_top_bits_unsigned(Module& module);
/// A component that a variable picks from a vector becomes a choice among them, if it is a bool.
void select_indexed_bools(Module& module);
/// So does any other.
void select_components(Module& module);
/// A float that is voted on or broadcast passes through an integer operation first.
void pass_floats_as_bits(Module& module);
/// A subgroup's reduction of integers runs in a branch, which every lane takes. In a loop, the
/// branch is around the loop where it can be.
void branch_around_reductions(Module& module);
/// subgroupAllEqual() of a vector becomes one vote for each component.
void vote_on_each_component(Module& module);
/// `min`, `max` and `clamp` of 64-bit integers become comparisons and selections.
void select_wide_extremes(Module& module);
/// In a module with a barrier, a choice by a comparison of 64-bit integers is made word by word.
void select_by_words(Module& module);
/// Operations on 8- and 16-bit integers that depend on their upper bits are done in 32.
void widen_small_integers(Module& module);
/// Only `min`, `max` and `clamp` are.
void widen_small_extremes(Module& module);
/// An integer's negation becomes an unsigned subtraction from zero. For 8 and 16 bits, no compiler
/// can see what a variable is subtracted from.
void subtract_from_zero(Module& module);
/// No compiler can see that the operand of an unsigned division is a signed byte, short, texel or
/// bit field, or a masked difference.
void hide_dividends(Module& module);
/// No compiler can see that the abs() of a 32-bit integer is compared with zero or less, or that
/// sign() or an unsigned conversion to a float takes it.
void hide_magnitudes(Module& module);
/// Where one minimum or maximum of integers may take another, none can see a negation.
void hide_negated_extremes(Module& module);
/// Nor how the operand of a signed 64-bit comparison was computed.
void hide_wide_comparisons(Module& module);
/// Nor what arithmetic or a conversion gave an integer of 8, 16 or 64 bits, in a module that has
/// doubles or rounding modes, or that divides 64-bit integers or makes them of floats.
void hide_odd_widths(Module& module);
/// A bit field whose place or length is a variable is extracted or inserted by shifts.
void expand_variable_fields(Module& module);
/// A buffer's vector of three or four 64-bit numbers is loaded component by component, unless the
/// module only does arithmetic on doubles, or it is copied with a long array.
void split_wide_loads(Module& module);
/// The same for push constants, whatever the module does with them.
void split_wide_constants(Module& module);
/// In a module with over three uniform blocks, no compiler can see which one a load reads.
void pick_uniform_blocks_by_variables(Module& module);
/// A 64-bit division or unsigned remainder by a variable becomes code without loops or branches.
/// Signed remainders must have been expanded.
void expand_wide_divisions(Module& module);
/// No compiler can see where a half comes from, if the shader rounded it and widens it again.
void hide_rounded_halves(Module& module);
/// The same for a float that was rounded from an integer or a wider float, and is converted again.
void hide_rounded_conversions(Module& module);
/// A vector of floats becomes one of doubles component by component.
void widen_floats_one_by_one(Module& module);
/// Likewise for not(), and for the quotients and remainders of integers.
void negate_bools_one_by_one(Module& module);
void divide_one_by_one(Module& module);
/// Blocks hold the column-major transpose of each row-major matrix. No pointer into a block may
/// pass through a call or a phi.
void transpose_row_major(Module& module);
/// An array of over 256 numbers that is only loaded and stored goes element by element, in a loop.
void copy_long_arrays_in_loops(Module& module);
/// A write to a part of a local matrix becomes a write of the whole matrix.
void store_whole_matrices(Module& module);
/// Likewise for a component of a vector, in a local array or matrix that is read where a variable
/// picks. Unless all of the store may be constant, hiding the number does instead.
void store_whole_vectors(Module& module);
/// Where variables pick a cooperative matrix and its component, the matrix is copied out and back.
void index_copies_of_matrices(Module& module);
/// In a function where a loop carries a bool from one iteration to the next, no phi holds one.
void demote_carried_bools(Module& module);
/// A float becomes a 64-bit integer word by word.
void convert_floats_by_words(Module& module);
/// No compiler can see that the operand of bitCount() had 8 or 16 bits.
void hide_counted_extensions(Module& module);
/// GLSL's `%` on signed numbers takes the dividend's sign, as in C.
void use_truncated_remainder(Module& module);
/// Signed remainders become divisions, since drivers disagree on negative operands.
void expand_remainders(Module& module);
/// A constant index that is out of range becomes a variable one.
void hide_constant_overruns(Module& module);
/// No compiler can fold an index that is not a constant already.
void hide_variable_indices(Module& module);
/// AMD's min3, max3 and mid3 become plain minima and maxima.
void expand_trinary_min_max(Module& module);
/// A shared variable's `= {}` becomes stores and a barrier.
void zero_shared_memory(Module& module, std::uint32_t invocations);
/// `mediump` computes in 32 bits, as it does on desktop OpenGL.
void drop_relaxed_precision(Module& module);
void drop_printf(Module& module);
/// Whether the shader promises that nothing else reaches this variable's memory.
bool is_restricted(const Module& module, Id variable);
enum class Alias : std::uint8_t { same_descriptor, other_descriptor };
/// Makes the driver keep the order of accesses to variables that share written memory, unless they
/// are restricted.
void declare_aliases(Module& module, const std::map<Id, Alias>& aliases);
/// A storage buffer that a pass has added, and what it must hold.
struct Tables {
  Id variable = 0;
  Words words;
};
/// Large constant arrays that are read by an index are read from such a buffer instead.
void move_tables_to_buffer(Module& module, Tables& tables);
/// Gives a variable another type. It moves behind that type, as SPIR-V requires.
void retype(Module& module, Id variable, Id pointee);
/// Gives format-less image variables a format.
void declare_formats(Module& module, const std::map<Id, spv::ImageFormat>& formats);
/// Gives unsized arrays of resources a length.
void size_resource_arrays(Module& module, const std::map<Id, std::uint32_t>& lengths);

}  // namespace crosskern::spirv
