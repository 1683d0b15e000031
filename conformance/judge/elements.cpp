#include "conformance/judge/elements.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "conformance/case/listing.hpp"
#include "conformance/judge/matching.hpp"
#include "support/blocks.hpp"

namespace crosskern::conformance {
namespace {

using support::Number;

constexpr std::size_t most_named = 5;  ///< Of the missing elements, and of the others.

/// All NaNs have one rank, as they agree with each other.
std::uint64_t rank_of(Scalar scalar, const std::byte* number) {
  const bool is_nan = is_float(scalar) && std::isnan(support::load_double(scalar, number));
  return is_nan ? UINT64_MAX : support::rank(scalar, number);
}

/// The largest distance up to `limit` that `holds`, which is most likely `guess`.
template <class Holds>
std::uint64_t reach(std::uint64_t guess, std::uint64_t limit, const Holds& holds) {
  std::uint64_t low = 0;
  std::uint64_t high = limit;
  for (const std::uint64_t near : {guess, guess + 1, guess - 1}) {
    if (near > low && near <= high) holds(near) ? low = near : high = near - 1;
  }
  while (low < high) {
    const std::uint64_t middle = high - (high - low) / 2;
    holds(middle) ? low = middle : high = middle - 1;
  }
  return low;
}

/// Exactly the numbers that support::agree() accepts.
Interval interval_of(Scalar scalar, const std::byte* expected, const Tolerance& tolerance) {
  const std::uint64_t middle = rank_of(scalar, expected);
  const double value = support::load_double(scalar, expected);
  const double room = std::max(tolerance.abs, tolerance.rel * std::abs(value));
  if (!std::isfinite(value) || (room == 0 && tolerance.ulp == 0)) return {middle, middle, middle};
  std::array<std::byte, sizeof(double)> other{};
  const auto steps = [&](bool up) {
    const double edge = is_float(scalar) ? room : std::floor(room);
    const bool fits = support::store_number(up ? value + edge : value - edge, scalar, other.data());
    const std::uint64_t guess = fits ? support::ulp_distance(scalar, expected, other.data()) : 0;
    const std::uint64_t top = UINT64_MAX >> (64 - 8 * size_of(scalar));
    return reach(
        std::max(guess, tolerance.ulp), up ? top - middle : middle - (is_float(scalar) ? 1 : 0),
        [&](std::uint64_t distance) {
          support::store_rank(up ? middle + distance : middle - distance, scalar, other.data());
          return support::agree(scalar, expected, other.data(), tolerance);
        });
  };
  return {middle - steps(false), middle, middle + steps(true)};
}

/// A member as a case would write it, with only the numbers that are `shown`.
template <class Shown>
std::string spell_member(const Member& member, support::ByteView bytes, std::uint64_t offset,
                         const Shown& shown) {
  if (member.shape == Member::Shape::scalar)
    return shown(offset) ? support::format_number(member.scalar, &bytes[offset]) : "";
  constexpr std::uint32_t most_items = 16;
  const bool is_struct = member.shape == Member::Shape::structure;
  std::vector<std::string> parts;
  for (std::size_t i = 0;
       i < (is_struct ? member.members.size() : std::min(member.count, most_items)); ++i) {
    const Member& part = member.members[is_struct ? i : 0];
    const std::string text =
        spell_member(part, bytes, offset + (is_struct ? part.offset : i * member.stride), shown);
    if (!text.empty()) parts.push_back(is_struct ? part.name + " = " + text : text);
  }
  if (parts.empty()) return "";
  if (is_struct) return fmt::format("{{ {} }}", fmt::join(parts, ", "));
  return fmt::format("[{}{}]", fmt::join(parts, ", "), member.count > most_items ? ", ..." : "");
}

class Comparer {
 public:
  Comparer(const Storage& storage, const Listing& listing, const Records& expected,
           const Listed& actual, const support::Allowed& allowed, const Sides& sides)
      : storage_(storage),
        listing_(listing),
        expected_(expected),
        actual_(actual),
        allowed_(allowed),
        sides_(sides),
        wanted_(expected.count.value_or(actual.count)) {}

  std::optional<std::string> run() {
    if (!actual_.fault.empty()) return actual_.fault;
    const bool in_pairs = listing_.order != Listing::Order::any && wanted_ == actual_.count;
    const auto numbers = [&](const auto& visit) {
      for_each_listed(listing_, in_pairs ? wanted_ : 0, [&](Number number) {
        if (expected_.gives(number.offset)) visit(number);
      });
    };
    std::vector<std::string> parts;
    if (const auto difference =
            compare_numbers(expected_.bytes, actual_.bytes, numbers, allowed_)) {
      parts.push_back(spell_difference(locate(storage_, listing_.block.get(), difference->first),
                                       *difference, expected_.bytes, actual_.bytes, sides_));
    }
    if (!in_pairs) {
      if (std::string text = compare_in_any_order(); !text.empty())
        parts.push_back(std::move(text));
    }
    if (parts.empty()) return std::nullopt;
    return fmt::format("{}", fmt::join(parts, "\n"));
  }

 private:
  /// Finds the fields that some expected element gives, and both sides' numbers for them.
  void gather() {
    for (const Number& field : listing_.fields) {
      bool given = wanted_ == 0;
      for (std::uint64_t i = 0; i < wanted_ && !given; ++i)
        given = expected_.gives(listing_.start_of(i) + field.offset);
      if (given) fields_.push_back(field);
    }
    support::Magnitudes magnitudes;
    for_each_listed(listing_, allowed_.floats ? 0 : wanted_, [&](Number number) {
      if (!expected_.gives(number.offset)) return;
      magnitudes.add(number.scalar, &expected_.bytes[number.offset],
                     &expected_.bytes[number.offset]);
    });
    for (const Number& field : fields_)
      tolerances_.push_back(allowed_.of(field.scalar, magnitudes));
    intervals_.reserve(wanted_ * fields_.size());
    for (std::uint64_t i = 0; i < wanted_; ++i) {
      for (std::size_t f = 0; f < fields_.size(); ++f) {
        const std::uint64_t at = listing_.start_of(i) + fields_[f].offset;
        intervals_.push_back(expected_.gives(at) ? interval_of(fields_[f].scalar,
                                                               &expected_.bytes[at], tolerances_[f])
                                                 : Interval{});
      }
    }
    ranks_.reserve(actual_.count * fields_.size());
    for (std::uint64_t i = 0; i < actual_.count; ++i) {
      for (const Number& field : fields_)
        ranks_.push_back(
            rank_of(field.scalar, &actual_.bytes[listing_.start_of(i) + field.offset]));
    }
  }

  [[nodiscard]] std::string spell(std::uint64_t element, bool is_expected) const {
    const support::ByteView bytes =
        is_expected ? support::ByteView(expected_.bytes) : actual_.bytes;
    const std::uint64_t start = listing_.start_of(element);
    const auto shown = [&](std::uint64_t at) {
      return is_expected ? expected_.gives(at)
                         : std::ranges::count(fields_, at - start, &Number::offset) != 0;
    };
    if (listing_.block) {
      const std::string text =
          spell_member(support::element_array(*listing_.block)->members[0], bytes, start, shown);
      return text.empty() ? "{}" : text;
    }
    std::vector<std::string> numbers;
    for (const Number& field : fields_)
      numbers.push_back(support::format_number(field.scalar, &bytes[start + field.offset]));
    return numbers.size() == 1 ? numbers[0] : fmt::format("[{}]", fmt::join(numbers, ", "));
  }

  /// Whether a found element that has no partner fits one that has another.
  [[nodiscard]] bool is_doubled(std::uint64_t element) const {
    const std::size_t width = fields_.size();
    for (std::uint64_t w = 0; w < wanted_; ++w) {
      std::size_t f = 0;
      while (f < width && intervals_[w * width + f].holds(ranks_[element * width + f])) ++f;
      if (f == width) return true;
    }
    return false;
  }

  [[nodiscard]] std::string headline() const {
    if (wanted_ != actual_.count) {
      return sides_.first.empty()
                 ? fmt::format("'{}' has {} elements, expected {}", storage_.name, actual_.count,
                               wanted_)
                 : fmt::format("'{}' has {} elements on {} and {} on {}", storage_.name, wanted_,
                               sides_.first, actual_.count, sides_.second);
    }
    const auto loose = std::ranges::find_if(
        tolerances_, [](const Tolerance& t) { return !spell_tolerance(t).empty(); });
    return fmt::format("the {} elements of '{}' are not {} in any order{}", wanted_, storage_.name,
                       sides_.first.empty()
                           ? "the expected ones"
                           : fmt::format("the same on {} and {}", sides_.first, sides_.second),
                       loose != tolerances_.end() ? spell_tolerance(*loose) : "");
  }

  std::string compare_in_any_order() {
    gather();
    if (fields_.empty()) return wanted_ == actual_.count ? "" : headline();
    const std::vector<std::size_t> partners = match_elements(fields_.size(), intervals_, ranks_);
    std::vector<bool> taken(actual_.count);
    std::uint64_t missing = 0;
    std::string text;
    const std::string where = sides_.first.empty() ? "" : fmt::format(" on {}", sides_.second);
    for (std::uint64_t w = 0; w < wanted_; ++w) {
      if (partners[w] != unmatched) {
        taken[partners[w]] = true;
      } else if (missing++ < most_named) {
        text += fmt::format("\n  missing{}: {}", where, spell(w, true));
      }
    }
    if (missing > most_named)
      text += fmt::format("\n  and {} more are missing", missing - most_named);
    std::uint64_t surplus = 0;
    for (std::uint64_t f = 0; f < actual_.count; ++f) {
      if (taken[f] || surplus++ >= most_named) continue;
      text += fmt::format("\n  {}{}: {} at {}", is_doubled(f) ? "doubled" : "extra", where,
                          spell(f, false), locate_element(storage_, listing_, f));
    }
    if (surplus > most_named)
      text += fmt::format("\n  and {} more are extra or doubled", surplus - most_named);
    return text.empty() ? "" : headline() + ":" + text;
  }

  const Storage& storage_;
  const Listing& listing_;
  const Records& expected_;
  const Listed& actual_;
  const support::Allowed& allowed_;
  const Sides& sides_;
  std::uint64_t wanted_;
  std::vector<Number> fields_;
  std::vector<Tolerance> tolerances_;  ///< Of each of `fields_`.
  std::vector<Interval> intervals_;
  std::vector<std::uint64_t> ranks_;
};

}  // namespace

Listed count_elements(const Case& test, std::size_t storage, const Listing& listing,
                      support::ByteView bytes, support::ByteView counter) {
  Listed listed{bytes, listing.first.value_or(listing.capacity)};
  if (!listing.counter) return listed;
  const Storage& holder = test.storage[listing.counter->storage];
  const Number number = listing.counter->number;
  const Value count = support::load_number(number.scalar, &counter[number.offset]);
  if (!support::store_number(count, Scalar::u64, reinterpret_cast<std::byte*>(&listed.count)) ||
      listed.count > listing.capacity) {
    listed.count = 0;
    listed.fault = fmt::format("the count in {} is {}, but '{}' holds {} elements",
                               locate(holder, holder.block.get(), number), to_string(count),
                               test.storage[storage].name, listing.capacity);
  }
  return listed;
}

std::optional<std::string> compare_elements(const Storage& storage, const Listing& listing,
                                            const Records& expected, const Listed& actual,
                                            const support::Allowed& allowed, const Sides& sides) {
  return Comparer(storage, listing, expected, actual, allowed, sides).run();
}

std::string canonical_bytes(const Listing& listing, const Listed& contents) {
  const auto pack = [&](const std::vector<Number>& numbers, std::uint64_t start) {
    std::string packed;
    for (const auto& [offset, scalar] : numbers)
      packed.append(reinterpret_cast<const char*>(&contents.bytes[start + offset]),
                    size_of(scalar));
    return packed;
  };
  std::vector<std::string> elements;
  for (std::uint64_t i = 0; i < contents.count; ++i)
    elements.push_back(pack(listing.fields, listing.start_of(i)));
  if (listing.order == Listing::Order::any) std::ranges::sort(elements);
  return fmt::format("{}{}", pack(listing.head, 0), fmt::join(elements, ""));
}

}  // namespace crosskern::conformance
