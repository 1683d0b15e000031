#include "layers/layer.hpp"

#include <algorithm>

#include "instrument/log.hpp"

namespace crosskern::detail {

void report_in_shader(Findings& findings, Finding finding, const StepName& step) {
  finding.step = step.number;
  finding.label = step.label;
  complete_message(finding, step.text);
  findings.report(finding);
}

bool Layers::need_each_step(std::span<const Step> steps) const {
  return std::ranges::any_of(layers_,
                             [&](const auto& layer) { return layer->needs_each_step(steps); });
}

bool Layers::need_order() const {
  return std::ranges::any_of(layers_, [](const auto& layer) { return layer->needs_order(); });
}

bool Layers::keep_contents() const {
  return std::ranges::any_of(layers_, [](const auto& layer) { return layer->keeps_contents(); });
}

double Layers::run(Step step, const StepName& name, bool timed) {
  each([&](Layer& layer) { layer.before(step, name); });
  const auto outcome = std::make_shared<Outcome>();
  const Step timestamp{TimestampStep{}};
  const auto batch =
      timed ? queue_.prepare(std::array{timestamp, step, timestamp}) : queue_.prepare({&step, 1});
  queue_.wait(queue_.submit(batch, outcome));
  each([&](Layer& layer) { layer.after(step, name); });
  return timed ? outcome->seconds[1] : 0;
}

}  // namespace crosskern::detail
