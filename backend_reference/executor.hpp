// Runs a shader on the CPU, and says what a correct device may give.
//
// It takes a module as the front end made it, and shares no arithmetic with a driver or with the
// core's passes. Results do not depend on the number of threads.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/image.hpp>
#include <memory>

#include "backend_reference/machine/trace.hpp"
#include "backend_reference/memory/memory.hpp"
#include "backend_reference/program/program.hpp"
#include "support/image_shape.hpp"

namespace crosskern::reference {

using Triple = std::array<std::uint32_t, 3>;

inline constexpr std::uint32_t default_subgroup_size = 32;
inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
/// Bytes for the values of all threads, and as many for what is known about written memory.
inline constexpr std::uint64_t memory_limit = std::uint64_t{2} << 30U;

/// One level of an image. Layers and faces count along the axis after its last.
struct Level {
  std::uint64_t offset = 0;  ///< From the descriptor's.
  std::array<std::int64_t, 3> sides{};
};

/// With offsets from the view's first byte.
std::vector<Level> levels_of(const support::ImageShape& shape, const support::ImageView& view);

/// One element of a resource. Without memory it is a sampler.
struct Descriptor {
  Memory* memory = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  Format format = Format::r32ui;
  std::vector<Level> levels;  ///< None for a texel buffer.
  Sampler sampler;
};

struct Job {
  std::map<spirv::Id, std::vector<Descriptor>> resources;       ///< By variable.
  std::vector<std::pair<std::uint64_t, Descriptor>> addressed;  ///< By rising address.
  std::span<std::byte> push;
  Triple groups{};
  /// Instructions, each counted once for each invocation and each number that it handles. If all
  /// groups need more, a fixed sample of them runs.
  std::uint64_t budget = unlimited;
  std::uint64_t loop_budget = Checks{}.loop_budget;
  /// False only runs the shader: memory gets no ranges, and groups are not held against each other.
  bool judges = true;
  bool finds_non_finite = false;
  /// False if the device may form subgroups in another way than from consecutive invocations.
  bool knows_subgroups = true;
  /// Groups run, and lanes do their atomics, in another legal order.
  bool is_rotated = false;
  unsigned threads = 0;  ///< 0 takes one for each core.
  std::optional<Triple> traced_group;
};

/// Undefined behaviour, with its repeats folded.
struct Fault {
  Finding::Kind kind = Finding::Kind::out_of_range;
  bool is_harmless = false;  ///< It can change no output.
  spirv::Place place;
  spirv::Place other;  ///< A race's other access, or where an undefined value is used.
  std::string variable;
  std::string text;
  std::vector<std::int64_t> index;
  std::vector<std::int64_t> bound;
  Triple group{};
  Triple invocation{};
  std::uint64_t count = 1;
  bool reads_bad_address = false;
};

struct Outcome {
  std::vector<Fault> faults;
  std::uint64_t groups = 0;
  std::vector<Triple> groups_run;  ///< Those whose results are in memory, in order.
  std::uint64_t instructions = 0;
  bool hangs = false;    ///< A loop does not end, or a barrier is not reached by all.
  bool is_racy = false;  ///< Or otherwise so undefined that no value can be held against a device.
  std::string gave_up;   ///< Why some groups did not run, if that was not by sampling.
  std::vector<std::uint64_t> block_counts;  ///< The invocations that entered each.
  std::vector<std::uint64_t> edge_counts;
  std::shared_ptr<const Trace> trace;

  [[nodiscard]] bool is_complete() const { return groups_run.size() == groups; }
};

/// Leaves the results in the job's memory.
Outcome run(const Program& program, const Job& job);

}  // namespace crosskern::reference
