// Holds what a device left in memory against what the executor allows.
#pragma once

#include "backend_reference/executor.hpp"

namespace crosskern::reference {

enum class Verdict : std::uint8_t { confirmed, contradicted, undecided };

struct Judged {
  std::uint64_t offset = 0;
  std::uint64_t bits = 0;  ///< The executor's own result.
  double low = 0;          ///< With `high`, what a device may give if `doubt` is 0.
  double high = 0;
  Number number;
  Verdict verdict = Verdict::confirmed;
  bool is_in_range = false;  ///< Also where that range is too wide to confirm it.
  Doubt doubt = 0;
  Stamp write;              ///< None if the shader does not write it.
  std::uint32_t group = 0;  ///< Index in Outcome::groups_run.
};

std::uint64_t bits_at(std::span<const std::byte> bytes, std::uint64_t offset, Number number);
double value_of(std::uint64_t bits, Number number);

/// Each number that the groups wrote, and each other that the device changed although all groups
/// ran. They are in the order of their offsets.
std::vector<Judged> judge(const Memory& expected, std::span<const std::byte> actual,
                          const Outcome& outcome);

}  // namespace crosskern::reference
