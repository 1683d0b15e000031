// Grows the tree of one random shader. Each family of constructs has a file.
//
// The shader is well defined by construction:
// - Divisors, shift counts and indices are brought into range where they are used.
// - Every loop has a counter that its body cannot write.
// - Operands whose order GLSL leaves open do not write what the others touch.
// - Between barriers, an invocation writes only its own elements, or adds to a tally.
// - What is not exact, or depends on subgroups, goes to buffers that only the reference judges.
#pragma once

#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "conformance/generate/image_shape.hpp"
#include "conformance/generate/random.hpp"
#include "conformance/generate/tree.hpp"

namespace crosskern::conformance::generate {

/// Gives a variable its present value back at the end of the scope.
template <class T>
class Restore {
 public:
  explicit Restore(T& variable) : variable_(variable), saved_(variable) {}
  Restore(T& variable, T value) : Restore(variable) { variable = std::move(value); }
  Restore(const Restore&) = delete;
  Restore& operator=(const Restore&) = delete;
  ~Restore() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

/// What one seed uses. Most leave out most of these, so that they run on most devices.
struct Features {
  std::vector<Number> numbers;  ///< Common ones are there more than once.
  bool matrices = false;
  bool specialization = false;
  bool barriers = false;
  bool atomics = false;
  bool wide_atomics = false;  ///< On floats and 64-bit integers.
  bool images = false;
  bool pictures = false;
  bool inexact = false;
  bool subgroups = false;
  bool clusters = false;
  bool scalar_layout = false;
  bool dot_products = false;
  bool optimize = false;
};

/// An operation on each component. In a pattern, `$0` is the first operand, `@0` its type and `#0`
/// the type of its components. `$T` and `$S` are those of the result, and `$W` its width less one.
struct Operation {
  const char* pattern;
  unsigned kinds;  ///< The Number::Kind bits that it applies to.
  /// A letter each: `T` has the result's type, `S` that or its component's, `b` is as many bools,
  /// `I` as many ints, and `n` one integer of any type or as many.
  std::string_view operands;
  Cell (*compute)(Number number, Cell a, Cell b, Cell c);
  /// For floats: how large the result can be if the operands are that large.
  Cell (*bound)(Cell a, Cell b, Cell c) = nullptr;
};

/// A shader's text with the operands of a pattern filled in.
std::string spell(std::string_view pattern, const Type& result,
                  const std::vector<Expression>& operands);

using Compute = std::function<Cells(const std::vector<Cells>& operands)>;

/// A node that evaluates its operands in order, and then computes its result from them.
Expression combine(const Type* type, std::string_view pattern, std::vector<Expression> operands,
                   Compute compute, Cell bound = stored_bound);
/// The same for each component. A scalar operand serves all of them.
Expression componentwise(const Type* type, std::string_view pattern,
                         std::vector<Expression> operands,
                         const std::function<Cell(Cell, Cell, Cell)>& compute,
                         Cell bound = stored_bound);
Expression value_of(Place place);
Statement assign(Place target, Expression value);

class Generator {
 public:
  explicit Generator(std::uint64_t seed);
  std::string write_case();

 private:
  using Maybe = std::optional<Expression>;
  using Wanted = std::function<bool(const Type&)>;
  enum class Access : std::uint8_t { read, write, atomic };

  struct Function {
    enum Direction : std::uint8_t { in, out, inout };

    std::string name;
    const Type* result = nullptr;  ///< Null for void.
    std::vector<std::pair<Direction, Place>> parameters;
    Statement body;
    Effects effects;
    unsigned size = 0;
    unsigned work = 0;
    bool is_called = false;
  };

  /// A number that all invocations change with one kind of atomic, so that their order is no
  /// matter.
  struct Tally {
    Place place;
    unsigned operation = 0;
  };

  struct Image {
    std::string name;
    Variable texels;
    Number stored;
    unsigned channels = 4;
    ImageShape shape;
    bool is_sampled = false;
  };

  struct Picture {
    std::string text;  ///< A sampler with its texture.
    ImageShape shape;
    bool compares = false;
  };

  /// A buffer or image of the case.
  struct Resource {
    std::string in_shader;
    std::string name;
    std::string declaration;  ///< Its TOML table.
    /// The keys of its expectation, after the dispatch. Null if it needs none.
    std::function<std::string(Machine&)> expectation;
    std::vector<std::string> view;  ///< An image's other entries in `bind`, as `name = value`.
  };

  /// Where a statement stands.
  struct Context {
    bool may_break = false;
    bool may_continue = false;
    bool may_return = false;
    const Type* result = nullptr;
    bool is_main = false;
    unsigned repeats = 1;  ///< The most times that the loops around it run it.
  };

  // generate.cpp
  void choose_features();
  void spend(unsigned nodes);
  std::string fresh_name(std::string_view stem);
  [[nodiscard]] bool has(Number number) const;
  [[nodiscard]] unsigned invocations() const { return group_size_ * groups_; }

  // places.cpp
  Number any_number(unsigned kinds = Number::sint | Number::uint | Number::real);
  const Type* any_plain_type();
  const Type* any_matrix_type();
  const Type* any_type();
  Cells random_cells(const Type& type);
  Place new_variable(const Type* type, std::string name, Place::Kind kind, bool is_private = true);
  Place part_of(Place whole, unsigned part);
  Place element_of(Place array, Expression index);
  Expression index_below(unsigned limit, unsigned depth);
  Place swizzled(Place vector, unsigned count, Access access);
  std::optional<Place> find_place(const Wanted& wanted, Access access, unsigned depth);

  // expressions.cpp
  /// Runs `make`, and bars what conflicts with its effects until `barred_` is restored.
  template <class Make>
  auto unordered(const Make& make) {
    const Effects before = std::exchange(seen_, {});
    auto made = make();
    barred_.add(seen_);
    seen_.add(before);
    return made;
  }
  Expression expression(const Type* type, unsigned depth);
  Expression storable(const Type* type, unsigned depth);
  Expression pure(const Type* type, unsigned depth);
  std::vector<Expression> operands(const std::vector<const Type*>& types, unsigned depth);
  Expression literal(const Type* type);
  Expression leaf(const Type* type, unsigned depth);
  Expression built_in_input();
  Expression convert(Expression from, Number to);
  Expression constructor(const Type* type, unsigned depth);
  Expression choice(const Type* type, unsigned depth);
  Maybe extraction(const Type* type, unsigned depth);
  Maybe side_effect(const Wanted& wanted, unsigned depth);

  // operations.cpp
  const Type* operand_type(char letter, const Type* result);
  Expression operation(const Type* type, unsigned depth);
  Expression condition(const Type* type, unsigned depth);
  Expression compound_assignment(Place target, unsigned depth);

  // bits.cpp
  Maybe bit_function(const Type* type, unsigned depth);
  Maybe repacking(const Type* type, unsigned depth);
  Maybe dot_product(const Type* type, unsigned depth);
  std::optional<Statement> extended_arithmetic();

  // floats.cpp
  Expression bounded(Expression value, Cell limit);
  Maybe linear_algebra(const Type* type, unsigned depth);
  std::string inexact_text(const Type* type, unsigned depth);
  Statement inexact_statement();
  std::string leave_to_reference(const Type& type, const std::string& value, bool is_of_subgroup);

  // calls.cpp
  void add_function();
  Maybe call(Function& function, unsigned depth);
  Maybe any_call(const Type* result, unsigned depth);
  Statement note(Expression value);
  void declare_note(const Type& type);

  // statements.cpp
  Statement statement(unsigned depth);
  Statement statements(unsigned count, unsigned depth);
  Statement block(unsigned depth);
  Statement declare(const Type* type, Expression value, Place::Kind kind = Place::writable);
  Statement branch(unsigned depth);
  Statement switch_statement(unsigned depth);
  Statement loop(unsigned depth);
  Statement array_moves();
  std::optional<Statement> jump();
  Statement return_statement();

  // atomics.cpp
  Maybe own_atomic(const Type* type, unsigned depth);
  Tally new_tally(Place place);
  Statement add_to_tally();

  // group.cpp
  GroupStatement group_statements(unsigned count, unsigned depth);
  GroupStatement exchange();
  GroupStatement shared_tally();
  GroupStatement uniform_flow(unsigned depth);
  GroupStatement main_function();

  // subgroups.cpp
  void enable_subgroups(const char* family, const Type& type);
  Statement subgroup_identity();
  std::string subgroup_operation(const Place& operand, bool is_divergent);
  Statement subgroup_results();

  // images.cpp
  void add_images();
  Expression coordinates(const Image& image, unsigned level, unsigned depth);
  Expression texel_of(const Image& image, unsigned depth);
  Expression image_size(const Image& image, unsigned count, unsigned depth);
  Expression image_read(unsigned channels, unsigned depth);
  Statement image_write();

  // pictures.cpp
  void add_picture();
  std::string picture_read();
  Statement picture_statement();

  // resources.cpp
  void add_structs();
  void add_constants();
  void add_globals();
  std::string add_address(const std::string& block, const std::string& buffer);
  std::vector<Place> add_block(std::string_view storage, const std::vector<const Type*>& members,
                               bool is_written);
  void add_blocks();
  void add_push_constants();
  Expression global_id();
  Expression local_id();

  std::uint64_t seed_;
  Random random_;
  Random addressing_{~seed_};  ///< Decides only how blocks are reached.
  bool has_addresses_ = addressing_.percent(10);
  Types types_;
  Features features_;
  unsigned group_size_ = 1;
  unsigned groups_ = 1;
  std::string group_layout_;
  std::vector<const Type*> favourites_;  ///< Variables share these types, so that they can meet.

  unsigned names_ = 0;
  unsigned bindings_ = 0;
  Machine machine_;
  std::vector<Cells> first_privates_;  ///< What each invocation starts with.
  std::vector<Place> scope_;
  std::size_t globals_ = 0;  ///< How many of `scope_` every function sees.
  Place hash_;               ///< What `note()` adds to.
  Place result_;             ///< Where the invocation stores the hash.
  std::vector<Function> functions_;
  std::vector<Tally> tallies_;
  Image read_image_;
  Image written_image_;
  std::vector<Picture> pictures_;
  std::vector<Resource> resources_;
  unsigned inexact_results_ = 0;   ///< For each invocation.
  unsigned subgroup_results_ = 0;  ///< The same.

  std::set<std::string> extensions_;
  std::string declarations_;
  std::string helpers_;
  std::set<std::string> declared_helpers_;
  std::string function_text_;
  std::vector<Statement> initializers_;  ///< Of global variables. Their text is in `declarations_`.
  std::vector<Statement> prologue_;
  std::vector<std::string> constants_;  ///< As `name = value`, like the next.
  std::vector<std::string> params_;

  Context context_;
  Place::Kind readable_ = Place::memory;  ///< The last kind that an expression may read.
  bool must_fold_ = false;  ///< glslang folds few built-in functions, so `const` needs the others.
  Effects seen_;
  Effects barred_;     ///< Those of the operands beside this one.
  unsigned size_ = 0;  ///< Nodes so far, with calls inlined, which is what a driver's time follows.
  unsigned size_limit_ = 0;
  unsigned work_ = 0;  ///< The most nodes that an invocation has evaluated so far.
};

}  // namespace crosskern::conformance::generate
