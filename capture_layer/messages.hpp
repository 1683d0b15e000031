// What the layer, inside the user's program, and the recorder, inside the tool, say to each other.
//
// The layer only reports and copies. The recorder reads shaders, chooses dispatches and writes
// files, so no compiler is loaded into the program, and the program's crash damages no case.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace crosskern::capture {

using Bytes = std::vector<std::byte>;

/// The environment variable that names the recorder's socket.
inline constexpr const char* socket_variable = "CROSSKERN_CAPTURE_SOCKET";

/// Each request starts with one of these.
enum class Request : std::uint8_t {
  pipeline,   ///< Pipeline, answered by Needs.
  offer,      ///< Offer, answered by Plan.
  submitted,  ///< A Plan::id, answered by whether the outcome of this submission is wanted.
  outcome,    ///< Outcome, and then the bytes of the staging buffer.
  dropped,    ///< A Plan::id whose command buffer is gone.
};

struct Constant {
  std::uint32_t id = 0;
  Bytes bytes;
};

/// A compute pipeline or shader object, at its first dispatch.
struct Pipeline {
  std::string name;  ///< The program's debug name for it or for its module, if there is one.
  std::vector<std::uint32_t> words;  ///< Empty if the program gave the driver no SPIR-V.
  std::string entry;
  std::vector<Constant> constants;
  std::uint32_t required_subgroup_size = 0;
  bool full_subgroups = false;
  std::string device;
  std::uint32_t device_subgroup_size = 0;  ///< 0 if the driver may choose one for each shader.
};

/// A binding that the shader uses.
struct Slot {
  std::uint32_t set = 0;
  std::uint32_t binding = 0;
  std::uint32_t count = 0;  ///< 0 for an array without a size.
};

struct Needs {
  std::uint32_t kernel = 0;  ///< The same for pipelines that were made alike.
  std::vector<Slot> slots;
  bool uses_addresses = false;  ///< Each buffer that has an address is then offered too.
};

struct SamplerFacts {
  VkSamplerCreateInfo info{};  ///< Without its pNext.
  bool reduces = false;        ///< It takes the least or greatest texel, and not a mean.
};

struct ViewFacts {
  VkImageViewType type = VK_IMAGE_VIEW_TYPE_2D;
  VkExtent3D extent{};
  VkImageSubresourceRange range{};  ///< With real counts.
  bool is_swizzled = false;
};

/// One element of a slot, or a whole buffer that has an address. Those follow the last slot.
struct Descriptor {
  std::uint32_t slot = 0;
  std::uint64_t memory = 0;  ///< Tells a buffer's memory, or an image, from all others.
  std::uint64_t offset = 0;  ///< In that memory.
  std::uint64_t size = 0;
  VkFormat format = VK_FORMAT_UNDEFINED;
  ViewFacts view;
  SamplerFacts sampler;
  std::uint64_t address = 0;
};

/// A dispatch that the program is recording.
struct Offer {
  std::uint32_t kernel = 0;
  std::uint32_t earlier =
      0;                ///< Dispatches of this kernel that the command buffer captures already.
  std::string problem;  ///< Why the layer cannot capture it, if it cannot.
  std::vector<Descriptor> descriptors;
  Bytes push;
  std::array<std::uint32_t, 3> groups{};
  bool is_indirect = false;
};

/// A staging buffer starts with this.
struct Staging {
  enum class Progress : std::uint32_t { none, has_inputs, has_results };

  Progress progress = Progress::none;     ///< The device writes it after each round of copies.
  std::array<std::uint32_t, 3> groups{};  ///< Of an indirect dispatch.
};

/// Where a descriptor's bytes go in the staging buffer. 0 means that they are not copied.
struct Copies {
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  std::uint64_t size = 0;
};

struct Plan {
  std::uint64_t id = 0;      ///< 0 if the dispatch is not to be captured.
  bool is_finished = false;  ///< No more of this kernel need be offered.
  std::uint64_t size = 0;    ///< Of the staging buffer.
  std::vector<Copies> copies;
};

struct Outcome {
  std::uint64_t id = 0;
  std::string problem;  ///< If there is one, no bytes follow.
};

}  // namespace crosskern::capture
