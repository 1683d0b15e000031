// The copies that the layer adds around one dispatch, in the program's own command buffer.
//
// The device itself notes in the staging buffer how far it has come. So the layer submits nothing,
// and never makes the program wait for work that the program has not waited for.
#pragma once

#include "capture_layer/layer/device.hpp"

namespace crosskern::capture {

/// What is needed of a dispatch command.
struct Grid {
  std::array<std::uint32_t, 3> groups{};
  bool has_base = false;
  VkBuffer indirect = VK_NULL_HANDLE;
  std::uint64_t offset = 0;
};

/// All of it, its destructor included, needs lock_layer().
class Snapshot {
 public:
  /// Offers the dispatch to the recorder. If that wants it, this records the first copies.
  static std::shared_ptr<Snapshot> begin(Device& d, VkCommandBuffer commands, const Grid& grid);

  Snapshot(const Device& d, std::uint32_t kernel, Plan plan, std::vector<Element> sources)
      : device_(d), kernel_(kernel), plan_(std::move(plan)), sources_(std::move(sources)) {}
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  /// Records the copies that follow the dispatch.
  void end(VkCommandBuffer commands) const;

  /// Whether the recorder wants the outcome of the submission that is about to be made.
  bool submit();
  [[nodiscard]] Staging::Progress progress() const;
  /// Sends the staging buffer as it is.
  void deliver() const;
  /// Has the dispatch listed as not captured, in this submission and all later ones.
  void give_up(const std::string& problem);

 private:
  bool allocate();
  void copy_all(VkCommandBuffer commands, Staging::Progress round) const;
  void copy_image(VkCommandBuffer commands, const Element& source, std::uint64_t offset,
                  std::uint64_t size) const;
  void copy_buffer(VkCommandBuffer commands, VkBuffer source, const VkBufferCopy& range) const;
  void barrier(VkCommandBuffer commands, const VkImageMemoryBarrier* image = nullptr) const;

  const Device& device_;
  std::uint32_t kernel_;
  Plan plan_;
  std::vector<Element> sources_;  ///< For each of the plan's copies.
  std::vector<std::shared_ptr<Reprieve>> reprieves_;
  Grid grid_;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  Staging* staging_ = nullptr;
  bool is_spent_ = false;
};

/// With `all`, no more work will end, so what has only its inputs is sent too.
enum class Ended : std::uint8_t { some, all };
/// Sends the recorder what the device has finished.
void deliver_snapshots(Device& d, Ended ended);

}  // namespace crosskern::capture
