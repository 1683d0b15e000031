// What a backend implements. The core has validated everything that it passes here, has placed
// the barriers, and keeps each object alive until the last submission that uses it has ended.
//
// The core makes one call at a time, with three exceptions that any thread may make at any moment:
// wait(), create_kernel() and translate(). Objects may be destroyed on any thread, before their
// device. Failures throw Error.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <crosskern/device_info.hpp>
#include <crosskern/image.hpp>
#include <crosskern/interface.hpp>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "support/image_shape.hpp"

namespace crosskern::backend {

struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;
};

/// Two objects may stand for the same memory of a host's. Then they have the same `identity`.
struct Allocation : Object {
  std::uint64_t identity = reinterpret_cast<std::uintptr_t>(this);
};
struct Buffer : Allocation {
  std::byte* mapped = nullptr;  ///< Where the memory is the host's, and then it is coherent.
};
struct Image : Allocation {};
struct Kernel : Object {
  std::set<Feature> emulated;  ///< What it uses of DeviceInfo::emulated.
};
struct Batch : Object {};

/// The last three lie in the host's memory. Only copies use the first two of those.
enum class Memory : std::uint8_t { device, shareable, upload, readback, mapped };

constexpr bool is_on_host(Memory memory) {
  return memory == Memory::upload || memory == Memory::readback || memory == Memory::mapped;
}

/// A shareable buffer's allocation. Importing takes the file descriptor, also when it fails.
struct ExportedMemory {
  int fd = -1;
  std::uint64_t allocation_size = 0;
  std::uint64_t buffer_size = 0;
  int semaphore_fd = -1;  ///< Of a new binary semaphore, if there can be one. Importing borrows it.
};

using support::ImageShape;
/// As a shader sees it: with one level for a storage image, and of the kind that it declares.
using support::ImageView;

/// Whole slices of one level. In a buffer they are tightly packed, one after the other.
struct ImageSlices {
  Image* image = nullptr;
  std::uint32_t level = 0;
  std::uint32_t first = 0;
  std::uint32_t count = 1;
};

struct Slot {
  ResourceKind kind = ResourceKind::storage_buffer;
  std::uint32_t count = 1;
};

/// A module with one entry point, "main", and no specialization constants. Its resources are all
/// used, and sit in set 0, where binding N is slots[N]. Variables that share written memory are
/// decorated Aliased.
struct KernelDescription {
  std::string name;
  std::vector<std::uint32_t> spirv;
  std::vector<Slot> slots;
  std::uint32_t push_size = 0;
  std::uint32_t subgroup_size = 0;
  bool full_subgroups = false;
};

struct Range {
  Buffer* buffer = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool operator==(const Range&) const = default;
};

/// One element of a slot. Its kind says which members count.
struct Descriptor {
  Range range;
  Image* image = nullptr;
  Sampler sampler;
  Format format = Format::r32ui;
  ImageView view;
  bool operator==(const Descriptor&) const = default;
};

struct Dispatch {
  Kernel* kernel = nullptr;
  std::vector<Descriptor> descriptors;  ///< Slot by slot.
  std::vector<std::byte> push;
  std::array<std::uint32_t, 3> groups{};
  Range indirect;  ///< Takes the place of `groups` when it has a buffer.
};
struct CopyBuffer {
  Range from;
  Range to;
};
/// The offset is a multiple of the texel size and of 4, as in the next.
struct CopyToImage {
  Range from;
  ImageSlices to;
};
struct CopyFromImage {
  ImageSlices from;
  Range to;
};
/// Both sides have the same format, size and number of slices. Neither is a 1D array.
struct CopyImage {
  ImageSlices from;
  ImageSlices to;
};
/// Offset and size are multiples of 4.
struct Fill {
  Range target;
  std::uint32_t word = 0;
};
/// Sets all of a new image to zero. It comes before any other use.
struct ClearImage {
  Image* target = nullptr;
};
/// The ways that commands use memory.
enum Use : std::uint32_t {
  use_storage_buffer = 1U << 0U,
  use_uniform_buffer = 1U << 1U,
  use_storage_image = 1U << 2U,
  use_sampled_image = 1U << 3U,
  use_indirect = 1U << 4U,
  use_transfer = 1U << 5U,
  use_all = (1U << 6U) - 1,
};
/// Earlier commands end, and what they wrote is visible, before later ones start. Both sides use
/// memory only in the ways that `uses` lists.
struct Barrier {
  std::uint32_t uses = use_all;
};
struct Timestamp {};

using Command = std::variant<Dispatch, CopyBuffer, CopyToImage, CopyFromImage, CopyImage, Fill,
                             ClearImage, Barrier, Timestamp>;

/// The bits of Traits::formats.
enum FormatSupport : std::uint8_t {
  can_sample = 1U << 0U,
  can_filter = 1U << 1U,
  can_store = 1U << 2U,
  can_sample_texels = 1U << 3U,
  can_store_texels = 1U << 4U,
};

/// What the format allows on a device that lacks nothing.
inline std::uint8_t possible_support(Format format) {
  const FormatInfo& info = describe(format);
  const bool is_only_sampled = info.depth || format == Format::rgba8_srgb;
  return can_sample | (info.sampled == Scalar::f32 ? can_filter : 0) |
         (is_only_sampled ? 0 : can_store | can_sample_texels | can_store_texels);
}

struct Traits {
  void allow(bool supported, std::initializer_list<std::uint32_t> list) {
    for (const std::uint32_t capability : list) {
      if (supported) {
        capabilities.insert(capability);
      } else {
        absent_capabilities.insert(capability);
      }
    }
  }
  void offer(bool supported, Feature feature) {
    if (supported) info.features.insert(feature);
  }

  /// The core adds the features that follow from `capabilities`.
  DeviceInfo info;
  std::set<std::uint32_t> capabilities;  ///< The SPIR-V capabilities that kernels may declare.
  /// Those of which only a part works: create_kernel() refuses the rest, and they make no feature.
  std::set<std::uint32_t> partial_capabilities;
  /// Those of `capabilities` that the backend makes up for, since the driver lacks them.
  std::set<std::uint32_t> emulated_capabilities;
  /// Those that the backend would offer if the device had them. A capability that is neither here
  /// nor offered is crosskern's lack.
  std::set<std::uint32_t> absent_capabilities;
  /// Those for variable indices into resources that the device has and its host has left off.
  std::set<std::uint32_t> withheld_capabilities;
  std::set<std::pair<std::uint32_t, std::uint32_t>> float_controls;  ///< Execution mode and width.
  std::uint32_t spirv_version = 0;
  /// Memory can be shared only where this and the UUID in `info` are the same on both sides.
  std::array<std::uint8_t, 16> driver_uuid{};
  std::map<Format, std::uint8_t> formats;  ///< Every format is in it.
  bool zeroes_shared_memory = false;       ///< It follows a shared variable's initializer.
  bool runs_last_cures = false;            ///< Those of cures.hpp, after its own passes.
  bool discrete = false;
};

struct OpenOptions {
  bool robust = true;
  bool validate = false;
  bool cache = true;
  /// How long a call may wait behind earlier work.
  std::optional<std::chrono::duration<double>> timeout;
};

/// Counts submissions from 1. They end in order.
using Ticket = std::uint64_t;

class Device : public Object {
 public:
  [[nodiscard]] virtual const Traits& traits() const = 0;

  /// The contents of a new buffer are undefined.
  virtual std::unique_ptr<Buffer> create_buffer(std::uint64_t size, Memory memory) = 0;
  virtual ExportedMemory export_buffer(Buffer& shareable) = 0;
  virtual std::unique_ptr<Buffer> import_buffer(ExportedMemory memory) = 0;
  virtual std::unique_ptr<Image> create_image(const ImageShape& shape) = 0;
  virtual std::unique_ptr<Kernel> create_kernel(const KernelDescription& description) = 0;
  /// What create_kernel() would give the driver, as text.
  virtual std::string translate(const KernelDescription& description) = 0;

  /// A batch may be submitted again before it has ended, unless it has timestamps.
  /// `uses` lists the ways that its commands use memory. The commands outlive the batch.
  virtual std::unique_ptr<Batch> prepare(std::span<const Command> commands, std::uint32_t uses) = 0;
  /// Its dispatches have other descriptors, push constants or groups now. The batch is not under
  /// way. Allocates nothing.
  virtual void prepare_again(Batch& batch) = 0;
  /// Allocates nothing. With `barrier`, a full Barrier comes first. The work may end only together
  /// with the next submission, unless wait() is asked about it before that.
  virtual Ticket submit(Batch& batch, bool barrier) = 0;
  /// Waits until `ticket` has ended or `timeout` has passed, and returns the last ticket that has
  /// ended. The host then sees what those wrote to its own memory.
  virtual Ticket wait(Ticket ticket, std::chrono::nanoseconds timeout) = 0;
  /// Gives the seconds from an ended batch's first timestamp to each one.
  virtual void read_timestamps(Batch& batch, std::span<double> seconds) = 0;
  /// The errors that validation has reported since the last call.
  virtual std::vector<std::string> take_messages() = 0;
};

/// One API. Both functions throw Errc::no_device, with the reason, if it has no usable device.
struct Driver {
  std::vector<Traits> (*list)();
  std::unique_ptr<Device> (*open)(std::uint32_t index, const OpenOptions& options);
};

}  // namespace crosskern::backend
