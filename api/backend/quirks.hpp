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
};

struct QuirkRow {
  Quirk quirk;
  std::string_view name;
  bool (*affects)(const DeviceInfo&);
  std::string_view symptom;
  std::string_view shown_by;  ///< What fails on such a driver when the quirk is forced off.
  std::string_view cure;      ///< The pass, or what else is done.
};

/// Fills `info.quirks` from the driver's identity and `CROSSKERN_QUIRKS`.
void find_quirks(DeviceInfo& info);
bool has_quirk(const DeviceInfo& info, Quirk quirk);

}  // namespace crosskern::backend
