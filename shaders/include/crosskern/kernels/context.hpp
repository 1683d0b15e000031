#pragma once

#include <crosskern/device.hpp>
#include <filesystem>
#include <memory>

namespace crosskern::kernels {

namespace detail {
class ContextState;
}  // namespace detail

struct ContextOptions {
  /// Where the tuning file has no plan for a Conv2d or Gemm, measure and store the fastest.
  bool tune = false;
  /// Stored plans are used with or without `tune`. Empty means a file in crosskern's cache.
  std::filesystem::path tuning_file;
};

/// What the launchers of one device share: compiled kernels, scratch memory and tuned plans. Any
/// thread may use it. A launcher that is given a bare Device makes one of its own.
class Context {
 public:
  Context(const Device& device, const ContextOptions& options = {});
  [[nodiscard]] const Device& device() const;

 private:
  friend class detail::ContextState;
  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace crosskern::kernels
