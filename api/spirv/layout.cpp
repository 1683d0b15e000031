#include "spirv/layout.hpp"

#include <algorithm>

#include "spirv/tools.hpp"
#include "support/fail.hpp"
#include "support/round.hpp"

namespace crosskern::spirv {
namespace {

using support::round_up;
using Shape = Member::Shape;

// Structs that hold several of the one before grow exponentially when written out.
constexpr std::size_t most_members = 1U << 17U;
constexpr std::uint64_t largest_size = std::uint64_t{1} << 62U;

struct MatrixLayout {
  std::uint32_t stride = 0;
  bool row_major = false;
};

class Describer {
 public:
  explicit Describer(const Module& module) : module_(module) {}

  // `component_stride` is not 0 for a column of a row-major matrix.
  Member describe(Id id, MatrixLayout matrix = {}, std::uint32_t component_stride = 0) {
    if (++described_ > most_members) {
      support::fail(Errc::limit_exceeded, "{}: a type has more than {} members", module_.name,
                    most_members);
    }
    const Instruction& type = module_[id];
    Member member{.type = type_name(module_, id)};
    switch (type.op) {
      case spv::OpTypeVector:
        repeat(member, Shape::vector, describe(type[0]), type[1], component_stride);
        break;
      case spv::OpTypeMatrix: {
        const auto number = static_cast<std::uint32_t>(size_of(scalar_of(module_.scalar_type(id))));
        repeat(member, Shape::matrix, describe(type[0], {}, matrix.row_major ? matrix.stride : 0),
               type[1], matrix.row_major ? number : matrix.stride);
        break;
      }
      case spv::OpTypeArray:
      case spv::OpTypeRuntimeArray:
        repeat(member, Shape::array, describe(type[0], matrix), array_length(module_, id),
               module_.decoration(id, spv::DecorationArrayStride).value_or(0));
        break;
      case spv::OpTypeStruct: add_members(member, type); break;
      default:
        member.scalar = scalar_of(type);
        member.size = size_of(member.scalar);
        member.is_address = type.op == spv::OpTypePointer;
    }
    return member;
  }

 private:
  static void repeat(Member& member, Shape shape, Member element, std::uint32_t count,
                     std::uint32_t stride) {
    member.shape = shape;
    member.scalar = element.scalar;
    member.count = count;
    member.stride = stride != 0 ? stride : static_cast<std::uint32_t>(element.size);
    member.size = count == 0 ? 0 : std::uint64_t{count - 1} * member.stride + element.size;
    member.members.push_back(std::move(element));
  }

  void add_members(Member& member, const Instruction& type) {
    member.shape = Shape::structure;
    for (std::uint32_t i = 0; i < type.operands.size(); ++i) {
      const auto decoration = [&](spv::Decoration kind) {
        return module_.decoration(type.result, kind, i);
      };
      Member part = describe(type[i], {decoration(spv::DecorationMatrixStride).value_or(0),
                                       decoration(spv::DecorationRowMajor).has_value()});
      part.name = module_.name_of(type.result, i);
      if (part.name.empty()) part.name = fmt::format("_m{}", i);
      part.offset = decoration(spv::DecorationOffset).value_or(0);
      member.size = std::max(member.size, part.offset + part.size);
      member.members.push_back(std::move(part));
    }
  }

  const Module& module_;
  std::size_t described_ = 0;
};

// What a packing makes of a type.
struct Packed {
  std::uint64_t size;
  std::uint64_t alignment;
};

class Packer {
 public:
  explicit Packer(Packing packing) : least_(packing == Packing::std140 ? 16 : 1) {}

  Packed pack(const Member& member, const std::string& path, bool is_block = false) {
    const std::uint64_t number = size_of(member.scalar);
    switch (member.shape) {
      case Shape::scalar: return {number, number};
      case Shape::vector: return vector(member.count, number);
      case Shape::matrix: {
        const Member& column = member.members[0];
        return column.stride > member.stride
                   ? array(vector(member.count, number), column.count, column.stride, path)
                   : array(vector(column.count, number), member.count, member.stride, path);
      }
      case Shape::array:
        return array(pack(member.members[0], path + "[]"), member.count, member.stride, path);
      case Shape::structure: break;
    }
    Packed all{0, least_};
    for (const Member& part : member.members) {
      const std::string name = path + "." + part.name;
      const Packed packed = pack(part, name);
      const std::uint64_t natural = round_up(all.size, packed.alignment);
      // Only a block's own members can be given an offset.
      const bool placeable =
          is_block && part.offset > natural && part.offset % packed.alignment == 0;
      gap_before_last = placeable;
      if (!placeable) expect(name, "offset", part.offset, natural);
      all = {part.offset + packed.size, std::max(all.alignment, packed.alignment)};
    }
    return {round_up(all.size, all.alignment), all.alignment};
  }

  std::optional<std::string> fault;
  bool gap_before_last = false;

 private:
  static Packed vector(std::uint64_t count, std::uint64_t number) {
    return {count * number, (count == 3 ? 4 : count) * number};
  }

  Packed array(Packed element, std::uint64_t count, std::uint64_t stride, const std::string& path) {
    const std::uint64_t alignment = std::max(element.alignment, least_);
    expect(path, "stride", stride, round_up(element.size, alignment));
    return {count * stride, alignment};
  }

  void expect(const std::string& path, std::string_view what, std::uint64_t actual,
              std::uint64_t expected) {
    if (fault || actual == expected) return;
    fault = fmt::format("'{}' has {} {}, where {} gives {}", path, what, actual,
                        least_ == 1 ? "std430" : "std140", expected);
  }

  std::uint64_t least_;
};

// Without explicit offsets, shared variables take at most what std430 gives them.
Packed pack_shared(const Module& module, Id id, std::map<Id, Packed>& known) {
  if (const auto found = known.find(id); found != known.end()) return found->second;
  const Instruction& type = module[id];
  Packed all{0, 1};
  if (type.op == spv::OpTypeStruct) {
    for (const Id member : type.operands) {
      const Packed part = pack_shared(module, member, known);
      all = {std::min(round_up(all.size, part.alignment) + part.size, largest_size),
             std::max(all.alignment, part.alignment)};
    }
  } else if (type.op == spv::OpTypeVector) {
    const std::uint64_t number = pack_shared(module, type[0], known).size;
    all = {type[1] * number, (type[1] == 3 ? 4 : type[1]) * number};
  } else if (type.op == spv::OpTypeMatrix || is_array(type.op)) {
    const Packed part = pack_shared(module, type[0], known);
    const std::uint64_t count = is_array(type.op) ? array_length(module, id) : type[1];
    const std::uint64_t stride = round_up(part.size, part.alignment);
    all = {count != 0 && stride > largest_size / count ? largest_size : stride * count,
           part.alignment};
  } else {
    all.size = all.alignment = size_of(scalar_of(type));
  }
  return known[id] = all;
}

std::uint64_t numbers_in(const Module& module, Id id) {
  const Instruction& type = module[id];
  if (type.op == spv::OpTypeArray) return array_length(module, id) * numbers_in(module, type[0]);
  if (type.op == spv::OpTypeVector || type.op == spv::OpTypeMatrix)
    return type[1] * numbers_in(module, type[0]);
  if (type.op != spv::OpTypeStruct) return 1;
  std::uint64_t count = 0;
  for (const Id member : type.operands) count += numbers_in(module, member);
  return count;
}

}  // namespace

Words part_types(const Module& module, Id type) {
  const Instruction& whole = module[type];
  if (whole.op == spv::OpTypeStruct) return whole.operands;
  if (!is_composite(whole)) return {};
  Words parts(is_array(whole.op) ? array_length(module, type) : whole[1], whole[0]);
  return parts;
}

Id part_type(const Module& module, Id composite, std::uint32_t index) {
  const Instruction& type = module[composite];
  return type[type.op == spv::OpTypeStruct ? index : 0];
}

bool holds(const Module& module, Id id, const std::function<bool(const Instruction&)>& matches) {
  const Instruction& type = module[id];
  if (matches(type)) return true;
  if (type.op != spv::OpTypeStruct) return is_composite(type) && holds(module, type[0], matches);
  return std::ranges::any_of(type.operands, [&](Id part) { return holds(module, part, matches); });
}

Id element_type(const Module& module, Id composite, Id index) {
  return part_type(module, composite,
                   static_cast<std::uint32_t>(module.integer(index).value_or(0)));
}

bool has_throughout(const Module& module, Id variable, spv::Decoration kind) {
  if (module.decoration(variable, kind)) return true;
  const Instruction& type = module[module.without_arrays(module.pointee(variable))];
  if (type.op != spv::OpTypeStruct) return false;
  for (std::uint32_t i = 0; i < type.operands.size(); ++i) {
    if (!module.decoration(type.result, kind, i)) return false;
  }
  return true;
}

Scalar scalar_of(const Instruction& type) {
  if (is_bfloat16(type)) return Scalar::bf16;
  if (type.op == spv::OpTypeFloat) {
    return type[0] == 64 ? Scalar::f64 : type[0] == 32 ? Scalar::f32 : Scalar::f16;
  }
  if (type.op == spv::OpTypePointer) return Scalar::u64;
  if (type.op != spv::OpTypeInt) return Scalar::u32;
  const bool is_signed = type[1] != 0;
  switch (type[0]) {
    case 8: return is_signed ? Scalar::i8 : Scalar::u8;
    case 16: return is_signed ? Scalar::i16 : Scalar::u16;
    case 64: return is_signed ? Scalar::i64 : Scalar::u64;
    default: return is_signed ? Scalar::i32 : Scalar::u32;
  }
}

std::string type_name(const Module& module, Id id) {
  static constexpr std::array numbers{"int8_t",    "uint8_t", "int16_t", "uint16_t",
                                      "int",       "uint",    "int64_t", "uint64_t",
                                      "float16_t", "float",   "double",  "bfloat16_t"};
  static constexpr std::array prefixes{"i8",  "u8",  "i16", "u16", "i", "u",
                                       "i64", "u64", "f16", "",    "d", "bf16"};
  const Instruction& type = module[id];
  const bool is_bool = module.scalar_type(id).op == spv::OpTypeBool;
  const auto scalar = static_cast<std::size_t>(scalar_of(module.scalar_type(id)));
  switch (type.op) {
    case spv::OpTypeVector:
      return fmt::format("{}vec{}", is_bool ? "b" : prefixes[scalar], type[1]);
    case spv::OpTypeMatrix: {
      const std::uint32_t rows = module[type[0]][1];
      return fmt::format("{}mat{}{}", prefixes[scalar], type[1],
                         rows == type[1] ? "" : fmt::format("x{}", rows));
    }
    case spv::OpTypeArray:
    case spv::OpTypeRuntimeArray: {
      std::string name = type_name(module, type[0]);
      const std::uint32_t length = array_length(module, id);
      return name.insert(std::min(name.find('['), name.size()),
                         length == 0 ? "[]" : fmt::format("[{}]", length));
    }
    case spv::OpTypeStruct: return module.name_of(id).empty() ? "struct" : module.name_of(id);
    case spv::OpTypePointer:
      return module.name_of(type[1]).empty() ? "address" : module.name_of(type[1]);
    default: return is_bool ? "bool" : numbers[scalar];
  }
}

std::uint32_t array_length(const Module& module, Id array) {
  if (module[array].op == spv::OpTypeRuntimeArray) return 0;
  const auto length = module.integer(module[array][1]);
  if (!length) {
    support::fail(Errc::unsupported, "{}: cannot evaluate the expression that sizes an array",
                  module.locate(first_use(module, array)));
  }
  if (*length < 1 || *length > 0x7fffffff) {
    support::fail(Errc::invalid_argument, "{}: the constants give an array {} elements",
                  module.locate(first_use(module, array)), *length);
  }
  return static_cast<std::uint32_t>(*length);
}

Member describe_type(const Module& module, Id type) { return Describer(module).describe(type); }

std::uint64_t shared_size(const Module& module, Id type) {
  if (module.decoration(type, spv::DecorationBlock)) return describe_type(module, type).size;
  std::map<Id, Packed> known;
  return pack_shared(module, type, known).size;
}

std::optional<std::string> packing_fault(const Member& block, Packing packing) {
  Packer packer(packing);
  packer.pack(block, block.name.empty() ? block.type : block.name, true);
  return packer.fault;
}

bool has_gap_before_last(const Member& block, Packing packing) {
  Packer packer(packing);
  packer.pack(block, "", true);
  return packer.gap_before_last;
}

bool is_long(const Module& module, Id type) {
  constexpr std::uint64_t most_written_out = 256;
  return numbers_in(module, type) > most_written_out;
}

}  // namespace crosskern::spirv
