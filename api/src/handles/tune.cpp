#include <algorithm>
#include <crosskern/tune.hpp>

#include "layers/device_state.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/race.hpp"

namespace crosskern {
namespace {

using detail::Handles;
using detail::Region;
using detail::Step;
using support::fail;

constexpr std::size_t most_variants = 100'000;

template <class Choices, class Field>
void multiply(std::vector<Variant>& variants, const Choices& choices, Field field) {
  for (const auto& [name, values] : choices) {
    if (values.empty()) fail(Errc::invalid_argument, "tuning: '{}' has no values to try", name);
    if (variants.size() * values.size() > most_variants)
      fail(Errc::limit_exceeded, "tuning: there are over {} variants", most_variants);
    for (Variant& variant : std::exchange(variants, {})) {
      for (const auto& value : values) {
        (variant.*field).insert_or_assign(name, value);
        variants.push_back(variant);
      }
    }
  }
}

// What the candidates write, as it was before any of them ran.
class Originals {
 public:
  explicit Originals(detail::DeviceState& device) : device_(device) {}

  void keep(std::span<const Step> steps) {
    for (const Region& region : written_by(steps)) {
      const auto is_same = [&](const Kept& kept) {
        return kept.storage.lock() == region.storage && kept.offset == region.offset &&
               kept.bytes.size() == region.size;
      };
      if (std::ranges::any_of(kept_, is_same)) continue;
      kept_.push_back({region.storage, region.offset, detail::Bytes(region.size)});
      device_.read(region, kept_.back().bytes);
    }
  }
  void restore() {
    std::erase_if(kept_, [](const Kept& kept) { return kept.storage.expired(); });
    for (const auto& [storage, offset, bytes] : kept_) {
      if (auto alive = storage.lock())
        device_.write({std::move(alive), offset, bytes.size()}, bytes);
    }
  }

 private:
  struct Kept {
    std::weak_ptr<detail::Storage> storage;
    std::uint64_t offset = 0;
    detail::Bytes bytes;
  };

  detail::DeviceState& device_;
  std::vector<Kept> kept_;
};

// Whether a second run may start from other data than the first.
bool feeds_itself(std::span<const Step> steps) {
  const std::vector<Region> written = written_by(steps);
  return std::ranges::any_of(read_by(steps), [&](const Region& read) {
    return std::ranges::any_of(written, [&](const Region& each) { return each.overlaps(read); });
  });
}

bool rejects_variant(Errc code) {
  return code == Errc::invalid_shader || code == Errc::invalid_argument ||
         code == Errc::interface_mismatch || code == Errc::unsupported ||
         code == Errc::limit_exceeded || code == Errc::out_of_memory || code == Errc::check_failed;
}

// Empty if the outputs are right.
std::string find_fault(const TuneOptions& options) try {
  return options.is_right() ? "" : "its output is wrong";
} catch (const Error& error) {
  if (error.code() != Errc::check_failed) throw;
  return error.what();
}

// The candidate's steps, unless it is rejected.
std::optional<std::vector<Step>> check(const Device& device, const TuneOptions& options,
                                       Originals& originals, Candidate& candidate) {
  Commands commands = device.commands();
  std::vector<Step>& steps = Handles::state(commands)->steps;
  try {
    options.record(candidate.variant, commands);
    originals.keep(steps);
    device.submit(commands).wait();
    candidate.rejection = find_fault(options);
  } catch (const Error& error) {
    if (!rejects_variant(error.code())) throw;
    candidate.rejection = error.what();
  }
  originals.restore();
  if (!candidate.rejection.empty()) return std::nullopt;
  return std::move(steps);
}

}  // namespace

std::string to_string(const Variant& variant) {
  std::string text;
  for (const auto& [name, value] : variant.defines) text += fmt::format(" {}={}", name, value);
  for (const auto& [name, value] : variant.constants)
    text += fmt::format(" {}={}", name, to_string(value));
  return text.empty() ? "the default" : text.substr(1);
}

std::vector<Candidate> tune(const Device& device, const TuneOptions& options) {
  if (!options.record || !options.is_right)
    fail(Errc::invalid_argument, "tuning needs both `record` and `is_right`");
  std::vector<Variant> variants(1);
  multiply(variants, options.defines, &Variant::defines);
  multiply(variants, options.constants, &Variant::constants);
  if (find_fault(options).empty()) {
    fail(Errc::invalid_argument,
         "tuning: the outputs are right before anything has run, so a variant that did nothing "
         "would win; clear them first");
  }

  const detail::Findings::Insisting insisting(Handles::state(device)->findings);
  Originals originals(*Handles::state(device));
  std::function<void()> reset;
  std::vector<Candidate> candidates;
  std::map<std::size_t, std::function<void(Commands&)>> right;
  try {
    for (Variant& variant : variants) {
      Candidate& candidate = candidates.emplace_back(Candidate{std::move(variant)});
      if (auto steps = check(device, options, originals, candidate)) {
        if (feeds_itself(*steps)) reset = [&] { originals.restore(); };
        right[candidates.size() - 1] = [steps = std::move(*steps)](Commands& commands) {
          Handles::state(commands)->append_work_of(steps);
        };
      }
      if (options.on_progress) options.on_progress(candidate, candidates.size(), variants.size());
    }
    for (const auto& [index, seconds] : support::race(device, right, reset))
      candidates[index].time = Seconds(seconds);
  } catch (const std::exception&) {
    originals.restore();
    throw;
  }
  originals.restore();
  if (right.empty()) {
    fail(Errc::check_failed, "tuning: none of {} variants is right. The first, {}: {}",
         candidates.size(), to_string(candidates[0].variant), candidates[0].rejection);
  }
  std::ranges::stable_sort(
      candidates, {}, [](const Candidate& each) { return each.time.value_or(Seconds::max()); });
  return candidates;
}

}  // namespace crosskern
