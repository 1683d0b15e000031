#include "spirv/possible_constants.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "support/number.hpp"

namespace crosskern::spirv {
namespace {

using Spans = std::map<Id, Span>;

constexpr Span any{-std::numeric_limits<double>::infinity(),
                   std::numeric_limits<double>::infinity()};
// No compiler unrolls so many small steps that a counter would leave this.
constexpr double longest_step = 256;
constexpr Span counted{-0x1p24, 0x1p24};

Span span_of_number(const Module& module, const Instruction& number) {
  const std::uint32_t width = module.width(number.type);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (const auto integer = module.integer(number.result)) {
    value = static_cast<double>(*integer << (64 - width) >> (64 - width));
  } else if (width == 16 && !is_bfloat16(module[number.type])) {
    value = support::load_double(Scalar::f16, std::as_bytes(std::span(number.operands)).data());
  } else if (width == 32) {
    value = std::bit_cast<float>(number[0]);
  } else if (width == 64) {
    value = std::bit_cast<double>(std::uint64_t{number[1]} << 32U | number[0]);
  }
  return std::isnan(value) ? any : Span{value, value};
}

Spans spans_of_globals(const Module& module) {
  Spans spans;
  const auto known = [&](Id id) { return spans.contains(id) ? spans.at(id) : any; };
  for (const Instruction& in : module.globals()) {
    if (in.type == 0 || (in.op == spv::OpVariable && in.operands.size() == 1)) continue;
    Span span;
    switch (in.op) {
      case spv::OpConstant: span = span_of_number(module, in); break;
      case spv::OpConstantTrue:
      case spv::OpConstantFalse:
      case spv::OpConstantNull: span = {0, 0}; break;
      case spv::OpVariable: span = known(in[1]); break;
      case spv::OpConstantComposite:
        for (const Id part : in.operands) span.include(known(part));
        break;
      default: span = any;
    }
    spans[in.result] = span;
  }
  return spans;
}

bool computes(const Instruction& in) {
  return in.type != 0 && in.op != spv::OpLoad && in.op != spv::OpFunctionCall &&
         !is_access_chain(in.op);
}

// Whether its result has the numbers of its operands. Other bits of a float are another number.
bool keeps_numbers(const Module& module, const Instruction& in) {
  if (in.op != spv::OpBitcast) return is_copy(in) || in.op == spv::OpVariable;
  const Id from = module.type_of(in[0]);
  return !is_real(module, from) && !is_real(module, in.type) &&
         module.width(from) == module.width(in.type);
}

bool is_small_step(const Module& module, const Instruction& in) {
  if (in.op != spv::OpIAdd && in.op != spv::OpISub) return false;
  const auto step = module.integer(in[1]);
  return step && std::abs(static_cast<double>(*step)) <= longest_step;
}

// An instruction that makes another constant of its operands, once all of them are constants.
struct Computation {
  std::set<Id> waiting;
  bool is_step = false;

  Span result(Id operand, const Span& given) {
    waiting.erase(operand);
    if (!waiting.empty()) return {};
    return is_step && counted.holds(given.least) && counted.holds(given.greatest) ? counted : any;
  }
};

}  // namespace

bool Span::include(const Span& other) {
  const bool grows = other.least < least || other.greatest > greatest;
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
  return grows;
}

PossibleConstants::PossibleConstants(const Module& module) : spans_(spans_of_globals(module)) {
  std::multimap<Id, Id> takers = find_takers(module, computes);
  std::map<Id, Computation> computations;
  module.for_each_instruction([&](const Instruction& in) {
    if (!computes(in)) return;
    Computation computation{.is_step = is_small_step(module, in)};
    for (const std::uint16_t at : in.ids) {
      if (computation.is_step && at == 1) continue;
      if (module.type_of(in[at]) != 0) computation.waiting.insert(in[at]);
      if (spans_.contains(in[at])) takers.emplace(in[at], in.result);
    }
    if (!keeps_numbers(module, in)) computations[in.result] = computation;
  });
  // In this order, a variable has all its constants before it passes them on.
  std::deque<Id> due;
  for (const auto& [id, span] : spans_) due.push_back(id);
  std::set<Id> queued(due.begin(), due.end());
  for (; !due.empty(); due.pop_front()) {
    const Id from = due.front();
    queued.erase(from);
    const auto [first, last] = takers.equal_range(from);
    for (auto each = first; each != last; ++each) {
      Span span = spans_.at(from);
      const auto computation = computations.find(each->second);
      if (computation != computations.end()) span = computation->second.result(from, span);
      const bool grows = span.least <= span.greatest && spans_[each->second].include(span);
      if (grows && queued.insert(each->second).second) due.push_back(each->second);
    }
  }
}

Span PossibleConstants::span(Id value) const { return contains(value) ? spans_.at(value) : Span(); }

}  // namespace crosskern::spirv
