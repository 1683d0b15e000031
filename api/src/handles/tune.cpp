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
    std::erase_if(kept_, [](const auto& entry) { return entry.first.use_count() == 1; });
    for (const auto& storage : written_by(steps)) {
      const auto [entry, is_new] = kept_.try_emplace(storage, storage->size);
      if (is_new) device_.read(Region::all(storage), entry->second);
    }
  }
  void restore() const {
    for (const auto& [storage, bytes] : kept_) device_.write(Region::all(storage), bytes);
  }

 private:
  detail::DeviceState& device_;
  std::map<std::shared_ptr<detail::Storage>, detail::Bytes> kept_;
};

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

  Originals originals(*Handles::state(device));
  std::vector<Candidate> candidates;
  std::map<std::size_t, std::function<void(Commands&)>> right;
  try {
    for (Variant& variant : variants) {
      Candidate& candidate = candidates.emplace_back(Candidate{std::move(variant)});
      if (auto steps = check(device, options, originals, candidate)) {
        right[candidates.size() - 1] = [steps = std::move(*steps)](Commands& commands) {
          Handles::state(commands)->append_work_of(steps);
        };
      }
      if (options.on_progress) options.on_progress(candidate, candidates.size(), variants.size());
    }
    for (const auto& [index, seconds] : support::race(device, right))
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
