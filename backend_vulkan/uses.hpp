#pragma once

#include "resources.hpp"

namespace crosskern::vulkan {

/// The memory that needs more than barriers between a batch's commands.
struct Uses {
  /// Forgets earlier commands. Throws if a host's buffer or image lacks a usage that these need.
  void find(std::span<const backend::Command> commands);

  std::vector<VkBuffer> shared;
  std::vector<const Image*> in_other_layouts;
  bool host_reads = false;  ///< What the commands write.
};

}  // namespace crosskern::vulkan
