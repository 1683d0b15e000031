#include "conformance/session/session.hpp"
#include "conformance/session/outputs.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "conformance/kernels/checks.hpp"
#include "conformance/report/json.hpp"
#include "support/text.hpp"
#include "support/timer.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::uint64_t most_printed_lines = 10'000;

/// Runs `work`, and turns what it throws into a status and a message.
void guarded(Status& status, std::string& message, const std::function<void()>& work) {
  const auto fail = [&](Status kind, std::string text) {
    status = kind;
    message = std::move(text);
  };
  try {
    work();
  } catch (const Error& error) {
    fail(status_of(error.code()), error.what());
  } catch (const Mismatch& mismatch) {
    fail(Status::wrong, mismatch.what());
  } catch (const std::bad_alloc&) {
    fail(Status::unsupported, "the host is out of memory");
  } catch (const std::exception& error) {
    fail(Status::crashed, fmt::format("unexpected error: {}", error.what()));
  }
}

/// `row` holds the cells of targets that are lost, and its message says that explaining crashed.
Row attempt_job(const Task& job, const SessionOptions& options, Devices& devices,
                std::vector<std::size_t> targets, Watchdog& watchdog, Row row) {
  const bool may_explain = std::exchange(row.message, {}).empty();
  std::erase_if(targets, [&](std::size_t target) {
    return row.cell(options.targets[target].label)->status != Status::pass;
  });
  Attempt attempt(options, devices, targets, watchdog, may_explain, std::move(row));
  Status status = Status::pass;
  guarded(status, attempt.row.message, [&] {
    if (job.unreadable) throw Error(*job.unreadable);
    job.run(attempt);
  });
  if (status != Status::pass) {
    attempt.row.status = status;
    for (Cell& cell : attempt.row.cells) {
      if (cell.status == Status::crashed) continue;
      cell = {.column = cell.column, .status = status, .message = attempt.row.message};
    }
  } else if (attempt.row.cells.empty()) {
    attempt.row.status = Status::unsupported;
  }
  attempt.row.settle();
  return std::move(attempt.row);
}

class Session {
 public:
  Session(const std::vector<Task>& jobs, const SessionOptions& options)
      : jobs_(jobs),
        options_(options),
        devices_(options),
        pool_(
            options.jobs,
            [this](auto request, Watchdog& watchdog) { return serve(request, watchdog); },
            [this] { devices_.close(); }) {}

  Report run(const Progress& progress) {
    report_.version = version();
    report_.date = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
    find_devices();
    if (const auto notice = different_devices(report_.columns)) report_.notices.push_back(*notice);
    const auto captured = std::ranges::find(options_.targets, true, &Target::is_captured);
    if (captured != options_.targets.end()) {
      report_.columns.push_back({captured->label, captured->label, "the program's own device",
                                 "as each case has recorded it"});
    }
    std::vector<Row> rows;
    for (const Task& job : jobs_) {
      rows.push_back({.file = job.file, .variant = job.variant, .cells = first_cells_});
      if (job.has_captured && captured != options_.targets.end())
        rows.back().cells.push_back({.column = captured->label});
      submit(rows.size() - 1, rows.back(), false);
    }
    std::vector<bool> done(jobs_.size());
    TexelRoom room;
    for (std::size_t count = 0, oldest = 0; count < jobs_.size() && interruption() == 0;) {
      while (done[oldest]) ++oldest;
      if (progress) progress(count, jobs_.size(), jobs_[oldest].name());
      auto reply = pool_.next(std::chrono::milliseconds(200));
      if (!reply || !finish(*reply, rows[reply->id])) continue;
      done[reply->id] = true;
      room.fit(rows[reply->id]);
      ++count;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (done[i]) report_.rows.push_back(std::move(rows[i]));
    }
    report_.interrupted = report_.rows.size() < jobs_.size();
    return std::move(report_);
  }

 private:
  [[nodiscard]] double reading_timeout() const {
    return std::max(options_.timeout.value_or(0), default_timeout);
  }

  void find_devices() {
    for (std::size_t i = 0; i < options_.targets.size(); ++i) {
      const Target& target = options_.targets[i];
      if (target.is_captured) continue;
      const WorkerPool::Reply reply = pool_.call(fmt::format("open {}\n", i), reading_timeout());
      if (interruption() != 0) return;
      Cell cell{.column = target.label,
                .status = Status::crashed,
                .message = "opening the device: " + reply.failure};
      Column column{.label = target.label, .backend = std::string(name(target.backend))};
      if (reply.answer) {
        const Report answer = unpack(*reply.answer);
        cell = answer.rows[0].cells[0];
        if (!answer.columns.empty()) column = answer.columns[0];
      }
      if (cell.status == Status::unsupported && !target.required) {
        report_.notices.push_back(fmt::format("{} is left out: {}", target.label, cell.message));
        absent_.emplace_back(column, cell);
        continue;
      }
      report_.columns.push_back(column);
      first_cells_.push_back(cell);
    }
    if (!first_cells_.empty()) return;
    report_.notices.clear();
    for (const auto& [column, cell] : absent_) {
      report_.columns.push_back(column);
      first_cells_.push_back(cell);
    }
  }

  void submit(std::size_t job, const Row& row, bool urgent) {
    pool_.submit(job, fmt::format("run {}\n{}", job, pack({.rows = {row}})), reading_timeout(),
                 urgent);
  }

  /// False if the job goes round again.
  bool finish(const WorkerPool::Reply& reply, Row& row) {
    if (reply.answer) {
      row = std::move(unpack(*reply.answer).rows[0]);
      return true;
    }
    if (reply.stage == Attempt::explaining) {
      row.message = reply.failure;
      submit(reply.id, row, true);
      return false;
    }
    const bool reading = reply.stage == WorkerPool::first_stage;
    for (Cell& cell : row.cells) {
      if (cell.status != Status::pass) continue;
      if (!reading && cell.column != options_.targets[static_cast<std::size_t>(reply.stage)].label)
        continue;
      cell.status = Status::crashed;
      cell.message = fmt::format("{}: {}{}", row.file,
                                 reading ? "while reading and compiling, " : "", reply.failure);
    }
    if (std::ranges::count(row.cells, Status::pass, &Cell::status) != 0) {
      submit(reply.id, row, true);
      return false;
    }
    row.message.clear();
    row.settle();
    return true;
  }

  /// In a worker: "open TARGET" or "run JOB", and on the next line the row so far.
  std::string serve(std::string_view request, Watchdog& watchdog) {
    const std::size_t space = request.find(' ');
    const std::size_t end = request.find('\n');
    const std::size_t index = std::stoul(std::string(request.substr(space, end - space)));
    Report answer;
    if (request.starts_with("open")) {
      Cell cell{.column = options_.targets[index].label};
      guarded(cell.status, cell.message,
              [&] { answer.columns = {describe_column(cell.column, devices_.get(index).info())}; });
      answer.rows = {{.cells = {cell}}};
      return pack(answer);
    }
    Row row = std::move(unpack(request.substr(end + 1)).rows[0]);
    std::vector<std::size_t> targets;
    for (std::size_t i = 0; i < options_.targets.size(); ++i) {
      if (row.cell(options_.targets[i].label) != nullptr) targets.push_back(i);
    }
    answer.rows.push_back(
        attempt_job(jobs_[index], options_, devices_, targets, watchdog, std::move(row)));
    return pack(answer);
  }

  const std::vector<Task>& jobs_;
  const SessionOptions& options_;
  Devices devices_;
  WorkerPool pool_;
  Report report_;
  std::vector<Cell> first_cells_;
  std::vector<std::pair<Column, Cell>> absent_;
};

}  // namespace

DeviceOptions Devices::options(std::size_t target) const {
  DeviceOptions options = options_.device;
  options.backend = options_.targets[target].backend;
  options.device = options_.targets[target].device;
  return options;
}

Device Devices::open(DeviceOptions options) {
  options.on_finding = [this](const Finding& finding) {
    const std::scoped_lock lock(mutex_);
    if (finding.kind != Finding::Kind::print || ++printed_ <= most_printed_lines)
      findings_.push_back(finding);
  };
  return open_device(options);
}

const Device& Devices::get(std::size_t target, Instrumented instrumented) {
  if (!open_.contains({target, instrumented})) {
    DeviceOptions chosen = options(target);
    if (instrumented == Instrumented::no)
      chosen.checks = {.loop_budget = chosen.checks.loop_budget,
                       .reference = chosen.checks.reference};
    open_.emplace(std::pair(target, instrumented), open(chosen));
  }
  return open_.at({target, instrumented});
}

std::vector<Finding> Devices::take_findings() {
  const std::scoped_lock lock(mutex_);
  if (const std::uint64_t printed = std::exchange(printed_, 0); printed > most_printed_lines) {
    const std::uint64_t count = printed - most_printed_lines;
    findings_.push_back(
        {.kind = Finding::Kind::dropped,
         .failure = false,
         .message = fmt::format("{} more printed lines were dropped: a report keeps {}", count,
                                most_printed_lines),
         .count = count});
  }
  return std::exchange(findings_, {});
}

Attempt::Attempt(const SessionOptions& options, Devices& devices, std::vector<std::size_t> targets,
                 Watchdog& watchdog, bool may_explain, Row start)
    : row(std::move(start)),
      judging{options.reference},
      options_(options),
      devices_(devices),
      targets_(std::move(targets)),
      watchdog_(watchdog),
      may_explain_(may_explain) {
  judging.options.cache = detail::make_replay_cache();
}

bool Attempt::is_instrumented() const {
  const Checks& checks = options_.device.checks;
  return checks.bounds || checks.loops || checks.races || checks.non_finite;
}

std::vector<Finding> Attempt::take_findings() {
  std::vector<Finding> findings = devices_.take_findings();
  for (Finding& finding : findings) {
    if (finding.kind == Finding::Kind::contradicted &&
        judging.spoken_for.contains(finding.variable))
      finding.failure = false;
  }
  return findings;
}

Cell& Attempt::cell(std::size_t target) {
  return *std::ranges::find(row.cells, options_.targets[target].label, &Cell::column);
}

void Attempt::watch(int stage, double extra_seconds) const {
  double seconds = case_timeout_.value_or(default_timeout);
  // Checks end a hang by themselves, but make a shader far slower to compile and to run.
  if (options_.device.checks.loops) seconds = std::max(seconds * 10, 5 * default_timeout);
  if (!case_timeout_) seconds += judging.seconds();
  watchdog_.watch(stage, options_.timeout.value_or(seconds) + extra_seconds);
}

bool Attempt::on(std::size_t target, const std::function<void(const Device&)>& work,
                 double extra_seconds, Instrumented instrumented) {
  Cell& result = cell(target);
  if (result.status != Status::pass) return false;
  const int stage = static_cast<int>(target);
  const Device* device = nullptr;
  watch(stage, default_timeout);  // Opening a device is no part of a case's time.
  guarded(result.status, result.message, [&] { device = &devices_.get(target, instrumented); });
  if (device == nullptr) return false;

  watch(stage, extra_seconds);
  const support::Stopwatch stopwatch;
  const bool is_judged = judging.options.budget != 0;
  if (is_judged) judging.begin(*device);
  if (is_captured(target)) detail::stand_in(*device, captured);
  guarded(result.status, result.message, [&] { work(*device); });
  if (result.status != Status::crashed) {
    // Work that was left running must not be charged to the next case.
    guarded(result.status, result.message, [&] { device->wait(); });
  }
  result.seconds += stopwatch.seconds();
  if (result.status == Status::crashed) watchdog_.retire();

  if (is_judged && (!result.reference || instrumented == Instrumented::no))
    result.reference = counts_of(detail::tally_of(*device));
  const std::size_t earlier = result.notes.size();
  for (Finding& finding : take_findings()) {
    if (finding.failure) result.status = worst(result.status, Status::wrong);
    const auto is_same = [&](const Note& note) { return note.finding.message == finding.message; };
    if (std::ranges::none_of(std::span(result.notes).first(earlier), is_same))
      result.notes.push_back({std::move(finding)});
  }
  return result.status == Status::pass;
}

Report run_session(const std::vector<Task>& jobs, const SessionOptions& options,
                   const Progress& progress) {
  return Session(jobs, options).run(progress);
}

}  // namespace crosskern::conformance
