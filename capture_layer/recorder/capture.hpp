// Runs a program under the layer, and writes the dispatches that it makes as cases.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace crosskern::capture {

struct CaptureOptions {
  std::filesystem::path folder;
  std::function<bool(const std::string& kernel)> wants;
  std::uint64_t skip = 0;   ///< Of each kernel's dispatches, in the order that they are recorded.
  std::uint64_t count = 1;  ///< Cases for each kernel.
  std::uint64_t max_bytes = 0;
};

/// The dispatches of one kernel that one reason kept from becoming cases.
struct Missed {
  std::string kernel;
  std::string reason;
  std::uint64_t dispatches = 0;
};

struct Summary {
  int wait_status = 0;     ///< The program's, as waitpid() gives it.
  bool has_layer = false;  ///< Whether any process loaded the layer.
  std::uint64_t kernels = 0;
  std::uint64_t wanted_kernels = 0;
  std::uint64_t captured_kernels = 0;
  std::uint64_t cases = 0;
  std::vector<Missed> missed;
  std::string write_error;  ///< The first, if a case could not be written.
};

/// Returns when the program has ended. Throws if it cannot be started.
Summary capture_program(const std::vector<std::string>& command, const CaptureOptions& options);

}  // namespace crosskern::capture
