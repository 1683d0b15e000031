// Turns a module into a Program. Each file of operations/ decodes its own instructions with this.
#pragma once

#include <set>
#include <tuple>
#include <unordered_map>

#include "backend_reference/program/program.hpp"
#include "spirv/layout.hpp"

namespace crosskern::reference {

using spirv::Id;
using spirv::Instruction;

/// What is known of a pointer, or of an image that was loaded through one.
struct Pointer {
  const Layout* layout = nullptr;  ///< Of what it points to.
  Root root;
  std::string name;
  bool is_block = false;  ///< No member has been chosen yet.
  bool is_resource_array = false;
  bool is_matrix_element = false;
  bool is_volatile = false;
};

class Decoder {
 public:
  enum class Addressing : std::uint8_t { cells, packed, declared };

  Decoder(Program& target, const Specialization& specialization);
  void decode();

  /// An operand.
  [[nodiscard]] Value value(Id id) const;
  /// The values of the operands from this one on.
  [[nodiscard]] std::vector<Value> operands(const Instruction& in, std::size_t first = 0) const;
  /// The bits of a constant's first number.
  [[nodiscard]] std::uint64_t bits(Id constant) const;
  [[nodiscard]] Pointer pointer(Id id);
  /// Such a pointer is a plain number, until reach() makes one like the others of it.
  [[nodiscard]] bool is_address(Id value) const {
    return spirv::is_address(module, module.type_of(value));
  }
  [[nodiscard]] bool is_used(Id id) const { return last_use_.contains(id); }
  /// A type as values have it.
  const Layout& shape(Id type) { return layout(type, Addressing::cells); }
  const Layout& shape_of(Id value) { return shape(module.type_of(value)); }

  /// Adds an operation that gives the instruction's result, if it has one.
  Op& emit(const Instruction& in, Op::Handler run, std::vector<Value> inputs, Op::Role role);
  /// Adds an operation that writes to a place of the caller's choice.
  Op& emit_into(const Instruction& in, Op::Handler run, Value result, std::vector<Value> inputs);
  Value constant(const std::vector<Cell>& cells, Number number);
  /// Makes an id stand for a constant.
  void define(Id id, const std::vector<Cell>& cells, Number number) {
    values_[id] = constant(cells, number);
  }
  void describe(Id id, Pointer pointer) { pointers_[id] = std::move(pointer); }
  /// Slots that nothing else uses.
  Value reserve(const Layout& shape);
  /// The rules for an operation on floats of this type.
  [[nodiscard]] const Rules* rules(const Instruction& in, Number number) const;
  [[noreturn]] void refuse(const Instruction& in, std::string_view what) const;

  Program& program;
  const spirv::Module& module;

 private:
  struct MatrixLayout {
    std::uint32_t stride = 0;
    bool row_major = false;
    auto operator<=>(const MatrixLayout&) const = default;
  };

  // layouts.cpp
  const Layout& layout(Id type, Addressing addressing) { return layout(type, addressing, {0}); }
  const Layout& layout(Id type, Addressing addressing, MatrixLayout matrix);
  void lay_out_list(Layout& list, Addressing addressing, MatrixLayout matrix);
  void lay_out_structure(Layout& structure, Addressing addressing);
  const Layout& pointee_layout(Id pointer_type);

  // globals.cpp
  void read_modes();
  void read_group_size();
  void add_constant(const Instruction& in);
  void evaluate(const Instruction& in);
  void add_global(const Instruction& in);
  void place_shared_variables();
  void add_variable(const Instruction& in, Variable variable);

  // decoder.cpp
  void add_function(const spirv::Function& function, std::uint32_t index);
  void find_uses(const spirv::Function& function);
  void add_locals(const spirv::Function& function);
  void add_block(const spirv::Block& block, std::uint32_t function);
  void add_end(const spirv::Block& block, Block& decoded);
  void add_instruction(const Instruction& in);
  void add_call(const Instruction& in);
  Value allocate(const Instruction& in);
  void release_operands(const Instruction& in);

  const Specialization& specialization_;
  std::map<std::tuple<Id, Addressing, MatrixLayout>, Layout> layouts_;
  std::unordered_map<Id, Value> values_;
  std::unordered_map<Id, Pointer> pointers_;
  std::unordered_map<Id, std::uint32_t> block_index_;
  std::unordered_map<Id, std::uint32_t> function_index_;
  /// For each block, the phis that it feeds and what it gives them.
  std::unordered_map<Id, std::vector<std::pair<const Instruction*, Id>>> fed_phis_;
  std::unordered_map<Id, Value> incoming_;  ///< Where a phi's predecessors leave its value.
  std::unordered_map<Id, const Instruction*> last_use_;
  std::set<Id> lasting_;
  std::set<const Instruction*> skipped_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> free_slots_;  ///< By size.
  std::uint32_t matrix_granule_ = 4;
  bool in_function_ = false;
};

// Each returns false for an instruction that is not its own.
bool decode_move(Decoder& d, const Instruction& in);
bool decode_integer(Decoder& d, const Instruction& in);
bool decode_float(Decoder& d, const Instruction& in);
bool decode_conversion(Decoder& d, const Instruction& in);
bool decode_geometry(Decoder& d, const Instruction& in);
bool decode_address(Decoder& d, const Instruction& in);
bool decode_pointer(Decoder& d, const Instruction& in);
bool decode_synchronization(Decoder& d, const Instruction& in);
bool decode_image(Decoder& d, const Instruction& in);
bool decode_subgroup(Decoder& d, const Instruction& in);
bool decode_cooperative_matrix(Decoder& d, const Instruction& in);

/// The value of a pointer, for an access through it.
Value reach(Decoder& d, const Instruction& in, Id pointer);
void emit_store(Decoder& d, const Instruction& in, Id pointer, Value value);
/// The instruction's result was taken out of a cooperative matrix.
void mark_matrix_element(Decoder& d, const Instruction& in);
/// Returns what to put into a cooperative matrix for this value.
Value emit_matrix_element(Decoder& d, const Instruction& in, Value element);

/// One switch can hold the core instructions and those of the extended sets.
inline constexpr std::uint32_t glsl = 1U << 16U;
inline constexpr std::uint32_t trinary = 2U << 16U;
/// The opcode, or a set's number above plus the instruction's in that set.
std::uint32_t code_of(const spirv::Module& module, const Instruction& in);

/// Puts its operands one after the other.
void concatenate(Machine& m, const Op& op);
/// Makes its result memory that nothing has written.
void forget(Machine& m, const Op& op);

}  // namespace crosskern::reference
