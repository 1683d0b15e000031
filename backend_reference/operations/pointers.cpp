// Access chains, loads and stores.
#include "backend_reference/operations/access.hpp"
#include "backend_reference/program/decoder.hpp"
#include "spirv/layout.hpp"

namespace crosskern::reference {
namespace {

using Role = Op::Role;

// The words of a chain are three for each index that is not folded, and then one more offset.
struct Link {
  std::uint32_t offset;  ///< To add before it.
  std::uint32_t stride;
  std::uint32_t count;  ///< Or one of these:
};
constexpr std::uint32_t unsized = 0;
constexpr std::uint32_t of_resources = ~0U;
constexpr std::uint32_t of_pointer = ~1U;  ///< It moves the pointer itself, either way.

// A pointer may leave its object and come back, so an offset wraps around within its own bits.
void advance(Cell& pointer, std::uint64_t by) {
  pointer.bits = (pointer.bits & ~offset_mask) | ((pointer.bits + by) & offset_mask);
}

// Returns the bound if the index is not within it.
std::optional<std::uint64_t> take_index(Machine& m, const Link& link, std::uint64_t index,
                                        Cell& pointer) {
  const Object& object = m.object(pointer);
  // What is read from a resource that is not bound goes unused.
  if (object.kind == Variable::Kind::resource && object.count == 0 &&
      object.descriptor.memory == nullptr)
    return std::nullopt;
  if (link.count == of_resources) {
    if (index >= object.count) return object.count;
    pointer.bits = (object.first + index) << object_shift;
    return std::nullopt;
  }
  if (link.count == unsized) {
    // An element that only begins in range is judged by the bytes that are used.
    const std::uint64_t size = object.descriptor.size;
    const std::uint64_t room = size - std::min(pointer.bits & offset_mask, size);
    if (index >= room || index * link.stride >= room) return room / link.stride;
  } else if (link.count != of_pointer && index >= link.count) {
    return link.count;
  }
  advance(pointer, index * link.stride);
  return std::nullopt;
}

void follow(Machine& m, const Op& op, Lane lane, const Link& link, Number number, const Cell& given,
            Cell& pointer) {
  advance(pointer, link.offset);
  if (pointer.terms == points_outside) return;
  pointer.doubt = join(pointer.doubt, given.doubt);
  const std::int64_t index = number.with_sign(given.bits);
  const auto bound = take_index(m, link, static_cast<std::uint64_t>(index), pointer);
  if (!bound || is_undefined(pointer.doubt)) return;  // An undefined index is the fault to report.
  const bool is_signed = number.kind == Number::Kind::integer;
  pointer.doubt |=
      m.faults.outside(op, lane, is_signed ? index : static_cast<std::int64_t>(given.bits),
                       static_cast<std::int64_t>(*bound));
  pointer.terms = points_outside;
}

void chain(Machine& m, const Op& op) {
  const Rows out = m.rows(op.result);
  const Rows base = m.rows(op.in[0]);
  for (const Lane lane : m.active) out(0, lane) = base(0, lane);
  for (std::size_t k = 1; k < op.in.size(); ++k) {
    const Link link{op.words[3 * k - 3], op.words[3 * k - 2], op.words[3 * k - 1]};
    const Rows index = m.rows(op.in[k]);
    for (const Lane lane : m.active)
      follow(m, op, lane, link, op.in[k].number, index(0, lane), out(0, lane));
  }
  if (op.words.back() == 0) return;
  for (const Lane lane : m.active) advance(out(0, lane), op.words.back());
}

void choose_member(Decoder& d, Pointer& pointer, std::uint32_t index) {
  const Layout& block = *pointer.layout;
  const Layout::Part& member = block.parts.at(index);
  pointer.is_volatile = pointer.is_volatile ||
                        d.module.decoration(block.type, spv::DecorationVolatile, index).has_value();
  if (!std::exchange(pointer.is_block, false)) return;
  if (std::string name = d.module.name_of(block.type, index); !name.empty()) pointer.name = name;
  pointer.root.begin = member.offset;
  if (member.layout->size != 0) pointer.root.end = member.offset + member.layout->size;
}

void decode_chain(Decoder& d, const Instruction& in) {
  Pointer pointer = d.pointer(in[0]);
  std::vector<Value> operands{d.value(in[0])};
  std::vector<std::uint32_t> words;
  std::uint32_t offset = 0;
  const auto link = [&](Id index, std::uint32_t stride, std::uint32_t count) {
    operands.push_back(d.value(index));
    words.insert(words.end(), {std::exchange(offset, 0), stride, count});
  };
  std::size_t first = 1;
  if (!spirv::is_access_chain(in.op)) {
    const auto stride = d.module.decoration(d.module.type_of(in[0]), spv::DecorationArrayStride);
    const bool is_packed =
        d.module.storage(in[0]) == spv::StorageClassWorkgroup &&
        !d.module.capabilities.contains(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR);
    link(in[first++], std::max(is_packed || !stride ? pointer.layout->size : *stride, 1U),
         of_pointer);
    pointer.root = {pointer.root.variable, pointer.root.parameter};
  }
  for (const Id index : std::span(in.operands).subspan(first)) {
    const Layout& layout = *pointer.layout;
    std::uint32_t part = 0;
    if (layout.shape == Layout::Shape::structure) {
      part = static_cast<std::uint32_t>(d.bits(index));
      choose_member(d, pointer, part);
      offset += layout.parts[part].offset;
    } else if (std::exchange(pointer.is_resource_array, false)) {
      link(index, 0, of_resources);
    } else if (d.value(index).is_constant && d.bits(index) < layout.count) {
      offset += static_cast<std::uint32_t>(d.bits(index)) * layout.stride;
    } else {
      link(index, std::max(layout.stride, 1U), layout.count);
    }
    pointer.is_matrix_element = layout.rows != 0;
    pointer.layout = layout.parts[part].layout;
  }
  if (operands.size() == 1 && operands[0].is_constant) {
    d.define(in.result, {{d.bits(in[0]) + offset}}, operands[0].number);
  } else {
    words.push_back(offset);
    Op& op = d.emit(in, chain, operands, Role::whole);
    op.words = std::move(words);
    op.name = pointer.name;
  }
  d.describe(in.result, std::move(pointer));
}

void add_leaves(const Layout& layout, std::uint32_t offset, std::vector<Layout::Leaf>& leaves) {
  if (layout.shape == Layout::Shape::number) {
    for (std::uint32_t i = 0; i < layout.cells; ++i) leaves.push_back({offset + i, layout.number});
  } else if (layout.shape == Layout::Shape::list) {
    for (std::uint32_t i = 0; i < layout.count; ++i)
      add_leaves(*layout.parts[0].layout, offset + i * layout.stride, leaves);
  } else {
    for (const Layout::Part& part : layout.parts)
      add_leaves(*part.layout, offset + part.offset, leaves);
  }
}

void load(Machine& m, const Op& op) {
  const Rows out = m.rows(op.result);
  const Rows pointers = m.rows(op.in[0]);
  for (const Lane lane : m.active) {
    Access access(m, op, lane, pointers(0, lane), op.words[0], false);
    for (std::uint32_t i = 0; i < op.result.count; ++i)
      out(i, lane) = access.load(op.leaves[i].offset, op.leaves[i].number);
    if (op.is_volatile) acquire(m, access, op.result);
  }
}

void store(Machine& m, const Op& op) {
  const Rows pointers = m.rows(op.in[0]);
  const Rows values = m.rows(op.in[1]);
  for (const Lane lane : m.active) {
    Access access(m, op, lane, pointers(0, lane), op.words[0], true);
    for (std::uint32_t i = 0; i < op.in[1].count; ++i)
      access.store(i, op.leaves[i].offset, op.leaves[i].number, values(i, lane));
    if (op.is_volatile) release(m, access, op.leaves);
  }
}

void load_local(Machine& m, const Op& op) {
  for_each_number<1>(m, op, [&](Lane, Cell cell) {
    if (is_never_set(cell.doubt)) cell.doubt = Faults::unset(op, cell.doubt);
    return cell;
  });
}

// An image or a sampler is the pointer to its object.
void load_handle(Machine& m, const Op& op) {
  for_each_number<1>(m, op, [&](Lane lane, Cell pointer) {
    if (pointer.terms == points_outside) {
      m.faults.access_outside(op, lane, pointer.doubt, "use of", true);
      pointer.terms = 0;
    }
    return pointer;
  });
}

void array_length(Machine& m, const Op& op) {
  for_each_number<1>(m, op, [&](Lane, const Cell& pointer) {
    const std::uint64_t size = m.object(pointer).descriptor.size;
    const std::uint64_t room = size - std::min<std::uint64_t>(size, op.words[0]);
    // Drivers round a last element that is cut short either way.
    return Cell{room / op.words[1], pointer.doubt | (room % op.words[1] != 0 ? by_range : 0)};
  });
}

void difference(Machine& m, const Op& op) {
  for_each_number<2>(m, op, [&](Lane, const Cell& a, const Cell& b) {
    const std::int64_t elements = Number{{}, object_shift}.with_sign(a.bits - b.bits) / op.words[0];
    return Cell{static_cast<std::uint64_t>(elements) & op.result.number.mask(),
                join(a.doubt, b.doubt)};
  });
}

// The Cells of a local variable that a constant pointer leads to.
std::optional<Value> local_cells(Decoder& d, Id id) {
  if (!d.value(id).is_constant || d.is_address(id)) return std::nullopt;
  const Variable& variable = d.program.variables.at(d.bits(id) >> object_shift);
  if (variable.kind != Variable::Kind::local) return std::nullopt;
  const Layout& layout = *d.pointer(id).layout;
  Value cells =
      variable.cells.part(static_cast<std::uint32_t>(d.bits(id) & offset_mask), layout.cells);
  cells.number = layout.number;
  return cells;
}

void describe_access(Decoder& d, Op& op, Id id) {
  const Pointer pointer = d.pointer(id);
  op.name = pointer.name;
  op.words = {pointer.layout->size};
  if (op.run != load_local) add_leaves(*pointer.layout, 0, op.leaves);
  const spv::StorageClass storage = d.module.storage(id);
  if (spirv::is_local(storage) || storage == spv::StorageClassInput) return;
  op.cost = static_cast<std::uint32_t>(op.leaves.size()) * (op.run == store ? 12 : 3);
  // Shaders without atomics on plain variables use volatile ones as flags.
  op.is_volatile = op.meets_others = pointer.is_volatile;
  if (pointer.is_volatile && storage != spv::StorageClassWorkgroup)
    d.program.has_device_atomics = d.program.groups_talk = true;
}

void emit_load(Decoder& d, const Instruction& in, Id pointer, std::optional<Value> into) {
  const auto cells = local_cells(d, pointer);
  const std::vector operands{cells ? *cells : reach(d, in, pointer)};
  const Op::Handler run = cells ? load_local : load;
  describe_access(
      d, into ? d.emit_into(in, run, *into, operands) : d.emit(in, run, operands, Role::other),
      pointer);
}

}  // namespace

void emit_store(Decoder& d, const Instruction& in, Id pointer, Value value) {
  if (d.pointer(pointer).is_matrix_element) value = emit_matrix_element(d, in, value);
  const auto cells = local_cells(d, pointer);
  Op& op = cells ? d.emit_into(in, concatenate, *cells, {value})
                 : d.emit_into(in, store, {}, {reach(d, in, pointer), value});
  describe_access(d, op, pointer);
  if (cells) {
    op.role = Role::assignment;
  } else {
    op.targets = {d.pointer(pointer).root};
    op.cost = std::max(op.cost, value.count);
  }
}

bool decode_pointer(Decoder& d, const Instruction& in) {
  switch (in.op) {
    case spv::OpAccessChain:
    case spv::OpInBoundsAccessChain:
    case spv::OpPtrAccessChain:
    case spv::OpInBoundsPtrAccessChain: decode_chain(d, in); break;
    case spv::OpLoad:
      if (d.module.storage(in[0]) == spv::StorageClassUniformConstant) {
        if (d.pointer(in[0]).is_resource_array) d.refuse(in, "a copy of an array of resources");
        d.emit(in, load_handle, {d.value(in[0])}, Role::other).name = d.pointer(in[0]).name;
        d.describe(in.result, d.pointer(in[0]));
      } else {
        emit_load(d, in, in[0], std::nullopt);
        if (d.pointer(in[0]).is_matrix_element) mark_matrix_element(d, in);
      }
      break;
    case spv::OpStore: emit_store(d, in, in[0], d.value(in[1])); break;
    case spv::OpCopyMemory: {
      const Value copy = d.reserve(*d.pointer(in[1]).layout);
      emit_load(d, in, in[1], copy);
      emit_store(d, in, in[0], copy);
      break;
    }
    case spv::OpArrayLength: {
      const Layout::Part& array = d.pointer(in[0]).layout->parts.at(in[1]);
      d.emit(in, array_length, {d.value(in[0])}, Role::whole).words = {
          array.offset, std::max(array.layout->stride, 1U)};
      break;
    }
    case spv::OpPtrDiff: {
      const auto stride = d.module.decoration(d.module.type_of(in[0]), spv::DecorationArrayStride);
      d.emit(in, difference, d.operands(in), Role::whole).words = {
          std::max(stride.value_or(d.pointer(in[0]).layout->size), 1U)};
      break;
    }
    default: return false;
  }
  return true;
}

}  // namespace crosskern::reference
