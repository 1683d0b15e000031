#include "execute/expand.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "record/overlaps.hpp"
#include "record/program.hpp"
#include "spirv/layout.hpp"
#include "support/blocks.hpp"

namespace crosskern::detail {
namespace {

using backend::Memory;

constexpr std::uint64_t fill_seed_size = 1U << 16U;

// The bytes of a block, up to its unsized array if it has one, whose length a longer range would
// change. OpenGL leaves a dispatch undefined if a range is shorter, whatever the shader touches.
std::uint64_t whole_size(const Resource& resource) {
  std::uint64_t size = 0;
  std::uint64_t most = ~std::uint64_t{0};
  for (const auto& [block, instance] : resource.declarations) {
    const Member* array = support::unsized_array(block);
    size = std::max(size, array != nullptr ? array->offset : block.size);
    if (array != nullptr) most = std::min<std::uint64_t>(most, array->offset);
  }
  return std::min(size, most);
}

// How long the range must be, if it is shorter.
std::optional<std::uint64_t> missing_size(const DispatchStep& step, const Bound& bound,
                                          const Limits& limits) {
  if (!bound.region.storage) return std::nullopt;
  const Resource& resource = step.program->resource(bound.resource);
  const bool is_uniform = resource.kind == ResourceKind::uniform_buffer;
  const std::uint64_t size =
      std::min(whole_size(resource), is_uniform ? limits.uniform_range : limits.storage_range);
  const std::uint64_t given = is_uniform ? round_up(bound.region.size, 16) : bound.region.size;
  return given < size ? std::optional(size) : std::nullopt;
}

// Between a buffer and an image, the contract takes only some offsets. OpenGL's drivers disagree on
// how a copy between images names the layers of a 1D array.
bool needs_detour(const CopyStep& step) {
  const auto& [from, to] = step;
  const auto is_1d_array = [](const Region& side) {
    return side.storage->shape.extent.dimensions == 1 && side.storage->shape.slices() > 1;
  };
  if (!from.storage->image == !to.storage->image) return is_1d_array(from) || is_1d_array(to);
  const Format format = (from.storage->image ? from : to).storage->shape.format;
  return (from.storage->image ? to : from).offset % std::max(describe(format).size, 4U) != 0;
}

// Empty unless a side of the copy spans several levels of an image.
std::vector<support::ImagePiece> levels_in(const CopyStep& step) {
  const Region& side = step.from.storage->image ? step.from : step.to;
  if (side.storage->shape.levels == 1) return {};
  auto pieces = side.storage->shape.pieces(side.offset, side.size);
  if (pieces.size() == 1) pieces.clear();
  return pieces;
}

bool is_fill_of_words(const FillStep& step) {
  const Region& target = step.target;
  return !target.storage->image && as_word(step.pattern) && (target.offset | target.size) % 4 == 0;
}

class Expander {
 public:
  Expander(const DeviceInfo& device, const GuardKernel& guard) : device_(device), guard_(guard) {
    result_.value_alignment = value_alignment(device.limits);
  }

  void take(const Step& step) {
    const auto* dispatch = std::get_if<DispatchStep>(&step.work);
    const auto* copy = std::get_if<CopyStep>(&step.work);
    const auto* fill = std::get_if<FillStep>(&step.work);
    const bool is_short = dispatch != nullptr && has_short_range(*dispatch, device_.limits);
    if (dispatch != nullptr) gather_values(*dispatch);
    if (dispatch != nullptr && dispatch->is_changeable) {
      result_.changeables.push_back({dispatch->indirect, is_short});
    }
    if (dispatch != nullptr && (is_short || dispatch->indirect.storage)) {
      add_dispatch(*dispatch);
    } else if (copy != nullptr && (needs_detour(*copy) || !levels_in(*copy).empty())) {
      add_copy(*copy);
    } else if (fill != nullptr && !is_fill_of_words(*fill)) {
      add_fill(*fill);
    } else {
      result_.steps.push_back(&step);
    }
  }

  Expansion finish() {
    if (result_.guard) add({CopyStep{result_.guard->state, result_.guard->report}});
    if (const std::uint64_t size = values_.size(); size > 0)
      result_.values = temporary(
          size, result_.changeables.empty() ? Memory::device : Memory::mapped, std::move(values_));
    return std::move(result_);
  }

 private:
  void add(Step step) { result_.steps.push_back(&result_.added.emplace_back(std::move(step))); }

  Region temporary(std::uint64_t size, Memory memory = Memory::device, Bytes contents = {}) {
    const auto stand_in = std::make_shared<Storage>(nullptr);
    stand_in->size = size;
    result_.temporaries.push_back({stand_in, memory, std::move(contents)});
    return Region::all(stand_in);
  }

  void gather_values(const DispatchStep& step) {
    for (const Bound& bound : step.bindings) {
      values_.insert(values_.end(), bound.values.begin(), bound.values.end());
      values_.resize(round_up(values_.size(), result_.value_alignment));
    }
  }

  void add_dispatch(DispatchStep step) {
    if (step.indirect.storage) guard_counts(step);
    std::vector<Access> access;
    for (const Resource& each : step.program->resources()) access.push_back(each.access);
    const std::set<std::size_t> aliased = find_overlaps(step.bindings, access);
    std::vector<CopyStep> results;
    for (std::size_t i = 0; i < step.bindings.size(); ++i) {
      const auto size = missing_size(step, step.bindings[i], device_.limits);
      if (!size) continue;
      Region& region = step.bindings[i].region;
      if (aliased.contains(i)) {
        // A copy would not see the other binding's writes, so the range grows in place, as it can.
        region.size = std::min(*size, region.storage->size - region.offset);
        continue;
      }
      const Region padded = temporary(round_up(*size, 4));
      const Region start = padded.part(0, region.size);
      add({FillStep{padded, Bytes(4)}});
      add({CopyStep{region, start}});
      if (writes(access[step.bindings[i].resource])) results.push_back({start, region});
      region = padded;
    }
    add({std::move(step)});
    for (const CopyStep& back : results) add({back});
  }

  void guard_counts(DispatchStep& step) {
    if (!result_.guard) {
      constexpr std::uint64_t size = IndirectGuard::state_size;
      IndirectGuard& guard = result_.guard.emplace(device_, guard_);
      guard.state = temporary(size, Memory::device, Bytes(size));
      guard.report = temporary(size, Memory::readback);
    }
    add({result_.guard->check(step)});
    step.indirect = result_.guard->counts();
  }

  void add_copy(const CopyStep& step) {
    const auto& [from, to] = step;
    if (const auto levels = levels_in(step); !levels.empty()) {
      for (const support::ImagePiece& level : levels) {
        const std::uint64_t done = level.offset - levels[0].offset;
        add_copy({from.part(done, level.size), to.part(done, level.size)});
      }
    } else if (needs_detour(step)) {
      const Region aligned = temporary(from.size);
      add({CopyStep{from, aligned}});
      add({CopyStep{aligned, to}});
    } else {
      add({step});
    }
  }

  void add_fill(const FillStep& step) {
    const auto& [target, pattern] = step;
    if (target.storage->image) {
      const Region texels = temporary(target.size);
      add_fill({texels, pattern});
      add_copy({texels, target});
    } else if (is_fill_of_words(step)) {
      add({step});
    } else {  // The host writes the start, and each copy doubles it.
      std::uint64_t done = std::min(target.size, round_up(fill_seed_size, pattern.size()));
      Bytes seed;
      while (seed.size() < done) seed.insert(seed.end(), pattern.begin(), pattern.end());
      add({CopyStep{temporary(done, Memory::upload, std::move(seed)), target.part(0, done)}});
      for (; done < target.size; done *= 2) {
        const std::uint64_t more = std::min(done, target.size - done);
        add({CopyStep{target.part(0, more), target.part(done, more)}});
      }
    }
  }

  const DeviceInfo& device_;
  const GuardKernel& guard_;
  Expansion result_;
  Bytes values_;
};

}  // namespace

bool has_short_range(const DispatchStep& step, const Limits& limits) {
  return std::ranges::any_of(step.bindings, [&](const Bound& bound) {
    return missing_size(step, bound, limits).has_value();
  });
}

std::optional<std::uint32_t> as_word(const Bytes& pattern) {
  std::array<std::byte, 4> bytes{};
  for (std::size_t i = 0; i < 4; ++i) bytes[i] = pattern[i % pattern.size()];
  for (std::size_t i = 0; i < pattern.size() * 4; ++i) {
    if (pattern[i % pattern.size()] != bytes[i % 4]) return std::nullopt;
  }
  return std::bit_cast<std::uint32_t>(bytes);
}

void Expansion::place(std::span<const Region> regions) {
  std::unordered_map<const Storage*, Region> real;
  for (std::size_t i = 0; i < regions.size(); ++i) real[temporaries[i].stand_in.get()] = regions[i];
  const auto replace = [&](Region& region) {
    if (const auto found = real.find(region.storage.get()); found != real.end())
      region = found->second.part(region.offset, region.size);
  };
  for (Step& step : added) for_each_region(step, replace);
  replace(values);
  if (guard) {
    replace(guard->state);
    replace(guard->report);
  }
}

Expansion expand(std::span<const Step> steps, const DeviceInfo& device, const GuardKernel& guard) {
  Expander expander(device, guard);
  for (const Step& step : steps) expander.take(step);
  return expander.finish();
}

}  // namespace crosskern::detail
