#include "traits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/quirks.hpp"
#include "emulate/emulation.hpp"
#include "formats.hpp"
#include "probe.hpp"
#include "spirv/module.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "translate.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;

// Push constants travel in a buffer here, so this is only the most that Vulkan drivers offer.
constexpr std::uint32_t push_constant_limit = 256;
constexpr std::uint64_t transfer_limit = 0x7ffffff0;  // Image transfers count bytes in a GLsizei.

std::uint32_t number(const GladGLContext& gl, GLenum name) {
  GLint64 value = 0;
  gl.GetInteger64v(name, &value);
  return static_cast<std::uint32_t>(std::min<GLint64>(value, 0xffffffff));
}

std::string text(const GLubyte* letters) {
  return letters != nullptr ? reinterpret_cast<const char*>(letters) : "";
}

void find_identity(const GladGLContext& gl, DeviceInfo& info) {
  info.backend = Backend::gl;
  info.name = text(gl.GetString(GL_RENDERER));
  std::string version = text(gl.GetString(GL_VERSION));  // "4.6 (Core Profile) Mesa 26.0.0"
  support::replace_all(version, " (Core Profile)", "");
  support::replace_all(version, " (Compatibility Profile)", "");
  info.api_version = version.substr(0, version.find(' '));
  info.driver = version.substr(version.find(' ') + 1);
  for (const char* name : {"llvmpipe", "softpipe", "SwiftShader"}) {
    info.software = info.software || support::contains(info.name, name);
  }
  for (GLuint i = 0, count = number(gl, GL_NUM_EXTENSIONS); i < count; ++i) {
    info.extensions.insert(text(gl.GetStringi(GL_EXTENSIONS, i)));
  }
  if (gl.EXT_memory_object != 0) {
    std::array<GLubyte, GL_UUID_SIZE_EXT> uuid{};
    gl.GetUnsignedBytei_vEXT(GL_DEVICE_UUID_EXT, 0, uuid.data());
    for (const GLubyte byte : uuid) info.uuid += fmt::format("{:02x}", byte);
  }
  if (gl.NV_shader_thread_group != 0) info.compute_units = number(gl, GL_SM_COUNT_NV);
}

Limits find_limits(const GladGLContext& gl) {
  Limits limits;
  for (GLuint axis = 0; axis < 3; ++axis) {
    gl.GetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis,
                     reinterpret_cast<GLint*>(&limits.group_count[axis]));
    gl.GetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, axis,
                     reinterpret_cast<GLint*>(&limits.group_size[axis]));
  }
  limits.group_invocations = number(gl, GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
  limits.shared_memory = number(gl, GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  limits.push_constants = push_constant_limit;
  limits.buffer_size = transfer_limit;
  limits.storage_range = number(gl, GL_MAX_SHADER_STORAGE_BLOCK_SIZE);
  limits.uniform_range = number(gl, GL_MAX_UNIFORM_BLOCK_SIZE);
  limits.texel_count = number(gl, GL_MAX_TEXTURE_BUFFER_SIZE);
  limits.storage_alignment = number(gl, GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
  // A uniform block may become a storage block.
  limits.uniform_alignment =
      std::max({number(gl, GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT), limits.storage_alignment, 16U});
  limits.texel_alignment = number(gl, GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT);
  limits.image_size = {number(gl, GL_MAX_TEXTURE_SIZE), number(gl, GL_MAX_TEXTURE_SIZE),
                       number(gl, GL_MAX_3D_TEXTURE_SIZE)};
  limits.storage_buffers = std::min(number(gl, GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                                    number(gl, GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS));
  limits.uniform_buffers = number(gl, GL_MAX_COMPUTE_UNIFORM_BLOCKS);
  limits.storage_images =
      std::min(number(gl, GL_MAX_COMPUTE_IMAGE_UNIFORMS), number(gl, GL_MAX_IMAGE_UNITS));
  limits.sampled_images = number(gl, GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS);
  limits.image_layers = number(gl, GL_MAX_ARRAY_TEXTURE_LAYERS);
  return limits;
}

// OpenGL 4.5 promises all of these (tables 8.16 and 8.26).
std::uint8_t format_support(Format format) {
  const bool has_no_texels = name(format).ends_with("snorm") || describe(format).packed;
  return backend::possible_support(format) &
         ~(has_no_texels ? backend::can_sample_texels | backend::can_store_texels : 0);
}

void find_subgroups(const GladGLContext& gl, const DeviceInfo* known, backend::Traits& traits) {
  DeviceInfo& info = traits.info;
  const bool vote = info.extensions.contains("GL_ARB_shader_group_vote");
  const bool ballot = info.extensions.contains("GL_ARB_shader_ballot");
  if (vote) traits.capabilities.insert(CapabilitySubgroupVoteKHR);
  if (ballot) traits.capabilities.insert(CapabilitySubgroupBallotKHR);
  if (gl.KHR_shader_subgroup != 0) {
    info.subgroup_size = info.min_subgroup_size = info.max_subgroup_size =
        number(gl, GL_SUBGROUP_SIZE_KHR);
    if (has_quirk(info, backend::Quirk::narrow_subgroups))
      info.min_subgroup_size = std::min(info.subgroup_size, 8U);
    // The features' bits and their capabilities come in the same order.
    const std::uint32_t bits = number(gl, GL_SUBGROUP_SUPPORTED_FEATURES_KHR);
    for (std::uint32_t i = 0; i <= CapabilityGroupNonUniformQuad - CapabilityGroupNonUniform; ++i) {
      if (((bits >> i) & 1U) != 0) traits.capabilities.insert(CapabilityGroupNonUniform + i);
    }
  } else if (vote && ballot) {
    // SPIRV-Cross builds these from the two older extensions.
    traits.capabilities.insert({CapabilityGroupNonUniformVote, CapabilityGroupNonUniformBallot});
    traits.partial_capabilities.insert(CapabilityGroupNonUniform);
    if (has_quirk(info, backend::Quirk::narrow_subgroups)) return;  // Each shader has its own size.
    info.subgroup_size = info.min_subgroup_size = info.max_subgroup_size =
        known != nullptr ? known->subgroup_size : measure_subgroups(gl);
  }
}

void find_features(backend::Traits& traits) {
  const auto has = [&](const char* extension) {
    return traits.info.extensions.contains(extension);
  };
  traits.allow(true, {CapabilityMatrix,
                      CapabilityShader,
                      CapabilityFloat64,
                      CapabilitySampled1D,
                      CapabilityImage1D,
                      CapabilitySampledBuffer,
                      CapabilityImageBuffer,
                      CapabilityImageQuery,
                      CapabilitySampledCubeArray,
                      CapabilityImageCubeArray,
                      CapabilityDerivativeControl,
                      CapabilityImageGatherExtended,
                      CapabilityStorageImageExtendedFormats,
                      CapabilityStorageImageWriteWithoutFormat,
                      CapabilityUniformBufferArrayDynamicIndexing,
                      CapabilitySampledImageArrayDynamicIndexing,
                      CapabilityStorageBufferArrayDynamicIndexing,
                      CapabilityStorageImageArrayDynamicIndexing,
                      CapabilityUniformTexelBufferArrayDynamicIndexing,
                      CapabilityStorageTexelBufferArrayDynamicIndexing});
  traits.allow(has("GL_ARB_gpu_shader_int64"), {CapabilityInt64});
  traits.allow(has("GL_NV_shader_atomic_int64"), {CapabilityInt64Atomics});
  traits.allow(has("GL_NV_shader_atomic_float"), {CapabilityAtomicFloat32AddEXT});
  traits.allow(has("GL_INTEL_shader_atomic_float_minmax"), {CapabilityAtomicFloat32MinMaxEXT});
  traits.allow(has("GL_EXT_shader_image_load_formatted"),
               {CapabilityStorageImageReadWithoutFormat});
  traits.allow(has("GL_NV_compute_shader_derivatives"),
               {CapabilityComputeDerivativeGroupQuadsNV, CapabilityComputeDerivativeGroupLinearNV});
  const bool small_types =
      has("GL_NV_gpu_shader5") && !has_quirk(traits.info, backend::Quirk::missing_small_types);
  traits.allow(small_types || has("GL_AMD_gpu_shader_half_float"), {CapabilityFloat16});
  traits.allow(small_types || has("GL_AMD_gpu_shader_int16"),
               {CapabilityInt16, CapabilityStorageBuffer16BitAccess,
                CapabilityUniformAndStorageBuffer16BitAccess, CapabilityStoragePushConstant16});
  traits.allow(small_types,
               {CapabilityInt8, CapabilityStorageBuffer8BitAccess,
                CapabilityUniformAndStorageBuffer8BitAccess, CapabilityStoragePushConstant8});
  traits.allow(has("GL_ARB_shader_clock"), {CapabilityShaderClockKHR});
  traits.offer(has("GL_ARB_shader_clock"), Feature::subgroup_clock);
  traits.offer(has("GL_EXT_shader_realtime_clock"), Feature::device_clock);
  traits.offer(has("GL_EXT_memory_object_fd"), Feature::import_memory);
}

}  // namespace

std::uint64_t timestamp_mask(const GladGLContext& gl) {
  GLint bits = 0;
  gl.GetQueryiv(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
  return bits >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << static_cast<unsigned>(bits)) - 1;
}

backend::Traits find_traits(const GladGLContext& gl, const DeviceInfo* known) {
  backend::Traits traits{.spirv_version = spirv::version_1_6};
  traits.runs_last_cures = true;
  find_identity(gl, traits.info);
  Limits& limits = traits.info.limits = find_limits(gl);
  if (gl.ARB_bindless_texture != 0 && limits.storage_images == least_image_units)
    traits.info.quirks.emplace(name(backend::Quirk::few_image_units));
  backend::find_quirks(traits.info);
  // A handle takes two components of the plain uniforms. Half of them are left for others.
  if (gl.ARB_bindless_texture != 0 && has_quirk(traits.info, backend::Quirk::few_image_units))
    limits.storage_images = number(gl, GL_MAX_COMPUTE_UNIFORM_COMPONENTS) / 4;
  if (gl.EXT_memory_object != 0)
    gl.GetUnsignedBytevEXT(GL_DRIVER_UUID_EXT, traits.driver_uuid.data());
  for (const Format format : support::enumerators<Format>())
    traits.formats[format] = format_support(format);
  find_features(traits);
  find_subgroups(gl, known, traits);
  offer_emulations(traits);
  if (timestamp_mask(gl) != 0) traits.info.features.insert(Feature::timestamps);
  return traits;
}

}  // namespace crosskern::gl
