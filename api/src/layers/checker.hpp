// Runs instrumented dispatches one at a time, and gathers what they report.
#pragma once

#include <map>

#include "execute/queue.hpp"
#include "layers/findings.hpp"

namespace crosskern::detail {

class Checker {
 public:
  Checker(Queue& queue, Findings& findings) : queue_(queue), findings_(findings) {}

  /// Runs any step to its end. `number` counts the device's steps. Returns its time on the GPU
  /// if `timed`.
  double run(Step step, std::uint64_t number, bool timed);
  /// Reports the findings so far, with the repeats from several steps folded.
  void flush();

 private:
  void collect(const Program& program, const Step& step, std::uint64_t number);

  Queue& queue_;
  Findings& findings_;
  Region log_;
  std::vector<Finding> pending_;
  std::map<std::string, std::size_t> folded_;
  bool saw_non_finite_ = false;
};

}  // namespace crosskern::detail
