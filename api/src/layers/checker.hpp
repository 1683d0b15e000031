// The layer that gives each instrumented dispatch a log, and reports what it finds there.
#pragma once

#include <map>

#include "layers/layer.hpp"

namespace crosskern::detail {

class Checker : public Layer {
 public:
  using Layer::Layer;

  [[nodiscard]] bool needs_each_step(std::span<const Step> steps) const override;
  [[nodiscard]] bool needs_order() const override { return false; }
  void before(Step& step, const StepName& name) override;
  void after(const Step& step, const StepName& name) override;
  /// Reports the list's findings, with the repeats from several steps folded.
  void end() override;

 private:
  Region log_;
  std::vector<std::pair<Finding, StepName>> pending_;
  std::map<std::string, std::size_t> folded_;  ///< Indices in `pending_`.
  bool saw_non_finite_ = false;
};

}  // namespace crosskern::detail
