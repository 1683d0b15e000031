#include "backend_reference/machine/machine.hpp"

#include <fmt/format.h>

#include <numeric>

namespace crosskern::reference {
namespace {

// For a lane that goes on alone: enough for the default loop budget, in a loop of modest size.
constexpr std::uint64_t instructions_alone = 1U << 26U;

}  // namespace

Machine::Machine(const Program& code, const Job& work, const std::vector<Object>& all_objects,
                 const std::vector<Triple>& groups)
    : program(code),
      job(work),
      objects(all_objects),
      faults(code, groups),
      memory(code, faults, work.judges, code.has_device_atomics),
      paths(*this),
      block_counts(code.blocks.size()),
      edge_counts(code.edges),
      lanes_(code.lanes()),
      constants_(const_cast<Cell*>(code.constants.data())),  // Only fold() writes to them.
      cells_(std::size_t{code.slots} * lanes_),
      loops_(*this, work.loop_budget),
      switches_(code),
      waiting_(code.blocks.size()),
      ready_(code.functions.size()),
      entered_(code.functions.size()),
      returned_(lanes_) {}

void fold(Program& program, const Op& op) {
  const Job job;
  const std::vector<Object> objects;
  const std::vector<Triple> groups;
  // A constant needs none of the memory of the variables that stand before it.
  const std::uint32_t slots = std::exchange(program.slots, 0);
  Machine m(program, job, objects, groups);
  program.slots = slots;
  m.active = {0};
  m.faults.begin_group({});
  op.run(m, op);
  for (Cell& cell : std::span(program.constants).subspan(op.result.slot, op.result.count))
    cell.doubt = m.faults.keep_for_constant(program, cell.doubt);
}

GroupResult Machine::run(Triple group, std::uint32_t number, std::uint64_t limit, bool seeks_hang) {
  instructions = 0;
  limit_ = limit;
  seeks_hang_ = seeks_hang;
  alone_.reset();
  faults.begin_group(group);
  memory.begin_group(number);
  paths.begin_group();
  loops_.begin_group();
  tracer = job.traced_group == group ? std::make_unique<Tracer>(*this) : nullptr;
  std::ranges::fill(returned_, nullptr);
  active.resize(lanes_);
  std::iota(active.begin(), active.end(), Lane{0});
  set_built_ins(group);

  GroupResult result;
  try {
    for (std::uint32_t i = 0; i < program.setup_ops; ++i) program.ops[i].run(*this, program.ops[i]);
    call(program.entry);
    if (alone_) throw Halt{Halt::Cause::budget};
    result.changes = memory.end_group();
  } catch (const Halt& halt) {
    result.halt = halt.cause;
    callers_.clear();
    for (auto& lanes : waiting_) lanes.clear();
    for (auto& blocks : ready_) blocks.clear();
  }
  result.faults = faults.take();
  result.instructions = instructions;
  if (tracer) result.trace = tracer->trace;
  return result;
}

void Machine::call(std::uint32_t function) {
  std::vector<std::uint32_t>& ready = ready_[function];
  entered_[function] = active;
  const std::uint32_t caller = block_;
  if (function != program.entry) callers_.push_back(caller);
  for (std::uint32_t index = program.functions[function].first_block;;) {
    if (!active.empty()) {
      block_ = index;
      arrive(index);
      block_counts[index] += active.size();
      run_block(program.blocks[index]);
      branch(index, ready);
    }
    if (ready.empty()) break;
    std::ranges::pop_heap(ready, std::greater{});
    index = ready.back();
    ready.pop_back();
    active.clear();
    active.swap(waiting_[index]);
    if (alone_) std::erase_if(active, [&](Lane lane) { return lane != *alone_; });
  }
  if (function != program.entry) callers_.pop_back();
  block_ = caller;
  active.swap(entered_[function]);
  if (alone_) active = {*alone_};
  arrive(program.exit_of(function));
}

void Machine::arrive(std::uint32_t block) {
  if (!paths.any() && !tracer) return;
  for (const Lane lane : active) {
    paths.arrive(lane, block);
    if (tracer) tracer->arrive(lane, block);
  }
}

void Machine::run_block(const Block& block) {
  instructions += block.cost * active.size();
  auto op = program.ops.begin() + block.first_op;
  const auto last = op + (block.last_op - block.first_op);
  if (!tracer && !job.finds_non_finite && !loops_.is_watching()) {
    // A call may come back with one lane left.
    for (; op != last && !alone_; ++op) op->run(*this, *op);
  }
  for (; op != last; ++op) {
    if (alone_ && op->meets_others) throw Halt{Halt::Cause::budget};
    op->run(*this, *op);
    observe(*op);
  }
}

void Machine::observe(const Op& op) {
  if (job.finds_non_finite && op.rules != nullptr && op.result.number.is_real())
    find_non_finite(op);
  if (loops_.is_watching()) loops_.after(op);
  if (tracer) tracer->after(op);
}

void Machine::find_non_finite(const Op& op) {
  const auto is_finite = [](const Cell& cell, Number number) {
    return !number.is_real() || std::isfinite(to_double(cell.bits, number));
  };
  const Rows out = rows(op.result);
  for (const Lane lane : active) {
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      Cell& cell = out(i, lane);
      if (is_finite(cell, op.result.number) || is_undefined(cell.doubt)) continue;
      const bool is_first = std::ranges::all_of(op.in, [&](const Value& operand) {
        const bool is_paired = op.role == Op::Role::by_number && operand.count == op.result.count;
        for (std::uint32_t k = is_paired ? i : 0; k < (is_paired ? i + 1 : operand.count); ++k) {
          if (!is_finite(rows(operand)(k, lane), operand.number)) return false;
        }
        return true;
      });
      if (!is_first) continue;
      const auto shown = [&](const Value& operand) {
        return Shown{operand.number, rows(operand)(std::min(i, operand.count - 1), lane).bits};
      };
      const char* pattern =
          op.in.size() == 1 ? "this makes {} from {}" : "this makes {} from {} and {}";
      cell.doubt |= faults.undefined(
          op, lane, Finding::Kind::non_finite, pattern,
          {{op.result.number, cell.bits}, shown(op.in.front()), shown(op.in.back())});
    }
  }
}

void Machine::branch(std::uint32_t index, std::vector<std::uint32_t>& ready) {
  const Block& block = program.blocks[index];
  const Op& end = program.ops[block.last_op];
  if (block.targets.empty()) {
    for (const Lane lane : active) returned_[lane] = &end;
    return;
  }
  if (end.in.empty()) return send(index, 0, active, ready);

  if (by_edge_.size() < block.targets.size()) by_edge_.resize(block.targets.size());
  for (std::size_t edge = 0; edge < block.targets.size(); ++edge) by_edge_[edge].clear();
  const Rows selector = rows(end.in[0]);
  for (const Lane lane : active) {
    const Cell& cell = selector(0, lane);
    if (cell.doubt != 0) {
      if (is_undefined(cell.doubt)) faults.use(end, lane, cell.doubt, "decides a branch");
      paths.fork(index, lane, cell.doubt);
    }
    if (tracer) tracer->branch(end, lane, cell, paths.region(index).join);
    if (block.switch_end != 0) switches_.enter(index, lane, cell.bits);
    std::size_t edge = block.cases.size();
    while (edge != 0 && block.cases[edge - 1] != cell.bits) --edge;
    by_edge_[edge].push_back(lane);
  }
  for (std::uint32_t edge = 0; edge < block.targets.size(); ++edge) {
    if (!by_edge_[edge].empty()) send(index, edge, by_edge_[edge], ready);
  }
}

void Machine::send(std::uint32_t from, std::uint32_t edge, std::vector<Lane>& lanes,
                   std::vector<std::uint32_t>& ready) {
  const std::uint32_t target = program.blocks[from].targets[edge];
  edge_counts[program.blocks[from].first_edge + edge] += lanes.size();
  if (target <= from) {
    const bool is_long = loops_.repeat(target, lanes);
    if (alone_ && (is_long || instructions > limit_)) throw Halt{Halt::Cause::budget};
    if (instructions > limit_) {
      if (!seeks_hang_) throw Halt{Halt::Cause::budget};
      alone_ = lanes[0];
      limit_ = instructions + instructions_alone;
    }
  }
  std::vector<Lane>& waiting = waiting_[target];
  if (waiting.empty()) {
    waiting.swap(lanes);
    ready.push_back(target);
    std::ranges::push_heap(ready, std::greater{});
    return;
  }
  const auto added = waiting.insert(waiting.end(), lanes.begin(), lanes.end());
  std::inplace_merge(waiting.begin(), added, waiting.end());
}

void Machine::barrier(const Op& op) {
  memory.order.barrier();
  if (active.size() == lanes_ || !job.judges) return;
  Lane absent = 0;
  while (absent < active.size() && active[absent] == absent) ++absent;
  // A lane that waits nowhere has returned, from this function or from one that called it.
  const bool waits = std::ranges::any_of(waiting_, [&](const std::vector<Lane>& lanes) {
    return std::ranges::binary_search(lanes, absent);
  });
  const Op* left = waits ? nullptr : returned_[absent];
  faults.add(Finding::Kind::divergent_barrier, op, left, absent)->text = fmt::format(
      "{} of the group's {} invocations do not reach this barrier{}", lanes_ - active.size(),
      lanes_,
      left != nullptr ? "; they return at " + program.module.locate(left->source->place) : "");
  throw Halt{Halt::Cause::hang};
}

bool Machine::may_part(std::span<const Lane> lanes) const {
  const auto parts = [&](std::uint32_t block) { return switches_.may_part(block, lanes); };
  return parts(block_) || std::ranges::any_of(callers_, parts);
}

void Machine::add_doubt(const Value& value, Lane lane, Doubt doubt) {
  if (value.is_constant) return;
  const Rows cells = rows(value);
  for (std::uint32_t i = 0; i < value.count; ++i) cells(i, lane).doubt |= as_undecided(doubt);
}

void Machine::open(const Object& object, const Root& part, Lane lane, Doubt doubt, double strays) {
  const auto all = object.count == 0 ? std::span(&object, 1)
                                     : std::span(objects).subspan(object.first, object.count);
  for (const Object& each : all) {
    if (each.is_written) memory.open(each, part, lane, doubt, strays);
  }
}

void for_each_subgroup(Machine& m, const std::function<void(std::span<const Lane>, Doubt)>& visit) {
  const std::uint32_t width = m.program.subgroup_size;
  for (auto first = m.active.begin(); first != m.active.end();) {
    const std::uint32_t base = *first / width * width;
    const auto last = std::lower_bound(first, m.active.end(), base + width);
    Doubt doubt = m.job.knows_subgroups && !m.may_part({first, last}) ? 0 : by_range;
    for (std::uint32_t lane = base;
         m.paths.any() && lane < std::min(base + width, m.program.lanes()); ++lane) {
      doubt |= m.paths.doubt(static_cast<Lane>(lane));
    }
    visit({first, last}, doubt);
    first = last;
  }
}

}  // namespace crosskern::reference
