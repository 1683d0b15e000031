// A module, decoded once into the form that a Machine runs.
//
// Every value is a row of Cells for each of its numbers, with one Cell for each invocation of a
// work group. Constants have one Cell for all invocations. Local variables are rows too.
#pragma once

#include <array>
#include <crosskern/checks.hpp>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "backend_reference/numbers/real.hpp"
#include "spirv/module.hpp"

namespace crosskern::reference {

class Machine;

/// Where a value's numbers are.
struct Value {
  std::uint32_t slot = 0;
  std::uint32_t count = 0;
  Number number;  ///< Of the first.
  bool is_constant = false;
  bool lasts = false;  ///< Its slots are its own, and it may be read outside its block.

  [[nodiscard]] Value part(std::uint32_t first, std::uint32_t size) const {
    return {slot + first, size, number, is_constant, lasts};
  }
};

/// A type, with the places of its parts. These count Cells in local memory, and otherwise bytes.
struct Layout {
  struct Part {
    std::uint32_t offset = 0;
    const Layout* layout = nullptr;
  };
  struct Leaf {
    std::uint32_t offset = 0;
    Number number;
  };
  enum class Shape : std::uint8_t { number, list, structure };

  Shape shape = Shape::number;
  spirv::Id type = 0;
  Number number;            ///< Of the first number inside.
  std::uint32_t cells = 1;  ///< The numbers inside.
  std::uint32_t size = 1;
  std::uint32_t granule = 4;  ///< The bytes of the smallest number inside, up to 4.
  std::uint32_t count = 0;    ///< Of a list. 0 if it is unsized.
  std::uint32_t stride = 0;
  std::vector<Part> parts;  ///< A list has one.
  /// Of a cooperative matrix, which is the list of one invocation's elements.
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
};

/// What a pointer is known to point into.
struct Root {
  std::uint32_t variable = 0;              ///< Index in Program::variables, or 0 if unknown.
  std::optional<std::uint32_t> parameter;  ///< Or whatever this parameter points into.
  /// The bytes of one member of a block, or all.
  std::uint64_t begin = 0;
  std::uint64_t end = std::numeric_limits<std::uint32_t>::max() * std::uint64_t{256};
};

/// A pointer's Cell holds an object in its high bits, and an offset in the others.
inline constexpr unsigned object_shift = 40;
inline constexpr std::uint64_t offset_mask = (std::uint64_t{1} << object_shift) - 1;

struct Op {
  using Handler = void (*)(Machine&, const Op&);
  /// How the result depends on the operands, for traces.
  enum class Role : std::uint8_t {
    other,       ///< It copies Cells, or has no result.
    by_number,   ///< Each number comes from the same number of each operand.
    whole,       ///< Each comes from all numbers of the operands.
    across,      ///< Each comes from the operands of the whole subgroup.
    assignment,  ///< It copies its last operand to a local variable.
  };

  Handler run = nullptr;
  const spirv::Instruction* source = nullptr;
  std::uint32_t index = 0;
  Value result;
  std::vector<Value> in;
  std::vector<std::uint32_t> words;  ///< For the handler.
  std::vector<Layout::Leaf> leaves;  ///< Of what it loads or stores.
  const Rules* rules = nullptr;      ///< Of an operation on floats.
  std::string name;                  ///< Of the variable that it reaches.
  std::vector<Root> targets;         ///< What it may write; for a call, each argument's root.
  std::uint32_t cost = 1;
  Role role = Role::other;
  bool meets_others = false;  ///< It depends on other invocations being there.
  bool is_volatile = false;
};

/// Blocks stand in an order in which a construct's merge block follows all that is inside it.
struct Block {
  std::uint32_t first_op = 0;
  std::uint32_t last_op = 0;  ///< It only holds the branch's place and selector.
  /// None for a return. The first is the default, and the others go with `cases`.
  std::vector<std::uint32_t> targets;
  std::vector<std::uint64_t> cases;
  std::uint32_t first_edge = 0;  ///< Counts the targets of all blocks before it.
  std::uint32_t function = 0;
  std::uint32_t loop_end = 0;    ///< Of a loop's header: its merge block.
  std::uint32_t switch_end = 0;  ///< The same, of a switch's.
  std::uint64_t cost = 0;
  bool has_phis = false;
};

struct Function {
  std::uint32_t first_block = 0;
  std::vector<Value> parameters;
  Value result;
};

struct Variable {
  enum class Kind : std::uint8_t { none, local, shared, resource, push };

  Kind kind = Kind::none;
  spirv::Id id = 0;
  Value cells;             ///< Of a local one.
  std::uint32_t size = 0;  ///< Of a shared one, in bytes.
  std::uint32_t granule = 4;
  std::uint32_t first_location = 0;  ///< Among all shared granules.
  bool is_written = false;
  bool starts_at_zero = false;
};

inline bool is_of_subgroups(spv::BuiltIn built_in) {
  return (built_in >= spv::BuiltInSubgroupSize &&
          built_in <= spv::BuiltInSubgroupLocalInvocationId) ||
         (built_in >= spv::BuiltInSubgroupEqMask && built_in <= spv::BuiltInSubgroupLtMask);
}

/// The bits of specialization constants, by their ids.
using Specialization = std::map<std::uint32_t, std::uint64_t>;

struct Program {
  /// Takes a valid module with one entry point. Throws Errc::unsupported, with the line, for what
  /// the executor lacks.
  Program(spirv::Module source, const Specialization& specialization, std::uint32_t width);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  [[nodiscard]] std::uint32_t lanes() const {
    return group_size[0] * group_size[1] * group_size[2];
  }
  [[nodiscard]] std::array<std::uint32_t, 3> invocation(std::uint32_t lane) const {
    const auto [x, y, z] = group_size;
    return {lane % x, lane / x % y, lane / (x * y)};
  }
  [[nodiscard]] const Rules& rules_for(Number number, bool precise = false) const {
    return rules[number == bf16 ? 3 : number.width / 32][precise ? 1 : 0];
  }
  /// In place of a block: the end of a function.
  [[nodiscard]] std::uint32_t exit_of(std::uint32_t function) const {
    return static_cast<std::uint32_t>(blocks.size()) + function;
  }

  spirv::Module module;
  std::array<std::uint32_t, 3> group_size{1, 1, 1};
  std::uint32_t subgroup_size;
  std::array<std::array<Rules, 2>, 4> rules;  ///< For f16, f32, f64 and bf16.

  std::vector<Cell> constants;
  /// What makes some of them undefined. These are the first causes of every group.
  std::deque<std::pair<Finding::Kind, std::string>> constant_causes;
  std::uint32_t slots = 0;
  std::vector<Variable> variables{1};
  std::uint32_t addressed = 0;  ///< The variable that stands for Job::addressed, if one does.
  std::vector<std::pair<spv::BuiltIn, Value>> built_ins;
  std::uint32_t shared_locations = 0;

  std::deque<Op> ops;
  std::uint32_t setup_ops = 0;  ///< The first ones, which give global variables their values.
  std::vector<Block> blocks;
  std::uint32_t edges = 0;
  std::vector<Function> functions;
  std::uint32_t entry = 0;

  bool has_square_quads = false;  ///< Derivatives are taken in 2x2 tiles of the group.
  bool uses_subgroups = false;
  bool has_device_atomics = false;  ///< Or volatile buffers.
  bool groups_talk = false;         ///< It also looks at what those return.
};

}  // namespace crosskern::reference
