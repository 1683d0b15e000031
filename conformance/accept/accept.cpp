#include "conformance/accept/accept.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "conformance/accept/case_files.hpp"
#include "conformance/accept/terms.hpp"
#include "conformance/case/listing.hpp"
#include "conformance/case/toml/editor.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/npy.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance {
namespace {

namespace toml = support::toml;
using Entry = CaseEditor::Entry;

/// The member with only those numbers that are `named`, if it has any.
std::optional<Member> pruned(const Member& member, const std::set<const Member*>& named) {
  if (member.shape == Member::Shape::scalar)
    return named.contains(&member) ? std::optional(member) : std::nullopt;
  Member kept = member;
  kept.members.clear();
  for (const Member& part : member.members) {
    if (auto rest = pruned(part, named)) kept.members.push_back(std::move(*rest));
  }
  return kept.members.empty() ? std::nullopt : std::optional(std::move(kept));
}

const Expectation* replaced_by(const Snapshot& result) {
  return result.stated != nullptr ? std::get<ExpectAgreement>(result.stated->test).replaces.get()
                                  : nullptr;
}

/// New records name the members that the old ones did, as the others may vary.
Member block_to_write(const Snapshot& result) {
  const Member& block = *result.listing->block;
  const Expectation* old = replaced_by(result);
  const auto* elements = old != nullptr ? std::get_if<ExpectElements>(&old->test) : nullptr;
  if (elements == nullptr || !elements->listing.by_member) return block;
  std::set<const Member*> named;
  for_each_number(block, 0, elements->expected.bytes.size(),
                  [&](const Member& number, std::uint64_t at) {
                    if (elements->expected.gives(at)) named.insert(&number);
                  });
  if (const Member* array = support::element_array(block);
      array != nullptr && elements->expected.count == 0)
    for_each_number(array->members[0], 0, UINT64_MAX,
                    [&](const Member& number, std::uint64_t) { named.insert(&number); });
  return pruned(block, named).value_or(block);
}

class Writer {
 public:
  Writer(const Case& test, CaseFiles& files)
      : test_(test), files_(files), editor_(files.original(), test.file) {}

  /// `why` says what is wrong with the expectation that the result replaces.
  void accept(Snapshot result, const std::string& why) {
    const Storage& storage = test_.storage[result.storage];
    if (!result.listing) {
      result.listing = listing_of(storage, needs_records(storage));
      result.count = result.listing->capacity;
    }
    const Terms terms = choose_terms(test_, result);
    if (terms.varies && result.listing->order == Listing::Order::unstated &&
        !result.listing->by_member) {
      support::fail(Errc::invalid_argument,
                    "{}:{}: nothing was accepted, since '{}' depends on the order of atomics in "
                    "more than the order "
                    "of its elements; give its expectation `compare = false`",
                    test_.file, storage.line, storage.name);
    }
    std::vector<Entry> more;
    if (terms.first) {
      result.listing->first = result.count = *terms.first;
      more.emplace_back("first", toml::value(*terms.first));
    }
    if (terms.any_order && result.listing->order == Listing::Order::unstated)
      more.emplace_back("order", R"("any")");
    if (!result.tolerance) {
      if (terms.tolerance.ulp != 0) more.emplace_back("ulp", toml::value(terms.tolerance.ulp));
      if (terms.tolerance.abs != 0) more.emplace_back("abs", toml::value(terms.tolerance.abs));
      if (terms.tolerance.rel != 0) more.emplace_back("rel", toml::value(terms.tolerance.rel));
    }
    const Node* old = editor_.find(result.step, storage.name);
    if (const Node* file = old != nullptr ? old->find("file") : nullptr)
      files_.drop_data(file->text("'file'"));
    changes_ += fmt::format("{}{}: {}\n", storage.name,
                            result.step ? " after " + step_label(test_, *result.step) : "", why);
    changes_ += editor_.set(result.step, storage.name,
                            result.listing->by_member ? records(result) : values(result), more);
    if (!terms.warning.empty() && !result.tolerance) changes_ += "note: " + terms.warning + "\n";
  }

  [[nodiscard]] std::string text() const { return editor_.text(); }
  [[nodiscard]] std::string changes() const { return changes_.substr(0, changes_.size() - 1); }

 private:
  Entry data_file(const Snapshot& result, const std::string& bytes) {
    return {"file", toml::quote(files_.add_data(test_.storage[result.storage].name, bytes))};
  }

  Entry records(const Snapshot& result) {
    const Listing& listing = *result.listing;
    const Member block = block_to_write(result);
    const Member* array = support::element_array(*listing.block);
    const Member* last = support::element_array(block);
    // Pruning may leave another array at the end, which is then written whole.
    const bool has_elements = array != nullptr && last != nullptr && last->offset == array->offset;
    const std::uint64_t whole = last != nullptr ? last->count : 0;
    const std::uint64_t count = has_elements ? result.count : whole;
    std::uint64_t numbers = 0;
    const std::uint64_t end = has_elements ? listing.start_of(count) : result.bytes.size();
    for_each_number(block, 0, end, [&](const Member&, std::uint64_t) { ++numbers; });
    if (numbers > toml::most_inline)
      return data_file(result, support::encode_npy(block, count, result.bytes));
    if (has_elements) return {"records", toml::records(block, count, result.bytes.data())};
    return {"records", toml::list({toml::member(block, result.bytes.data())})};
  }

  Entry values(const Snapshot& result) {
    const Storage& storage = test_.storage[result.storage];
    const Listing& listing = *result.listing;
    const std::size_t size = size_of(storage.scalar);
    Bytes numbers = unpadded(storage, result.bytes);
    std::vector<std::uint64_t> shape = shape_of(storage);
    const bool is_part = listing.first || listing.counter;
    if (is_part) {
      const bool has_padding = storage.places.empty();
      const std::uint64_t head = has_padding ? listing.offset : listing.head.size() * size;
      numbers.erase(numbers.begin(),
                    numbers.begin() + static_cast<std::ptrdiff_t>(std::min(head, numbers.size())));
      numbers.resize(result.count * (has_padding ? listing.stride : listing.fields.size() * size));
      shape = {numbers.size() / size};
    }
    constexpr std::size_t most_repeated = 8;
    const auto next = numbers.begin() + static_cast<std::ptrdiff_t>(std::min(size, numbers.size()));
    if (!is_part && numbers.size() > most_repeated * size &&
        std::equal(next, numbers.end(), numbers.begin()))
      return {"fill", toml::number(storage.scalar, numbers.data())};
    if (numbers.size() <= toml::most_inline * size)
      return {"values", toml::numbers(storage.scalar, numbers)};
    return data_file(result, support::encode_npy(storage.scalar, shape, numbers));
  }

  const Case& test_;
  CaseFiles& files_;
  CaseEditor editor_;
  std::string changes_;
};

/// Whether each target passed or cannot run the case, and one passed. If not, its cell says so.
bool all_passed(Row& row, std::string_view refusal) {
  bool failed = row.disagree;
  for (Cell& cell : row.cells) {
    if (cell.status == Status::pass || cell.status == Status::unsupported) continue;
    cell.message += fmt::format("{}{}: {}", cell.message.empty() ? "" : "\n", row.file, refusal);
    failed = true;
  }
  return !failed && std::ranges::count(row.cells, Status::pass, &Cell::status) != 0;
}

/// Why result `index` needs new contents, or nothing if those that it has hold on every target.
std::optional<std::string> why_accept(const std::map<std::size_t, Outcome>& outcomes,
                                      std::size_t index) {
  const Snapshot& first = outcomes.begin()->second.snapshots[index];
  if (replaced_by(first) == nullptr)
    return first.computed || first.stated != nullptr ? std::optional<std::string>("new contents")
                                                     : std::nullopt;
  for (const auto& [target, outcome] : outcomes) {
    if (const auto& failure = outcome.snapshots[index].outdated) return failure;
  }
  return std::nullopt;
}

/// Empty if the results are fit to be a test.
std::string why_refuse(const Case& test, const Outcome& outcome) {
  if (outcome.idle) return "nothing ran, as no step has a work group";
  const auto is_result = [](const Snapshot& s) { return s.computed || s.stated != nullptr; };
  const auto has_number = [&](const Snapshot& s) {
    return is_result(s) && holds_a_number(test.storage[s.storage], s);
  };
  if (std::ranges::none_of(outcome.snapshots, is_result))
    return "the case has no result to compare";
  return std::ranges::any_of(outcome.snapshots, has_number) ? "" : "every result is NaN";
}

}  // namespace

void accept_case(const std::string& file, const Sweep& sweep, bool frozen, Attempt& attempt,
                 const RunOptions& options) {
  CaseFiles files(file);
  const std::string text = support::decode_text(files.original(), file);
  if (detect_format(text) != CaseFormat::toml || files.original().find('\0') != std::string::npos)
    support::fail(Errc::invalid_argument, "{}: --accept writes only into TOML cases in UTF-8",
                  file);
  const std::vector<Variant> variants = list_variants(text, file, sweep);
  const Case test =
      read_case(text, file, {.variant = variants[0], .frozen = frozen, .accepting = true});

  const Row start = attempt.row;
  const std::map<std::size_t, Outcome> outcomes = gather_results(test, attempt);
  if (!all_passed(attempt.row, "these results were not accepted")) return;
  const Outcome& first = outcomes.begin()->second;
  if (const std::string cause = why_refuse(test, first); !cause.empty()) {
    for (Cell& cell : attempt.row.cells) {
      if (cell.status != Status::pass) continue;
      cell.status = Status::unchecked;
      cell.message = fmt::format("{}: nothing was accepted: {}", file, cause);
    }
    return;
  }
  Writer writer(test, files);
  for (std::size_t i = 0; i < first.snapshots.size(); ++i) {
    const auto why = why_accept(outcomes, i);
    if (why && writer.changes().empty()) files.require_replaceable();
    if (why) writer.accept(first.snapshots[i], *why);
  }

  // The first variant goes last, so that its results are the ones that the report shows.
  const std::string accepted = writer.text();
  for (auto variant = variants.rbegin(); variant != variants.rend(); ++variant) {
    attempt.row = start;
    attempt.row.variant = *variant;
    try {
      const Case changed = read_case(support::decode_text(accepted, file), file,
                                     {.variant = *variant, .frozen = frozen});
      run_case(changed, attempt, options);
    } catch (const Error& error) {
      support::fail(error.code(),
                    "{}\n{}: nothing was accepted, since the case would then be invalid",
                    error.what(), file);
    }
    if (!all_passed(attempt.row, "nothing was accepted, since the case would then fail as above"))
      return;
  }
  attempt.row.variant.clear();
  if (accepted == files.original()) return;
  files.commit(accepted);
  attempt.row.accepted = writer.changes();
}

}  // namespace crosskern::conformance
