// The faults of particular drivers. No other code recognises a driver by its name.
#pragma once

#include <crosskern/device_info.hpp>
#include <cstdint>
#include <string_view>

namespace crosskern::backend {

enum class Quirk : std::uint8_t {
  loop_cap,
  unguarded_local_arrays,
  odd_width_operands,
  mixed_texture_indices,
  lost_continue,
  reordered_aliases,
  negative_asinh,
  measured_blocks,
  missing_small_types,
  narrow_subgroups,
};

constexpr std::string_view name(Quirk quirk) {
  switch (quirk) {
    case Quirk::loop_cap: return "loop_cap";
    case Quirk::unguarded_local_arrays: return "unguarded_local_arrays";
    case Quirk::odd_width_operands: return "odd_width_operands";
    case Quirk::mixed_texture_indices: return "mixed_texture_indices";
    case Quirk::lost_continue: return "lost_continue";
    case Quirk::reordered_aliases: return "reordered_aliases";
    case Quirk::negative_asinh: return "negative_asinh";
    case Quirk::measured_blocks: return "measured_blocks";
    case Quirk::missing_small_types: return "missing_small_types";
    case Quirk::narrow_subgroups: return "narrow_subgroups";
  }
  return "unknown";
}

struct QuirkRow {
  Quirk quirk;
  bool (*affects)(const DeviceInfo&);
  std::string_view symptom;
  std::string_view shown_by;  ///< What fails on such a driver when the quirk is forced off.
  std::string_view cure;      ///< The pass, or what else is done.
};

/// Fills `info.quirks` from the driver's identity and `CROSSKERN_QUIRKS`.
void find_quirks(DeviceInfo& info);
inline bool has_quirk(const DeviceInfo& info, Quirk quirk) {
  return info.quirks.contains(std::string(name(quirk)));
}

}  // namespace crosskern::backend
