// The names of the public enumerations.
#include <crosskern/checks.hpp>
#include <crosskern/device_info.hpp>
#include <crosskern/error.hpp>
#include <crosskern/interface.hpp>

#include "support/choices.hpp"

namespace crosskern {

std::string_view name(Errc code) {
  switch (code) {
    case Errc::invalid_argument: return "invalid_argument";
    case Errc::invalid_shader: return "invalid_shader";
    case Errc::interface_mismatch: return "interface_mismatch";
    case Errc::io: return "io";
    case Errc::no_device: return "no_device";
    case Errc::unsupported: return "unsupported";
    case Errc::limit_exceeded: return "limit_exceeded";
    case Errc::out_of_memory: return "out_of_memory";
    case Errc::device_lost: return "device_lost";
    case Errc::timeout: return "timeout";
    case Errc::driver: return "driver";
    case Errc::check_failed: return "check_failed";
    case Errc::internal: return "internal";
  }
  return "unknown";
}

std::string_view name(Filter filter) {
  switch (filter) {
    case Filter::nearest: return "nearest";
    case Filter::linear: return "linear";
  }
  return "unknown";
}

std::string_view name(Address address) {
  switch (address) {
    case Address::clamp_to_edge: return "clamp_to_edge";
    case Address::clamp_to_border: return "clamp_to_border";
    case Address::repeat: return "repeat";
    case Address::mirrored_repeat: return "mirrored_repeat";
  }
  return "unknown";
}

std::string_view name(Border border) {
  switch (border) {
    case Border::transparent_black: return "transparent_black";
    case Border::opaque_black: return "opaque_black";
    case Border::opaque_white: return "opaque_white";
  }
  return "unknown";
}

std::string_view name(DepthTest test) {
  switch (test) {
    case DepthTest::never: return "never";
    case DepthTest::less: return "less";
    case DepthTest::equal: return "equal";
    case DepthTest::less_equal: return "less_equal";
    case DepthTest::greater: return "greater";
    case DepthTest::not_equal: return "not_equal";
    case DepthTest::greater_equal: return "greater_equal";
    case DepthTest::always: return "always";
  }
  return "unknown";
}

std::string_view name(Access access) {
  switch (access) {
    case Access::none: return "none";
    case Access::read: return "read";
    case Access::write: return "write";
    case Access::read_write: return "read_write";
  }
  return "unknown";
}

std::string_view name(ResourceKind kind) {
  switch (kind) {
    case ResourceKind::storage_buffer: return "storage_buffer";
    case ResourceKind::uniform_buffer: return "uniform_buffer";
    case ResourceKind::storage_image: return "storage_image";
    case ResourceKind::sampled_image: return "sampled_image";
    case ResourceKind::texture: return "texture";
    case ResourceKind::sampler: return "sampler";
    case ResourceKind::storage_texel_buffer: return "storage_texel_buffer";
    case ResourceKind::sampled_texel_buffer: return "sampled_texel_buffer";
  }
  return "unknown";
}

std::string_view name(Finding::Kind kind) {
  switch (kind) {
    case Finding::Kind::out_of_range: return "out_of_range";
    case Finding::Kind::out_of_range_fetch: return "out_of_range_fetch";
    case Finding::Kind::runaway_loop: return "runaway_loop";
    case Finding::Kind::loop_cut: return "loop_cut";
    case Finding::Kind::race: return "race";
    case Finding::Kind::uninitialized_read: return "uninitialized_read";
    case Finding::Kind::non_finite: return "non_finite";
    case Finding::Kind::assertion: return "assertion";
    case Finding::Kind::print: return "print";
    case Finding::Kind::dropped: return "dropped";
    case Finding::Kind::divergence: return "divergence";
    case Finding::Kind::validation: return "validation";
    case Finding::Kind::divergent_barrier: return "divergent_barrier";
    case Finding::Kind::division_by_zero: return "division_by_zero";
    case Finding::Kind::oversized_shift: return "oversized_shift";
    case Finding::Kind::conversion_out_of_range: return "conversion_out_of_range";
    case Finding::Kind::outside_domain: return "outside_domain";
    case Finding::Kind::absent_lane: return "absent_lane";
    case Finding::Kind::subgroup_size: return "subgroup_size";
    case Finding::Kind::contradicted: return "contradicted";
    case Finding::Kind::not_judged: return "not_judged";
  }
  return "unknown";
}

std::string_view name(Feature feature) {
  switch (feature) {
    case Feature::float16: return "float16";
    case Feature::float64: return "float64";
    case Feature::int8: return "int8";
    case Feature::int16: return "int16";
    case Feature::int64: return "int64";
    case Feature::storage8: return "storage8";
    case Feature::storage16: return "storage16";
    case Feature::int64_atomics: return "int64_atomics";
    case Feature::float_atomics: return "float_atomics";
    case Feature::float_atomic_min_max: return "float_atomic_min_max";
    case Feature::subgroup_basic: return "subgroup_basic";
    case Feature::subgroup_vote: return "subgroup_vote";
    case Feature::subgroup_ballot: return "subgroup_ballot";
    case Feature::subgroup_arithmetic: return "subgroup_arithmetic";
    case Feature::subgroup_shuffle: return "subgroup_shuffle";
    case Feature::subgroup_clustered: return "subgroup_clustered";
    case Feature::subgroup_quad: return "subgroup_quad";
    case Feature::subgroup_rotate: return "subgroup_rotate";
    case Feature::subgroup_size_control: return "subgroup_size_control";
    case Feature::subgroup_uniform_control_flow: return "subgroup_uniform_control_flow";
    case Feature::maximal_reconvergence: return "maximal_reconvergence";
    case Feature::cooperative_matrix: return "cooperative_matrix";
    case Feature::cooperative_matrix2: return "cooperative_matrix2";
    case Feature::integer_dot_product: return "integer_dot_product";
    case Feature::formatless_read: return "formatless_read";
    case Feature::nonuniform_indexing: return "nonuniform_indexing";
    case Feature::scalar_layout: return "scalar_layout";
    case Feature::shared_memory_blocks: return "shared_memory_blocks";
    case Feature::variable_pointers: return "variable_pointers";
    case Feature::memory_model: return "memory_model";
    case Feature::float_controls: return "float_controls";
    case Feature::derivatives: return "derivatives";
    case Feature::subgroup_clock: return "subgroup_clock";
    case Feature::device_clock: return "device_clock";
    case Feature::timestamps: return "timestamps";
    case Feature::export_memory: return "export_memory";
    case Feature::import_memory: return "import_memory";
    case Feature::buffer_addresses: return "buffer_addresses";
    case Feature::bfloat16: return "bfloat16";
  }
  return "unknown";
}

std::optional<Backend> parse_backend(std::string_view text) { return support::backend_named(text); }

std::string_view version() { return CROSSKERN_VERSION; }

}  // namespace crosskern
