#include "layers/findings.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "support/choices.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern {
namespace {

constexpr std::size_t most_in_one_message = 20;

Error summary(const std::vector<Finding>& failures) {
  std::string text;
  for (std::size_t i = 0; i < std::min(failures.size(), most_in_one_message); ++i)
    text += (i == 0 ? "" : "\n") + failures[i].message;
  if (failures.size() > most_in_one_message)
    text += fmt::format("\nand {} more", failures.size() - most_in_one_message);
  const bool from_driver =
      std::ranges::count(failures, Finding::Kind::validation, &Finding::kind) > 0;
  return {from_driver ? Errc::driver : Errc::check_failed, text};
}

}  // namespace

CheckError::CheckError(std::vector<Finding> failures)
    : Error(summary(failures)),
      findings_(std::make_shared<const std::vector<Finding>>(std::move(failures))) {}

namespace detail {
namespace {

// A program that CROSSKERN_CHECK turns checks on for was not written to show their notes.
bool is_checked_from_outside() {
  return !support::check_names(support::with_environment({})).empty();
}

bool is_this_thread(const ThreadToken& thread) {
  return !thread.owner_before(this_thread()) && !this_thread().owner_before(thread);
}

std::set<std::uint64_t> written_serials(std::span<const Step> steps) {
  std::set<std::uint64_t> serials;
  for (const Region& region : written_by(steps)) serials.insert(region.storage->serial);
  return serials;
}

}  // namespace

Findings::Findings(const DeviceOptions& options)
    : handler_(options.on_finding),
      throws_(!handler_ || options.always_throw),
      prints_notes_(!handler_ || is_checked_from_outside()) {}

void Findings::report(const Finding& finding) {
  if (finding.failure && (throws_ || keeper_->insisting_ > 0)) {
    const std::scoped_lock lock(keeper_->mutex_);
    keeper_->failures_.push_back({finding, {this_thread()}});
  }
  const std::scoped_lock lock(handler_mutex_);
  if (const std::string log = support::environment("CROSSKERN_LOG"); !log.empty()) {
    support::append_file(log, finding.message + '\n');
  } else if (!finding.failure && prints_notes_ && keeper_ == this) {
    std::fprintf(stderr, "%s\n", finding.message.c_str());
  }
  if (handler_) handler_(finding);
}

void Findings::note_submission(backend::Ticket ticket, std::span<const Step> steps) {
  const std::scoped_lock lock(mutex_);
  caller().has_work = true;
  std::shared_ptr<const std::set<std::uint64_t>> written;
  for (auto& [what, origin] : failures_) {
    if (origin.ticket != 0 || !is_this_thread(origin.thread)) continue;
    if (!written) written = std::make_shared<const std::set<std::uint64_t>>(written_serials(steps));
    origin.ticket = ticket;
    origin.written = written;
  }
}

void Findings::add(Refusal refusal) {
  const std::scoped_lock lock(mutex_);
  failures_.push_back({std::move(refusal.error), std::move(refusal.origin)});
}

Findings::Caller& Findings::caller() {
  if (!callers_.contains(this_thread()))
    std::erase_if(callers_, [](const auto& entry) { return entry.first.expired(); });
  return callers_[this_thread()];
}

bool Findings::takes(const Failure& failure, const Waited& waited) {
  const Origin& origin = failure.origin;
  if (is_this_thread(origin.thread)) return true;
  if (origin.ticket == 0) return origin.thread.expired();
  if (origin.ticket == waited.submission) return true;
  if (origin.written && origin.written->contains(waited.storage)) return true;
  if (!waited.for_device) return false;
  // One thread waits in place of another that has ended, or that only ever submits.
  const auto owner = callers_.find(origin.thread);
  return origin.thread.expired() ||
         (!caller().has_work && (owner == callers_.end() || !owner->second.has_waited));
}

void Findings::throw_failures(const Waited& waited) {
  const std::scoped_lock lock(mutex_);
  std::vector<Finding> found;
  std::optional<Error> refused;
  std::erase_if(failures_, [&](Failure& failure) {
    if (!takes(failure, waited)) return false;
    if (auto* finding = std::get_if<Finding>(&failure.what)) {
      found.push_back(std::move(*finding));
    } else if (!refused) {
      refused = std::get<Error>(failure.what);
    }
    return true;
  });
  caller().has_waited = true;
  if (waited.for_device) caller().has_work = false;
  if (refused && found.empty()) throw Error(*refused);
  if (refused)
    throw Error(refused->code(), refused->what() + ('\n' + std::string(summary(found).what())));
  if (!found.empty()) throw CheckError(std::move(found));
}

}  // namespace detail
}  // namespace crosskern
