// Carries findings to the user's handler, or to the exception of the next wait.
#pragma once

#include <crosskern/checks.hpp>
#include <functional>
#include <mutex>

namespace crosskern::detail {

class Findings {
 public:
  explicit Findings(std::function<void(const Finding&)> handler) : handler_(std::move(handler)) {}

  void report(const Finding& finding);
  /// Throws for the failures since the last call, if there is no handler.
  void throw_failures();

 private:
  std::function<void(const Finding&)> handler_;
  std::mutex mutex_;
  std::string failures_;
  std::size_t failure_count_ = 0;
  bool from_driver_ = false;
};

}  // namespace crosskern::detail
