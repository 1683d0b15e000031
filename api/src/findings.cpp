#include "findings.hpp"

#include <utility>

#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::detail {

constexpr std::size_t most_in_one_error = 20;

void Findings::report(const Finding& finding) {
  const std::scoped_lock lock(mutex_);
  if (const std::string log = support::environment("CROSSKERN_LOG"); !log.empty()) {
    support::append_file(log, finding.message + '\n');
  }
  if (handler_) return handler_(finding);
  if (!finding.failure || ++failure_count_ > most_in_one_error) return;
  failures_ += (failures_.empty() ? "" : "\n") + finding.message;
  from_driver_ = from_driver_ || finding.kind == Finding::Kind::validation;
}

void Findings::throw_failures() {
  const std::scoped_lock lock(mutex_);
  const std::size_t count = std::exchange(failure_count_, 0);
  if (count == 0) return;
  if (count > most_in_one_error)
    failures_ += fmt::format("\nand {} more", count - most_in_one_error);
  throw Error(std::exchange(from_driver_, false) ? Errc::driver : Errc::check_failed,
              std::exchange(failures_, {}));
}

}  // namespace crosskern::detail
