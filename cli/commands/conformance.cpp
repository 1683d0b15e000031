// `crosskern conformance`: runs the built-in suite.
#include "cli/sessions.hpp"
#include "conformance/suite/suite.hpp"

namespace crosskern::cli {

using namespace conformance;

int conformance_command(const Options& options) {
  catch_interrupts();
  Inputs inputs;
  // The suite also covers features that a conforming driver need not have.
  Plan plan{"conformance", builtin_suite(!options.html.empty()), session_options(options), true};
  add_reference(plan.session, options);
  return carry_out(std::move(plan), options, inputs);
}

}  // namespace crosskern::cli
