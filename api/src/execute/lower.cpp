#include "execute/lower.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "execute/barriers.hpp"
#include "execute/queue.hpp"
#include "record/program.hpp"
#include "spirv/layout.hpp"

namespace crosskern::detail {
namespace {

constexpr std::uint64_t fill_seed_size = 1U << 16U;

backend::Range range_of(const Region& region) {
  if (!region.storage) return {};
  return {region.storage->buffer.get(), region.offset, region.size};
}

std::uint32_t use_of(ResourceKind kind) {
  switch (kind) {
    case ResourceKind::storage_buffer: return backend::use_storage_buffer;
    case ResourceKind::uniform_buffer: return backend::use_uniform_buffer;
    case ResourceKind::storage_image:
    case ResourceKind::storage_texel_buffer: return backend::use_storage_image;
    default: return backend::use_sampled_image;
  }
}

// The word that repeats to the same bytes as the pattern, if there is one.
std::optional<std::uint32_t> as_word(const Bytes& pattern) {
  std::array<std::byte, 4> bytes{};
  for (std::size_t i = 0; i < 4; ++i) bytes[i] = pattern[i % pattern.size()];
  for (std::size_t i = 0; i < pattern.size() * 4; ++i) {
    if (pattern[i % pattern.size()] != bytes[i % 4]) return std::nullopt;
  }
  return std::bit_cast<std::uint32_t>(bytes);
}

// The bytes of a block, up to its unsized array if it has one, whose length a longer range would
// change. OpenGL leaves a dispatch undefined if a range is shorter, whatever the shader touches.
std::uint64_t whole_size(const Resource& resource) {
  std::uint64_t size = 0;
  std::uint64_t most = ~std::uint64_t{0};
  for (const auto& [block, instance] : resource.declarations) {
    const Member* array = spirv::unsized_array(block);
    size = std::max(size, array != nullptr ? array->offset : block.size);
    if (array != nullptr) most = std::min<std::uint64_t>(most, array->offset);
  }
  return std::min(size, most);
}

// Whether another binding shares bytes with `bound`, and one of the two is written.
bool is_aliased(const DispatchStep& step, const Bound& bound) {
  const auto is_written = [&](const Bound& each) {
    return writes(step.program->resource(each.resource).access);
  };
  return std::ranges::any_of(step.bindings, [&](const Bound& other) {
    return &other != &bound && other.region.overlaps(bound.region) &&
           (is_written(bound) || is_written(other));
  });
}

class Lowering {
 public:
  Lowering(Queue& queue, Batch& batch) : queue_(queue), batch_(batch) {}

  // All blocks that are set by value share one buffer, which is written once.
  void upload_values(std::span<const Step> steps) {
    Bytes all;
    for (const Step& step : steps) {
      const auto* dispatch = std::get_if<DispatchStep>(&step.work);
      if (dispatch == nullptr) continue;
      for (const Bound& bound : dispatch->bindings) {
        all.insert(all.end(), bound.values.begin(), bound.values.end());
        all.resize(round_up(all.size(), value_alignment()));
      }
    }
    if (all.empty()) return;
    values_ = queue_.scratch(all.size());
    queue_.write(values_, all);
  }

  void operator()(const DispatchStep& given) {
    const auto is_short = [&](const Bound& bound) {
      return bound.region.storage &&
             bound.region.size < whole_size(given.program->resource(bound.resource));
    };
    if (!given.indirect.storage && std::ranges::none_of(given.bindings, is_short))
      return dispatch(given);
    DispatchStep step = given;
    if (step.indirect.storage) {
      if (!batch_.guard) batch_.guard.emplace(queue_);
      dispatch(batch_.guard->check(step));
      step.indirect = batch_.guard->counts();
    }
    std::vector<CopyStep> results;
    for (std::size_t i = 0; i < step.bindings.size(); ++i) {
      if (const auto back = cover_block(given, given.bindings[i], step.bindings[i].region))
        results.push_back(*back);
    }
    dispatch(step);
    for (const CopyStep& back : results) copy(back.from, back.to);
  }

  void operator()(const CopyStep& step) { copy(step.from, step.to); }

  void operator()(const FillStep& step) {
    const Region& target = step.target;
    if (target.storage->image) {
      const Region texels = queue_.scratch(target.size);
      (*this)(FillStep{texels, step.pattern});
      copy(texels, target);
    } else if (const auto word = as_word(step.pattern);
               word && (target.offset | target.size) % 4 == 0) {
      touch(target, true, backend::use_transfer);
      emit(backend::Fill{range_of(target), *word});
    } else {
      fill_by_doubling(target, step.pattern);
    }
  }

  void operator()(const ClearStep& step) {
    touch(Region::all(step.image), true, backend::use_transfer);
    emit(backend::ClearImage{step.image->image.get()});
  }

  void operator()(const TimestampStep&) {
    ++batch_.timestamps;
    commands_.emplace_back(backend::Timestamp{});
  }

  std::vector<backend::Command> finish() {
    if (batch_.guard) (*this)(batch_.guard->report());
    // A barrier clears the hazards of every later command, whichever way that uses memory.
    for (backend::Command& command : commands_) {
      if (auto* barrier = std::get_if<backend::Barrier>(&command)) barrier->uses = batch_.ways;
    }
    return std::move(commands_);
  }

 private:
  std::uint64_t value_alignment() const {
    return std::max(queue_.traits().info.limits.uniform_alignment, 16U);
  }

  // Makes `region` as long as its block, through a padded copy if it is shorter. Returns the copy
  // that brings the results back.
  std::optional<CopyStep> cover_block(const DispatchStep& step, const Bound& bound,
                                      Region& region) {
    const Resource& resource = step.program->resource(bound.resource);
    const bool is_uniform = resource.kind == ResourceKind::uniform_buffer;
    const Limits& limits = queue_.traits().info.limits;
    const std::uint64_t size =
        std::min(whole_size(resource), is_uniform ? limits.uniform_range : limits.storage_range);
    if (!region.storage || (is_uniform ? round_up(region.size, 16) : region.size) >= size)
      return std::nullopt;
    if (is_aliased(step, bound)) {
      // A copy would not see the other binding's writes, so the range grows in place, as it can.
      region.size = std::min(size, region.storage->size - region.offset);
      return std::nullopt;
    }
    region = queue_.scratch(round_up(size, 4));
    (*this)(FillStep{region, Bytes(4)});
    const Region start = region.part(0, bound.region.size);
    copy(bound.region, start);
    return writes(resource.access) ? std::optional(CopyStep{start, bound.region}) : std::nullopt;
  }

  void dispatch(const DispatchStep& step) {
    if (programs_.insert(step.program.get()).second) batch_.programs.push_back(step.program);
    backend::Dispatch command{step.kernel, {}, step.push, step.groups, range_of(step.indirect)};
    for (const Bound& bound : step.bindings) {
      const Resource& resource = step.program->resource(bound.resource);
      Region region = bound.region;
      if (!bound.values.empty()) {
        region = values_.part(values_used_, bound.values.size());
        values_used_ += round_up(bound.values.size(), value_alignment());
      }
      if (region.storage) touch(region, writes(resource.access), use_of(resource.kind));
      // Robust access may count a vec4 that is partly outside the range as wholly outside.
      if (resource.kind == ResourceKind::uniform_buffer) region.size = round_up(region.size, 16);
      command.descriptors.push_back({range_of(region),
                                     region.storage ? region.storage->image.get() : nullptr,
                                     bound.sampler, bound.format});
    }
    if (step.log.storage) {
      touch(step.log, true, backend::use_storage_buffer);
      command.descriptors.push_back({range_of(step.log)});
    }
    if (const Region& tables = step.program->tables; tables.storage) {
      touch(tables, false, backend::use_storage_buffer);
      command.descriptors.push_back({range_of(tables)});
    }
    if (step.indirect.storage) touch(step.indirect, false, backend::use_indirect);
    emit(std::move(command));
  }

  void copy(const Region& from, const Region& to) {
    backend::Image* source = from.storage->image.get();
    backend::Image* target = to.storage->image.get();
    if ((source == nullptr) != (target == nullptr)) {
      const Format format = (source != nullptr ? from : to).storage->format;
      if ((from.offset + to.offset) % std::max(describe(format).size, 4U) != 0) {
        const Region aligned = queue_.scratch(from.size);
        copy(from, aligned);
        copy(aligned, to);
        return;
      }
    }
    touch(from, false, backend::use_transfer);
    touch(to, true, backend::use_transfer);
    if (source != nullptr && target != nullptr) {
      emit(backend::CopyImage{source, target});
    } else if (source != nullptr) {
      emit(backend::CopyFromImage{source, range_of(to)});
    } else if (target != nullptr) {
      emit(backend::CopyToImage{range_of(from), target});
    } else {
      emit(backend::CopyBuffer{range_of(from), range_of(to)});
    }
  }

  void fill_by_doubling(const Region& target, const Bytes& pattern) {
    std::uint64_t done = std::min(target.size, round_up(fill_seed_size, pattern.size()));
    const Region seed = queue_.staging(done, backend::Memory::upload);
    for (std::uint64_t at = 0; at < done; at += pattern.size()) {
      std::memcpy(seed.storage->buffer->mapped + at, pattern.data(), pattern.size());
    }
    copy(seed, target.part(0, done));
    for (; done < target.size; done *= 2) {
      const std::uint64_t more = std::min(done, target.size - done);
      copy(target.part(0, more), target.part(done, more));
    }
  }

  void touch(const Region& region, bool writes, std::uint32_t use) {
    touches_.push_back({region.storage.get(), region.offset, region.size, writes});
    batch_.ways |= use;
    const auto [entry, is_new] = use_index_.try_emplace(region.storage.get(), batch_.uses.size());
    if (is_new) batch_.uses.push_back({region.storage});
    batch_.uses[entry->second].writes |= writes;
  }

  void emit(backend::Command command) {
    if (planner_.add(touches_) && queue_.places_barriers)
      commands_.emplace_back(backend::Barrier{});
    touches_.clear();
    commands_.push_back(std::move(command));
  }

  Queue& queue_;
  Batch& batch_;
  BarrierPlanner planner_;
  std::vector<backend::Command> commands_;
  std::vector<Touch> touches_;
  std::unordered_map<const Storage*, std::size_t> use_index_;
  std::unordered_set<const Program*> programs_;
  Region values_;
  std::uint64_t values_used_ = 0;
};

}  // namespace

std::vector<backend::Command> lower(std::span<const Step> steps, Queue& queue, Batch& batch) {
  Lowering lowering(queue, batch);
  lowering.upload_values(steps);
  for (const Step& step : steps) std::visit(lowering, step.work);
  return lowering.finish();
}

}  // namespace crosskern::detail
