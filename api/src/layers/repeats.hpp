// The findings in the shaders of one list of steps, with their repeats folded.
#pragma once

#include <map>

#include "layers/layer.hpp"

namespace crosskern::detail {

class Repeats {
 public:
  /// Findings of one kind, lines and variable are repeats, unless `detail` tells them apart.
  void add(Finding finding, const StepName& step, std::string_view detail = {});
  /// The same for one that a check in the shader has logged.
  void add_logged(Finding finding, const StepName& step, std::string_view detail);
  /// Whether one of that kind has been logged on either of its lines.
  [[nodiscard]] bool has_logged(const Finding& finding) const;
  [[nodiscard]] bool has_logged(Finding::Kind kind) const;
  /// Until the next call, logged findings of these kinds are dropped.
  void overrule(std::set<Finding::Kind> kinds) { overruled_ = std::move(kinds); }
  /// Reports and forgets them.
  void report(Findings& findings);

 private:
  std::vector<std::pair<Finding, StepName>> pending_;
  std::map<std::string, std::size_t> index_;
  std::set<std::tuple<Finding::Kind, std::string, std::uint32_t>> logged_;
  std::set<Finding::Kind> overruled_;
};

}  // namespace crosskern::detail
