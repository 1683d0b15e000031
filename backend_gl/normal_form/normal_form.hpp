// The only form of module that SPIRV-Cross is given.
//
// SPIRV-Cross works out for itself which calls are pure, how far an expression may move and where
// a variable is declared, and it can be wrong about each. In this form it has nothing to decide:
//
//  1. No name is a keyword or a built-in of any driver, and no two things share one.
//  2. No value outlives its block. Values pass between blocks in variables, and never in a phi.
//  3. A loop's header does nothing else, and is no other construct's merge block.
//  4. A switch has a 32-bit selector and no fall-through, and is left only by `break` or `return`.
//  5. No block holds a row-major matrix.
//  6. No expression moves past a side effect, and each call and subgroup operation is a statement.
//     So is an array of arrays that is put together. No function is pure.
//  7. Variables are declared at the top of their function, but for counters that only one loop
//     uses. No parameter is only `out`.
//
// The pass below establishes 1, spirv::plain_control_flow() 2 to 4, and
// spirv::transpose_row_major() 5. Compiler, in compiler.hpp, imposes 6 and 7.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

void make_names_unique(spirv::Module& module);
/// The third part of a `for` moves to the end of the body, but for its last steps such as `++i`, if
/// no `continue` leads to it. Control flow must be plain.
void shorten_increments(spirv::Module& module);
/// Takes back what the third part of a `for` would change if it ran after a `break`. Returns the
/// first blocks of the third parts that must be written in the body instead.
std::set<spirv::Id> undo_late_increments(spirv::Module& module);

/// The values that need a statement of their own to keep rule 6.
std::set<spirv::Id> find_statements(const spirv::Module& module);
/// The variables that are set just before a loop and used only inside it, each with its header.
std::map<spirv::Id, spirv::Id> find_counters(const spirv::Module& module);
/// The headers of the loops whose condition has 64-bit integers, or picks a vector's component by a
/// variable.
std::set<spirv::Id> find_loops_with_odd_conditions(const spirv::Module& module);

}  // namespace crosskern::gl
