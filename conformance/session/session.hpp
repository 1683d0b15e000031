// Runs jobs in worker processes on a set of devices, and gathers a report.
#pragma once

#include <crosskern/device.hpp>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "conformance/case/read.hpp"
#include "conformance/report/report.hpp"
#include "conformance/session/out_folder.hpp"
#include "conformance/session/reference.hpp"
#include "conformance/session/worker_pool.hpp"
#include "support/stand_in.hpp"

namespace crosskern::conformance {

inline constexpr double default_timeout = 60;

/// A device to run on.
struct Target {
  std::string label;
  Backend backend = Backend::vulkan;
  std::string device;
  bool required = false;  ///< If it cannot be opened, that is a result rather than a notice.
  /// It stands for the drivers of captured programs, and is a device of the reference.
  bool is_captured = false;
};

struct SessionOptions {
  std::vector<Target> targets;
  DeviceOptions device;           ///< Its backend, device and on_finding are set for each target.
  std::optional<double> timeout;  ///< Overrides each case's own.
  std::size_t jobs = 1;
  detail::JudgeOptions
      reference;  ///< With the budget for a whole case. 0 leaves the reference out.
};

/// Whether a device has the checks that are compiled into shaders.
enum class Instrumented : std::uint8_t { as_asked, no };

/// The devices of one process, opened on first use and kept.
class Devices {
 public:
  explicit Devices(const SessionOptions& options) : options_(options) {}

  [[nodiscard]] DeviceOptions options(std::size_t target) const;
  const Device& get(std::size_t target, Instrumented instrumented = Instrumented::as_asked);
  /// A new device, which is not kept. Its findings join those of the others.
  Device open(DeviceOptions options);
  /// What was found since the last call, on any of the devices.
  std::vector<Finding> take_findings();
  void close() { open_.clear(); }

 private:
  const SessionOptions& options_;
  std::mutex mutex_;
  std::vector<Finding> findings_;
  std::uint64_t printed_ = 0;  ///< Lines, since the findings were last taken.
  std::map<std::pair<std::size_t, Instrumented>, Device> open_;
};

/// One try at one job, inside a worker. After a crash the job is tried again without that target.
class Attempt {
 public:
  /// The stage that explains a result which is already known. A crash there costs only that.
  static constexpr int explaining = -2;

  Attempt(const SessionOptions& options, Devices& devices, std::vector<std::size_t> targets,
          Watchdog& watchdog, bool may_explain, Row row);

  /// The targets to run on. `row` already has a cell for each, and for those that are lost.
  [[nodiscard]] const std::vector<std::size_t>& targets() const { return targets_; }
  [[nodiscard]] Cell& cell(std::size_t target);
  [[nodiscard]] Devices& devices() const { return devices_; }
  [[nodiscard]] bool may_explain() const { return may_explain_; }
  void set_case_timeout(std::optional<double> seconds) { case_timeout_ = seconds; }

  /// Starts the time-out again, and blames a crash from now on on this target or stage.
  void watch(int stage, double extra_seconds = 0) const;
  /// Runs `work` under watch. Its exception or findings become the cell's status, and then the
  /// result is false. Does nothing if the cell has already failed.
  bool on(std::size_t target, const std::function<void(const Device&)>& work,
          double extra_seconds = 0, Instrumented instrumented = Instrumented::as_asked);
  /// Whether the shaders that the devices get are changed by more than printing.
  [[nodiscard]] bool is_instrumented() const;
  /// What was found since the last call. An expectation overrules the reference's verdict.
  std::vector<Finding> take_findings();

  [[nodiscard]] bool is_captured(std::size_t target) const {
    return options_.targets[target].is_captured;
  }

  Row row;
  Judging judging;
  std::shared_ptr<const detail::StandIn> captured;  ///< What such a target gives.

 private:
  const SessionOptions& options_;
  Devices& devices_;
  std::vector<std::size_t> targets_;
  Watchdog& watchdog_;
  bool may_explain_;
  std::optional<double> case_timeout_;
};

/// One row of a report, as work for a worker process.
struct Task {
  std::string file;
  Variant variant;
  /// An exception that leaves it is the result on every target.
  std::function<void(Attempt&)> run;
  std::optional<Error> unreadable;  ///< If set, this is the result and `run` is not called.
  std::optional<OutFolder> out;     ///< Where `run` writes results.
  bool has_captured = false;        ///< If not, a target that `is_captured` leaves it out.

  [[nodiscard]] std::string name() const { return Row{.file = file, .variant = variant}.name(); }
};

/// Called now and then with the number of finished jobs and the name of one that is not.
using Progress = std::function<void(std::size_t done, std::size_t total, const std::string& name)>;

/// Rows are in the order of `jobs`. An interrupted session gives those that were finished.
Report run_session(const std::vector<Task>& jobs, const SessionOptions& options,
                   const Progress& progress = {});

}  // namespace crosskern::conformance
