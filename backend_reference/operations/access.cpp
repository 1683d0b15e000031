#include "backend_reference/operations/access.hpp"

#include "spirv/module.hpp"

namespace crosskern::reference {

void Access::examine(const Cell& pointer, std::uint64_t size) {
  const Lane lane = stamp_.lane;
  const bool is_outside = pointer.terms == points_outside;
  if (is_undefined(pointer.doubt) && !is_outside)
    m_.faults.use(op_, lane, pointer.doubt, "is used as an index");
  doubt_ = is_outside ? pointer.doubt & undecided : as_undecided(pointer.doubt);
  is_valid_ = !is_outside && offset_ + size <= object_.descriptor.size;

  // An access out of an image is dropped, or gives zero. The operation reports it.
  const bool is_texel = spirv::is_atomic(op_.source->op) && op_.words[1] == spv::StorageClassImage;
  const bool is_unbound =
      object_.kind == Variable::Kind::resource && object_.descriptor.memory == nullptr;
  if (is_unbound || (!is_valid_ && is_texel)) {
    doubt_ |= by_range;
  } else if (!is_valid_) {
    const Doubt outside =
        is_outside ? pointer.doubt
                   : m_.faults.outside(op_, lane, static_cast<std::int64_t>(offset_ + size - 1),
                                       static_cast<std::int64_t>(object_.descriptor.size), true);
    const char* action = spirv::is_atomic(op_.source->op) ? "atomic on"
                         : stamp_.writes                  ? "write to"
                                                          : "read of";
    m_.faults.access_outside(op_, lane, outside, action, !stamp_.writes);
    doubt_ = join(doubt_, outside);
  }
  if (!stamp_.writes || doubt_ == 0 || (is_texel && pointer.doubt == 0)) return;
  // A device may write elsewhere in the same variable.
  if (object_.kind == Variable::Kind::local) {
    m_.add_doubt(object_.variable->cells, lane, doubt_);
  } else {
    const Root part = is_valid_ ? op_.targets.at(0) : Root{};
    const Object& whole = part.variable != 0 ? m_.objects[part.variable] : object_;
    m_.open(whole, part, lane, doubt_, op_.cost);
  }
}

void Access::store(std::uint32_t component, std::uint64_t at, Number number, Cell cell) {
  if (!is_valid_) return;
  const bool is_output = object_.kind == Variable::Kind::resource;
  if (is_output && is_undefined(cell.doubt)) {
    m_.faults.use(op_, stamp_.lane, cell.doubt,
                  op_.name.empty() ? "is stored" : "is stored to '" + op_.name + "'");
    cell.doubt = as_undecided(cell.doubt);
  }
  cell.doubt |= doubt_;
  if (m_.tracer) cell.origin = trace(Trace::Step::Kind::stored, component, at, number, cell);
  if (object_.kind == Variable::Kind::local) {
    local(at) = cell;
    return;
  }
  cell.doubt |= m_.paths.doubt(stamp_.lane);
  m_.memory.store(object_, offset_ + at, number, cell, stamp_);
}

std::uint32_t Access::trace(Trace::Step::Kind kind, std::uint32_t component, std::uint64_t at,
                            Number number, const Cell& cell) {
  return m_.tracer->access({.kind = kind,
                            .lane = stamp_.lane,
                            .number = number,
                            .op = op_.index,
                            .component = component,
                            .value = cell,
                            .memory = object_.descriptor.memory,
                            .offset = object_.descriptor.offset + offset_ + at},
                           origin_);
}

}  // namespace crosskern::reference
