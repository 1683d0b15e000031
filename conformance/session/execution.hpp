// A case's kernels and data on one device.
#pragma once

#include <crosskern/device.hpp>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "conformance/judge/verify.hpp"

namespace crosskern::conformance {

struct Outcome {
  std::vector<std::string> failures;  ///< The first few.
  std::size_t failure_count = 0;
  std::optional<detail::Position> first_wrong;
  std::size_t expectations = 0;  ///< How many were checked.
  bool idle = false;             ///< The case has shaders, and no work group of any ran.
  bool exempt = false;           ///< A resource has `compare = false`.
  bool comparable = false;       ///< A result is left to agreement between the backends.
  std::vector<Snapshot> snapshots;
};

/// "step 3 (blur)", with the number that `run` and `bench` show.
std::string step_label(const Case& test, std::size_t step);

/// Errors name the case's line. The case must outlive this.
class Execution {
 public:
  /// Checks the case's requirements, and makes its kernels and resources.
  Execution(const Case& test, Device device)
      : Execution(test, std::move(device), Kernels(test.programs.size())) {}
  /// One with the same kernels, and new resources.
  [[nodiscard]] Execution afresh() const { return {test_, device_, kernels_}; }

  /// Runs every step and checks every expectation. Snapshots are taken only on request.
  Outcome run(bool take_snapshots);
  /// Checks the final expectations again, after the steps were run by other means.
  Outcome check_end();

  /// Appends one step with its repeats.
  void record(Commands& commands, std::size_t step);
  /// Puts back the first contents of each resource that a step both reads and writes.
  void record_restore(Commands& commands);

  /// Valid until the next step is recorded.
  const Bytes& contents(std::size_t storage);
  [[nodiscard]] Access access(std::size_t storage) const { return access_[storage]; }
  /// The names of the features that the device emulates for these kernels.
  [[nodiscard]] std::vector<std::string> emulated() const;
  [[nodiscard]] double kernel_seconds() const { return kernel_seconds_; }
  /// What run() spent between submitting and the end of the work.
  [[nodiscard]] double run_seconds() const { return run_seconds_; }

 private:
  using Handle = std::variant<Buffer<std::byte>, Image>;
  using Kernels = std::vector<std::optional<Kernel<>>>;

  Execution(const Case& test, Device device, Kernels kernels);
  const Kernel<>& kernel(std::size_t program);
  Handle allocate(const Storage& storage) const;
  void upload(const Storage& storage, const Handle& handle) const;
  [[nodiscard]] Handle view(const Range& range) const;
  [[nodiscard]] Binding binding(const Bound& bound, const Resource* resource) const;
  void touch(const Range& range, Access access);
  void touch_addressed(const Kernel<>& made);
  void note_types(const Bound& bound, const Resource& resource);
  void record(Commands& commands, const Dispatch& dispatch, std::uint64_t repeat);
  [[nodiscard]] std::uint64_t end_of(const Range& range) const;
  bool starts_groups(const Step& step, Commands& pending);
  void submit(Commands& commands);
  void snapshot(Snapshot wanted, bool take, Outcome& outcome);
  void link(const Step& step, Outcome& outcome);
  void check(const std::vector<Expectation>& expectations, std::optional<std::size_t> step,
             bool take_snapshots, Outcome& outcome);

  const Case& test_;
  Device device_;
  Kernels kernels_;
  std::vector<Handle> handles_;
  std::vector<Access> access_;
  std::vector<bool> unjudged_;  ///< Written since an expectation last looked at it.
  std::vector<bool> computed_;  ///< Written by a shader, or copied from what was.
  std::vector<bool> consumed_;  ///< Read since it was last written.
  std::vector<WrittenTypes> types_;
  std::map<std::size_t, Bytes> read_;
  double kernel_seconds_ = 0;
  double run_seconds_ = 0;
};

}  // namespace crosskern::conformance
