// The built-in suite's own cases and checks, on each backend with validation on. The kernel
// library's checks have their own test program.
#include <gmock/gmock.h>

#include <crosskern/gtest.hpp>

#include "conformance/kernels/jobs.hpp"
#include "conformance/session/execution.hpp"
#include "conformance/suite/suite.hpp"

namespace crosskern::conformance {
namespace {

class Suite : public DeviceTest {};

/// The only cases that may be unsupported, each with the feature that excuses it.
const std::map<std::string, Feature> optional_cases{
    {"atomics/floats.toml", Feature::float_atomics},
    {"buffers/nonuniform_length.toml", Feature::nonuniform_indexing},
    {"buffers/scalar_layout.toml", Feature::scalar_layout},
    {"compilers/abs_of_a_64_bit_constant.toml", Feature::int64},
    {"compilers/ballot_helper_moved_into_branch.toml", Feature::subgroup_ballot},
    {"compilers/broadcast_from_a_variable_lane.toml", Feature::subgroup_ballot},
    {"compilers/clamp_of_a_64_bit_integer.toml", Feature::int64},
    {"compilers/component_of_a_wide_constant.toml", Feature::int64},
    {"compilers/component_picked_by_a_wide_integer.toml", Feature::int64},
    {"compilers/double_matrix_in_std140.toml", Feature::float64},
    {"compilers/double_stored_by_a_variable_index.toml", Feature::float64},
    {"compilers/double_zero_scaled.toml", Feature::float64},
    {"compilers/float_atomic_in_helper.toml", Feature::float_atomics},
    {"compilers/least_integer_negated.toml", Feature::int16},
    {"compilers/maximum_of_a_cut_component.toml", Feature::int16},
    {"compilers/shared_doubles_copied_whole.toml", Feature::float64},
    {"compilers/shared_doubles_in_a_loop.toml", Feature::float64},
    {"compilers/shared_matrix_of_doubles.toml", Feature::float64},
    {"compilers/shift_by_a_64_bit_count.toml", Feature::int64},
    {"compilers/sign_of_a_small_double.toml", Feature::float64},
    {"compilers/signs_of_constants_among_own_names.toml", Feature::int64},
    {"compilers/signs_of_each_type.toml", Feature::int64},
    {"compilers/swizzle_picked_by_a_wide_integer.toml", Feature::int64},
    {"compilers/texel_as_doubles.toml", Feature::float64},
    {"compilers/vote_on_a_computed_float.toml", Feature::subgroup_vote},
    {"compilers/wide_constant_shifted.toml", Feature::int64},
    {"compilers/wide_counter.toml", Feature::int64},
    {"compilers/wide_division_in_a_helper.toml", Feature::int64},
    {"compilers/wide_element_shifted.toml", Feature::int64},
    {"compilers/widened_operands.toml", Feature::float16},
    {"images/nonuniform_texel_buffers.toml", Feature::nonuniform_indexing},
    {"pointers/address_arithmetic.toml", Feature::int64},
    {"pointers/selected_and_stepped.toml", Feature::variable_pointers},
    {"subgroups/arithmetic.toml", Feature::subgroup_arithmetic},
    {"subgroups/barrier_in_one_subgroup.toml", Feature::subgroup_basic},
    {"subgroups/ids_in_three_dimensions.toml", Feature::subgroup_arithmetic},
    {"subgroups/signed_inputs.toml", Feature::subgroup_ballot},
    {"subgroups/vote_and_ballot.toml", Feature::subgroup_ballot},
    {"types/bfloat16.toml", Feature::bfloat16},
    {"types/dot_products.toml", Feature::integer_dot_product},
    {"types/float16.toml", Feature::float16},
    {"types/float64.toml", Feature::float64},
    {"types/int64.toml", Feature::int64},
    {"types/int64_division.toml", Feature::int64},
    {"types/int64_from_floats.toml", Feature::int64},
    {"types/narrow_component.toml", Feature::int8},
    {"types/small_integers_wrap.toml", Feature::int8}};

TEST_P(Suite, Cases) {
  ASSERT_GT(suite_files().size(), 30U);
  for (const auto& [file, text] : suite_files()) {
    SCOPED_TRACE(file);
    const bool excused = optional_cases.contains(file) && !device().has(optional_cases.at(file));
    try {
      const Case test = read_case(text, file);
      const Outcome outcome = Execution(test, device()).run(false);
      EXPECT_GT(outcome.expectations, 0U);
      EXPECT_EQ(outcome.failures, std::vector<std::string>{});
    } catch (const Error& error) {
      EXPECT_TRUE(excused && error.code() == Errc::unsupported) << error.what();
    }
  }
}

TEST_P(Suite, LibraryChecks) {
  for (const KernelCheck& check : library_checks()) {
    SCOPED_TRACE(check.name);
    EXPECT_NO_THROW(check.run(device()));
  }
}

// This program links the kernels' checks together with the session, as the tool does.
TEST_P(Suite, AWrongKernelIsReportedByItsElement) {
  const Job job = reduce_job(device(), kernels::Reduction::sum, {.outer = 3}, {1, 2, 3}, false);
  job.run_and_check(device());
  std::vector<float> result = job.read();
  result[1] = 7;
  EXPECT_THAT([&] { job.judge(result); },
              ::testing::ThrowsMessage<Mismatch>(::testing::HasSubstr("element 1 is 7")));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Suite);

}  // namespace
}  // namespace crosskern::conformance
