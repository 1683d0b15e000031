// Buffer addresses. One is a 64-bit number that chains add to, and each access finds its buffer.
#include "backend_reference/operations/access.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

using Kind = Finding::Kind;

// An address this far past a buffer is not reported as an index into it.
constexpr std::uint64_t farthest_overrun = std::uint64_t{1} << 30U;

// Its words are a stride and a bound, or 0, for each index, and then the fixed offset.
void add_indices(Machine& m, const Op& op) {
  for_each_number<1>(m, op, [&](Lane lane, const Cell& base) {
    Cell address{base.bits + op.words.back(), base.doubt};
    for (std::size_t k = 1; k < op.in.size(); ++k) {
      const Cell& given = m.rows(op.in[k])(0, lane);
      const auto index = static_cast<std::uint64_t>(op.in[k].number.with_sign(given.bits));
      const std::uint32_t bound = op.words[2 * k - 1];
      address.bits += index * op.words[2 * k - 2];
      address.doubt = join(address.doubt, given.doubt);
      if (bound == 0 || index < bound || is_undefined(address.doubt)) continue;
      address.doubt |=
          m.faults.undefined(op, lane, Kind::out_of_range, "index {} is outside an array of {}",
                             {{op.in[k].number, given.bits}, {u32, bound}});
    }
    return address;
  });
}

void resize(Machine& m, const Op& op) {
  for_each_number<1>(m, op, [&](Lane, const Cell& cell) {
    return Cell{cell.bits & op.result.number.mask(), cell.doubt};
  });
}

// Its word is the alignment that the numbers there need.
void find_buffer(Machine& m, const Op& op) {
  const auto& buffers = m.job.addressed;
  for_each_number<1>(m, op, [&](Lane lane, const Cell& address) {
    Cell pointer{.doubt = address.doubt, .origin = address.origin};
    const auto after = std::ranges::upper_bound(buffers, address.bits, {},
                                                [](const auto& each) { return each.first; });
    const std::uint64_t offset = after == buffers.begin() ? 0 : address.bits - after[-1].first;
    const bool is_near =
        after != buffers.begin() && offset < after[-1].second.size + farthest_overrun;
    if (is_near && address.bits % op.words[0] == 0) {
      const std::uint64_t object = m.objects[m.program.addressed].first +
                                   static_cast<std::uint64_t>(after - buffers.begin() - 1);
      pointer.bits = object << object_shift | offset;
    } else if (!is_undefined(address.doubt)) {
      pointer.doubt |=
          m.faults.undefined(op, lane, Kind::out_of_range,
                             is_near ? "the address {} is not a multiple of {}"
                                     : "there is no buffer at the address {}",
                             {{{Number::Kind::handle, 64}, address.bits}, {u32, op.words[0]}});
      pointer.terms = points_outside;
    }
    return pointer;
  });
}

// What the instruction promises, as far as a device can use that for one access.
std::uint32_t promised_alignment(const Instruction& in, const Layout& layout) {
  const std::size_t flags = in.op == spv::OpLoad ? 1 : 2;
  const bool states_one = (in.op == spv::OpLoad || in.op == spv::OpStore) &&
                          in.operands.size() > flags + 1 &&
                          (in[flags] & spv::MemoryAccessAlignedMask) != 0;
  const bool is_dense = layout.size == layout.cells * layout.number.bytes();
  return states_one && is_dense ? std::min(in[flags + 1], layout.size & -layout.size) : 1;
}

std::uint32_t alignment_of(const Layout& layout) {
  std::uint32_t widest = layout.parts.empty() ? layout.number.bytes() : 1;
  for (const Layout::Part& part : layout.parts)
    widest = std::max(widest, alignment_of(*part.layout));
  return widest;
}

void decode_chain(Decoder& d, const Instruction& in) {
  Pointer pointer = d.pointer(in[0]);
  std::vector<Value> operands{d.value(in[0])};
  std::vector<std::uint32_t> words;
  std::uint32_t offset = 0;
  std::span indices = std::span(in.operands).subspan(1);
  if (!spirv::is_access_chain(in.op)) {
    const auto stride = d.module.decoration(d.module.type_of(in[0]), spv::DecorationArrayStride);
    operands.push_back(d.value(in[1]));
    words = {stride.value_or(pointer.layout->size), 0};
    indices = indices.subspan(1);
  }
  for (const Id index : indices) {
    const Layout& layout = *pointer.layout;
    std::uint32_t part = 0;
    if (layout.shape == Layout::Shape::structure) {
      part = static_cast<std::uint32_t>(d.bits(index));
      offset += layout.parts.at(part).offset;
      pointer.name = d.module.name_of(layout.type, part);
      pointer.is_volatile =
          pointer.is_volatile ||
          d.module.decoration(layout.type, spv::DecorationVolatile, part).has_value();
    } else {
      operands.push_back(d.value(index));
      words.insert(words.end(), {layout.stride, layout.count});
    }
    pointer.layout = layout.parts[part].layout;
  }
  words.push_back(offset);
  Op& op = d.emit(in, add_indices, operands, Op::Role::whole);
  op.words = std::move(words);
  op.name = pointer.name;
  d.describe(in.result, std::move(pointer));
}

}  // namespace

Value reach(Decoder& d, const Instruction& in, Id pointer) {
  if (!d.is_address(pointer)) return d.value(pointer);
  const Pointer known = d.pointer(pointer);
  std::uint32_t& granule = d.program.variables[d.program.addressed].granule;
  granule = std::min(granule, known.layout->granule);
  Op& op = d.emit_into(in, find_buffer, d.reserve({.number = {Number::Kind::handle, 64}}),
                       {d.value(pointer)});
  op.words = {std::max(alignment_of(*known.layout), promised_alignment(in, *known.layout))};
  op.name = known.name;
  return op.result;
}

bool decode_address(Decoder& d, const Instruction& in) {
  switch (in.op) {
    case spv::OpConvertUToPtr:
    case spv::OpConvertPtrToU: d.emit(in, resize, d.operands(in), Op::Role::by_number); return true;
    case spv::OpAccessChain:
    case spv::OpInBoundsAccessChain:
    case spv::OpPtrAccessChain:
    case spv::OpInBoundsPtrAccessChain:
      if (d.is_address(in[0])) decode_chain(d, in);
      return d.is_address(in[0]);
    default: return false;
  }
}

}  // namespace crosskern::reference
