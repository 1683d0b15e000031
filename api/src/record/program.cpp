#include "record/program.hpp"

#include <algorithm>
#include <bit>

#include "backend/quirks.hpp"
#include "cures/cures.hpp"
#include "frontend/shader_state.hpp"
#include "frontend/waivers.hpp"
#include "program/requirements.hpp"
#include "record/cube_edges.hpp"
#include "record/overlaps.hpp"
#include "spirv/newer.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/passes/subgroups.hpp"
#include "spirv/pipeline.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"

namespace crosskern::detail {
namespace {

using spirv::Alias;
using support::fail;

void require_subgroups(const std::string& name, const KernelOptions& options,
                       const Interface& interface, const DeviceInfo& info) {
  if (options.subgroup_size == 0 && !options.full_subgroups) return;
  if (!info.features.contains(Feature::subgroup_size_control)) {
    fail(Errc::unsupported, "{}: needs subgroup_size_control, which {} lacks", name,
         device_label(info));
  }
  const std::uint32_t size =
      options.subgroup_size != 0 ? options.subgroup_size : info.subgroup_size;
  if (!std::has_single_bit(size) || size < info.min_subgroup_size ||
      size > info.max_subgroup_size) {
    fail(Errc::unsupported, "{}: subgroup size {} is not a power of two from {} to {}, as {} needs",
         name, size, info.min_subgroup_size, info.max_subgroup_size, device_label(info));
  }
  if (options.full_subgroups && interface.group_size[0] % size != 0) {
    fail(Errc::unsupported, "{}: full subgroups of {} need a multiple of that along x, not {}",
         name, size, interface.group_size[0]);
  }
}

bool is_storage_image(const Resource& resource) {
  return resource.kind == ResourceKind::storage_image ||
         resource.kind == ResourceKind::storage_texel_buffer;
}

// What makes a module mean the same on every driver, whatever is bound to it.
std::vector<spirv::Pass> common_passes(std::array<std::uint32_t, 3> group_size,
                                       const backend::Traits& traits) {
  using namespace spirv;
  using backend::Quirk;
  const std::uint32_t invocations = group_size[0] * group_size[1] * group_size[2];
  const bool needs_32_bits = has_quirk(traits.info, Quirk::odd_width_operands);
  return {
      {"drop_relaxed_precision", drop_relaxed_precision},
      {"hide_constant_overruns", hide_constant_overruns},
      {"expand_remainders", expand_remainders},
      {"expand_trinary_min_max", expand_trinary_min_max},
      {"zero_shared_memory", [=](Module& module) { zero_shared_memory(module, invocations); },
       !traits.zeroes_shared_memory},
      {"fold_asinh", fold_asinh, has_quirk(traits.info, Quirk::negative_asinh)},
      {"widen_floats_one_by_one", widen_floats_one_by_one,
       has_quirk(traits.info, Quirk::unconverted_texels)},
      {"subtract_from_zero", subtract_from_zero,
       has_quirk(traits.info, Quirk::unwrapped_negations)},
      {"resize_exponents", resize_exponents, needs_32_bits},
      {"resize_shift_counts", resize_shift_counts, needs_32_bits},
      // Its loops must be there when those of Quirk::loop_cap are counted.
      {"copy_long_arrays_in_loops", copy_long_arrays_in_loops,
       has_quirk(traits.info, Quirk::unrolled_copies)},
  };
}

}  // namespace

Program::Program(std::shared_ptr<Driver> driver, const Shader& shader, const KernelOptions& options,
                 const Checks& checks, bool robust)
    : driver_(std::move(driver)), shader_(shader), options_(options) {
  const backend::Traits& traits = driver_->device->traits();
  Specialized specialized = specialize(Handles::state(shader)->module, options.constants);
  reflection_ = reflect(specialized);
  module_ = std::move(specialized.module);
  module_.notes.clear();
  module_.remove_globals(reflection_.unused_variables);
  run_passes(module_, common_passes(specialized.group_size, traits));
  emulate(traits, checks);
  find_open_choices();

  // The shader is judged as written, so that a refusal names its line and not a check's. A missing
  // feature is a better reason than a limit that follows from it.
  default_ = describe(defaults_);
  require_limits(name(), reflection_, traits.info);
  require_subgroups(name(), options, reflection_.interface, traits.info);
  const spirv::Words plain = module_.write();
  checks_ = instrument(module_, checks, reflection_.interface, traits, robust);
  std::uint32_t descriptors = 3;  // The tables, the log and the push constants may each need one.
  for (const backend::Slot& slot : default_.slots) descriptors += slot.count;
  apply_passes(module_, {{"move_tables_to_buffer",
                          [&](spirv::Module& module) { move_tables_to_buffer(module, tables_); },
                          descriptors <= traits.info.limits.storage_buffers}});
  if (module_.write() != plain) default_ = describe(defaults_);
}

void Program::emulate(const backend::Traits& traits, const Checks& checks) {
  namespace newer = spirv::newer;
  const auto declares = [&](std::uint32_t each) { return module_.capabilities.contains(each); };
  const auto lacks = [&](std::uint32_t each) {
    return declares(each) && !traits.capabilities.contains(each);
  };
  if ((lacks(newer::bfloat16_type) || lacks(newer::bfloat16_dot_product)) &&
      !declares(newer::bfloat16_matrices) && traits.capabilities.contains(spv::CapabilityInt16))
    emulated_.insert(Feature::bfloat16);
  run_passes(
      module_,
      {{"emulate_bfloat16", spirv::emulate_bfloat16, emulated_.contains(Feature::bfloat16)},
       {"bind_addresses", [&](spirv::Module& m) { search_ = bind_addresses(m, checks.bounds); },
        declares(spv::CapabilityPhysicalStorageBufferAddresses)}});
  const auto add_resources = [&](const Reflection& from, bool added) {
    for (std::size_t i = 0; i < from.details.size(); ++i) {
      if (added && from.interface.resources[i].set != spirv::address_set) continue;
      resources_.push_back(from.interface.resources[i]);
      variables_.push_back(from.details[i].variables);
    }
  };
  add_resources(reflection_, false);
  if (!uses_addresses()) return;
  emulated_.insert(Feature::buffer_addresses);
  add_resources(reflect({module_}), true);
}

void Program::find_open_choices() {
  const auto& supported = driver_->device->traits().capabilities;
  bool needs_formats = false;
  for (const std::uint32_t capability : {spv::CapabilityStorageImageReadWithoutFormat,
                                         spv::CapabilityStorageImageWriteWithoutFormat}) {
    needs_formats = needs_formats ||
                    (module_.capabilities.contains(capability) && !supported.contains(capability));
  }
  for (std::size_t i = 0; i < resources_.size(); ++i) {
    const Resource& each = resource(i);
    const auto restricted = [&](spirv::Id variable) { return is_restricted(module_, variable); };
    const bool may_alias = each.used &&
                           (each.kind == ResourceKind::storage_buffer || is_storage_image(each)) &&
                           !std::ranges::all_of(variables_[i], restricted);
    aliasing_.push_back(may_alias ? each.access : Access::none);
    if (!each.used) continue;
    if (each.count == 0) defaults_[i].count = 1;
    if (needs_formats && is_storage_image(each) && !each.format) {
      defaults_[i].format = each.sampled == Scalar::f32   ? Format::r32f
                            : each.sampled == Scalar::i32 ? Format::r32i
                                                          : Format::r32ui;
    }
  }
}

backend::KernelDescription Program::describe(const Choices& choices) const {
  const backend::Traits& traits = driver_->device->traits();
  backend::KernelDescription description{.name = name(),
                                         .push_size = push_size(),
                                         .subgroup_size = options_.subgroup_size,
                                         .full_subgroups = options_.full_subgroups};
  spirv::Module module = module_;
  std::map<spirv::Id, spv::ImageFormat> formats;
  std::map<spirv::Id, std::uint32_t> lengths;
  std::map<spirv::Id, Alias> aliases;
  for (std::size_t i = 0; i < resources_.size(); ++i) {
    if (!resource(i).used) continue;
    const Choice choice = choices.contains(i) ? choices.at(i) : Choice{};
    const std::vector<spirv::Id>& variables = variables_[i];
    for (const spirv::Id variable : variables) {
      if (variables.size() > 1 && writes(aliasing_[i])) aliases[variable] = Alias::same_descriptor;
      if (choice.overlaps) aliases[variable] = Alias::other_descriptor;
      module.decorate(variable, spv::DecorationDescriptorSet, {0});
      module.decorate(variable, spv::DecorationBinding,
                      {static_cast<std::uint32_t>(description.slots.size())});
      // The validation layer takes a buffer that is only measured for one that is written.
      if (resource(i).kind == ResourceKind::storage_buffer && resource(i).access == Access::none) {
        module.decorate(variable, spv::DecorationNonWritable);
      }
      if (choice.format) formats[variable] = to_spirv_format(*choice.format);
      if (choice.count != 0) lengths[variable] = choice.count;
    }
    description.slots.push_back({resource(i).kind, std::max(resource(i).count, choice.count)});
  }
  for (const spirv::Id own : {checks_ ? checks_->log_variable : 0, tables_.variable}) {
    if (own == 0) continue;
    module.decorate(own, spv::DecorationBinding,
                    {static_cast<std::uint32_t>(description.slots.size())});
    description.slots.push_back({ResourceKind::storage_buffer});
  }
  using spirv::Module;
  const std::uint32_t reached = uses_addresses() ? choices.at(reflection_.details.size()).count : 0;
  std::string subject = checks_ ? name() + ", with the log of its checks" : name();
  if (reached > 1)
    subject += fmt::format(", with {} buffers that its addresses may reach", reached);
  constexpr auto any_index = spv::CapabilityStorageBufferArrayNonUniformIndexing;
  const bool takes_any_index =
      traits.capabilities.contains(any_index) && !traits.emulated_capabilities.contains(any_index);
  std::vector<spirv::Pass> passes{
      {"drop_printf", spirv::drop_printf},
      {"drop_idle_conditions", spirv::drop_idle_conditions},
      {"store_whole_vectors", spirv::store_whole_vectors,
       has_quirk(traits.info, backend::Quirk::early_component_stores)},
      {"demote_carried_bools", spirv::demote_carried_bools,
       has_quirk(traits.info, backend::Quirk::carried_bools)},
      {"hide_counted_extensions", spirv::hide_counted_extensions,
       has_quirk(traits.info, backend::Quirk::miscounted_bits)},
      {"index_copies_of_matrices", spirv::index_copies_of_matrices,
       has_quirk(traits.info, backend::Quirk::twice_indexed_matrices)},
      {"vote_on_each_component", spirv::vote_on_each_component,
       has_quirk(traits.info, backend::Quirk::vector_votes)},
      {"unmix_cases", spirv::unmix_cases, has_quirk(traits.info, backend::Quirk::mixed_selectors)},
      {"branch_around_reductions", spirv::branch_around_reductions,
       has_quirk(traits.info, backend::Quirk::skipped_reductions)},
      {"spell_out_signs", spirv::spell_out_signs,
       has_quirk(traits.info, backend::Quirk::failing_signs)},
      {"select_wide_extremes", spirv::select_wide_extremes,
       has_quirk(traits.info, backend::Quirk::wide_extremes)},
      {"select_by_words", spirv::select_by_words,
       has_quirk(traits.info, backend::Quirk::wide_selections)},
      {"widen_small_extremes", spirv::widen_small_extremes,
       has_quirk(traits.info, backend::Quirk::small_extremes)},
      {"find_top_bits_unsigned", spirv::find_top_bits_unsigned,
       has_quirk(traits.info, backend::Quirk::negative_top_bits)},
      {"expand_asin", spirv::expand_asin, has_quirk(traits.info, backend::Quirk::rough_asin)},
      {"move_vector_increments", spirv::move_vector_increments,
       has_quirk(traits.info, backend::Quirk::repeated_increments)},
      {"expand_wide_divisions", spirv::expand_wide_divisions,
       has_quirk(traits.info, backend::Quirk::hanging_divisions)},
      {"hide_odd_widths", spirv::hide_odd_widths,
       has_quirk(traits.info, backend::Quirk::stray_bits)},
      {"hide_rounded_halves", spirv::hide_rounded_halves,
       has_quirk(traits.info, backend::Quirk::unrounded_halves)},
      {"hide_rounded_conversions", spirv::hide_rounded_conversions,
       has_quirk(traits.info, backend::Quirk::unrounded_conversions)},
      {"split_wide_loads", spirv::split_wide_loads,
       has_quirk(traits.info, backend::Quirk::illegal_loads)},
      {"split_wide_constants", spirv::split_wide_constants,
       has_quirk(traits.info, backend::Quirk::lost_push_constants)},
      {"declare_aliases", [&](Module& m) { declare_aliases(m, aliases); }},
      {"size_resource_arrays", [&](Module& m) { size_resource_arrays(m, lengths); }},
      {"size_address_search", [&](Module& m) { size_address_search(m, search_, reached); },
       reached > 1},
      {"pick_descriptors_by_constants", spirv::pick_descriptors_by_constants,
       reached > 0 && !takes_any_index},
      {"pick_uniform_blocks_by_variables", spirv::pick_uniform_blocks_by_variables,
       has_quirk(traits.info, backend::Quirk::noted_uniforms)},
      {"declare_formats", [&](Module& m) { declare_formats(m, formats); }},
      {"spell_out_texture_indices", spirv::spell_out_texture_indices,
       has_quirk(traits.info, backend::Quirk::mixed_texture_indices)},
      {"spell_out_measured_resources", spirv::spell_out_measured_resources,
       has_quirk(traits.info, backend::Quirk::first_lanes_length)},
      {"derive_level_sizes", spirv::derive_level_sizes,
       has_quirk(traits.info, backend::Quirk::first_lanes_level)},
      {"replace_subgroup_barriers", spirv::replace_subgroup_barriers,
       has_quirk(traits.info, backend::Quirk::wide_subgroup_barriers)},
      {"compute_subgroup_inputs",
       [&](Module& m) { compute_subgroup_inputs(m, traits.info.subgroup_size); },
       has_quirk(traits.info, backend::Quirk::miscounted_subgroups)},
      {"flatten_deep_branches", spirv::flatten_deep_branches,
       has_quirk(traits.info, backend::Quirk::deep_branches)},
      {"simplify_nested_switches", spirv::simplify_nested_switches,
       has_quirk(traits.info, backend::Quirk::lost_continue)},
      {"add_early_loop_exits", spirv::add_early_loop_exits,
       has_quirk(traits.info, backend::Quirk::overwritten_loop_values)}};
  if (!traits.runs_last_cures)
    std::ranges::move(backend::last_cures(traits.info), std::back_inserter(passes));
  run_passes(module, passes);
  if (!formats.empty() &&
      !traits.capabilities.contains(spv::CapabilityStorageImageExtendedFormats)) {
    module.capabilities.erase(spv::CapabilityStorageImageExtendedFormats);
  }
  require_features(module, traits);
  require_slots(subject, description.slots, traits.info);
  description.spirv = module.write();
  return description;
}

backend::Kernel* Program::kernel_for(const Choices& choices) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<backend::Kernel>& kernel = variants_[choices];
  if (!kernel)
    kernel = driver_->device->create_kernel(choices == defaults_ ? default_ : describe(choices));
  return kernel.get();
}

void Program::compile() {
  if (defaults_.empty()) kernel_for(defaults_);
  if (twin) twin->compile();
}

backend::Kernel* Program::variant(std::span<const Bound> bindings) {
  refuse_crossed_cube_edges(module_, reflection_, bindings, driver_->device->traits().info);
  Choices choices;
  for (const Bound& bound : bindings) {
    const auto open = defaults_.find(bound.resource);
    if (open == defaults_.end()) continue;
    Choice& choice = choices[bound.resource];
    if (open->second.count != 0) ++choice.count;
    if (!open->second.format) continue;
    if (choice.format.value_or(bound.format) != bound.format) {
      fail(Errc::unsupported,
           "{}: '{}' holds images of several formats, which needs formatless_read", name(),
           resource(bound.resource).name);
    }
    choice.format = bound.format;
  }
  for (const std::size_t index : find_overlaps(bindings, aliasing_))
    choices[bindings[index].resource].overlaps = true;
  return kernel_for(choices);
}

bool Program::waives(const Finding& finding) const {
  return is_waived(Handles::state(shader_)->module, finding);
}

std::string Program::translate() const { return driver_->device->translate(default_); }

// What is bound does not change this, so any variant will do.
std::set<Feature> Program::emulated() {
  const backend::Kernel* kernel = nullptr;
  if (const std::scoped_lock lock(mutex_); !variants_.empty())
    kernel = variants_.begin()->second.get();
  std::set<Feature> all = (kernel != nullptr ? kernel : kernel_for(defaults_))->emulated;
  all.insert(emulated_.begin(), emulated_.end());
  return all;
}

std::uint32_t Program::push_size() const {
  if (reflection_.push_variable == 0) return 0;
  return static_cast<std::uint32_t>(round_up(reflection_.interface.push_constants->size, 4));
}

}  // namespace crosskern::detail
