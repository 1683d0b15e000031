#include "execute/indirect.hpp"

#include <fmt/format.h>

#include <cstring>
#include <map>

#include "program/requirements.hpp"
#include "record/program.hpp"

namespace crosskern::detail {

const std::map<std::string, std::string>& embedded_run_files();

namespace {

// The blocks of indirect.comp.
struct State {
  std::array<std::uint32_t, 3> counts;
  std::uint32_t refusals;
  std::uint32_t refused_dispatch;
  std::uint32_t refused_axis;
  std::uint32_t refused_count;
};
static_assert(sizeof(State) == IndirectGuard::state_size);
struct Check {
  std::array<std::uint32_t, 3> limits;
  std::uint32_t first;
  std::uint32_t dispatch;
};

}  // namespace

Shader IndirectGuard::shader() {
  return Shader::from_sources({{embedded_run_files().at("indirect.comp"), "indirect.comp"}});
}

DispatchStep IndirectGuard::check(const DispatchStep& step) {
  // The counts need only be at a multiple of 4, so the binding may have to start before them.
  const Region& given = step.indirect;
  const std::uint64_t before = given.offset % device_.limits.storage_alignment;
  const Check values{device_.limits.group_count, static_cast<std::uint32_t>(before / 4),
                     static_cast<std::uint32_t>(kernels_.size())};
  kernels_.push_back(step.program->name());
  const auto bytes = std::as_bytes(std::span(&values, 1));
  return {.program = kernel_.program,
          .kernel = kernel_.kernel,
          .bindings = {{.resource = 0,
                        .region = {given.storage, given.offset - before, given.size + before}},
                       {.resource = 1, .region = state}},
          .push = {bytes.begin(), bytes.end()},
          .groups = {1, 1, 1}};
}

Region IndirectGuard::counts() const { return state.part(0, sizeof(State::counts)); }

std::optional<Error> IndirectGuard::take_refusal() {
  State seen{};
  std::memcpy(&seen, report.storage->buffer->mapped, sizeof seen);
  // A later run of the batch may be writing its report. One that is half there is read next time.
  if (seen.refusals == known_refusals_ || seen.refused_count == 0) return std::nullopt;
  known_refusals_ = seen.refusals;
  return Error(
      Errc::limit_exceeded,
      fmt::format("{}: an indirect dispatch did not run: it has {} work groups along axis "
                  "{}, over the limit of {} on {}",
                  kernels_.at(seen.refused_dispatch), seen.refused_count,
                  "xyz"[seen.refused_axis % 3], device_.limits.group_count.at(seen.refused_axis),
                  device_label(device_)));
}

}  // namespace crosskern::detail
