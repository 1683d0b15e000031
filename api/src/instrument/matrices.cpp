// Symptom: robust access does not cover cooperative matrices, so a load or store near a buffer's
// end reaches the memory behind it.
//
// Such an instruction now runs only if the whole matrix lies inside its binding. Its pointer and
// stride are the same for all invocations that share the matrix, so they all take the same branch.
#include "instrument/passes.hpp"
#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/newer.hpp"
#include "spirv/values.hpp"
#include "support/blocks.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
namespace newer = spirv::newer;

// The bytes between a place in a buffer and the buffer's end. No step on the way can overflow
// unnoticed, since each is first compared with a quotient.
class Room {
 public:
  Room(Module& module, Builder& b, Id bytes)
      : module_(module), b_(b), uint_(module.uint_type()), bytes_(bytes) {}

  /// Moves on by `count` steps of `size` bytes.
  void take(Id count, std::uint64_t size) {
    const Id step = module_.uint_constant(static_cast<std::uint32_t>(size));
    Id most = b_.op(spv::OpUDiv, uint_, {bytes_, step});
    const std::uint32_t width = module_[module_.type_of(count)][0];
    if (width == 64) most = b_.op(spv::OpUConvert, module_.integers_like(uint_, 64, false), {most});
    const Id narrow = width == 32 ? count : b_.op(spv::OpSConvert, uint_, {count});
    const Id flag = module_.bool_type();
    const Id fits = b_.op(spv::OpULessThanEqual, flag, {width == 64 ? count : narrow, most});
    suffices_ = suffices_ == 0 ? fits : b_.op(spv::OpLogicalAnd, flag, {suffices_, fits});
    bytes_ = b_.op(spv::OpISub, uint_, {bytes_, b_.op(spv::OpIMul, uint_, {narrow, step})});
  }
  void take(std::uint64_t size) {
    take(module_.uint_constant(static_cast<std::uint32_t>(size)), 1);
  }

  /// Whether every step has stayed inside.
  [[nodiscard]] Id suffices() const { return suffices_; }

 private:
  Module& module_;
  Builder& b_;
  Id uint_;
  Id bytes_;
  Id suffices_ = 0;
};

// A binding is at least as large as its block's sized part.
Id binding_size(Module& module, Builder& b, Id block, const Member& layout) {
  const Member* array = support::unsized_array(layout);
  if (array == nullptr) return module.uint_constant(static_cast<std::uint32_t>(layout.size));
  const Id uint = module.uint_type();
  const Id length = b.op(spv::OpArrayLength, uint,
                         {block, static_cast<std::uint32_t>(layout.members.size() - 1)});
  const Id bytes = b.op(spv::OpIMul, uint, {length, module.uint_constant(array->stride)});
  return b.op(spv::OpIAdd, uint, {bytes, module.uint_constant(array->offset)});
}

Room room_behind(Module& module, Builder& b, const spirv::Values::Path& path) {
  Id block = path.root;
  std::span<const Id> indices = path.indices;
  if (const Instruction type = module[module.pointee(block)]; spirv::is_array(type.op)) {
    block = b.op(spv::OpAccessChain, module.pointer_type(module.storage(block), type[0]),
                 {block, indices[0]});
    if (module.decoration(indices[0], spv::DecorationNonUniform))
      module.decorate(block, spv::DecorationNonUniform);
    indices = indices.subspan(1);
  }
  const Member layout = spirv::describe_type(module, module.pointee(block));
  Room room(module, b, binding_size(module, b, block, layout));
  const Member* member = &layout;
  for (const Id index : indices) {
    if (member->shape == Member::Shape::structure) {
      member = &member->members[static_cast<std::size_t>(*module.integer(index))];
      room.take(member->offset);
    } else {
      room.take(index, member->stride);
      member = member->members.data();
    }
  }
  return room;
}

// The stride counts numbers or vectors of the pointer's type, whatever the matrix holds.
Id is_inside(Module& module, Builder& b, const Instruction& in, const spirv::Values::Path& path) {
  const bool loads = in.op == newer::op_matrix_load;
  const Instruction matrix = module[loads ? in.type : module.type_of(in[1])];
  const std::size_t order_at = loads ? 1 : 2;
  const bool row_major = module.integer(in[order_at]) == 0;
  const auto side = [&](bool rows) {
    return static_cast<std::uint64_t>(*module.integer(matrix[rows ? 2 : 3]));
  };
  const std::uint64_t lines = side(row_major);
  Room room = room_behind(module, b, path);
  room.take(side(!row_major) * spirv::describe_type(module, matrix[0]).size);
  if (lines > 1) {
    room.take(in[order_at + 1],
              (lines - 1) * spirv::describe_type(module, module.pointee(in[0])).size);
  }
  return room.suffices();
}

}  // namespace

void guard_matrices(Module& module) {
  const auto by_tensor = [](const Instruction& in) {
    return in.op == newer::op_matrix_load_tensor || in.op == newer::op_matrix_store_tensor;
  };
  const auto wanted = [&](const Instruction& in) {
    return (in.op == newer::op_matrix_load || in.op == newer::op_matrix_store || by_tensor(in)) &&
           spirv::is_laid_out(module.storage(in[0]));
  };
  const spirv::Values values(module);
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const spirv::Values::Path path = values.path(in[0]);
    if (by_tensor(in) || module.find(path.root) == nullptr) {
      support::fail(Errc::unsupported,
                    "{}: crosskern cannot keep a matrix inside its buffer through {}, and neither "
                    "can this device; it runs with `robust` off",
                    module.locate(in.place),
                    by_tensor(in) ? "a tensor layout" : "a variable pointer");
    }
    b.when(
        is_inside(module, b, in, path), [&] { return b.op(in.op, in.type, in.operands); },
        in.result);
  });
}

}  // namespace crosskern::detail
