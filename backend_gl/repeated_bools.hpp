// What NVIDIA gets wrong where one bool is used twice in a condition.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// any() or all() can be wrong, or never compile, if a swizzle or a constructor has put one bool
/// into several components. Where that may be, each component becomes its own bit of a number.
void test_repeated_bools_as_bits(spirv::Module& module);

/// `a || b || b` beside `a && b` can be wrong, if b is a test such as `(x & 1) != 0`. Where one
/// operation on bools or bits may get such a test from both sides, that becomes `(x & 1) > 0u`.
void order_repeated_tests(spirv::Module& module);

}  // namespace crosskern::gl
