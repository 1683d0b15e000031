// `crosskern conformance`: runs the built-in suite.
#include "cli/sessions.hpp"
#include "conformance/suite/suite.hpp"

namespace crosskern::cli {

using namespace conformance;

int conformance_command(const Options& options) {
  catch_interrupts();
  Inputs inputs;
  // The suite also covers features that a conforming driver need not have.
  return carry_out(
      {"conformance", builtin_suite(!options.html.empty()), session_options(options), true},
      options, inputs);
}

}  // namespace crosskern::cli
