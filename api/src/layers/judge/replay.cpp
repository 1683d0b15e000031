#include "layers/judge/replay.hpp"

#include <fmt/format.h>

#include <cstring>

#include "backend_reference/numbers/texels.hpp"
#include "frontend/shader_state.hpp"
#include "record/program.hpp"
#include "spirv/layout.hpp"
#include "support/blocks.hpp"
#include "support/compare.hpp"
#include "support/handles.hpp"
#include "support/judging.hpp"

namespace crosskern::detail {
namespace {

constexpr std::uint64_t cache_bytes = std::uint64_t{256} << 20U;
constexpr std::size_t cache_entries = 256;

const spirv::Module& as_written(const Program& kernel) {
  const ShaderState& shader = *Handles::state(kernel.shader());
  return shader.unoptimized ? *shader.unoptimized : shader.module;
}

reference::Specialization specialization_of(const Program& kernel) {
  const spirv::Module& module = as_written(kernel);
  reference::Specialization bits;
  for (const spirv::Instruction& global : module.globals()) {
    const auto id = module.decoration(global.result, spv::DecorationSpecId);
    for (const SpecializationConstant& constant : kernel.reflection().interface.constants) {
      if (constant.id != id) continue;
      // The kernel was made with it, so it fits.
      (void)support::store_number(constant.value, spirv::scalar_of(module[global.type]),
                                  reinterpret_cast<std::byte*>(&bits[*id]));
    }
  }
  return bits;
}

std::size_t index_of(const std::vector<Input>& inputs, const Region& region) {
  const auto is_same = [&](const Input& input) { return input.region.storage == region.storage; };
  return static_cast<std::size_t>(std::ranges::find_if(inputs, is_same) - inputs.begin());
}

bool is_same_work(const Replay& a, const Replay& b) {
  const auto is_same_binding = [&](const Bound& x, const Bound& y) {
    const auto facts = [](const Bound& bound, const Replay& replay) {
      const Region& region = bound.region;
      return std::tuple(bound.resource, region.offset, region.size, bound.sampler, bound.format,
                        index_of(replay.inputs, region), bound.view,
                        region.storage ? region.storage->shape : support::ImageShape{});
    };
    return facts(x, a) == facts(y, b) && x.values == y.values;
  };
  const auto is_same_constant = [](const auto& x, const auto& y) {
    return x.first == y.first && to_string(x.second) == to_string(y.second);
  };
  const Program& first = *a.step.program;
  const Program& second = *b.step.program;
  return Handles::state(first.shader()) == Handles::state(second.shader()) &&
         std::ranges::equal(first.options().constants, second.options().constants,
                            is_same_constant) &&
         a.step.groups == b.step.groups && a.step.push == b.step.push &&
         std::ranges::equal(a.step.bindings, b.step.bindings, is_same_binding) &&
         std::ranges::equal(a.inputs, b.inputs, {}, &Input::bytes, &Input::bytes);
}

}  // namespace

std::vector<Input> inputs_of(const DispatchStep& step) {
  std::vector<Input> inputs;
  for (const Bound& bound : step.bindings) {
    if (!bound.region.storage) continue;
    const std::size_t index = index_of(inputs, bound.region);
    if (index == inputs.size()) inputs.push_back({bound.region});
    Input& input = inputs[index];
    Region& all = input.region;
    const std::uint64_t end =
        std::max(all.offset + all.size, bound.region.offset + bound.region.size);
    all.offset = std::min(all.offset, bound.region.offset);
    all.size = end - all.offset;
    const Access access = step.program->resource(bound.resource).access;
    input.is_written = input.is_written || writes(access);
    input.is_read = input.is_read || reads(access);
  }
  return inputs;
}

Decoded::Decoded(const Program& kernel, std::uint32_t subgroup_size)
    : program(as_written(kernel), specialization_of(kernel), subgroup_size) {
  std::optional<Reflection> own;
  if (Handles::state(kernel.shader())->unoptimized)
    own = reflect(specialize(as_written(kernel), kernel.options().constants));
  const Reflection& written = own ? *own : kernel.reflection();
  for (const Resource& resource : kernel.reflection().interface.resources) {
    std::vector<spirv::Id>& ids = variables.emplace_back();
    for (std::size_t i = 0; i < written.details.size(); ++i) {
      const Resource& each = written.interface.resources[i];
      const bool is_same = own ? std::tie(each.set, each.binding, each.kind) ==
                                         std::tie(resource.set, resource.binding, resource.kind) &&
                                     (each.binding || each.name == resource.name)
                               : &each == &resource;
      if (is_same) ids = written.details[i].variables;
    }
  }
}

std::shared_ptr<Result> run(const Replay& replay, std::shared_ptr<const Decoded> decoded,
                            reference::Job job,
                            const std::function<void(const Input&, reference::Memory&)>& prepare) {
  auto result = std::make_shared<Result>();
  const auto add_memory = [&](const Bytes& bytes) -> reference::Memory& {
    return result->memories.emplace_back(result->bytes.emplace_back(bytes));
  };
  for (const Input& input : replay.inputs) {
    reference::Memory& memory = add_memory(input.bytes);
    if (prepare) prepare(input, memory);
  }
  for (const Bound& bound : replay.step.bindings) {
    reference::Descriptor descriptor{.format = bound.format, .sampler = bound.sampler};
    if (const auto& storage = bound.region.storage) {
      const std::size_t index = index_of(replay.inputs, bound.region);
      descriptor.memory = &result->memories[index];
      descriptor.offset = bound.region.offset - replay.inputs[index].region.offset;
      descriptor.size = bound.region.size;
      if (storage->image) descriptor.levels = reference::levels_of(storage->shape, bound.view);
    } else if (!bound.values.empty()) {
      descriptor.memory = &add_memory(bound.values);
      descriptor.size = bound.values.size();
    }
    if (replay.step.program->is_addressed(bound.resource) && bound.region.storage) {
      const Bytes& table = replay.step.bindings.back().values;
      spirv::AddressRow row;
      std::memcpy(&row, &table[job.addressed.size() * sizeof row], sizeof row);
      job.addressed.emplace_back(row.address, descriptor);
    }
    if (bound.resource >= decoded->variables.size()) continue;
    for (const spirv::Id variable : decoded->variables[bound.resource])
      job.resources[variable].push_back(descriptor);
  }
  job.push = result->bytes.emplace_back(replay.step.push);
  job.groups = replay.step.groups;
  result->outcome = reference::run(decoded->program, job);
  result->decoded = std::move(decoded);
  return result;
}

std::optional<NamedElement> name_element(const Replay& replay, const Input& input,
                                         std::uint64_t offset) {
  const Storage& storage = *input.region.storage;
  offset += input.region.offset;
  for (const Bound& bound : replay.step.bindings) {
    const Resource& resource = replay.step.program->resource(bound.resource);
    const std::uint64_t at = offset - bound.region.offset;
    if (bound.region.storage.get() != &storage || at >= bound.region.size) continue;
    if (resource.declarations.empty()) {
      const FormatInfo& format = describe(bound.format);
      const Extent row(static_cast<std::uint32_t>(bound.region.size / format.size));
      return {{storage.label + (storage.image ? support::texel_path(storage.shape, offset)
                                              : support::texel_path({bound.format, row}, at)),
               reference::number_of(format.stored)}};
    }
    for (const auto& [block, instance] : resource.declarations) {
      auto number = support::number_at(block, at);
      if (!number) continue;
      // A block that is one array goes by the buffer's name alone.
      if (block.members.size() == 1) number->path.erase(0, block.members[0].name.size() + 1);
      const std::string slice =
          bound.region.offset == 0 ? "" : fmt::format(" from byte {}", bound.region.offset);
      return {{storage.label + number->path + slice, reference::number_of(number->scalar)}};
    }
  }
  return std::nullopt;
}

std::string spell_range(reference::Number number, std::uint64_t bits, double low, double high) {
  if (!(low < high)) return to_text(number, bits);
  if (number.width == 64) return fmt::format("{} to {}", low, high);
  return fmt::format("{} to {}", static_cast<float>(low), static_cast<float>(high));
}

std::string spell_number(reference::Number number, std::span<const std::byte> bytes,
                         std::uint64_t offset) {
  return to_text(number, reference::bits_at(bytes, offset, number));
}

std::shared_ptr<ReplayCache> make_replay_cache() { return std::make_shared<ReplayCache>(); }

std::shared_ptr<const Result> ReplayCache::find(const Replay& replay, const reference::Job& job,
                                                std::uint32_t subgroup_size) const {
  for (const Entry& entry : entries) {
    const reference::Program& program = entry.result->decoded->program;
    const bool has_same_subgroups =
        program.subgroup_size == subgroup_size && entry.job.knows_subgroups == job.knows_subgroups;
    if ((has_same_subgroups || !program.uses_subgroups) && entry.job.budget == job.budget &&
        is_same_work(*entry.replay, replay)) {
      return entry.result;
    }
  }
  return nullptr;
}

void ReplayCache::add(Entry entry) {
  std::uint64_t size = 0;
  for (const reference::Memory& memory : entry.result->memories)
    size += 2 * memory.bytes.size() + memory.record_bytes();
  if (bytes + size > cache_bytes || entries.size() == cache_entries) return;
  bytes += size;
  entries.push_back(std::move(entry));
}

}  // namespace crosskern::detail
