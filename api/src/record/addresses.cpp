#include "record/addresses.hpp"

#include <algorithm>
#include <cstring>

#include "program/requirements.hpp"
#include "record/program.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

using spirv::far_offset;
using support::fail;

constexpr std::uint64_t gap = std::uint64_t{1} << 32U;

// Work holds what it may reach. If that counted, such work would keep every buffer for ever.
bool is_held(const std::shared_ptr<Storage>& buffer) { return buffer && buffer->handles != 0; }

const Storage* storage_of(const Bound& bound) { return bound.region.storage.get(); }

}  // namespace

std::uint64_t AddressSpace::address_of(const std::shared_ptr<Storage>& buffer) {
  const std::scoped_lock lock(mutex_);
  if (buffer->address != 0) return buffer->address;
  if (buffers_.size() >= next_sweep_) {
    std::erase_if(buffers_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * buffers_.size() + 16;
  }
  static std::atomic<std::uint64_t> next = std::uint64_t{1} << 48U;
  buffer->address = next.fetch_add(round_up(buffer->size, gap) + gap);
  buffers_[buffer->address] = buffer;
  ++version_;
  return buffer->address;
}

void AddressSpace::assign(const std::map<std::uint64_t, std::shared_ptr<Storage>>& buffers) {
  const std::scoped_lock lock(mutex_);
  buffers_ = {buffers.begin(), buffers.end()};
  for (const auto& [address, buffer] : buffers) buffer->address = address;
  ++version_;
}

// The nearest buffer, or null.
std::shared_ptr<Storage> AddressSpace::find(std::uint64_t address) const {
  const auto after = buffers_.upper_bound(address);
  std::shared_ptr<Storage> nearest;
  std::uint64_t least = address_margin;
  for (const auto& each : {after == buffers_.begin() ? after : std::prev(after), after}) {
    const auto buffer = each == buffers_.end() ? nullptr : each->second.lock();
    if (!buffer) continue;
    const std::uint64_t distance = distance_to(address, each->first, buffer->size);
    if (distance < least) std::tie(nearest, least) = std::tie(buffer, distance);
  }
  return nearest;
}

void AddressSpace::require_targets(const DispatchStep& step, const Member& member,
                                   const std::string& name, const std::byte* bytes) const {
  if (member.is_address) {
    std::uint64_t address = 0;
    std::memcpy(&address, bytes, sizeof address);
    if (address == 0 || is_held(find(address))) return;
    fail(Errc::invalid_argument,
         "{}: '{}' holds the address {:#x}, at which this device has no buffer; an address dangles "
         "once its buffer is gone, and means nothing on another device",
         step.program->name(), name, address);
  }
  if (member.shape == Member::Shape::structure) {
    for (const Member& part : member.members) {
      if (part.used) require_targets(step, part, part.name, bytes + part.offset);
    }
  } else if (member.shape == Member::Shape::array) {
    for (std::size_t i = 0; i < member.count; ++i)
      require_targets(step, member.members[0], name, bytes + i * member.stride);
  }
}

void AddressSpace::bind(DispatchStep& step, std::size_t own, const DeviceInfo& info) const {
  const Program& program = *step.program;
  const Reflection& reflection = program.reflection();
  const std::size_t resource = reflection.details.size();
  std::vector<Bound>& bindings = step.bindings;
  Bytes table = bindings.size() > own ? std::move(bindings.back().values) : Bytes();
  bindings.resize(own);
  const auto add = [&](const std::shared_ptr<Storage>& buffer) {
    if (buffer && buffer->size != 0) bindings.push_back({resource, Region::all(buffer)});
  };

  const std::scoped_lock lock(mutex_);
  const auto scan = [&](const Member& block, std::span<const std::byte> bytes) {
    // Work that is bound again holds its buffers, and its parameters have been seen.
    if (!step.reaches_all) require_targets(step, block, block.name, bytes.data());
    for_each_possible_address(bytes, [&](std::uint64_t address) { add(find(address)); });
  };
  if (reflection.push_variable != 0) scan(*reflection.interface.push_constants, step.push);
  bool is_open = reflection.addresses.from_anywhere;
  for (std::size_t i = 0; reflection.addresses.from_uniforms && i < own; ++i) {
    const Resource& block = program.resource(bindings[i].resource);
    if (block.kind != ResourceKind::uniform_buffer) continue;
    is_open = is_open || bindings[i].values.empty();
    if (!bindings[i].values.empty()) scan(block.block, bindings[i].values);
  }
  step.reaches_all = is_open;
  if (step.reaches_all) {
    for (const auto& [address, known] : buffers_) {
      if (const auto buffer = known.lock(); is_held(buffer)) add(buffer);
    }
  }
  const auto first = [&] { return bindings.begin() + static_cast<std::ptrdiff_t>(own); };
  std::ranges::sort(first(), bindings.end(), {},
                    [](const Bound& each) { return storage_of(each)->address.load(); });
  bindings.erase(std::ranges::unique(first(), bindings.end(), {}, storage_of).begin(),
                 bindings.end());

  const std::uint64_t most = info.limits.uniform_range / sizeof(spirv::AddressRow);
  if (bindings.size() - own > most) {
    fail(Errc::limit_exceeded, "{}: its addresses may reach {} buffers, over the limit of {} on {}",
         program.name(), bindings.size() - own, most, device_label(info));
  }
  table.clear();
  const auto add_row = [&](const spirv::AddressRow& row) {
    std::ranges::copy(std::as_bytes(std::span(&row, 1)), std::back_inserter(table));
  };
  for (const Bound& bound : std::span(bindings).subspan(own)) {
    const Storage& buffer = *bound.region.storage;
    if (buffer.size > info.limits.storage_range) {
      fail(Errc::limit_exceeded,
           "{}: its addresses may reach '{}', whose {} bytes are over the limit of {} on {}",
           program.name(), buffer.label, buffer.size, info.limits.storage_range,
           device_label(info));
    }
    add_row({buffer.address, static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
                                 round_up(buffer.size, 16), far_offset, ~15U))});
  }
  if (bindings.size() == own) {  // An array of resources cannot be empty.
    bindings.push_back({.resource = resource, .values = Bytes(16)});
    add_row({std::uint64_t{1} << 63U, far_offset});
  }
  bindings.push_back({.resource = resource + 1, .values = std::move(table)});
}

bool AddressSpace::bind_again(std::span<Step> steps, const DeviceInfo& info) const {
  bool any = false;
  for (Step& step : steps) {
    auto* dispatch = std::get_if<DispatchStep>(&step.work);
    if (dispatch == nullptr || !dispatch->reaches_all) continue;
    DispatchStep changed = *dispatch;  // A refusal leaves the step whole.
    const auto own = std::ranges::find_if(changed.bindings, [&](const Bound& bound) {
      return changed.program->is_addressed(bound.resource);
    });
    bind(changed, static_cast<std::size_t>(own - changed.bindings.begin()), info);
    changed.kernel = changed.program->variant(changed.bindings);
    *dispatch = std::move(changed);
    any = true;
  }
  return any;
}

}  // namespace crosskern::detail
