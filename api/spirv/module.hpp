// A SPIR-V module as editable data, for the core's passes and the backends' own.
//
// Source lines are a property of each instruction, decoration groups are expanded, repeated
// decorations are dropped, and so is debug information other than names and lines.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace crosskern::spirv {

using Id = std::uint32_t;
using Words = std::vector<std::uint32_t>;

/// A source line. `file` is the id of a string, or 0 where no line is known.
struct Place {
  Id file = 0;
  std::uint32_t line = 0;
  auto operator<=>(const Place&) const = default;
};

struct Instruction {
  spv::Op op = spv::OpNop;
  Id type = 0;
  Id result = 0;
  Words operands;
  Place place;
  /// Which operands are ids. This is empty in what the running pass has made.
  std::vector<std::uint16_t> ids;

  std::uint32_t operator[](std::size_t index) const { return operands.at(index); }
};

struct Block {
  Id label = 0;
  std::vector<Instruction> code;
};

struct Function {
  Instruction head;
  std::vector<Instruction> parameters;
  std::vector<Block> blocks;
};

/// In place of a struct member's index: the id itself.
inline constexpr std::uint32_t whole = ~0U;

struct Decoration {
  std::uint32_t member = whole;
  spv::Decoration kind = spv::DecorationMax;
  Words values;
  bool operator==(const Decoration&) const = default;
};

class Module {
 public:
  /// Throws Errc::invalid_shader if the words do not follow SPIR-V's grammar. `lines`, where given,
  /// holds a line of the file `name` for each instruction.
  static Module parse(std::span<const std::uint32_t> words, std::string_view name,
                      std::span<const std::uint32_t> lines = {});
  /// `origins` gets the instruction behind each one written, or null.
  [[nodiscard]] Words write(bool with_lines = true,
                            std::vector<const Instruction*>* origins = nullptr) const;

  /// Fills each instruction's `ids` anew.
  void renew_ids();

  // Globals: types, constants and variables.
  [[nodiscard]] const std::deque<Instruction>& globals() const { return globals_; }
  [[nodiscard]] const Instruction* find(Id id) const;
  [[nodiscard]] const Instruction& operator[](Id id) const;
  Instruction& edit(Id id);
  /// Always a new global.
  Id add(spv::Op op, Id type, Words operands);
  /// An equal global if there is one. Not for arrays and structs, which decorations tell apart.
  Id intern(spv::Op op, Id type, Words operands);
  /// Adds a variable, and lists it in the entry point where this version needs that.
  Id add_variable(Id type, spv::StorageClass storage, Id initializer = 0);
  /// Gives the array type this stride, and adds a block that holds only that.
  Id add_block(Id array, std::uint32_t stride);
  /// Adds a variable to the start of the function.
  Id add_local(Function& function, Id type);
  /// The variable of a built-in input, which is added with `type` if the entry point has none.
  Id input(spv::BuiltIn which, Id type);
  /// Puts a global behind all others, in place of any that has its id.
  void move_to_end(Instruction global);
  /// Puts each global after those that it refers to.
  void sort_globals();
  void remove_globals(const std::set<Id>& ids);

  Id uint_type() { return intern(spv::OpTypeInt, 0, {32, 0}); }
  Id bool_type() { return intern(spv::OpTypeBool, 0, {}); }
  Id pointer_type(spv::StorageClass storage, Id to) {
    return intern(spv::OpTypePointer, 0, {storage, to});
  }
  Id uint_constant(std::uint32_t value) { return intern(spv::OpConstant, uint_type(), {value}); }
  /// A constant with this value, or for floats these bits, in every component.
  Id splat(Id type, std::int64_t value);
  /// A vector of `scalar` as long as `type`, or `scalar` itself if `type` is no vector.
  Id shaped_like(Id type, Id scalar);
  Id integers_like(Id type, std::uint32_t width, bool is_signed) {
    return shaped_like(type, intern(spv::OpTypeInt, 0, {width, is_signed ? 1U : 0U}));
  }
  /// The value of an integer constant, sign-extended where its type is signed.
  [[nodiscard]] std::optional<std::int64_t> integer(Id id) const;

  /// A new id, for a value of this type or, with 0, for a label.
  Id fresh(Id type = 0);
  [[nodiscard]] Id type_of(Id value) const;
  /// The type that a pointer value points to, and its storage class.
  [[nodiscard]] Id pointee(Id pointer) const { return (*this)[type_of(pointer)][1]; }
  [[nodiscard]] spv::StorageClass storage(Id pointer) const {
    return static_cast<spv::StorageClass>((*this)[type_of(pointer)][0]);
  }
  /// The type inside any arrays.
  [[nodiscard]] Id without_arrays(Id type) const;
  /// Whether a local variable can hold it, as it cannot a pointer or an image.
  [[nodiscard]] bool is_plain_data(Id type) const;
  /// Whether it has 8- or 16-bit numbers that this module may only load, convert and store.
  [[nodiscard]] bool is_storage_only(Id type) const;
  /// The type inside a vector or matrix.
  [[nodiscard]] const Instruction& scalar_type(Id type) const;
  /// The bits of that type, or 0 if it is no number.
  [[nodiscard]] std::uint32_t width(Id type) const;

  /// A decoration's first value, or 0 if it takes none.
  [[nodiscard]] std::optional<std::uint32_t> decoration(Id id, spv::Decoration kind,
                                                        std::uint32_t member = whole) const;
  /// Whether the id or any of its members has it.
  [[nodiscard]] bool has_decoration(Id id, spv::Decoration kind) const;
  /// Replaces an earlier decoration of that kind.
  void decorate(Id id, spv::Decoration kind, Words values = {}, std::uint32_t member = whole);
  /// Takes the decoration from the id and from its members.
  void undecorate(Id id, spv::Decoration kind);
  [[nodiscard]] std::string name_of(Id id, std::uint32_t member = whole) const;

  [[nodiscard]] std::string file_of(Place place) const;
  /// "FILE:LINE", or the module's name where no line is known.
  [[nodiscard]] std::string locate(Place place) const;

  [[nodiscard]] bool is_from_glslang() const {
    constexpr std::uint32_t glslang = 8;
    constexpr std::uint32_t shaderc = 13;
    return generator >> 16U == glslang || generator >> 16U == shaderc;
  }
  /// Of the first entry point.
  Function& entry();
  /// The entry point and what it calls, callers first.
  [[nodiscard]] std::vector<const Function*> reachable() const;
  /// The id of an extended instruction set, or 0.
  [[nodiscard]] Id import_of(std::string_view set) const;
  Id require_import(std::string_view set);

  template <class Visit>
  void for_each_instruction(const Visit& visit) const {
    for (const Function& function : functions) {
      for (const Block& block : function.blocks) {
        for (const Instruction& instruction : block.code) visit(instruction);
      }
    }
  }

  template <class Edit>
  void edit_each_instruction(const Edit& edit) {
    for (Function& function : functions) {
      for (Block& block : function.blocks) {
        for (Instruction& instruction : block.code) edit(instruction);
      }
    }
  }

  struct EntryPoint {
    spv::ExecutionModel model = spv::ExecutionModelGLCompute;
    Id function = 0;
    std::string name;
    Words interface;
  };

  std::string name;  ///< For messages.
  std::uint32_t version = 0;
  std::uint32_t generator = 0;
  std::set<std::uint32_t> capabilities;
  std::set<std::string> extensions;
  std::map<Id, std::string> imports;
  Words memory_model;
  std::vector<EntryPoint> entry_points;
  std::vector<Instruction> modes;
  std::map<Id, std::string> strings;
  /// Facts about the source that SPIR-V has no instruction for. They travel as source extensions.
  std::vector<std::string> notes;
  std::map<std::pair<Id, std::uint32_t>, std::string> names;
  std::map<Id, std::vector<Decoration>> decorations;
  std::vector<Function> functions;
  /// What Builder::opaque_one() reads in the pass that is running, or 0.
  Id witness = 0;

 private:
  friend class Parser;
  void insert(Instruction global);

  Id bound_ = 1;
  std::deque<Instruction> globals_;
  std::unordered_map<Id, std::size_t> global_index_;
  std::unordered_map<Id, Id> types_;
  std::map<Words, Id> interned_;
};

inline constexpr std::uint32_t version_1_3 = 0x10300;
inline constexpr std::uint32_t version_1_4 = 0x10400;
inline constexpr std::uint32_t version_1_5 = 0x10500;
inline constexpr std::uint32_t version_1_6 = 0x10600;

inline constexpr std::string_view note_prefix = "crosskern.";
inline constexpr std::string_view printf_set = "NonSemantic.DebugPrintf";

inline bool is_access_chain(spv::Op op) {
  return op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain;
}
inline bool is_return(spv::Op op) { return op == spv::OpReturn || op == spv::OpReturnValue; }
inline bool is_array(spv::Op op) { return op == spv::OpTypeArray || op == spv::OpTypeRuntimeArray; }
inline bool is_subgroup_operation(spv::Op op) {
  return (op >= spv::OpGroupNonUniformElect && op <= spv::OpGroupNonUniformQuadSwap) ||
         (op >= spv::OpSubgroupBallotKHR && op <= spv::OpSubgroupReadInvocationKHR);
}
inline bool is_atomic(spv::Op op) {
  return (op >= spv::OpAtomicLoad && op <= spv::OpAtomicXor) || op == spv::OpAtomicFAddEXT ||
         op == spv::OpAtomicFMinEXT || op == spv::OpAtomicFMaxEXT;
}

}  // namespace crosskern::spirv
