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

std::uint32_t use_of(ResourceKind kind) {
  switch (kind) {
    case ResourceKind::storage_buffer: return backend::use_storage_buffer;
    case ResourceKind::uniform_buffer: return backend::use_uniform_buffer;
    case ResourceKind::storage_image:
    case ResourceKind::storage_texel_buffer: return backend::use_storage_image;
    default: return backend::use_sampled_image;
  }
}

class Lowering {
 public:
  Lowering(const Expansion& work, bool places_barriers, Batch& batch)
      : work_(work), places_barriers_(places_barriers), batch_(batch) {}

  void operator()(const DispatchStep& step) {
    if (programs_.insert(step.program.get()).second) batch_.programs.push_back(step.program);
    backend::Dispatch command{step.kernel, {}, step.push, step.groups, range_of(step.indirect)};
    command.push.resize(step.program->push_size());
    for (const Bound& bound : step.bindings) {
      const Resource& resource = step.program->resource(bound.resource);
      Region region = bound.region;
      if (!bound.values.empty()) {
        region = work_.values.part(values_used_, bound.values.size());
        values_used_ += round_up(bound.values.size(), work_.value_alignment);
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

  void operator()(const CopyStep& step) {
    const auto& [from, to] = step;
    backend::Image* source = from.storage->image.get();
    backend::Image* target = to.storage->image.get();
    touch(from, false, backend::use_transfer);
    touch(to, true, backend::use_transfer);
    if (source != nullptr && target != nullptr) {
      emit(backend::CopyImage{{source}, {target}});
    } else if (source != nullptr) {
      emit(backend::CopyFromImage{{source}, range_of(to)});
    } else if (target != nullptr) {
      emit(backend::CopyToImage{range_of(from), {target}});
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

  std::vector<backend::Command> finish() {
    // A barrier clears the hazards of every later command, whichever way that uses memory.
    for (backend::Command& command : commands_) {
      if (auto* barrier = std::get_if<backend::Barrier>(&command)) barrier->uses = batch_.ways;
    }
    return std::move(commands_);
  }

 private:
  void touch(const Region& region, bool writes, std::uint32_t use) {
    touches_.push_back({region.storage.get(), region.offset, region.size, writes});
    batch_.ways |= use;
    const auto [entry, is_new] = use_index_.try_emplace(region.storage.get(), batch_.uses.size());
    if (is_new) batch_.uses.push_back({region.storage});
    batch_.uses[entry->second].writes |= writes;
  }

  void emit(backend::Command command) {
    if (planner_.add(touches_) && places_barriers_) commands_.emplace_back(backend::Barrier{});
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
  std::uint64_t values_used_ = 0;
};

}  // namespace

std::vector<backend::Command> lower(const Expansion& work, bool places_barriers, Batch& batch) {
  Lowering lowering(work, places_barriers, batch);
  for (const Step* step : work.steps) std::visit(lowering, step->work);
  return lowering.finish();
}

}  // namespace crosskern::detail
