// Atomics, barriers and clocks.
#include <atomic>

#include "backend_reference/operations/access.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

constexpr std::uint32_t releasing = std::uint32_t{spv::MemorySemanticsReleaseMask} |
                                    spv::MemorySemanticsAcquireReleaseMask |
                                    spv::MemorySemanticsSequentiallyConsistentMask;

bool reaches_device(std::uint32_t scope, std::uint32_t semantics) {
  constexpr std::uint32_t global =
      std::uint32_t{spv::MemorySemanticsUniformMemoryMask} | spv::MemorySemanticsImageMemoryMask;
  return (scope <= spv::ScopeDevice || scope == spv::ScopeQueueFamily) && (semantics & global) != 0;
}

// Atomics of one family give the same result in any order. Exchanges have none.
std::uint16_t family_of(spv::Op code) {
  switch (code) {
    case spv::OpAtomicIIncrement:
    case spv::OpAtomicIDecrement:
    case spv::OpAtomicISub: return spv::OpAtomicIAdd;
    case spv::OpAtomicStore:
    case spv::OpAtomicExchange:
    case spv::OpAtomicCompareExchange: return 0;
    default: return static_cast<std::uint16_t>(code);
  }
}

std::uint64_t combine_integers(spv::Op code, Number number, std::uint64_t old,
                               std::uint64_t given) {
  const bool is_less = number.with_sign(given) < number.with_sign(old);
  switch (code) {
    case spv::OpAtomicIIncrement: return old + 1;
    case spv::OpAtomicIDecrement: return old - 1;
    case spv::OpAtomicIAdd: return old + given;
    case spv::OpAtomicISub: return old - given;
    case spv::OpAtomicSMin: return is_less ? given : old;
    case spv::OpAtomicSMax: return is_less ? old : given;
    case spv::OpAtomicUMin: return std::min(old, given);
    case spv::OpAtomicUMax: return std::max(old, given);
    case spv::OpAtomicAnd: return old & given;
    case spv::OpAtomicOr: return old | given;
    default: return old ^ given;
  }
}

// The terms may come in any order, however many there are. So each one pays for being rounded in
// all earlier additions, and all earlier ones for being rounded in this.
Cell add_float(const Cell& old, const Mark& sum, const Cell& given, const Rules& rules) {
  Real a(old, rules);
  Real b(given, rules);
  const std::uint32_t terms = std::max<std::uint32_t>(sum.terms, 1);
  if (terms > 1) {
    a.magnitude = sum.magnitude;
    a.grain = sum.grain;
  }
  a.terms = terms;
  b.terms = 1;
  Real total = a + b;
  total.terms = std::min(terms + 1, 0xffffU);
  if (a.is_zero() || b.is_zero()) total.terms = terms;
  return total.cell();
}

Cell combine(Machine& m, const Op& op, Lane lane, const Cell& old, const Mark& mark) {
  const spv::Op code = op.source->op;
  const Number number = op.leaves[0].number;
  const Cell given = op.in.size() > 1 ? m.rows(op.in[1])(0, lane) : Cell{};
  const Rules& rules = m.program.rules_for(number);
  switch (code) {
    case spv::OpAtomicStore:
    case spv::OpAtomicExchange: return given;
    case spv::OpAtomicCompareExchange: {
      const Cell& expected = m.rows(op.in[2])(0, lane);
      Cell kept = old.bits == expected.bits ? given : old;
      kept.doubt = join(kept.doubt, join(old.doubt, expected.doubt));
      return kept;
    }
    case spv::OpAtomicFAddEXT: return add_float(old, mark, given, rules);
    case spv::OpAtomicFMinEXT: return min(Real(old, rules), Real(given, rules)).cell();
    case spv::OpAtomicFMaxEXT: return max(Real(old, rules), Real(given, rules)).cell();
    default:
      return {combine_integers(code, number, old.bits, given.bits) & number.mask(),
              join(old.doubt, given.doubt)};
  }
}

void atomic(Machine& m, const Op& op) {
  const bool writes = op.source->op != spv::OpAtomicLoad;
  const Number number = op.leaves[0].number;
  const std::uint16_t family = family_of(op.source->op);
  const bool is_alone = m.program.lanes() == 1 && m.job.groups == Triple{1, 1, 1};
  if ((op.words[2] & releasing) != 0)
    m.memory.order.fence(m.active, reaches_device(op.words[3], op.words[2]));
  const std::size_t first = m.job.is_rotated ? m.active.size() / 3 + 1 : 0;
  for (std::size_t i = 0; i < m.active.size(); ++i) {
    const Lane lane = m.active[(first + i) % m.active.size()];
    Access access(m, op, lane, m.rows(op.in[0])(0, lane), number.bytes(), writes);
    access.stamp().is_atomic = true;
    access.stamp().writes = false;
    Cell old = access.load(0, number);
    if (access.is_valid()) {
      const Mark before = m.memory.locate(access.object(), access.offset()).mark;
      m.memory.order.acquire(lane, before.release);
      if (writes) {
        Cell next = combine(m, op, lane, old, before);
        if (m.job.finds_non_finite && number.is_real() && next.doubt == by_range &&
            std::isinf(to_double(next.bits, number)) && old.doubt == 0) {
          next.doubt |=
              m.faults.undefined(op, lane, Finding::Kind::non_finite, "this makes {} from {}",
                                 {{number, next.bits}, {number, old.bits}});
        }
        if (m.tracer) next.origin = m.tracer->combined(op, lane, old, next, number);
        const bool commutes =
            family != 0 ? family == before.combine : next.bits == old.bits && before.combine == 0;
        if (!commutes && m.memory.is_contended(access.object(), access.offset(), access.stamp()))
          next.doubt |= by_order;
        if (family == 0) next.doubt |= old.doubt & by_order;
        access.stamp().writes = true;
        access.store(0, 0, number, next);
        Mark& mark = m.memory.locate(access.object(), access.offset()).mark;
        mark.magnitude = next.magnitude;
        mark.terms = next.terms;
        mark.grain = next.grain;
        mark.combine = family;
        mark.release = m.memory.order.release(lane, before.release);
      }
    }
    if (!is_alone) old.doubt |= by_order;
    if (op.result.count != 0) m.rows(op.result)(0, lane) = old;
  }
}

void barrier(Machine& m, const Op& op) {
  const std::uint32_t scope = op.words[0];
  if (op.words[2] != 0) m.memory.order.fence(m.active, reaches_device(op.words[1], op.words[2]));
  if (scope == spv::ScopeSubgroup) {
    for_each_subgroup(
        m, [&](std::span<const Lane> lanes, Doubt) { m.memory.order.subgroup_barrier(lanes); });
  } else if (op.source->op == spv::OpControlBarrier) {
    m.barrier(op);
  }
}

void clock(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    static std::atomic<std::uint64_t> readings = 0;
    const std::uint64_t time = ++readings;
    for (std::uint32_t i = 0; i < op.result.count; ++i)
      m.rows(op.result)(i, lane) = {time >> (32 * i) & op.result.number.mask(), by_range};
  }
}

void decode_atomic(Decoder& d, const Instruction& in) {
  const Pointer pointer = d.pointer(in[0]);
  const spv::StorageClass storage = d.module.storage(in[0]);
  std::vector operands = d.operands(in, in.op == spv::OpAtomicCompareExchange ? 4 : 3);
  operands.insert(operands.begin(), reach(d, in, in[0]));
  Op& op = d.emit(in, atomic, operands, Op::Role::other);
  op.name = pointer.name;
  op.leaves = {{0, pointer.layout->number}};
  op.words = {pointer.layout->size, storage, static_cast<std::uint32_t>(d.bits(in[2])),
              static_cast<std::uint32_t>(d.bits(in[1]))};
  op.meets_others = true;
  op.cost = 16;
  if (in.op != spv::OpAtomicLoad) op.targets = {pointer.root};
  if (storage == spv::StorageClassWorkgroup) return;
  d.program.has_device_atomics = true;
  d.program.groups_talk = d.program.groups_talk || d.is_used(in.result);
}

}  // namespace

void acquire(Machine& m, Access& access, const Value& result) {
  if (!access.is_valid()) return;
  const Lane lane = access.stamp().lane;
  m.memory.order.acquire(lane, m.memory.locate(access.object(), access.offset()).mark.release);
  m.add_doubt(result, lane, by_order);
}

void release(Machine& m, Access& access, std::span<const Layout::Leaf> leaves) {
  if (!access.is_valid()) return;
  for (const Layout::Leaf& leaf : leaves) {
    Mark& mark = m.memory.locate(access.object(), access.offset() + leaf.offset).mark;
    mark.doubt |= by_order;
    mark.release = m.memory.order.release(access.stamp().lane, 0);
  }
}

bool decode_synchronization(Decoder& d, const Instruction& in) {
  if (spirv::is_atomic(in.op)) {
    decode_atomic(d, in);
  } else if (in.op == spv::OpControlBarrier || in.op == spv::OpMemoryBarrier) {
    const auto word = [&](Id id) { return static_cast<std::uint32_t>(d.bits(id)); };
    Op& op = d.emit(in, barrier, {}, Op::Role::other);
    // Who meets, and then the scope and the semantics for memory.
    op.words = {word(in[0]), word(in.operands.end()[-2]), word(in.operands.back())};
    op.meets_others = in.op == spv::OpControlBarrier;
  } else if (in.op == spv::OpReadClockKHR) {
    d.emit(in, clock, {}, Op::Role::whole);
  } else {
    return false;
  }
  return true;
}

}  // namespace crosskern::reference
