// Reads, writes and queries of images and texel buffers.
//
// Both APIs drop a write outside an image, and give zero for a read, so neither changes an output.
#include "backend_reference/operations/images.hpp"

#include "backend_reference/operations/access.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

using Kind = Finding::Kind;

std::uint64_t offset_of(const Descriptor& image, const Level& level, Position position) {
  const std::int64_t index =
      (position[2] * level.sides[1] + position[1]) * level.sides[0] + position[0];
  return level.offset + static_cast<std::uint64_t>(index) * describe(image.format).size;
}

/// The texel that an operation's first two operands name, with any offset added.
struct Spot {
  Spot(Machine& m, const Op& op, Lane lane, std::string_view action, const Value* offset = nullptr)
      : pointer(m.rows(op.in[0])(0, lane)) {
    const Descriptor& image = m.object(pointer).descriptor;
    const Cell chosen = offset != nullptr ? m.rows(op.in[3])(0, lane) : Cell{};
    level = level_of(image, chosen.bits);
    pointer.doubt = join(pointer.doubt, chosen.doubt) | (level.sides[0] == 0 ? by_range : 0);
    const Position& sides = level.sides;
    const std::uint32_t dimensions = op.words[1];
    for (std::uint32_t axis = 0; axis < dimensions; ++axis) {
      for (const Value* part : {&op.in[1], offset}) {
        if (part == nullptr || (part == offset && axis == op.words[0])) continue;
        const Cell& cell = m.rows(*part)(axis, lane);
        position[axis] += part->number.with_sign(cell.bits);
        pointer.doubt = join(pointer.doubt, cell.doubt);
        if (cell.origin != 0) pointer.origin = cell.origin;
      }
      is_inside = is_inside && position[axis] >= 0 && position[axis] < sides[axis];
    }
    if (is_undefined(pointer.doubt))
      m.faults.use(op, lane, pointer.doubt, "is used as a coordinate");
    pointer.doubt = as_undecided(pointer.doubt) | (image.memory == nullptr ? by_range : 0);
    if (is_inside || image.memory == nullptr) return;
    m.faults.access_outside(op, lane,
                            offset != nullptr ? Kind::out_of_range_fetch : Kind::out_of_range,
                            action, true, {position.begin(), position.begin() + dimensions},
                            {sides.begin(), sides.begin() + dimensions});
  }

  Cell pointer;
  Level level;
  Position position{};
  bool is_inside = true;
};

// A fetch also has an offset and a level as operands.
void read(Machine& m, const Op& op) {
  const bool is_fetch = op.in.size() > 2;
  for (const Lane lane : m.active) {
    const Spot spot(m, op, lane, is_fetch ? "fetch from" : "read of",
                    is_fetch ? &op.in[2] : nullptr);
    Texel texel{};
    if (spot.is_inside) {
      texel = read_texel(m, op, lane, spot.pointer, spot.level, spot.position);
    } else {
      texel[3].doubt = by_range;  // Alpha may be 0 or 1.
    }
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      Cell cell = as_result(m, op, texel[i]);
      cell.doubt |= spot.pointer.doubt;
      m.rows(op.result)(i, lane) = cell;
    }
  }
}

Cell as_channel(Machine& m, Number number, const Cell& cell) {
  if (number.width == 32) return cell;
  if (number.is_real())
    return convert(Real(cell, m.program.rules_for(number)), m.program.rules_for(f32)).cell();
  const bool is_signed = number.kind == Number::Kind::integer;
  return {(is_signed ? static_cast<std::uint64_t>(number.with_sign(cell.bits)) : cell.bits) &
              u32.mask(),
          cell.doubt};
}

void write(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    Spot spot(m, op, lane, "write to");
    const Object& object = m.object(spot.pointer);
    if (!spot.is_inside) {
      if (spot.pointer.doubt != 0) m.open(object, {}, lane, spot.pointer.doubt, 4);
      continue;
    }
    Texel channels{};
    for (std::uint32_t i = 0; i < op.in[2].count; ++i)
      channels.at(i) = as_channel(m, op.in[2].number, m.rows(op.in[2])(i, lane));
    const FormatInfo& format = describe(object.descriptor.format);
    const Number number = number_of(format.stored);
    Texel stored = encode_texel(object.descriptor.format, channels);
    spot.pointer.bits += offset_of(object.descriptor, spot.level, spot.position);
    Access access(m, op, lane, spot.pointer, format.size, true);
    for (std::uint32_t i = 0; i < format.channels; ++i) {
      if (m.job.finds_non_finite && number == f16 && std::isinf(from_half(stored[i].bits)) &&
          std::isfinite(to_double(channels[i].bits, f32)) && !is_undefined(stored[i].doubt)) {
        stored[i].doubt |=
            m.faults.undefined(op, lane, Kind::non_finite, "{} becomes infinite in a 16-bit texel",
                               {{f32, channels[i].bits}});
      }
      access.store(i, std::uint64_t{i} * number.bytes(), number, stored[i]);
    }
  }
}

void point_to_texel(Machine& m, const Op& op) {
  for_each_number<0>(m, op, [&](Lane lane) {
    Spot spot(m, op, lane, "atomic on");
    const Descriptor& image = m.object(spot.pointer).descriptor;
    spot.pointer.bits += spot.is_inside ? offset_of(image, spot.level, spot.position) : image.size;
    return spot.pointer;
  });
}

void query(Machine& m, const Op& op) {
  for (const Lane lane : m.active) {
    const Cell& image = m.rows(op.in[0])(0, lane);
    const Descriptor& descriptor = m.object(image).descriptor;
    const Cell chosen = op.in.size() > 1 ? m.rows(op.in[1])(0, lane) : Cell{};
    const Level level = level_of(descriptor, chosen.bits);
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      Cell cell{static_cast<std::uint64_t>(level.sides.at(i)), join(image.doubt, chosen.doubt)};
      if (op.words[2] != 0 && i == 2) cell.bits /= support::cube_faces;
      if (op.source->op == spv::OpImageQueryLevels) cell.bits = descriptor.levels.size();
      if (op.source->op == spv::OpImageQuerySamples) cell.bits = 1;
      if (op.source->op == spv::OpImageQueryLod) cell = {0, by_range};
      if (level.sides[0] == 0) cell.doubt |= by_range;
      // What the optimizer has removed is not bound. Code may still divide by its sizes.
      if (descriptor.memory == nullptr) cell.bits = 1;
      m.rows(op.result)(i, lane) = cell;
    }
  }
}

// The words of an operation on an image. See images.hpp.
std::vector<std::uint32_t> dimensions_of(Decoder& d, const Instruction& in) {
  const Instruction* type = &d.module[d.module.type_of(in[0])];
  if (type->op == spv::OpTypePointer) type = &d.module[(*type)[1]];
  if (type->op == spv::OpTypeSampledImage) type = &d.module[(*type)[0]];
  const std::uint32_t dim = (*type)[1];
  const std::uint32_t is_array = (*type)[3];
  if ((dim > spv::DimCube && dim != spv::DimBuffer) || (*type)[4] != 0)
    d.refuse(in, "this kind of image");
  if (dim == spv::DimCube) return {2, 3, 1, is_array};
  const std::uint32_t dimensions = dim == spv::DimBuffer ? 1 : dim + 1;
  return {dimensions, dimensions + is_array, 0, is_array};
}

struct Extras {
  Value offsets;
  Value level;
  std::vector<Value> gradients;
};

// The optional operands follow their mask, in the order of its bits.
Extras extras_of(Decoder& d, const Instruction& in, std::size_t mask_at) {
  const Value zero = d.constant({{}}, i32);
  Extras extras{zero, zero};
  if (in.operands.size() <= mask_at) return extras;
  std::size_t at = mask_at + 1;
  for (std::uint32_t bit = spv::ImageOperandsBiasMask; bit <= spv::ImageOperandsConstOffsetsMask;
       bit *= 2) {
    if ((in[mask_at] & bit) == 0) continue;
    if (bit == spv::ImageOperandsLodMask) extras.level = d.value(in[at]);
    if (bit == spv::ImageOperandsGradMask)
      extras.gradients = {d.value(in[at]), d.value(in[at + 1])};
    if (bit >= spv::ImageOperandsConstOffsetMask) extras.offsets = d.value(in[at]);
    at += bit == spv::ImageOperandsGradMask ? 2 : 1;
  }
  return extras;
}

}  // namespace

std::vector<Level> levels_of(const support::ImageShape& shape, const support::ImageView& view) {
  std::vector<Level> levels;
  for (std::uint32_t i = 0; i < view.levels; ++i) {
    const Extent extent = shape.extent_of(view.first_level + i);
    Level level{shape.piece(view, i).offset - shape.piece(view, 0).offset,
                {extent.width, extent.height, extent.depth}};
    if (extent.dimensions < 3) level.sides[extent.dimensions] = view.slices;
    levels.push_back(level);
  }
  return levels;
}

Level level_of(const Descriptor& image, std::uint64_t index) {
  if (image.levels.empty())
    return {0, {static_cast<std::int64_t>(image.size / describe(image.format).size), 1, 1}};
  return index < image.levels.size() ? image.levels[index] : Level{};
}

Texel read_texel(Machine& m, const Op& op, Lane lane, const Cell& image, const Level& level,
                 Position position) {
  const Descriptor& descriptor = m.object(image).descriptor;
  const FormatInfo& format = describe(descriptor.format);
  const Number number = number_of(format.stored);
  const Cell pointer{.bits = image.bits + offset_of(descriptor, level, position),
                     .origin = image.origin};
  Access access(m, op, lane, pointer, format.size, false);
  Texel stored{};
  for (std::uint32_t i = 0; i < format.channels; ++i)
    stored[i] = access.load(std::uint64_t{i} * number.bytes(), number);
  return decode_texel(descriptor.format, stored);
}

Cell as_result(Machine& m, const Op& op, const Cell& channel) {
  const Number number = op.result.number;
  if (number.width == 32) return channel;
  if (!number.is_real()) return {channel.bits & number.mask(), channel.doubt};
  return convert(Real(channel, m.program.rules_for(f32)), m.program.rules_for(number)).cell();
}

bool decode_image(Decoder& d, const Instruction& in) {
  const auto emit = [&](Op::Handler run, std::vector<Value> more, std::uint32_t cost) -> Op& {
    more.insert(more.begin(), d.value(in[0]));
    Op& op = d.emit(in, run, std::move(more), Op::Role::whole);
    op.words = dimensions_of(d, in);
    op.name = d.pointer(in[0]).name;
    op.cost = cost;
    return op;
  };
  const auto emit_sample = [&](const Extras& extras, const Value& depth) {
    std::vector<Value> operands{d.value(in[1]), extras.offsets, extras.level, depth};
    operands.insert(operands.end(), extras.gradients.begin(), extras.gradients.end());
    emit(sample, std::move(operands), 200);
  };
  switch (in.op) {
    case spv::OpImageRead: emit(read, {d.value(in[1])}, 30); break;
    case spv::OpImageFetch: {
      const Extras extras = extras_of(d, in, 2);
      emit(read, {d.value(in[1]), extras.offsets, extras.level}, 30);
      break;
    }
    case spv::OpImageWrite:
      emit(write, {d.value(in[1]), d.value(in[2])}, 60).targets = {d.pointer(in[0]).root};
      break;
    case spv::OpImageTexelPointer: {
      emit(point_to_texel, {d.value(in[1])}, 4);
      Pointer texel = d.pointer(in.result);
      texel.root = d.pointer(in[0]).root;
      texel.name = d.pointer(in[0]).name;
      d.describe(in.result, texel);
      break;
    }
    case spv::OpImageSampleImplicitLod:
    case spv::OpImageSampleExplicitLod:
    case spv::OpImageSampleProjImplicitLod:
    case spv::OpImageSampleProjExplicitLod:
      emit_sample(extras_of(d, in, 2), d.constant({{}}, i32));
      break;
    case spv::OpImageSampleDrefImplicitLod:
    case spv::OpImageSampleDrefExplicitLod:
    case spv::OpImageSampleProjDrefImplicitLod:
    case spv::OpImageSampleProjDrefExplicitLod:
      emit_sample(extras_of(d, in, 3), d.value(in[2]));
      break;
    case spv::OpImageGather:
      emit(gather,
           {d.value(in[1]), extras_of(d, in, 3).offsets, d.value(in[2]), d.constant({{}}, i32)},
           200);
      break;
    case spv::OpImageDrefGather:
      emit(gather,
           {d.value(in[1]), extras_of(d, in, 3).offsets, d.constant({{}}, i32), d.value(in[2])},
           200);
      break;
    case spv::OpImageQuerySizeLod: emit(query, {d.value(in[1])}, 2); break;
    case spv::OpImageQuerySize:
    case spv::OpImageQueryLod:
    case spv::OpImageQueryLevels:
    case spv::OpImageQuerySamples: emit(query, {}, 2); break;
    default: return false;
  }
  return true;
}

}  // namespace crosskern::reference
