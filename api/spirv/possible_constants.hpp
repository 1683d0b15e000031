// Which values a compiler may find to be constants on some path, and which constants those may be.
#pragma once

#include <limits>

#include "spirv/module.hpp"

namespace crosskern::spirv {

/// Holds each number of a constant. Integers count as signed. It starts empty.
struct Span {
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();

  [[nodiscard]] bool holds(double number) const { return least <= number && number <= greatest; }
  /// Returns whether it has grown.
  bool include(const Span& other);
};

class PossibleConstants {
 public:
  explicit PossibleConstants(const Module& module);

  [[nodiscard]] bool contains(Id value) const { return spans_.contains(value); }
  /// It is empty for a value that is never a constant. One that is computed from constants may be
  /// any, unless it only counts in small steps.
  [[nodiscard]] Span span(Id value) const;

 private:
  std::map<Id, Span> spans_;
};

}  // namespace crosskern::spirv
