// The part of TomlData that reads expectations.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "conformance/case/data/layout.hpp"
#include "conformance/case/listing.hpp"
#include "conformance/case/toml/toml_data.hpp"

namespace crosskern::conformance {
namespace {

bool has_listing_keys(const Node& node) {
  return node.find("order") != nullptr || node.find("first") != nullptr;
}

/// For a buffer without a type whose block has a head, the one type of its elements, if they have
/// one. `values` under `first` then give only those, without padding.
std::optional<Scalar> type_behind_head(const Node& node, const Storage& storage) {
  const Member* array = storage.laid_out ? support::element_array(*storage.block) : nullptr;
  if (array == nullptr || array->offset == 0 || node.find("first") == nullptr) return std::nullopt;
  const std::vector<Scalar> scalars = scalars_in(*array);
  return scalars.size() == 1 ? std::optional(scalars[0]) : std::nullopt;
}

/// An expectation lists exactly the elements that count, where the case says how many do.
void check_count(const ExpectElements& expect, const Storage& storage, const Place& place) {
  const Listing& listing = expect.listing;
  if (!expect.expected.count) return;
  const std::uint64_t listed = *expect.expected.count;
  if (listing.first && listed != *listing.first) {
    place.fail(fmt::format("'first' is {}, but the expectation lists {} elements", *listing.first,
                           listed));
  }
  const bool partial = listing.first || listing.counter;
  if (listed > listing.capacity || (!partial && listed < listing.capacity)) {
    place.fail(fmt::format("the expectation lists {} elements, but '{}' holds {}{}", listed,
                           storage.name, listing.capacity,
                           listed < listing.capacity ? "; 'first' says that only some count" : ""));
  }
}

}  // namespace

Counter TomlData::read_counter(const Node& node) {
  node.allow("'first'", {"buffer", "index"});
  const std::size_t index = buffer_range(node, "'first'").storage;
  const Storage& buffer = test_.storage[index];
  const Node* given = node.find("index");
  const std::uint64_t wanted = given != nullptr ? whole(*given, "'index'") : 0;
  // A buffer without a type counts the numbers that are declared, and one with a type its own.
  const Listing listing = listing_of(
      buffer.laid_out ? buffer : Storage{.scalar = buffer.scalar, .count = buffer.count}, true);
  const std::uint64_t count = listing.head.size() + listing.capacity * listing.fields.size();
  if (wanted >= count) {
    node.place.fail(
        fmt::format("'index' is {}, but '{}' holds {} numbers", wanted, buffer.name, count));
  }
  if (wanted < listing.head.size()) return {index, listing.head[wanted]};
  const std::uint64_t rest = wanted - listing.head.size();
  support::Number number = listing.fields[rest % listing.fields.size()];
  number.offset += listing.start_of(rest / listing.fields.size());
  if (const auto declared =
          buffer.block ? support::number_at(*buffer.block, number.offset) : std::nullopt) {
    if (number.offset + size_of(declared->scalar) <= buffer.size_bytes())
      number.scalar = declared->scalar;
  }
  return {index, number};
}

Listing TomlData::read_listing(const Node& node, std::size_t resource, bool by_member) {
  const Storage& storage = test_.storage[resource];
  Listing listing = listing_of(storage, by_member);
  if (listing.fields.empty() && has_listing_keys(node)) {
    node.place.fail(
        fmt::format("'order' and 'first' need elements, but the block of '{}' does not "
                    "end in an array",
                    storage.name));
  }
  if (const Node* order = node.find("order")) {
    const std::string& word = order->text("'order'");
    if (word != "any" && word != "same")
      order->place.fail(fmt::format(R"('order' must be "any" or "same", not "{}")", word));
    listing.order = word == "any" ? Listing::Order::any : Listing::Order::same;
  }
  const Node* first = node.find("first");
  if (first == nullptr) return listing;
  if (first->as<Node::Table>() != nullptr) {
    listing.counter = read_counter(*first);
    return listing;
  }
  listing.first = whole(*first, "'first'");
  if (*listing.first > listing.capacity) {
    first->place.fail(fmt::format("'first' is {}, but '{}' holds {} elements", *listing.first,
                                  storage.name, listing.capacity));
  }
  return listing;
}

/// The numbers are those of the elements, or without `first` they may be all of the resource's.
Records TomlData::listed_values(const Node& node, std::optional<Array> file, const Storage& storage,
                                const Listing& listing) {
  const std::optional<Scalar> own = type_behind_head(node, storage);
  const Scalar scalar = own.value_or(storage.scalar);
  const std::size_t size = size_of(scalar);
  const bool is_bare = own || !storage.places.empty();  // The numbers leave out the padding.
  const std::uint64_t in_element = is_bare ? listing.fields.size() : listing.stride / size;
  const Node& given = *node.find(node.one_of({"values", "file", "fill"}));
  if (listing.offset % size != 0 || listing.stride % size != 0) {
    given.place.fail(fmt::format("an element of '{}' is no whole number of {}; give 'records'",
                                 storage.name, name(scalar)));
  }
  const bool repeats = node.find("fill") != nullptr;
  const std::uint64_t room = listing.first.value_or(listing.capacity) * in_element;
  Bytes bytes = file      ? std::move(file->bytes)
                : repeats ? generate(Pattern{pattern(given, scalar, room, "'fill'")}, scalar, room)
                          : numbers(given, scalar, "'values'");
  const std::uint64_t count = bytes.size() / size;
  const bool all =
      !repeats && !listing.first && !listing.counter && !is_bare && count == storage.count;
  if (!all && count % in_element != 0) {
    given.place.fail(fmt::format("there are {} numbers, but an element of '{}' has {}", count,
                                 storage.name, in_element));
  }
  Records records{.count = all ? listing.capacity : count / in_element};
  const std::uint64_t start = all ? 0 : listing.offset;
  if (*records.count > listing.capacity) return records;
  records.bytes.resize(std::max(listing.start_of(*records.count), all ? storage.size_bytes() : 0));
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t at =
        is_bare ? listing.start_of(i / in_element) + listing.fields[i % in_element].offset
                : start + i * size;
    std::memcpy(&records.bytes[at], &bytes[i * size], size);
  }
  if (start != 0) {
    records.given.assign(records.bytes.size(), true);
    std::fill_n(records.given.begin(), listing.offset, false);
  }
  if (repeats) records.count.reset();
  return records;
}

void TomlData::read_expected(const Node& node, const Tolerance& tolerance,
                             Expectation& expectation) {
  const Storage& storage = test_.storage[expectation.storage];
  const std::string_view kind = node.one_of({"values", "records", "file", "fill"});
  const Node& given = *node.find(kind);
  const std::optional<Scalar> own = type_behind_head(node, storage);
  std::optional<Array> file;
  if (kind == "file") {
    std::optional<support::ImageShape> shape;
    file = storage.extent ? load(given, storage.format, shape)
                          : load_any(given, own.value_or(storage.scalar), std::nullopt);
    if (shape && *shape != storage.image() && !options_.accepting) {
      given.place.fail(fmt::format("the file holds a {}, but '{}' is a {}", to_text(*shape),
                                   storage.name, to_text(storage.image())));
    }
  }
  const bool by_member = kind == "records" || (file && file->record);
  if (by_member) require_block(expectation.storage, given.place, "is expected to hold records");
  if (!by_member && kind != "fill" && !own && storage.laid_out &&
      scalars_in(*storage.block).size() > 1) {
    given.place.fail(fmt::format("the members of '{}' have different types, so it needs 'records'",
                                 storage.name));
  }
  if (by_member || has_listing_keys(node)) {
    ExpectElements expect{read_listing(node, expectation.storage, by_member), {}, tolerance};
    const Listing& listing = expect.listing;
    expect.expected = by_member ? read_records(node, file, *storage.block)
                                : listed_values(node, std::move(file), storage, listing);
    if (!options_.accepting) check_count(expect, storage, given.place);
    const std::vector<bool>& named = expect.expected.given;
    const bool says_nothing = by_member ? std::ranges::find(named, true) == named.end()
                                        : listing.first == 0 || listing.capacity == 0;
    if (says_nothing && !(listing.counter && expect.expected.count) && !options_.accepting)
      given.place.fail("the expectation holds no number, so it would check nothing");
    expectation.test = std::move(expect);
    return;
  }
  // Where padding was added to a file's numbers, their expectation leaves it out as well.
  const Storage bare{
      .name = storage.name, .scalar = storage.scalar, .count = storage.places.size()};
  const Storage& target = storage.places.empty() ? storage : bare;
  expectation.test =
      ExpectValues{.selection = {.scalar = target.scalar,
                                 .count = target.count,
                                 .stride = size_of(target.scalar),
                                 .places = storage.places},
                   .values = kind == "fill" ? pattern(given, target.scalar, target.count, "'fill'")
                                            : all_values(node, std::move(file), target),
                   .tolerances = {tolerance}};
}

std::vector<Expectation> TomlData::expectations(const Node& node) {
  std::vector<Expectation> all;
  for (const auto& [name, line, given] : node.table("'expect'")) {
    const std::string what = fmt::format("the expectation for '{}'", name);
    Expectation expectation{.storage = storage(name, {node.place.file, line}), .line = line};
    given.allow(what, {"values", "records", "file", "fill", "ulp", "abs", "rel", "order", "first",
                       "compare"});
    std::optional<Tolerance> tolerance;
    const auto edit = [&]() -> Tolerance& { return tolerance ? *tolerance : tolerance.emplace(); };
    if (const Node* ulp = given.find("ulp")) edit().ulp = whole(*ulp, "'ulp'");
    if (const Node* abs = given.find("abs")) edit().abs = non_negative(*abs, "'abs'");
    if (const Node* rel = given.find("rel")) edit().rel = non_negative(*rel, "'rel'");
    const Node* compare = given.find("compare");
    const std::string_view kind = given.one_of({"values", "records", "file", "fill"});
    if (!kind.empty() && !options_.accepting) {
      read_expected(given, tolerance.value_or(Tolerance{}), expectation);
      all.push_back(std::move(expectation));
      continue;
    }

    ExpectAgreement agree{
        .exempt = kind.empty() && compare != nullptr && !compare->flag("'compare'"),
        .tolerance = tolerance};
    const bool by_member = options_.accepting &&
                           (kind == "records" || needs_records(test_.storage[expectation.storage]));
    if (has_listing_keys(given) || options_.accepting)
      agree.listing = read_listing(given, expectation.storage, by_member);
    if (!kind.empty()) {
      try {
        read_expected(given, tolerance.value_or(Tolerance{}), expectation);
        agree.replaces = std::make_shared<const Expectation>(expectation);
      } catch (const Error&) {
        // Numbers that no longer fit are replaced like wrong ones. A misspelt member is a fault.
        if (kind == "records") throw;
      }
    } else if (!agree.exempt && !tolerance && !has_listing_keys(given)) {
      if (compare != nullptr) continue;
      given.place.fail(
          what +
          " needs 'values', 'records', 'file', 'fill', 'order', 'first', a tolerance or 'compare'");
    }
    expectation.test = std::move(agree);
    all.push_back(std::move(expectation));
  }
  return all;
}

}  // namespace crosskern::conformance
