#include "backend_reference/machine/faults.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace crosskern::reference {
namespace {

// After this many, an operation's further causes show the numbers of an earlier one.
constexpr std::size_t most_causes = 1U << 16U;

std::string quoted(const Op& op) {
  return op.name.empty() ? "memory" : fmt::format("'{}'", op.name);
}

std::string listed(const std::vector<std::int64_t>& numbers) {
  const std::string text = fmt::to_string(fmt::join(numbers, ", "));
  return numbers.size() == 1 ? text : "(" + text + ")";
}

std::string describe_outside(const Op& op, std::string_view action, const Fault& fault,
                             bool in_bytes) {
  return fmt::format("out-of-range {} {}: {} {}, bound {}", action, quoted(op),
                     in_bytes ? "byte" : "index", listed(fault.index), listed(fault.bound));
}

std::string_view action_of(const Stamp& access) {
  return access.is_atomic ? "atomic" : access.writes ? "write" : "read";
}

}  // namespace

void Faults::begin_group(Triple group) {
  group_ = group;
  causes_.clear();
  for (const auto& [kind, text] : program_.constant_causes)
    causes_.emplace_back(kind, nullptr, 0, text.c_str());
  last_causes_.clear();
  found_.clear();
  index_.clear();
}

Doubt Faults::undefined(const Op& op, Lane lane, Kind kind, const char* pattern,
                        std::initializer_list<Shown> numbers) {
  Doubt& last = last_causes_[op.index];
  if (last != 0 && causes_.size() >= most_causes && cause_of(last).pattern == pattern) return last;
  last = doubt_for(causes_.size());
  std::ranges::copy(numbers, causes_.emplace_back(kind, &op, lane, pattern).numbers.begin());
  return last;
}

Doubt Faults::outside(const Op& op, Lane lane, std::int64_t index, std::int64_t bound,
                      bool in_bytes) {
  return undefined(op, lane, Kind::out_of_range, nullptr,
                   {{{}, static_cast<std::uint64_t>(index)},
                    {{}, static_cast<std::uint64_t>(bound)},
                    {{}, in_bytes}});
}

Fault* Faults::add(Kind kind, const Op& op, const Op* other, Lane lane, bool is_harmless) {
  const auto [entry, is_new] = index_.try_emplace({kind, &op, other, is_harmless}, found_.size());
  if (!is_new) {
    ++found_[entry->second].count;
    return nullptr;
  }
  found_.push_back({.kind = kind,
                    .is_harmless = is_harmless,
                    .place = op.source->place,
                    .other = other != nullptr ? other->source->place : spirv::Place{},
                    .variable = op.name,
                    .group = group_,
                    .invocation = program_.invocation(lane)});
  return &found_.back();
}

std::string Faults::text_of(const Cause& cause) {
  const auto text = [&](std::size_t i) {
    return to_text(cause.numbers[i].number, cause.numbers[i].bits);
  };
  return fmt::format(fmt::runtime(cause.pattern), text(0), text(1), text(2));
}

Doubt Faults::keep_for_constant(Program& program, Doubt doubt) {
  const auto keep = [&](Kind kind, const std::string& text) {
    program.constant_causes.emplace_back(kind, "in a constant, " + text);
    return doubt_for(program.constant_causes.size() - 1);
  };
  if (doubt == by_range && !found_.empty()) return keep(found_[0].kind, found_[0].text);
  if (!is_undefined(doubt) || is_never_set(doubt) || cause_of(doubt).op == nullptr) return doubt;
  return keep(cause_of(doubt).kind, text_of(cause_of(doubt)));
}

void Faults::use(const Op& op, Lane lane, Doubt doubt, std::string_view use) {
  const Doubt code = doubt >> cause_shift;
  Fault* fault = nullptr;
  if (code == 1) {
    if ((fault = add(Kind::uninitialized_read, op, nullptr, lane)) == nullptr) return;
    fault->text = "an undefined value";
  } else if (code % 2 == 0) {
    const Op& read = program_.ops[(code - 2) / 2];
    if ((fault = add(Kind::uninitialized_read, read, &op, lane)) == nullptr) return;
    fault->text = fmt::format("{} is read before anything has set it", quoted(read));
  } else {
    const Cause& cause = cause_of(doubt);
    fault = cause.op != nullptr ? add(cause.kind, *cause.op, &op, cause.lane)
                                : add(cause.kind, op, nullptr, lane);
    if (fault == nullptr) return;
    if (cause.pattern != nullptr) {
      fault->text = text_of(cause);
    } else {
      fault->index = {static_cast<std::int64_t>(cause.numbers[0].bits)};
      fault->bound = {static_cast<std::int64_t>(cause.numbers[1].bits)};
      fault->text = describe_outside(*cause.op, "read of", *fault, cause.numbers[2].bits != 0);
    }
  }
  fault->text += fmt::format("; the result {}", use);
  if (fault->other.line != 0 && fault->other != fault->place)
    fault->text += " at " + program_.module.locate(fault->other);
}

void Faults::access_outside(const Op& op, Lane lane, Doubt pointer, std::string_view action,
                            bool is_harmless) {
  // No device promises to survive an access at a bad address, even if its value goes unused.
  if (const Cause& cause = cause_of(pointer); cause.pattern != nullptr) {
    if (Fault* fault = add(Kind::out_of_range, op, nullptr, lane)) {
      fault->text = fmt::format("invalid {} {}: {}", action, quoted(op), text_of(cause));
      fault->reads_bad_address = is_harmless;
    }
    return;
  }
  const auto& numbers = cause_of(pointer).numbers;
  access_outside(op, lane, Kind::out_of_range, action, is_harmless,
                 {static_cast<std::int64_t>(numbers[0].bits)},
                 {static_cast<std::int64_t>(numbers[1].bits)}, numbers[2].bits != 0);
}

void Faults::access_outside(const Op& op, Lane lane, Kind kind, std::string_view action,
                            bool is_harmless, std::vector<std::int64_t> index,
                            std::vector<std::int64_t> bound, bool in_bytes) {
  Fault* fault = add(kind, op, nullptr, lane, is_harmless);
  if (fault == nullptr) return;
  fault->index = std::move(index);
  fault->bound = std::move(bound);
  fault->text = describe_outside(op, action, *fault, in_bytes);
}

void Faults::race(const Stamp& earlier, const Stamp& later, bool is_harmless,
                  std::optional<std::uint32_t> group) {
  const Op& op = program_.ops[later.op];
  // A loop around atomicCompSwap() often starts from a plain read, and repeats if that was stale.
  const auto swaps = [&](const Stamp& access) {
    return program_.ops[access.op].source->op == spv::OpAtomicCompareExchange;
  };
  const bool is_guess = (swaps(earlier) && !later.writes) || (swaps(later) && !earlier.writes);
  Fault* fault =
      add(Kind::race, op, &program_.ops[earlier.op], later.lane, is_harmless || is_guess);
  if (fault == nullptr) return;
  std::string who =
      fmt::format("invocation ({})", fmt::join(program_.invocation(earlier.lane), ", "));
  if (group) who += fmt::format(" of group ({})", fmt::join(groups_.at(*group), ", "));
  fault->text =
      fmt::format("race on {}: nothing orders this {} and the {} at {} by {}{}", quoted(op),
                  action_of(later), action_of(earlier), program_.module.locate(fault->other), who,
                  is_harmless ? "; the value is the same either way" : "");
}

void merge(std::vector<Fault>& all, std::vector<Fault> more) {
  for (Fault& fault : more) {
    const auto same = std::ranges::find_if(all, [&](const Fault& known) {
      if (known.kind != fault.kind) return false;
      if (fault.kind != Finding::Kind::race)
        return known.place == fault.place && known.variable == fault.variable;
      return std::minmax(known.place, known.other) == std::minmax(fault.place, fault.other);
    });
    if (same == all.end()) {
      all.push_back(std::move(fault));
    } else if (same->is_harmless == fault.is_harmless) {
      same->count += fault.count;
      same->reads_bad_address = same->reads_bad_address && fault.reads_bad_address;
    } else if (same->is_harmless) {
      *same = std::move(fault);
    }
  }
}

}  // namespace crosskern::reference
