// What each use of SPIRV-Tools starts with.
#pragma once

#include <spirv-tools/libspirv.hpp>

#include "spirv/module.hpp"

namespace crosskern::spirv {

inline spv_target_env environment_for(std::uint32_t version) {
  if (version <= version_1_3) return SPV_ENV_VULKAN_1_1;
  if (version == version_1_4) return SPV_ENV_VULKAN_1_1_SPIRV_1_4;
  return version == version_1_5 ? SPV_ENV_VULKAN_1_2 : SPV_ENV_VULKAN_1_3;
}

/// Keeps the first error that a tool reports.
struct FirstError {
  spvtools::MessageConsumer consumer() {
    return
        [this](spv_message_level_t level, const char*, const spv_position_t& at, const char* text) {
          if (level > SPV_MSG_ERROR || !message.empty()) return;
          message = text;
          message.erase(message.find_last_not_of(" \n") + 1);
          position = at;
        };
  }
  std::string message;
  spv_position_t position{};
};

}  // namespace crosskern::spirv
