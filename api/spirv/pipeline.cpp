#include "spirv/pipeline.hpp"

#include <atomic>

#include "spirv/builder.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::spirv {
namespace {

struct Snapshot {
  std::string_view pass;
  Words words;
};

void dump(const Module& module, std::string_view pass) {
  const std::filesystem::path folder = support::environment("CROSSKERN_DUMP");
  if (folder.empty()) return;
  static std::atomic<unsigned> count = 0;
  const std::string shader = std::filesystem::path(module.name).filename();
  support::write_file(folder / fmt::format("{:04}-{}-{}.spvasm", ++count, shader, pass),
                      disassemble(module.write()));
}

// Returns the input, and then the output of each pass that changed something.
std::vector<Snapshot> record_passes(Module& module, const std::vector<Pass>& passes) {
  module.renew_ids();
  std::vector<Snapshot> history{{"", module.write(false)}};
  for (const Pass& pass : passes) {
    if (!pass.wanted) continue;
    pass.run(module);
    set_witness(module);
    Words words = module.write(false);
    if (words == history.back().words) continue;
    module.renew_ids();
    history.push_back({pass.name, std::move(words)});
    dump(module, pass.name);
  }
  return history;
}

}  // namespace

void run_passes(Module& module, const std::vector<Pass>& passes, Rules rules) {
  const std::vector<Snapshot> history = record_passes(module, passes);
  const auto violation = find_violation(module, rules);
  if (!violation) return;
  for (const Snapshot& step : history) {
    const auto first = find_violation(Module::parse(step.words, module.name), rules);
    if (!first) continue;
    if (step.pass.empty()) validate(module);
    support::fail_internally(module.locate(violation->place),
                             "the pass '{}' made invalid SPIR-V: {}", step.pass, first->message);
  }
  validate(module);
}

std::optional<Violation> try_passes(Module& module, const std::vector<Pass>& passes) {
  record_passes(module, passes);
  return find_violation(module);
}

void apply_passes(Module& module, const std::vector<Pass>& passes) {
  record_passes(module, passes);
}

}  // namespace crosskern::spirv
