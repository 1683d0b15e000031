// Subgroup operations. In the tree they appear only in identities, which hold for any size of
// subgroup and any set of active invocations. Their plain results are left to the reference.
#include <fmt/format.h>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

constexpr unsigned integers = Number::sint | Number::uint;
constexpr unsigned numbers = integers | Number::real;
constexpr unsigned all_kinds = numbers | Number::boolean;

struct Pattern {
  const char* extension;
  unsigned kinds;
  const char* text;
};

/// Each equals `$0`.
constexpr Pattern identities[] = {
    {"arithmetic", numbers, "(subgroupInclusiveAdd($0) - subgroupExclusiveAdd($0))"},
    {"arithmetic", integers, "(subgroupInclusiveXor($0) ^ subgroupExclusiveXor($0))"},
    {"arithmetic", integers, "($0 + subgroupInclusiveMul($0) - subgroupExclusiveMul($0) * $0)"},
    {"arithmetic", numbers, "$T(max($0, subgroupMin($0)))"},
    {"arithmetic", numbers, "$T(min($0, subgroupInclusiveMax($0)))"},
    {"arithmetic", integers, "($0 & subgroupOr($0))"},
    {"arithmetic", integers, "($0 | subgroupInclusiveAnd($0))"},
    {"arithmetic", integers,
     "($0 + subgroupAdd($T(1)) - $T(subgroupBallotBitCount(subgroupBallot(true))))"},
    {"arithmetic", integers,
     "($0 + subgroupExclusiveAdd($T(1)) - "
     "$T(subgroupBallotExclusiveBitCount(subgroupBallot(true))))"},
    {"shuffle", all_kinds, "subgroupShuffle($0, gl_SubgroupInvocationID)"},
    {"shuffle", numbers,
     "($0 + subgroupBroadcastFirst($0) - subgroupShuffle($0, "
     "subgroupBallotFindLSB(subgroupBallot(true))))"},
    {"shuffle", numbers,
     "($0 + subgroupAdd($0) - subgroupShuffle(subgroupInclusiveAdd($0), "
     "subgroupBallotFindMSB(subgroupBallot(true))))"},
    {"vote", all_kinds, "(subgroupAllEqual(subgroupBroadcastFirst($0)) ? $0 : $T(1))"},
    {"vote", all_kinds, "(subgroupAny(subgroupElect()) ? $0 : $T(1))"},
    {"ballot", all_kinds,
     "(subgroupBallotBitExtract(subgroupBallot($0 == $T(1)), gl_SubgroupInvocationID) ? $T(1) : "
     "$0)"},
};

/// These read no single lane, so they are defined whichever lanes are active.
constexpr Pattern of_active_lanes[] = {
    {"arithmetic", numbers, "subgroup%Add($0)"},
    {"arithmetic", integers, "subgroup%Mul($0 | $S(1))"},
    {"arithmetic", Number::real, "subgroup%Mul(sign($0 + $S(0.5)))"},
    {"arithmetic", numbers, "subgroup%Min($0)"},
    {"arithmetic", numbers, "subgroup%Max($0)"},
    {"arithmetic", integers | Number::boolean, "subgroup%And($0)"},
    {"arithmetic", integers | Number::boolean, "subgroup%Or($0)"},
    {"arithmetic", integers | Number::boolean, "subgroup%Xor($0)"},
    {"ballot", all_kinds, "subgroupBroadcastFirst($0)"},
    {"vote", all_kinds, "$T(subgroupAllEqual($0))"},
    {"vote", all_kinds, "$T(subgroupAll($0 != $T(1)))"},
    {"ballot", all_kinds, "$T(subgroupBallotInclusiveBitCount(subgroupBallot($0 != $T(1))))"},
};

/// A subgroup has four lanes or more.
constexpr Pattern of_full_subgroups[] = {
    {"ballot", all_kinds, "subgroupBroadcast($0, 3u)"},
    {"shuffle", all_kinds, "subgroupShuffle($0, (id * 5u + 3u) % gl_SubgroupSize)"},
    {"shuffle", all_kinds, "subgroupShuffleXor($0, 1u)"},
    {"shuffle", all_kinds, "subgroupShuffleXor($0, gl_SubgroupSize - 2u)"},
    {"shuffle_relative", all_kinds,
     "$T(mix($0, subgroupShuffleUp($0, 2u), @1(gl_SubgroupInvocationID >= 2u)))"},
    {"shuffle_relative", all_kinds,
     "$T(mix($0, subgroupShuffleDown($0, 1u), @1(gl_SubgroupInvocationID + 1u < "
     "gl_SubgroupSize)))"},
    {"quad", all_kinds, "subgroupQuadBroadcast($0, 2u)"},
    {"quad", all_kinds, "subgroupQuadSwapHorizontal($0)"},
    {"quad", all_kinds, "subgroupQuadSwapVertical($0)"},
    {"quad", all_kinds, "subgroupQuadSwapDiagonal($0)"},
};

template <class List>
const Pattern& pick_for(const Type& type, const List& patterns, Random& random) {
  for (;;) {
    const Pattern& pattern = random.pick(patterns);
    if ((pattern.kinds & type.number.kind) != 0) return pattern;
  }
}

}  // namespace

void Generator::enable_subgroups(const char* family, const Type& type) {
  extensions_.insert(fmt::format("GL_KHR_shader_subgroup_{}", family));
  const auto [kind, bits] = type.number;
  if (bits != 32 && (kind != Number::real || bits == 16)) {
    extensions_.insert(fmt::format("GL_EXT_shader_subgroup_extended_types_{}{}",
                                   kind == Number::real ? "float" : "int", bits));
  }
}

Statement Generator::subgroup_identity() {
  const Type* type = any_plain_type();
  const Statement first = declare(type, storable(type, 2));
  const Pattern& pattern = pick_for(*type, identities, random_);
  enable_subgroups(pattern.extension, *type);
  spend(20 * type->cells);
  Expression same = value_of(scope_.back());
  same.text = spell(pattern.text, *type, {same});
  return sequence({first, note(std::move(same))});
}

std::string Generator::subgroup_operation(const Place& operand, bool is_divergent) {
  const Type& type = *operand.type;
  const Pattern& pattern = is_divergent || random_.percent(55)
                               ? pick_for(type, of_active_lanes, random_)
                               : pick_for(type, of_full_subgroups, random_);
  enable_subgroups(pattern.extension, type);
  spend(8 * type.cells);
  std::string text = pattern.text;
  if (const std::size_t at = text.find("p%"); at != std::string::npos) {
    const bool is_clustered = features_.clusters && !is_divergent && random_.percent(50);
    text.replace(at + 1, 1,
                 is_clustered ? "Clustered" : random_.pick({"", "Inclusive", "Exclusive"}));
    if (is_clustered) {
      enable_subgroups("clustered", type);
      text.insert(text.size() - 1, random_.pick({", 1u", ", 2u", ", 4u", ", 4u"}));
    }
  }
  return leave_to_reference(
      type, spell(text, type, {value_of(operand), {types_.plain(boolean, type.cells)}}), true);
}

/// Devices need not bring a subgroup together again after it has split, so a barrier comes first,
/// and there is at most one branch around an operation.
Statement Generator::subgroup_results() {
  std::vector<Statement> parts;
  std::vector<Place> values;
  const std::vector inputs{types_.array(any_plain_type(), invocations()),
                           types_.array(any_plain_type(), invocations())};
  for (const Place& input : add_block("readonly buffer", inputs, false)) {
    parts.push_back(declare(input.type->parts[0], value_of(element_of(input, global_id()))));
    values.push_back(scope_.back());
  }
  std::string text = "barrier();\n";
  for (unsigned left = random_.between(2, 3); left != 0; --left)
    text += subgroup_operation(values[random_.below(2)], false);
  if (random_.percent(70)) {
    text += fmt::format("if (id * id % 7u < {}u) {{\n", random_.between(1, 4));
    text += subgroup_operation(values[0], true);
    if (random_.percent(50)) text += "} else {\n" + subgroup_operation(values[1], true);
    text += "}\n";
  }
  parts.push_back({text});
  return sequence(std::move(parts));
}

}  // namespace crosskern::conformance::generate
