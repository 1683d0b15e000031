#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern {

/// `reference` runs shaders on the CPU with no driver. It is never chosen automatically.
enum class Backend : std::uint8_t { vulkan, gl, reference };

/// The two APIs.
inline constexpr std::array<Backend, 2> all_backends{Backend::vulkan, Backend::gl};
std::string_view name(Backend backend);
/// For DeviceOptions::backend: empty text makes no choice, and an unknown name throws.
std::optional<Backend> parse_backend(std::string_view text);

/// What a shader may use on a device. Kernel creation names the missing one and the source line.
enum class Feature : std::uint8_t {
  float16,
  float64,
  int8,
  int16,
  int64,
  storage8,
  storage16,
  int64_atomics,
  float_atomics,  ///< Add and exchange on 32-bit floats.
  float_atomic_min_max,
  subgroup_basic,
  subgroup_vote,
  subgroup_ballot,
  subgroup_arithmetic,
  subgroup_shuffle,
  subgroup_clustered,
  subgroup_quad,
  subgroup_rotate,
  subgroup_size_control,
  subgroup_uniform_control_flow,
  maximal_reconvergence,
  cooperative_matrix,   ///< GL_KHR_cooperative_matrix
  cooperative_matrix2,  ///< GL_NV_cooperative_matrix2
  integer_dot_product,
  formatless_read,  ///< Without it, a kernel is compiled once for each format that is bound.
  nonuniform_indexing,
  scalar_layout,
  shared_memory_blocks,
  variable_pointers,
  memory_model,
  float_controls,
  derivatives,
  subgroup_clock,
  device_clock,
  timestamps,
  export_memory,     ///< BufferOptions::shareable
  import_memory,     ///< Device::import
  buffer_addresses,  ///< GL_EXT_buffer_reference
  bfloat16,
};

std::string_view name(Feature feature);

/// Sizes are in bytes.
struct Limits {
  std::array<std::uint32_t, 3> group_count{};
  std::array<std::uint32_t, 3> group_size{};
  std::uint32_t group_invocations = 0;
  std::uint32_t shared_memory = 0;
  std::uint32_t push_constants = 0;
  std::uint64_t buffer_size = 0;
  std::uint64_t storage_range = 0;      ///< The most that one storage binding can cover.
  std::uint64_t uniform_range = 0;      ///< The same for a uniform binding.
  std::uint64_t texel_count = 0;        ///< The same for a texel buffer, in texels.
  std::uint32_t storage_alignment = 1;  ///< Of a bound slice's offset.
  std::uint32_t uniform_alignment = 1;
  std::uint32_t texel_alignment = 1;
  std::array<std::uint32_t, 3> image_size{};  ///< Longest side of a 1D, 2D and 3D image.
  std::uint32_t storage_buffers = 0;          ///< In one kernel, as are the next three.
  std::uint32_t uniform_buffers = 0;
  std::uint32_t storage_images = 0;
  std::uint32_t sampled_images = 0;
  std::uint32_t image_layers = 0;  ///< With each face of a cube as one.
};

/// A subgroup's product of an m x k and a k x n f16 matrix, accumulated in f32.
struct MatrixShape {
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
};

struct DeviceInfo {
  Backend backend = Backend::vulkan;
  std::uint32_t index = 0;  ///< Among this backend's devices.
  std::string name;
  std::string driver;  ///< Name and version.
  std::string api_version;
  std::string uuid;       ///< The same under both APIs for one GPU. Empty if the driver has none.
  bool software = false;  ///< It runs on the CPU.
  std::uint32_t compute_units = 0;  ///< 0 if the driver does not say, as for the next three.
  std::uint32_t subgroup_size = 0;
  std::uint32_t min_subgroup_size = 0;
  std::uint32_t max_subgroup_size = 0;
  std::set<Feature> features;
  /// Those of `features` that the driver lacks, in whole or in part. crosskern makes up for that
  /// with other instructions, so the results are right but may come more slowly.
  std::set<Feature> emulated;
  std::set<std::string> extensions;  ///< The driver's own list.
  std::set<std::string> quirks;      ///< The driver's faults that crosskern works around.
  std::vector<MatrixShape> matrix_shapes;
  Limits limits;
};

/// Every usable device of one API. Throws Errc::no_device, with the reason, if there is none.
std::vector<DeviceInfo> list_devices(Backend backend);

/// The library's version, such as "0.1.0".
std::string_view version();

}  // namespace crosskern
