#include "execute/lower.hpp"

#include <unordered_set>

#include "execute/barriers.hpp"
#include "record/program.hpp"

namespace crosskern::detail {
namespace {

backend::Range range_of(const Region& region) {
  if (!region.storage) return {};
  return {region.storage->buffer.get(), region.offset, region.size};
}

backend::ImageSlices slices_of(const Region& region) {
  const support::ImagePiece piece = region.storage->shape.pieces(region.offset, region.size).at(0);
  return {region.storage->image.get(), piece.level, piece.first_slice, piece.slices};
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

backend::Descriptor descriptor_of(const Bound& bound, Region region, ResourceKind kind) {
  // Robust access may count a vec4 that is partly outside the range as wholly outside.
  if (kind == ResourceKind::uniform_buffer) region.size = round_up(region.size, 16);
  return {range_of(region), region.storage ? region.storage->image.get() : nullptr, bound.sampler,
          bound.format, bound.view};
}

bool revise(Batch& batch, const Batch::Site& site, const DispatchStep& step, const Limits& limits) {
  auto& command = std::get<backend::Dispatch>(batch.commands[site.command]);
  const Region& indirect = site.premises.indirect;
  if (command.kernel != step.kernel || indirect.storage != step.indirect.storage ||
      indirect.offset != step.indirect.offset || site.premises.has_short_range ||
      has_short_range(step, limits))
    return false;
  std::copy_n(step.push.begin(), command.push.size(), command.push.begin());
  command.groups = step.groups;
  std::uint64_t values_used = 0;
  for (std::size_t i = 0; i < step.bindings.size(); ++i) {
    const Bound& bound = step.bindings[i];
    const Resource& resource = step.program->resource(bound.resource);
    Region region = bound.region;
    if (!bound.values.empty()) {
      if (values_used + bound.values.size() > site.values.size) return false;
      region = site.values.part(values_used, bound.values.size());
      std::ranges::copy(bound.values, region.storage->buffer->mapped + region.offset);
      values_used += round_up(region.size, value_alignment(limits));
    } else if (region.storage) {
      batch.uses.push_back({region.storage, writes(resource.access)});
    }
    command.descriptors[i] = descriptor_of(bound, region, resource.kind);
  }
  return true;
}

class Lowering {
 public:
  Lowering(const Expansion& work, bool places_barriers, Batch& batch)
      : work_(work), places_barriers_(places_barriers), batch_(batch) {}

  void operator()(const DispatchStep& step) {
    if (programs_.insert(step.program.get()).second) batch_.programs.push_back(step.program);
    backend::Dispatch command{step.kernel, {}, step.push, step.groups, range_of(step.indirect)};
    command.push.resize(step.program->push_size());
    const std::uint64_t first_value = values_used_;
    for (const Bound& bound : step.bindings) {
      const Resource& resource = step.program->resource(bound.resource);
      Region region = bound.region;
      if (!bound.values.empty()) {
        region = work_.values.part(values_used_, bound.values.size());
        values_used_ += round_up(bound.values.size(), work_.value_alignment);
      }
      if (region.storage && step.is_changeable && bound.values.empty()) {
        batch_.ways |= use_of(resource.kind);
        changeable_uses_.push_back({region.storage, writes(resource.access)});
      } else if (region.storage && region.storage->image) {
        for (std::uint32_t level = 0; level < bound.view.levels; ++level) {
          const support::ImagePiece piece = region.storage->shape.piece(bound.view, level);
          touch({region.storage, piece.offset, piece.size}, writes(resource.access),
                use_of(resource.kind));
        }
      } else if (region.storage) {
        touch(region, writes(resource.access), use_of(resource.kind));
      }
      command.descriptors.push_back(descriptor_of(bound, region, resource.kind));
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
    // Barriers on both sides are right for whatever it is bound to later.
    needs_barrier_ = needs_barrier_ || (step.is_changeable && !commands_.empty());
    emit(std::move(command));
    if (!step.is_changeable) return;
    needs_barrier_ = true;
    batch_.sites.push_back({commands_.size() - 1,
                            work_.values.part(first_value, values_used_ - first_value),
                            work_.changeables[batch_.sites.size()]});
  }

  void operator()(const CopyStep& step) {
    const auto& [from, to] = step;
    backend::Image* source = from.storage->image.get();
    backend::Image* target = to.storage->image.get();
    touch(from, false, backend::use_transfer);
    touch(to, true, backend::use_transfer);
    if (source != nullptr && target != nullptr) {
      emit(backend::CopyImage{slices_of(from), slices_of(to)});
    } else if (source != nullptr) {
      emit(backend::CopyFromImage{slices_of(from), range_of(to)});
    } else if (target != nullptr) {
      emit(backend::CopyToImage{range_of(from), slices_of(to)});
    } else {
      emit(backend::CopyBuffer{range_of(from), range_of(to)});
    }
  }

  void operator()(const FillStep& step) {
    touch(step.target, true, backend::use_transfer);
    emit(backend::Fill{range_of(step.target), as_word(step.pattern).value()});
  }

  void operator()(const ClearStep& step) {
    touch(Region::all(step.image), true, backend::use_transfer);
    emit(backend::ClearImage{step.image->image.get()});
  }

  void operator()(const TimestampStep&) {
    ++batch_.timestamps;
    commands_.emplace_back(backend::Timestamp{});
  }

  void finish() {
    // A barrier clears the hazards of every later command, whichever way that uses memory.
    for (backend::Command& command : commands_) {
      if (auto* barrier = std::get_if<backend::Barrier>(&command)) barrier->uses = batch_.ways;
    }
    batch_.commands = std::move(commands_);
    batch_.fixed_uses = batch_.uses.size();
    batch_.uses.insert(batch_.uses.end(), changeable_uses_.begin(), changeable_uses_.end());
  }

 private:
  void touch(const Region& region, bool writes, std::uint32_t use) {
    touches_.push_back({region.storage->identity(), region.offset, region.size, writes});
    batch_.ways |= use;
    const auto [entry, is_new] = use_index_.try_emplace(region.storage.get(), batch_.uses.size());
    if (is_new) batch_.uses.push_back({region.storage});
    batch_.uses[entry->second].writes |= writes;
  }

  void emit(backend::Command command) {
    if ((planner_.add(touches_) || needs_barrier_) && places_barriers_)
      commands_.emplace_back(backend::Barrier{});
    needs_barrier_ = false;
    touches_.clear();
    commands_.push_back(std::move(command));
  }

  const Expansion& work_;
  bool places_barriers_;
  Batch& batch_;
  BarrierPlanner planner_;
  std::vector<backend::Command> commands_;
  std::vector<Touch> touches_;
  std::unordered_map<const Storage*, std::size_t> use_index_;
  std::unordered_set<const Program*> programs_;
  std::vector<Batch::Use> changeable_uses_;
  std::uint64_t values_used_ = 0;
  bool needs_barrier_ = false;
};

}  // namespace

void lower(const Expansion& work, bool places_barriers, Batch& batch) {
  Lowering lowering(work, places_barriers, batch);
  for (const Step* step : work.steps) std::visit(lowering, step->work);
  lowering.finish();
}

bool revise(Batch& batch, std::span<const Step> steps, const Limits& limits) {
  batch.uses.resize(batch.fixed_uses);
  auto site = batch.sites.begin();
  return std::ranges::all_of(steps, [&](const Step& step) {
    const auto* dispatch = std::get_if<DispatchStep>(&step.work);
    return dispatch == nullptr || !dispatch->is_changeable ||
           revise(batch, *site++, *dispatch, limits);
  });
}

}  // namespace crosskern::detail
