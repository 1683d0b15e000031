#include "conformance/shrink/expected.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/case/listing.hpp"
#include "support/number.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance::shrink {
namespace {

namespace toml = support::toml;

Bytes bytes_at(const Bytes& all, std::uint64_t offset, Scalar scalar) {
  const auto part = std::span(all).subspan(offset, size_of(scalar));
  return {part.begin(), part.end()};
}

std::optional<Dispute> dispute_in(const Case& test, const Expectation& expectation,
                                  const Bytes& result) {
  std::optional<Dispute> found;
  const auto check = [&](support::Number number, const Bytes& values, std::uint64_t at,
                         const Tolerance& tolerance) {
    if (found || number.offset + size_of(number.scalar) > result.size()) return;
    if (support::agree(number.scalar, &values[at], &result[number.offset], tolerance)) return;
    found = {test.storage[expectation.storage].name, number, bytes_at(values, at, number.scalar),
             bytes_at(result, number.offset, number.scalar)};
  };
  if (const auto* values = std::get_if<ExpectValues>(&expectation.test);
      values && values->relation == Relation::equal) {
    const Selection& selection = values->selection;
    for (std::uint64_t i = 0; i < selection.count; ++i) {
      check({selection.position(i), selection.scalar}, values->values,
            i * size_of(selection.scalar) % values->values.size(), values->tolerances[0]);
    }
  }
  if (const auto* list = std::get_if<ExpectElements>(&expectation.test);
      list && list->listing.order != Listing::Order::any) {
    for_each_listed(list->listing, list->expected.count.value_or(0), [&](support::Number number) {
      if (list->expected.gives(number.offset))
        check(number, list->expected.bytes, number.offset, list->tolerance);
    });
  }
  return found;
}

}  // namespace

std::vector<Expected> from_reference(const Case& test, const Outcome& reference,
                                     const Outcome& device) {
  std::vector<Expected> all;
  for (std::size_t i = 0; i < reference.snapshots.size(); ++i) {
    const Snapshot& right = reference.snapshots[i];
    const Bytes& given = device.snapshots.at(i).bytes;
    const detail::Spread spread = detail::spread_of(right.knowledge.get(), right.bytes);
    if (!spread.is_complete || spread.has_open_areas) continue;
    const Scalar stored = test.storage[right.storage].scalar;
    Expected expected{right.storage, right.bytes, spread.tolerance};
    right.types.for_each(right.bytes.size(), stored, [&](const WrittenTypes::Number& number) {
      // A normalized texel is an integer with a range.
      const bool has_range = is_float(number.scalar) || test.storage[right.storage].extent;
      if (!support::agree(number.scalar, &right.bytes[number.offset], &given[number.offset],
                          has_range ? spread.tolerance : Tolerance{})) {
        expected.wrong.push_back({number.offset, number.scalar});
      }
      if (number.scalar != stored && (is_float(number.scalar) || is_float(stored)))
        expected.fits_type = false;
    });
    if (!expected.wrong.empty()) all.push_back(std::move(expected));
  }
  return all;
}

std::optional<Dispute> find_dispute(const Case& test, const Device& device) {
  Execution execution(test, device);
  for (std::size_t step = 0; step <= test.steps.size(); ++step) {
    const bool is_end = step == test.steps.size();
    if (!is_end) {
      Commands commands = device.commands();
      execution.record(commands, step);
      device.submit(commands).wait();
    }
    for (const Expectation& expectation : is_end ? test.expect : test.steps[step].expect) {
      std::optional<Dispute> found =
          dispute_in(test, expectation, execution.contents(expectation.storage));
      if (!found) continue;
      found->steps = is_end ? step : step + 1;
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Expected> from_dispute(const Case& test, const Dispute& dispute,
                                     Execution& execution) {
  const auto storage = std::ranges::find(test.storage, dispute.storage, &Storage::name);
  if (storage == test.storage.end()) return std::nullopt;
  const auto index = static_cast<std::size_t>(storage - test.storage.begin());
  Expected expected{index, execution.contents(index), {}, {dispute.number}};
  const auto [offset, scalar] = dispute.number;
  if (!writes(execution.access(index)) || offset + size_of(scalar) > expected.bytes.size() ||
      bytes_at(expected.bytes, offset, scalar) != dispute.result) {
    return std::nullopt;
  }
  std::ranges::copy(dispute.expected, &expected.bytes[offset]);
  return expected;
}

std::string to_toml(const Case& test, const Expected& expected) {
  const Storage& storage = test.storage[expected.storage];
  std::string text = fmt::format("{} = {{ values = {}", toml::key(storage.name),
                                 toml::numbers(storage.scalar, expected.bytes));
  const auto [ulp, abs, rel] = expected.tolerance;
  if (ulp != 0) text += fmt::format(", ulp = {}", ulp);
  if (abs != 0) text += ", abs = " + toml::value(abs);
  if (rel != 0) text += ", rel = " + toml::value(rel);
  return text + " }\n";
}

}  // namespace crosskern::conformance::shrink
