#include <crosskern/commands.hpp>

#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "record/host_types.hpp"
#include "record/named.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/process.hpp"
#include "support/steps.hpp"

namespace crosskern {
namespace {

using detail::CommandsState;
using detail::Region;
using detail::region_of;
using support::fail;

template <class Work>
void append(CommandsState& state, Work work) {
  const std::scoped_lock lock(state.mutex);
  state.steps.push_back({std::move(work), state.label, state.number});
  state.batch.reset();
}

const detail::KernelState& owned(const AnyKernel& kernel, const CommandsState& commands) {
  const detail::KernelState& state = *detail::Handles::state(kernel);
  if (state.device != commands.device) {
    fail(Errc::invalid_argument,
         "{}: the kernel belongs to another device, {}, and cannot be used on {}",
         state.program->name(), detail::device_label(state.device->info),
         detail::device_label(commands.device->info));
  }
  return state;
}

void add_dispatch(CommandsState& state, const detail::KernelState& kernel, const Grid& grid,
                  detail::Supplied supplied) {
  support::require_own_drivers();  // The driver may have to compile a variant.
  if (auto step = make_dispatch(*state.device, kernel.program, grid, std::move(supplied)))
    append(state, std::move(*step));
}

template <class From, class To>
void add_copy(CommandsState& state, const From& source, const To& target) {
  const Region& from = region_of(source, *state.device);
  const Region& to = region_of(target, *state.device);
  if (from.size != to.size) {
    fail(Errc::invalid_argument, "cannot copy {} bytes of '{}' to {} bytes of '{}'", from.size,
         source.label(), to.size, target.label());
  }
  if (from.overlaps(to)) {
    fail(Errc::invalid_argument, "cannot copy {} bytes within '{}': offsets {} and {} overlap",
         from.size, source.label(), from.offset, to.offset);
  }
  if (from.size > 0) append(state, detail::CopyStep{from, to});
}

void require_texels(const AnyBuffer& buffer, const Image& image) {
  if (const auto fault = texel_fault(detail::Handles::element(buffer), image.format())) {
    fail(Errc::invalid_argument, "cannot copy between '{}' and '{}': the image is {}",
         buffer.label(), image.label(), *fault);
  }
}

void add_fill(CommandsState& state, const Region& target, std::span<const std::byte> pattern) {
  if (pattern.empty() || target.size % pattern.size() != 0) {
    fail(Errc::invalid_argument, "cannot fill {} bytes of '{}' with a pattern of {} bytes",
         target.size, target.storage->label, pattern.size());
  }
  if (target.size > 0) append(state, detail::FillStep{target, {pattern.begin(), pattern.end()}});
}

}  // namespace

Commands& Commands::dispatch_named(const AnyKernel& kernel, const Grid& grid,
                                   const Arguments& arguments) {
  const detail::KernelState& state = owned(kernel, *state_);
  add_dispatch(*state_, state, grid, supply_by_name(*state.program, state.reads, arguments));
  return *this;
}

Commands& Commands::dispatch_fields(const AnyKernel& kernel, const Grid& grid,
                                    const detail::FieldValues& values) {
  const detail::KernelState& state = owned(kernel, *state_);
  add_dispatch(*state_, state, grid, supply_fields(*state.program, state.fields, values));
  return *this;
}

Commands& Commands::copy(const AnyBuffer& from, const AnyBuffer& to) {
  add_copy(*state_, from, to);
  return *this;
}

Commands& Commands::copy(const AnyBuffer& from, const Image& to) {
  require_texels(from, to);
  add_copy(*state_, from, to);
  return *this;
}

Commands& Commands::copy(const Image& from, const AnyBuffer& to) {
  require_texels(to, from);
  add_copy(*state_, from, to);
  return *this;
}

Commands& Commands::copy(const Image& from, const Image& to) {
  if (from.format() != to.format() || from.extent() != to.extent()) {
    const auto spell = [](const Image& image) {
      const Extent extent = image.extent();
      return fmt::format("'{}' ({}, {}D, {} x {} x {})", image.label(), name(image.format()),
                         extent.dimensions, extent.width, extent.height, extent.depth);
    };
    fail(Errc::invalid_argument, "cannot copy {} to {}", spell(from), spell(to));
  }
  add_copy(*state_, from, to);
  return *this;
}

Commands& Commands::fill_bytes(const AnyBuffer& target, std::span<const std::byte> pattern) {
  add_fill(*state_, region_of(target, *state_->device), pattern);
  return *this;
}

Commands& Commands::fill_bytes(const Image& target, std::span<const std::byte> pattern) {
  const FormatInfo& format = describe(target.format());
  if (pattern.size() != format.size && pattern.size() != size_of(format.stored)) {
    fail(Errc::invalid_argument,
         "cannot fill '{}' with {} bytes: a {} texel has {}, and a channel {}", target.label(),
         pattern.size(), format.name, format.size, size_of(format.stored));
  }
  add_fill(*state_, region_of(target, *state_->device), pattern);
  return *this;
}

Commands& Commands::timestamp() {
  if (!state_->device->info.features.contains(Feature::timestamps)) {
    fail(Errc::unsupported, "{} lacks timestamps", detail::device_label(state_->device->info));
  }
  append(*state_, detail::TimestampStep{});
  return *this;
}

Commands& Commands::label(std::string text) {
  const std::scoped_lock lock(state_->mutex);
  state_->label = std::move(text);
  state_->number.reset();
  return *this;
}

void support::name_steps(Commands& commands, std::uint64_t number, std::string name) {
  CommandsState& state = *detail::Handles::state(commands);
  const std::scoped_lock lock(state.mutex);
  state.label = std::move(name);
  state.number = number;
}

void Submission::wait() const { state_->device->wait(state_->ticket); }

bool Submission::wait_for(Seconds timeout) const {
  return state_->device->wait_for(state_->ticket, timeout);
}

std::vector<Seconds> Submission::timestamps() const {
  wait();
  std::vector<Seconds> times;
  for (const double seconds : state_->seconds) times.emplace_back(seconds);
  return times;
}

}  // namespace crosskern
