// The layer that gives each instrumented dispatch a log, and reports what it finds there.
#pragma once

#include "instrument/log.hpp"
#include "layers/repeats.hpp"

namespace crosskern::detail {

/// Gives an instrumented dispatch an empty log in `room`, which grows if it must.
void attach_log(Queue& queue, DispatchStep& dispatch, Region& room);
std::vector<Logged> read_log(Queue& queue, const DispatchStep& dispatch);

class Checker : public Layer {
 public:
  Checker(Queue& queue, Findings& findings, Repeats& repeats)
      : Layer(queue, findings), repeats_(repeats) {}

  [[nodiscard]] bool needs_each_step(std::span<const Step> steps) const override;
  [[nodiscard]] bool needs_order() const override { return false; }
  void before(Step& step, const StepName& name) override;
  void after(const Step& step, const StepName& name) override;
  /// Reports the list's findings, the reference's included.
  void end() override;

 private:
  Repeats& repeats_;
  Region log_;
  bool saw_non_finite_ = false;
};

}  // namespace crosskern::detail
