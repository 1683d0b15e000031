#include "conformance/judge/verify.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <cstring>

#include "conformance/case/listing.hpp"
#include "conformance/import/script.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

using support::format_number;
using support::load_double;
using support::order;
using View = std::span<const std::byte>;

std::uint64_t own_size(const Storage& storage) {
  return (storage.count - storage.padding) * size_of(storage.scalar);
}

bool holds(Relation relation, Scalar scalar, const std::byte* actual, const std::byte* expected,
           const Tolerance& tolerance) {
  switch (relation) {
    case Relation::equal:
      return std::memcmp(actual, expected, size_of(scalar)) == 0 ||
             support::agree(scalar, expected, actual, tolerance);
    case Relation::not_equal: return !support::agree(scalar, expected, actual, tolerance);
    case Relation::less: return std::is_lt(order(scalar, actual, expected));
    case Relation::less_equal: return std::is_lteq(order(scalar, actual, expected));
    case Relation::greater: return std::is_gt(order(scalar, actual, expected));
    case Relation::greater_equal: return std::is_gteq(order(scalar, actual, expected));
  }
  return false;
}

/// For a float that may be an integer: the integer's type, if its bits are those of a small one.
/// As floats those are denormals or odd NaNs, which no shader computes and which all agree.
std::optional<Scalar> small_integer(Scalar real, const std::byte* number) {
  if (real != Scalar::f32 && real != Scalar::f64) return std::nullopt;
  const Scalar integer = real == Scalar::f32 ? Scalar::i32 : Scalar::i64;
  const double limit = real == Scalar::f32 ? 0x1p22 : 0x1p51;
  return std::abs(load_double(integer, number)) < limit ? std::optional(integer) : std::nullopt;
}

/// The first of the failing numbers, and how many there are.
struct Tally {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  void add(std::uint64_t index) { first = count++ == 0 ? index : first; }
};

class Verifier {
 public:
  Verifier(const Case& test, const Expectation& expectation, const ContentsOf& contents,
           const WrittenTypes& types, std::optional<std::uint64_t>* where)
      : test_(test),
        storage_(test.storage[expectation.storage]),
        index_(expectation.storage),
        place_{test.file, expectation.line},
        contents_(contents),
        types_(types),
        where_(where) {}

  std::optional<std::string> operator()(const ExpectAgreement&) const { return std::nullopt; }

  std::optional<std::string> operator()(const ExpectElements& expect) const {
    return compare_elements(storage_, expect.listing, expect.expected,
                            read_listed(test_, index_, expect.listing, contents_),
                            allowed_by(expect.listing, expect.tolerance));
  }

  std::optional<std::string> operator()(const ExpectValues& expect) const {
    const Selection& selection = expect.selection;
    if (end_of(selection) > own_size(storage_)) {
      place_.fail(fmt::format("the expectation ends at byte {}, but '{}' has {}", end_of(selection),
                              storage_.name, own_size(storage_)));
    }
    const Bytes& actual = contents_(index_);
    const std::size_t size = size_of(selection.scalar);
    const std::vector<bool> exact = integers_among_floats(selection.scalar, actual);
    const auto tolerance_of = [&](std::uint64_t i) -> Tolerance {
      if (!exact.empty() && exact[selection.position(i) / size]) return {};
      const std::uint64_t component = selection.run == 1 ? 0 : i % selection.run;
      return expect.tolerances[component < expect.tolerances.size() ? component : 0];
    };
    Tally wrong;
    for (std::uint64_t i = 0, at = 0; i < selection.count; ++i, at += size) {
      if (at == expect.values.size()) at = 0;
      if (!holds(expect.relation, selection.scalar, &actual[selection.position(i)],
                 &expect.values[at], tolerance_of(i))) {
        wrong.add(i);
      }
    }
    if (wrong.count == 0) return std::nullopt;
    if (where_ != nullptr) *where_ = selection.position(wrong.first);
    constexpr std::array symbols{"", "!= ", "< ", "<= ", "> ", ">= "};
    const std::byte* got = &actual[selection.position(wrong.first)];
    const std::byte* wanted = &expect.values[wrong.first * size % expect.values.size()];
    const support::Number number = as_declared({selection.position(wrong.first), selection.scalar});
    return fmt::format(
        "{} is {}, expected {}{}{}{}{}",
        test_.imported ? at_byte(number.offset) : locate(storage_, storage_.block.get(), number),
        format_number(number.scalar, got), symbols.at(static_cast<std::size_t>(expect.relation)),
        format_number(number.scalar, wanted), spell_tolerance(tolerance_of(wrong.first)),
        spell_distance(number.scalar, got, wanted),
        spell_share(wrong.count, selection.count, "values"));
  }

  std::optional<std::string> operator()(const ExpectColour& expect) const {
    const Extent& extent = *storage_.extent;
    const FormatInfo& format = describe(*storage_.format);
    if (is_packed(*storage_.format))
      place_.unsupported(fmt::format("colours in {} cannot be probed", format.name));
    if (expect.width == 0 || expect.height == 0 ||
        std::uint64_t{expect.x} + expect.width > extent.width ||
        std::uint64_t{expect.y} + expect.height > extent.height) {
      place_.fail(fmt::format(
          "the probe of {}x{} texels at ({}, {}) is not inside the {}x{} of '{}'", expect.width,
          expect.height, expect.x, expect.y, extent.width, extent.height, storage_.name));
    }
    const Bytes& actual = contents_(index_);
    const auto colour_at = [&](std::uint64_t texel) {
      std::array<double, 4> colour{0, 0, 0, 1};
      for (std::size_t c = 0; c < format.channels; ++c) {
        const std::byte* stored = &actual[texel * format.size + c * size_of(format.stored)];
        colour[c] = load_double(format.stored, stored) / unit_of(*storage_.format);
      }
      return colour;
    };
    Tally wrong;
    for (std::uint64_t y = expect.y; y < expect.y + expect.height; ++y) {
      for (std::uint64_t x = expect.x; x < expect.x + expect.width; ++x) {
        const auto colour = colour_at(y * extent.width + x);
        bool near = true;
        for (std::size_t c = 0; c < expect.colour.size(); ++c) {
          near = near && std::abs(colour[c] - expect.colour[c]) <=
                             expect.tolerances[c % expect.tolerances.size()];
        }
        if (!near) wrong.add(y * extent.width + x);
      }
    }
    if (wrong.count == 0) return std::nullopt;
    const auto colour = colour_at(wrong.first);
    return fmt::format(
        "'{}' at ({}, {}) is ({:.4g}), expected ({:.4g}){}", storage_.name,
        wrong.first % extent.width, wrong.first / extent.width,
        fmt::join(colour.begin(), colour.begin() + expect.colour.size(), ", "),
        fmt::join(expect.colour, ", "),
        spell_share(wrong.count, std::uint64_t{expect.width} * expect.height, "texels"));
  }

  std::optional<std::string> operator()(const ExpectSame& expect) const {
    const Storage& other = test_.storage[expect.other];
    if (own_size(other) != own_size(storage_) || other.scalar != storage_.scalar) {
      return fmt::format("'{}' holds {} {}, but '{}' holds {} {}", storage_.name,
                         storage_.count - storage_.padding, name(storage_.scalar), other.name,
                         other.count - other.padding, name(other.scalar));
    }
    const View a = View(contents_(index_)).first(own_size(storage_));
    const View b = View(contents_(expect.other)).first(a.size());
    if (expect.metric == ExpectSame::Metric::bytes) return same_bytes(a, b, other);
    const bool rms = expect.metric == ExpectSame::Metric::rms_error;
    const double measured = rms ? rms_error(expect.numbers, a, b) : histogram_distance(a, b);
    if (measured <= expect.tolerance) return std::nullopt;
    return fmt::format("the {} between '{}' and '{}' is {:g}, over {:g}",
                       rms ? "root mean square error" : "histogram distance", storage_.name,
                       other.name, measured, expect.tolerance);
  }

 private:
  [[nodiscard]] std::string at_byte(std::uint64_t offset) const {
    return fmt::format("'{}' at byte {}", storage_.name, offset);
  }

  /// A stored number that holds a struct's member is shown in the member's type.
  [[nodiscard]] support::Number as_declared(support::Number number) const {
    if (!storage_.block || !support::has_records(*storage_.block)) return number;
    const auto named = support::number_at(*storage_.block, number.offset);
    if (named && size_of(named->scalar) == size_of(number.scalar)) number.scalar = named->scalar;
    return number;
  }

  /// Which stored floats hold a struct's integers. As floats, those are all within any tolerance
  /// of zero.
  [[nodiscard]] std::vector<bool> integers_among_floats(Scalar scalar, const Bytes& actual) const {
    if (test_.imported || !is_float(scalar) || !types_.has_integers()) return {};
    const bool packed = !types_.has_floats();  // As in disagreement().
    std::vector<bool> integers(storage_.count);
    types_.for_each(storage_.size_bytes(), scalar, [&](const WrittenTypes::Number& number) {
      const bool declared = !is_float(number.scalar) && !number.is_padding;
      if (!declared && !number.was_integer) return;
      const std::uint64_t index = number.offset / size_of(scalar);
      const std::byte* stored = &actual[index * size_of(scalar)];
      // A zero may be either, and keeps the tolerance.
      const auto small = small_integer(scalar, stored);
      if ((declared && !packed) || (small && load_double(*small, stored) != 0))
        integers[index] = true;
    });
    return integers;
  }

  [[nodiscard]] std::optional<std::string> same_bytes(View a, View b, const Storage& other) const {
    const Scalar scalar = storage_.scalar;
    const std::size_t size = size_of(scalar);
    Tally wrong;
    for (std::size_t at = 0; at < a.size(); at += size) {
      if (std::memcmp(&a[at], &b[at], size) != 0) wrong.add(at);
    }
    if (wrong.count == 0) return std::nullopt;
    return fmt::format("{} is {}, but '{}' has {}{}", at_byte(wrong.first),
                       format_number(scalar, &a[wrong.first]), other.name,
                       format_number(scalar, &b[wrong.first]),
                       spell_share(wrong.count, storage_.count, "values"));
  }

  [[nodiscard]] static double rms_error(const Selection& numbers, View a, View b) {
    double sum = 0;
    for (std::uint64_t i = 0; i < numbers.count; ++i) {
      const std::uint64_t at = numbers.position(i);
      sum += std::pow(load_double(numbers.scalar, &a[at]) - load_double(numbers.scalar, &b[at]), 2);
    }
    return std::sqrt(sum / static_cast<double>(std::max<std::uint64_t>(numbers.count, 1)));
  }

  /// The earth mover's distance of the channel where it is largest, from 0 to 1.
  [[nodiscard]] double histogram_distance(View a, View b) const {
    if (storage_.scalar != Scalar::u8 || a.empty() || a.size() % 4 != 0) {
      place_.fail("histograms are compared only for four 8-bit channels");
    }
    double largest = 0;
    for (std::size_t channel = 0; channel < 4; ++channel) {
      std::array<double, 256> surplus{};
      for (std::size_t at = channel; at < a.size(); at += 4) {
        ++surplus.at(std::to_integer<std::size_t>(a[at]));
        --surplus.at(std::to_integer<std::size_t>(b[at]));
      }
      double carried = 0;
      double moved = 0;
      for (const double amount : surplus) moved += std::abs(carried += amount);
      largest = std::max(largest, moved * 4 / static_cast<double>(a.size()) / 256);
    }
    return largest;
  }

  const Case& test_;
  const Storage& storage_;
  std::size_t index_;
  Place place_;
  const ContentsOf& contents_;
  const WrittenTypes& types_;
  std::optional<std::uint64_t>* where_;
};

}  // namespace

Listed read_listed(const Case& test, std::size_t storage, const Listing& listing,
                   const ContentsOf& contents) {
  return count_elements(test, storage, listing, contents(storage),
                        listing.counter ? View(contents(listing.counter->storage)) : View());
}

std::optional<std::string> verify(const Case& test, const Expectation& expectation,
                                  const ContentsOf& contents, const WrittenTypes& types,
                                  std::optional<std::uint64_t>* where) {
  const auto failure =
      std::visit(Verifier(test, expectation, contents, types, where), expectation.test);
  if (!failure) return std::nullopt;
  return fmt::format("{}:{}: {}", test.file, expectation.line, *failure);
}

std::optional<std::string> disagreement(const Storage& storage, std::string_view a_name,
                                        const Snapshot& a, std::string_view b_name,
                                        const Snapshot& b) {
  if (a.bytes == b.bytes && a.count == b.count) return std::nullopt;
  support::Allowed allowed{.floats = a.tolerance};
  if (a.listing) {
    allowed = allowed_by(*a.listing, a.tolerance);
  } else if (!is_float(storage.scalar)) {
    allowed.integers = a.tolerance;
  }
  if (storage.format && unit_of(*storage.format) != 1)
    allowed.normalized = describe(*storage.format).stored;
  if (a.listing) {
    return compare_elements(storage, *a.listing, {.bytes = a.bytes, .count = a.count},
                            {b.bytes, b.count}, allowed, {a_name, b_name});
  }
  // A case that gives a float type and a tolerance to a block of integers says that they hold
  // floats, as packHalf2x16 makes them.
  const bool packed =
      a.tolerance && is_float(storage.scalar) && a.types.has_integers() && !a.types.has_floats();
  const WrittenTypes types = packed ? WrittenTypes{} : a.types;
  const auto numbers = [&](const auto& visit) {
    types.for_each(a.bytes.size(), storage.scalar, [&](const WrittenTypes::Number& number) {
      Scalar read_as = number.scalar;
      if ((packed || number.was_integer) && small_integer(number.scalar, &a.bytes[number.offset]))
        read_as = small_integer(number.scalar, &b.bytes[number.offset]).value_or(number.scalar);
      visit({number.offset, read_as});
    });
  };
  // A tolerance that the case states decides by itself.
  Bytes levelled = b.bytes;
  const bool are_legal =
      !a.tolerance &&
      detail::level_legal_differences(a.knowledge.get(), a.bytes, b.knowledge.get(), levelled);
  const auto difference = support::compare_numbers(a.bytes, levelled, numbers, allowed);
  if (!difference) return std::nullopt;
  return spell_difference(locate(storage, storage.block.get(), difference->first), *difference,
                          a.bytes, b.bytes, {a_name, b_name}) +
         (are_legal ? "; both are legal, as the reference confirms each for its own device" : "");
}

bool holds_a_number(const Storage& storage, const Snapshot& snapshot) {
  bool found = false;
  const auto look = [&](const WrittenTypes::Number& number) {
    found = found || (!number.is_padding &&
                      !std::isnan(load_double(number.scalar, &snapshot.bytes[number.offset])));
  };
  constexpr std::size_t start = 4096;  // It nearly always decides.
  snapshot.types.for_each(std::min(start, snapshot.bytes.size()), storage.scalar, look);
  if (!found) snapshot.types.for_each(snapshot.bytes.size(), storage.scalar, look);
  return found;
}

}  // namespace crosskern::conformance
