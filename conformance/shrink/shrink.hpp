// `crosskern shrink`: makes a failing case small.
#pragma once

#include <functional>
#include <string>

#include "conformance/session/session.hpp"

namespace crosskern::conformance {

struct ShrinkOptions {
  SessionOptions session;
  Sweep sweep;
  bool frozen = false;
  bool amber = false;
};

struct ShrinkProgress {
  std::size_t tries = 0;
  std::size_t first_lines = 0;
  std::size_t lines = 0;
};

struct Shrunk {
  std::string text;
  std::string failure;  ///< Where and how it fails, for people.
  /// Why the text is TOML, although AmberScript was asked for.
  std::string no_amber;
  ShrinkProgress progress;
  int signal = 0;  ///< The one that cut the work short.
};

/// Throws Errc::invalid_argument for a case that does not fail. After an interrupt it gives the
/// smallest case so far. The process must not have opened a device.
Shrunk shrink_case(const std::string& file, const ShrinkOptions& options,
                   const std::function<void(const ShrinkProgress&)>& progress);

}  // namespace crosskern::conformance
