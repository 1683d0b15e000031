// Where a value may come from, and how to keep a compiler from knowing.
#pragma once

#include "spirv/math.hpp"

namespace crosskern::spirv {

using Test = std::function<bool(const Instruction&)>;

/// Whether any instruction of its functions is `wanted`.
bool has_instruction(const Module& module, const Test& wanted);

/// Whether its result holds the numbers of its operands, or some of them, and nothing computed.
bool is_copy(const Instruction& in);
/// Whether it computes its result from the numbers of its operands.
bool is_arithmetic(const Instruction& in);
/// Whether it calls one of these functions of GLSL.std.450.
bool is_glsl(const Module& module, const Instruction& in,
             std::initializer_list<std::uint32_t> functions);
/// Whether it is a modf() or frexp() that writes through its operand 3.
bool stores_second_result(const Module& module, const Instruction& in);
/// Whether it only loads, points, copies or computes.
bool only_reads(const Module& module, const Instruction& in);

/// For each id, those that may be made from it. A pointer shares its values with the variable that
/// it points into, and a function stands for what it returns. Of other instructions, those that
/// `pass_on` take their operands that are not global.
std::multimap<Id, Id> find_takers(const Module& module, const Test& pass_on);
/// Those ids, and all that the takers lead to.
std::set<Id> follow_takers(const std::multimap<Id, Id>& takers, Words due);
/// The results of the instructions that `start`, and every value that may be made from those:
/// through variables, memory and calls, and through the instructions that `pass_on`.
std::set<Id> follow_values(const Module& module, const Test& start, const Test& pass_on = is_copy);

/// The type inside a vector, a matrix or a cooperative matrix.
Id number_in(const Module& module, Id type);
/// The same numbers, of which no compiler knows anything. It cannot move an operation into them
/// either, as it can into the choice of Builder::opaque(). Doubles only get that choice.
Id conceal(Math& m, Id value);
/// Likewise for floats, and integers that hold their bits. That does not cancel if it is done
/// twice.
Id conceal_bits(Math& m, Id value);
/// The same halves, or 32- or 64-bit numbers, as bit fields of whole words. NVIDIA's compiler for
/// GLSL does not see through that, but its later stage does, so it costs nothing.
Id as_field(Math& m, Id value);
/// Whether it is a type of floats that conceal() takes in this module.
bool is_hidable_float(const Module& module, Id type);
/// Conceals those of the `values` that are operands of a `wanted` instruction.
void conceal_operands(Module& module, const Test& wanted, const std::set<Id>& values,
                      Id (*hide)(Math&, Id) = conceal);

}  // namespace crosskern::spirv
