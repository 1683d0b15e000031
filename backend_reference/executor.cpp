// Chooses the groups of a dispatch, spreads them over threads, and commits them in order.
#include "backend_reference/executor.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <numeric>
#include <thread>

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/machine/sample.hpp"
#include "support/interrupt.hpp"

namespace crosskern::reference {
namespace {

// Groups run side by side in waves, whose size must not depend on the number of threads.
constexpr std::uint64_t smallest_wave = 64;
constexpr std::uint64_t largest_wave = 4096;
constexpr std::uint64_t wave_instructions = 1U << 22U;
constexpr std::uint64_t least_for_a_thread = 1U << 17U;

class Dispatch {
 public:
  Dispatch(const Program& program, const Job& job)
      : program_(program), job_(job), push_(job.push), sample_(job.groups) {
    outcome_.groups = sample_.size();
    bind();
  }

  Outcome run() {
    const std::uint64_t bytes =
        (std::uint64_t{program_.slots} * program_.lanes() + 1) * sizeof(Cell);
    const unsigned cores = job_.threads != 0 ? job_.threads : std::thread::hardware_concurrency();
    threads_ = std::min<std::uint64_t>(std::max(cores, 1U), memory_limit / bytes);
    if (threads_ == 0) {
      give_up(Halt::Cause::memory);
    } else if (job_.traced_group && !program_.groups_talk) {
      run_wave({*job_.traced_group});
    } else {
      run_all();
    }
    outcome_.block_counts.resize(program_.blocks.size());
    outcome_.edge_counts.resize(program_.edges);
    for (const Machine& machine : machines_) {
      std::ranges::transform(machine.block_counts, outcome_.block_counts,
                             outcome_.block_counts.begin(), std::plus{});
      std::ranges::transform(machine.edge_counts, outcome_.edge_counts,
                             outcome_.edge_counts.begin(), std::plus{});
    }
    outcome_.is_racy = std::ranges::any_of(outcome_.faults, [](const Fault& fault) {
      return fault.kind == Finding::Kind::race && !fault.is_harmless;
    });
    return std::move(outcome_);
  }

 private:
  void bind() {
    for (const Variable& variable : program_.variables) {
      Object& object = objects_.emplace_back(variable.kind, &variable);
      object.descriptor.size =
          variable.kind == Variable::Kind::local ? variable.cells.count : variable.size;
      object.is_written = variable.kind == Variable::Kind::shared;
      if (variable.kind == Variable::Kind::push) object.descriptor = {&push_, 0, job_.push.size()};
    }
    for (std::size_t i = 0; i < program_.variables.size(); ++i) {
      const auto add_element = [&](const Descriptor& descriptor) {
        if (objects_[i].count++ == 0) {
          objects_[i].descriptor = descriptor;
          objects_[i].first = static_cast<std::uint32_t>(objects_.size());
        }
        objects_.push_back({Variable::Kind::resource, &program_.variables[i], descriptor});
      };
      if (i != 0 && i == program_.addressed) {
        for (const auto& [address, descriptor] : job_.addressed) add_element(descriptor);
      } else if (const auto bound = job_.resources.find(program_.variables[i].id);
                 bound != job_.resources.end()) {
        std::ranges::for_each(bound->second, add_element);
      }
    }
    std::set<const Memory*> written;
    for (Object& object : objects_) {
      Memory* memory = object.descriptor.memory;
      if (memory == nullptr) continue;
      if (std::ranges::count(memories_, memory) == 0) {
        memories_.push_back(memory);
        memory->begin_dispatch();
      }
      object.memory_index =
          static_cast<std::uint32_t>(std::ranges::find(memories_, memory) - memories_.begin());
      if (object.variable->is_written) written.insert(memory);
      const auto texel_part =
          static_cast<std::uint32_t>(size_of(describe(object.descriptor.format).stored));
      memory->refine(static_cast<std::uint32_t>(
          std::gcd(std::min(object.variable->granule, texel_part), object.descriptor.offset)));
    }
    for (Object& object : objects_)
      object.is_written = object.is_written || written.contains(object.descriptor.memory);
  }

  [[nodiscard]] std::uint64_t left() const {
    return job_.budget - std::min(job_.budget, outcome_.instructions);
  }
  [[nodiscard]] std::uint64_t mean_cost() const {
    return outcome_.instructions / std::max<std::size_t>(outcome_.groups_run.size(), 1) + 1;
  }

  void run_all() {
    if (outcome_.groups == 0) return;
    if (job_.is_rotated) sample_.rotate();
    if (!run_wave(sample_.take(1))) return;
    const bool all_fit = left() / mean_cost() >= outcome_.groups - 1;
    if (job_.budget != unlimited && !program_.groups_talk && !job_.is_rotated) {
      // The last group runs whatever the budget, as most faults are at the ends.
      sample_.take_edges_next();
      if (!run_wave(sample_.take(1))) return;
      if (!all_fit) sample_.spread();
    }
    while (!outcome_.is_complete()) {
      support::check_interrupt();
      std::uint64_t records = 0;
      for (const Memory* memory : memories_) records += memory->record_bytes();
      const std::uint64_t size =
          std::min(std::clamp(wave_instructions / mean_cost(), smallest_wave, largest_wave),
                   left() / mean_cost());
      if (records > memory_limit) return give_up(Halt::Cause::memory);
      if (size == 0) return program_.groups_talk ? give_up(Halt::Cause::budget) : void();
      if (!run_wave(sample_.take(size))) return;
    }
  }

  Machine& machine(std::size_t index) {
    while (machines_.size() <= index)
      machines_.emplace_back(program_, job_, objects_, outcome_.groups_run);
    return machines_[index];
  }

  /// Returns whether all of them ran to their ends.
  bool run_wave(const std::vector<Triple>& groups) {
    std::vector<GroupResult> results(groups.size());
    std::size_t done = 0;
    if (!program_.has_device_atomics && groups.size() > 1) done = run_side_by_side(groups, results);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (i >= done) {
        const auto number = static_cast<std::uint32_t>(outcome_.groups_run.size());
        // The first and the last group may each have the whole budget.
        const std::uint64_t limit = number < 2 && !program_.groups_talk ? job_.budget : left();
        results[i] = machine(0).run(groups[i], number, limit, true);
      }
      if (!accept(groups[i], std::exchange(results[i], {}))) return false;
    }
    return true;
  }

  /// Returns how many of the first ones ran to their ends. A group that takes far longer than
  /// the others is left to run alone, so that a wave cannot overrun the budget many times over.
  std::size_t run_side_by_side(const std::vector<Triple>& groups,
                               std::vector<GroupResult>& results) {
    const std::uint64_t limit = std::max(left() / groups.size(), 4 * mean_cost());
    std::atomic<std::size_t> next = 0;
    std::atomic<std::size_t> end = groups.size();
    const auto work = [&](Machine& each) {
      for (std::size_t i = next++; i < end; i = next++) {
        results[i] = each.run(groups[i], 0, limit, false);
        std::size_t known = end;
        while (results[i].halt && i < known && !end.compare_exchange_weak(known, i)) {
        }
      }
    };
    const std::uint64_t helpers = std::min<std::uint64_t>(
        {threads_ - 1, groups.size() - 1, mean_cost() * groups.size() / least_for_a_thread});
    machine(helpers);
    std::vector<std::future<void>> running;
    for (std::size_t i = 1; i <= helpers; ++i)
      running.push_back(std::async(std::launch::async, work, std::ref(machines_[i])));
    work(machines_[0]);
    for (std::future<void>& each : running) each.get();
    return end;
  }

  bool accept(Triple group, GroupResult result) {
    outcome_.instructions += result.instructions;
    merge(outcome_.faults, std::move(result.faults));
    if (result.trace) outcome_.trace = result.trace;
    if (result.halt) {
      give_up(*result.halt);
      return false;
    }
    Faults across(program_, outcome_.groups_run);
    across.begin_group(group);
    commit(result.changes, static_cast<std::uint32_t>(outcome_.groups_run.size()), job_.judges,
           program_.has_device_atomics ? nullptr : &across);
    merge(outcome_.faults, across.take());
    outcome_.groups_run.push_back(group);
    return true;
  }

  void give_up(Halt::Cause cause) {
    outcome_.hangs = cause == Halt::Cause::hang;
    if (cause == Halt::Cause::memory) {
      outcome_.gave_up = fmt::format("it needs over {} GiB of memory", memory_limit >> 30U);
    } else if (cause == Halt::Cause::budget) {
      outcome_.gave_up =
          program_.groups_talk
              ? "its groups talk to each other, and together they are over the budget"
              : "one group is over the budget";
    }
    if (program_.groups_talk) outcome_.groups_run.clear();
  }

  const Program& program_;
  const Job& job_;
  Memory push_;
  Sample sample_;
  std::vector<Object> objects_;
  std::vector<Memory*> memories_;
  std::uint64_t threads_ = 1;
  std::deque<Machine> machines_;
  Outcome outcome_;
};

}  // namespace

Outcome run(const Program& program, const Job& job) { return Dispatch(program, job).run(); }

}  // namespace crosskern::reference
