#include "instrument/loop_analysis.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "spirv/flow.hpp"

namespace crosskern::detail {
namespace {

using spirv::Block;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

constexpr int most_short_iterations = 128;
constexpr std::uint64_t largest_tracked = 0x7fffffff;

// Operands stay from 0 to largest_tracked, where signed and unsigned operations agree.
std::optional<std::int64_t> evaluate(spv::Op op, std::int64_t a, std::int64_t b) {
  switch (op) {
    case spv::OpIAdd: return a + b;
    case spv::OpISub: return a - b;
    case spv::OpIMul: return a * b;
    case spv::OpUDiv:
    case spv::OpSDiv: return b > 0 ? std::optional(a / b) : std::nullopt;
    case spv::OpShiftLeftLogical: return b < 31 ? std::optional(a << b) : std::nullopt;
    case spv::OpShiftRightLogical:
    case spv::OpShiftRightArithmetic: return b < 31 ? std::optional(a >> b) : std::nullopt;
    case spv::OpULessThan:
    case spv::OpSLessThan: return a < b;
    case spv::OpULessThanEqual:
    case spv::OpSLessThanEqual: return a <= b;
    case spv::OpUGreaterThan:
    case spv::OpSGreaterThan: return a > b;
    case spv::OpUGreaterThanEqual:
    case spv::OpSGreaterThanEqual: return a >= b;
    case spv::OpINotEqual: return a != b;
    default: return std::nullopt;
  }
}

class Analyzer {
 public:
  explicit Analyzer(const Module& module) : module_(module), values_(module) {}

  LoopAnalysis run() {
    std::vector<const spirv::Function*> callees_first = module_.reachable();
    std::ranges::reverse(callees_first);
    for (const spirv::Function* function : callees_first) {
      blocks_.clear();
      for (const Block& block : function->blocks) {
        blocks_[block.label] = &block;
        if (has_barrier(block)) with_barriers_.insert(function->head.result);
      }
      for (const Block& block : function->blocks) {
        if (is_loop_header(block)) add_loop(*function, block);
      }
      result_.most_iterations = iterations_[function->head.result] = count_iterations(*function);
      for (const Block& block : function->blocks) {
        for (const Instruction& in : block.code) propagate(in);
      }
    }
    for (const Instruction& global : module_.globals()) {
      if (const auto value = constant(global.result)) result_.maxima[global.result] = *value;
    }
    return std::move(result_);
  }

 private:
  std::optional<std::int64_t> constant(Id id) const {
    const auto value = module_.integer(id);
    return value && static_cast<std::uint64_t>(*value) <= largest_tracked && is_int32(id)
               ? value
               : std::nullopt;
  }
  bool is_int32(Id value) const {
    const Instruction* type = module_.find(module_.type_of(value));
    return type != nullptr && type->op == spv::OpTypeInt && (*type)[0] == 32;
  }

  bool has_barrier(const Block& block) const {
    return std::ranges::any_of(block.code, [&](const Instruction& in) {
      return in.op == spv::OpControlBarrier ||
             (in.op == spv::OpFunctionCall && with_barriers_.contains(in[0]));
    });
  }

  void add_loop(const spirv::Function& function, const Block& header) {
    const Instruction& merge = header.code.end()[-2];
    Loop loop{static_cast<std::size_t>(&function - module_.functions.data()),
              header.label,
              merge[0],
              {},
              merge.place};
    for (spirv::Words open{header.label, merge[1]}; !open.empty();) {
      const Id label = open.back();
      open.pop_back();
      if (label == loop.merge || !loop.blocks.insert(label).second) continue;
      for (const Id next : successors(*blocks_.at(label))) open.push_back(next);
    }
    for (const Block* block = &header; block != function.blocks.data() + function.blocks.size();
         ++block) {
      if (!loop.blocks.contains(block->label)) continue;
      loop.has_barrier = loop.has_barrier || has_barrier(*block);
      for (const Instruction& in : block->code) {
        if (loop.body.line == 0 && in.place.line > loop.place.line) loop.body = in.place;
      }
    }
    loop.is_short =
        prove_short(function, loop, *blocks_.at(header.code.back()[0]), *blocks_.at(merge[1]));
    result_.loops.push_back(std::move(loop));
  }

  // Infinite unless every loop is short. The functions that it calls have been counted.
  double count_iterations(const spirv::Function& function) const {
    std::unordered_map<Id, double> runs;  // How often each block of a loop may run.
    double total = 0;
    for (const Loop& loop : result_.loops) {
      if (&module_.functions[loop.function] != &function) continue;
      if (!loop.is_short) return std::numeric_limits<double>::infinity();
      for (const Id label : loop.blocks) runs.try_emplace(label, 1).first->second *= loop.trips + 1;
    }
    for (const Block& block : function.blocks) {
      const double times = runs.try_emplace(block.label, 1).first->second;
      for (const Instruction& in : block.code) {
        // A driver may turn a switch into a loop.
        if (in.op == spv::OpLoopMerge || in.op == spv::OpSwitch) total += times;
        if (in.op == spv::OpFunctionCall) total += times * iterations_.at(in[0]);
      }
    }
    return total;
  }

  // A local variable that only plain loads and stores use.
  bool is_simple_variable(Id id) const {
    return values_.definition(id).op == spv::OpVariable &&
           values_.definition(id).operands.size() == 1 &&
           std::ranges::all_of(values_.users(id), [&](const Instruction* user) {
             return user->op == spv::OpLoad || (user->op == spv::OpStore && (*user)[0] == id);
           });
  }

  static bool defines(const Block& block, Id id) {
    return std::ranges::count(block.code, id, &Instruction::result) > 0;
  }

  // The shape of `for (i = A; i < B; i += C)`, with `i` in a variable or in a phi.
  bool prove_short(const spirv::Function& function, Loop& loop, const Block& test,
                   const Block& advance) {
    const Instruction& branch = test.code.back();
    if (branch.op != spv::OpBranchConditional || branch[2] != loop.merge || &test == &advance)
      return false;
    const Instruction& condition = values_.definition(branch[0]);
    if (condition.operands.size() != 2 || !constant(condition[1])) return false;
    const Instruction& counter = values_.definition(condition[0]);
    Id first = 0;
    Id next = 0;
    spirv::Words in_body;
    if (counter.op == spv::OpPhi && counter.operands.size() == 4 &&
        defines(*blocks_.at(loop.header), counter.result)) {
      const bool entry_first = !loop.blocks.contains(counter[1]);
      first = counter[entry_first ? 0 : 2];
      next = counter[entry_first ? 2 : 0];
    } else if (counter.op == spv::OpLoad && is_simple_variable(counter[0]) &&
               defines(test, counter.result)) {
      for (const Block& block : function.blocks) {
        const bool inside = loop.blocks.contains(block.label);
        const bool enters = !inside && std::ranges::count(successors(block), loop.header) > 0;
        for (const Instruction& in : block.code) {
          if ((in.op != spv::OpLoad && in.op != spv::OpStore) || in[0] != counter[0]) continue;
          if (in.op == spv::OpLoad && inside && &block != &test && &block != &advance)
            in_body.push_back(in.result);
          if (in.op == spv::OpStore && enters) first = in[1];
          if (in.op == spv::OpStore && inside &&
              (&block != &advance || std::exchange(next, in[1]) != 0))
            return false;
        }
      }
      if (successors(advance) != spirv::Words{loop.header}) return false;
    }
    const Instruction& step = values_.definition(next);
    if (!constant(first) || step.operands.size() != 2 || !constant(step[1])) return false;
    const Instruction& old = values_.definition(step[0]);
    const bool is_counter =
        counter.op == spv::OpPhi
            ? &old == &counter
            : old.op == spv::OpLoad && old[0] == counter[0] && defines(advance, old.result);
    if (!is_counter) return false;

    std::int64_t most = 0;
    std::optional<std::int64_t> value = constant(first);
    for (int i = 0; i <= most_short_iterations && value &&
                    static_cast<std::uint64_t>(*value) <= largest_tracked;
         ++i) {
      const auto goes_on = evaluate(condition.op, *value, *constant(condition[1]));
      if (!goes_on) return false;
      if (*goes_on == 0) {
        for (const Id load : in_body) result_.maxima[load] = most;
        loop.trips = i;
        return true;
      }
      most = std::max(most, *value);
      value = evaluate(step.op, *value, *constant(step[1]));
    }
    return false;
  }

  std::optional<std::int64_t> maximum(Id id) const {
    const auto found = result_.maxima.find(id);
    return found != result_.maxima.end() ? std::optional<std::int64_t>(found->second)
                                         : constant(id);
  }

  void propagate(const Instruction& in) {
    if (!is_int32(in.result)) return;
    std::optional<std::int64_t> most;
    if (in.op == spv::OpBitcast && is_int32(in[0])) {
      most = maximum(in[0]);
    } else if (in.op == spv::OpUMod && constant(in[1]) > 0) {
      most = *constant(in[1]) - 1;
    } else if (in.op == spv::OpBitwiseAnd) {
      most = maximum(in[1]);
    } else if (in.op == spv::OpIAdd || in.op == spv::OpIMul) {
      if (maximum(in[0]) && maximum(in[1]))
        most = evaluate(in.op, *maximum(in[0]), *maximum(in[1]));
    } else if (in.op == spv::OpUDiv || in.op == spv::OpSDiv || in.op == spv::OpShiftRightLogical) {
      if (maximum(in[0]) && constant(in[1]))
        most = evaluate(in.op, *maximum(in[0]), *constant(in[1]));
    }
    if (most && static_cast<std::uint64_t>(*most) <= largest_tracked)
      result_.maxima[in.result] = *most;
  }

  const Module& module_;
  spirv::Values values_;
  std::unordered_map<Id, const Block*> blocks_;
  std::set<Id> with_barriers_;
  std::map<Id, double> iterations_;  // By function.
  LoopAnalysis result_;
};

}  // namespace

LoopAnalysis analyze_loops(const Module& module) { return Analyzer(module).run(); }

}  // namespace crosskern::detail
