#include <crosskern/commands.hpp>

#include "handles/transfers.hpp"
#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "record/host_types.hpp"
#include "record/images.hpp"
#include "record/supplied.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/steps.hpp"

namespace crosskern {
namespace {

using detail::CommandsState;
using detail::Region;
using detail::region_of;
using support::fail;

std::vector<Region> parts_of(const AnyBuffer& buffer, const CommandsState& state) {
  return {region_of(buffer, *state.device)};
}

std::vector<Region> parts_of(const Image& image, const CommandsState& state) {
  region_of(image, *state.device);
  return levels_of(*detail::Handles::state(image));
}

template <class From, class To>
void add_copy(CommandsState& state, const From& source, const To& target) {
  const std::vector<Region> from = parts_of(source, state);
  const std::vector<Region> to = parts_of(target, state);
  if (source.size_bytes() != target.size_bytes()) {
    fail(Errc::invalid_argument, "cannot copy {} bytes of '{}' to {} bytes of '{}'",
         source.size_bytes(), source.label(), target.size_bytes(), target.label());
  }
  if (from[0].overlaps(to[0])) {
    fail(Errc::invalid_argument, "cannot copy {} bytes within '{}': offsets {} and {} overlap",
         from[0].size, source.label(), from[0].offset, to[0].offset);
  }
  // A buffer has one part, in which an image's levels follow each other.
  const std::vector<Region>& most = from.size() > to.size() ? from : to;
  std::uint64_t done = 0;
  for (std::size_t i = 0; i < most.size() && most[i].size > 0; done += most[i++].size) {
    const auto part = [&](const std::vector<Region>& side) {
      return side.size() == most.size() ? side[i] : side[0].part(done, most[i].size);
    };
    state.append(detail::CopyStep{part(from), part(to)});
  }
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
  if (target.size > 0) state.append(detail::FillStep{target, {pattern.begin(), pattern.end()}});
}

}  // namespace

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
  const auto source = support::ImageShape::of(from);
  const auto target = support::ImageShape::of(to);
  if (source.format != target.format || source.extent != target.extent ||
      source.levels != target.levels || source.slices() != target.slices()) {
    fail(Errc::invalid_argument, "cannot copy '{}', a {}, to '{}', a {}", from.label(),
         to_text(source), to.label(), to_text(target));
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
  detail::require_depths(target, pattern);
  for (const Region& level : parts_of(target, *state_)) add_fill(*state_, level, pattern);
  return *this;
}

Commands& Commands::timestamp() {
  if (!state_->device->info.features.contains(Feature::timestamps)) {
    fail(Errc::unsupported, "{} lacks timestamps", detail::device_label(state_->device->info));
  }
  state_->append(detail::TimestampStep{});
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
