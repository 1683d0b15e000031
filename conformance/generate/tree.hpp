// The tree of a random shader. Each node has its GLSL, and a function that does what the GLSL
// specification says of it by calling those of its children. No compiler has a part in that.
#pragma once

#include <bitset>
#include <functional>
#include <string>
#include <vector>

#include "conformance/generate/types.hpp"

namespace crosskern::conformance::generate {

/// GLSL has no recursion, so even a local variable needs only one place for each invocation.
struct Variable {
  unsigned id = 0;
  bool is_private = true;
};

/// The memory of a dispatch, and the invocation that is running.
struct Machine {
  std::vector<Cells> common;                 ///< By variable.
  std::vector<std::vector<Cells>> privates;  ///< By invocation of the group, and variable.
  unsigned group = 0;
  unsigned local = 0;
  Cells returned;

  [[nodiscard]] unsigned id() const {
    return group * static_cast<unsigned>(privates.size()) + local;
  }
  Cells& operator[](Variable v) { return v.is_private ? privates[local][v.id] : common[v.id]; }
};

using Evaluate = std::function<Cells(Machine&)>;

/// No float in a variable is larger than this.
inline constexpr Cell stored_bound = 8;

struct Expression {
  const Type* type = nullptr;
  std::string text;  ///< It binds as tightly as a postfix expression.
  Evaluate evaluate;
  Cell bound = stored_bound;  ///< None of its floats can be larger.
};

using Addresses = std::vector<Cell*>;

/// A variable or a part of one.
struct Place {
  enum Kind : std::uint8_t {
    constant,
    specialization,
    read_only,
    writable,
    memory,  ///< Writable, and in a buffer or shared, so that it takes atomics.
  };

  const Type* type = nullptr;
  std::string text;
  Kind kind = writable;
  Variable variable;
  std::function<Addresses(Machine&)> locate;
};

inline Cells load(const Addresses& addresses) {
  Cells cells;
  cells.reserve(addresses.size());
  for (const Cell* address : addresses) cells.push_back(*address);
  return cells;
}

inline void store(const Addresses& addresses, const Cells& cells) {
  for (std::size_t i = 0; i < addresses.size(); ++i) *addresses[i] = cells[i];
}

enum class Flow : std::uint8_t { next, broke, continued, returned };

struct Statement {
  std::string text;  ///< Whole lines, without indents.
  std::function<Flow(Machine&)> run = [](Machine&) { return Flow::next; };
};

Statement sequence(std::vector<Statement> statements);
/// The expression, for its side effects.
Statement discarded(Expression expression);

/// Code that the whole group runs together, and which may therefore hold a barrier.
struct GroupStatement {
  std::string text;
  std::function<void(Machine&)> run = [](Machine&) {};
};

/// The variables that a piece of code may touch.
struct Effects {
  static constexpr unsigned most_variables = 1024;

  std::bitset<most_variables> reads;
  std::bitset<most_variables> writes;

  void add(const Effects& other) {
    reads |= other.reads;
    writes |= other.writes;
  }
  [[nodiscard]] bool conflicts(const Effects& other) const {
    return (writes & (other.reads | other.writes)).any() || (reads & other.writes).any();
  }
};

}  // namespace crosskern::conformance::generate
