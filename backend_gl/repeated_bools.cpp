#include "repeated_bools.hpp"

#include <algorithm>

#include "spirv/origins.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;

bool joins_bits(const Instruction& in) {
  return (in.op >= spv::OpLogicalEqual && in.op <= spv::OpLogicalAnd) ||
         (in.op >= spv::OpBitwiseOr && in.op <= spv::OpBitwiseAnd);
}

// The equalities of masked numbers that one operation on bools or bits may get from both sides.
std::set<Id> find_repeated_tests(const Module& module) {
  const std::set<Id> masked = follow_values(
      module, [](const Instruction& in) { return joins_bits(in) || in.op == spv::OpUMod; });
  const auto tests_mask = [&](const Instruction& in) {
    return (in.op == spv::OpIEqual || in.op == spv::OpINotEqual) &&
           module.width(module.type_of(in[0])) == 32 &&
           (masked.contains(in[0]) || masked.contains(in[1]));
  };
  if (!has_instruction(module, tests_mask)) return {};
  const std::multimap<Id, Id> takers = find_takers(module, [](const Instruction& in) {
    return is_copy(in) || joins_bits(in) || in.op == spv::OpLogicalNot || in.op == spv::OpNot;
  });
  std::map<Id, const Instruction*> joins;
  module.for_each_instruction([&](const Instruction& in) {
    if (joins_bits(in)) joins[in.result] = &in;
  });
  std::set<Id> found;
  int searches = 0;
  module.for_each_instruction([&](const Instruction& in) {
    if (!tests_mask(in)) return;
    // Each search may cross the whole module. The cure is cheap enough for the rest.
    constexpr int most_searches = 256;
    if (++searches > most_searches) return void(found.insert(in.result));
    const std::set<Id> reached = spirv::follow_takers(takers, {in.result});
    const auto gets_it_twice = [&](Id value) {
      return joins.contains(value) && std::ranges::all_of(joins.at(value)->operands, [&](Id side) {
               return reached.contains(side);
             });
    };
    if (std::ranges::any_of(reached, gets_it_twice)) found.insert(in.result);
  });
  return found;
}

}  // namespace

void test_repeated_bools_as_bits(Module& module) {
  const auto repeats = [&](const Instruction& in) {
    if (in.op == spv::OpCompositeConstruct)
      return module.scalar_type(in.type).op == spv::OpTypeBool;
    return in.op == spv::OpVectorShuffle &&
           std::set(in.operands.begin() + 2, in.operands.end()).size() + 2 < in.operands.size();
  };
  const std::set<Id> repeated = follow_values(module, repeats, [&](const Instruction& in) {
    return is_copy(in) || (in.type != 0 && module[in.type].op == spv::OpTypeVector);
  });
  const auto wanted = [&](const Instruction& in) {
    return (in.op == spv::OpAny || in.op == spv::OpAll) && repeated.contains(in[0]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id zero = module.uint_constant(0);
    Id bits = zero;
    std::uint32_t next = 1;
    for (const Id flag : m.components(in[0])) {
      bits = m.op(spv::OpBitwiseOr, bits, m.select(flag, module.uint_constant(next), zero));
      next *= 2;
    }
    m.replace(in, in.op == spv::OpAny ? m.test_with(spv::OpINotEqual, bits, 0)
                                      : m.test_with(spv::OpIEqual, bits, next - 1));
  });
}

void order_repeated_tests(Module& module) {
  const std::set<Id> tests = find_repeated_tests(module);
  const auto wanted = [&](const Instruction& in) { return tests.contains(in.result); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id difference = m.op(spv::OpBitwiseXor, m.bits(in[0]), m.bits(in[1]));
    m.replace(in, in.op == spv::OpINotEqual ? m.test_with(spv::OpUGreaterThan, difference, 0)
                                            : m.test_with(spv::OpULessThan, difference, 1));
  });
}

}  // namespace crosskern::gl
