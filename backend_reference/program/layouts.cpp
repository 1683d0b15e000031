// Where the parts of each type lie.
#include "backend_reference/program/decoder.hpp"
#include "spirv/layout.hpp"
#include "spirv/newer.hpp"
#include "support/round.hpp"

namespace crosskern::reference {
namespace {

constexpr std::uint64_t most_numbers = 1U << 28U;

Number number_of(const Instruction& type) {
  const auto width = [&] { return static_cast<std::uint8_t>(type[0]); };
  switch (type.op) {
    case spv::OpTypeBool: return {Number::Kind::boolean, 32};
    case spv::OpTypeInt:
      return {type[1] != 0 ? Number::Kind::integer : Number::Kind::natural, width()};
    case spv::OpTypeFloat:
      return spirv::is_bfloat16(type) ? bf16 : Number{Number::Kind::real, width()};
    case spv::OpTypePointer:
      return {type[0] == spv::StorageClassPhysicalStorageBuffer ? Number::Kind::natural
                                                                : Number::Kind::handle,
              64};
    default: return {Number::Kind::handle, 64};
  }
}

}  // namespace

const Layout& Decoder::layout(Id id, Addressing addressing, MatrixLayout matrix) {
  const auto key = std::tuple(id, addressing, matrix);
  if (const auto known = layouts_.find(key); known != layouts_.end()) return known->second;
  const Instruction& type = module[id];
  Layout made{.type = id, .number = number_of(type)};
  switch (static_cast<std::uint32_t>(type.op)) {
    case spv::OpTypeFloat:
      if (type.operands.size() > 1 && made.number != bf16) refuse(type, "floats of 8 bits");
      [[fallthrough]];
    case spv::OpTypeBool:
    case spv::OpTypeInt:
      if (addressing != Addressing::cells) made.size = made.number.bytes();
      made.granule = std::min(made.number.bytes(), 4U);
      break;
    case spv::OpTypePointer:
      if (addressing != Addressing::cells) made.size = made.number.bytes();
      break;
    case spv::OpTypeImage:
    case spv::OpTypeSampler: break;
    case spv::OpTypeSampledImage: made.cells = made.size = 2; break;
    case spv::OpTypeVoid: made.cells = made.size = 0; break;
    case spv::OpTypeStruct: lay_out_structure(made, addressing); break;
    case spv::OpTypeVector:
    case spv::OpTypeMatrix:
    case spv::OpTypeArray:
    case spv::OpTypeRuntimeArray:
    case spirv::newer::op_type_matrix: lay_out_list(made, addressing, matrix); break;
    default: refuse(type, "a type of a vendor's extension");
  }
  return layouts_.emplace(key, std::move(made)).first->second;
}

void Decoder::lay_out_list(Layout& list, Addressing addressing, MatrixLayout matrix) {
  const Instruction& type = module[list.type];
  const Layout& element = layout(type[0], addressing, matrix);
  std::uint64_t count = 0;
  list.stride = element.size;
  if (type.op == spv::OpTypeVector) {
    count = type[1];
    if (matrix.row_major) list.stride = matrix.stride;
  } else if (type.op == spv::OpTypeMatrix) {
    count = type[1];
    if (matrix.stride != 0) list.stride = matrix.row_major ? element.number.bytes() : matrix.stride;
  } else if (type.op == spirv::newer::op_type_matrix) {
    if (bits(type[1]) != spv::ScopeSubgroup) refuse(type, "cooperative matrices of a work group");
    list.rows = static_cast<std::uint32_t>(bits(type[2]));
    list.columns = static_cast<std::uint32_t>(bits(type[3]));
    const std::uint32_t holders = std::min(program.subgroup_size, program.lanes());
    count = support::round_up(std::uint64_t{list.rows} * list.columns, holders) / holders;
  } else {
    if (type.op == spv::OpTypeArray) count = bits(type[1]);
    if (addressing == Addressing::declared)
      list.stride = module.decoration(list.type, spv::DecorationArrayStride).value_or(list.stride);
  }
  if (count > most_numbers / std::max(element.cells, 1U)) refuse(type, "an array this large");
  list.shape = Layout::Shape::list;
  list.number = element.number;
  list.count = static_cast<std::uint32_t>(count);
  list.cells = list.count * element.cells;
  list.size = count == 0 ? 0 : (list.count - 1) * list.stride + element.size;
  list.granule = element.granule;
  list.parts = {{0, &element}};
}

void Decoder::lay_out_structure(Layout& structure, Addressing addressing) {
  const Instruction& type = module[structure.type];
  structure.shape = Layout::Shape::structure;
  structure.cells = structure.size = 0;
  for (std::uint32_t i = 0; i < type.operands.size(); ++i) {
    const auto declared = [&](spv::Decoration kind) {
      return addressing == Addressing::declared ? module.decoration(type.result, kind, i)
                                                : std::nullopt;
    };
    const Layout& member = layout(type[i], addressing,
                                  {declared(spv::DecorationMatrixStride).value_or(0),
                                   declared(spv::DecorationRowMajor).has_value()});
    const std::uint32_t offset = declared(spv::DecorationOffset).value_or(structure.size);
    if (i == 0) structure.number = member.number;
    structure.parts.push_back({offset, &member});
    structure.cells += member.cells;
    structure.size = std::max(structure.size, offset + member.size);
    structure.granule = std::min(structure.granule, member.granule);
  }
}

const Layout& Decoder::pointee_layout(Id pointer_type) {
  const Instruction& type = module[pointer_type];
  switch (type[0]) {
    case spv::StorageClassPhysicalStorageBuffer:
    case spv::StorageClassStorageBuffer:
    case spv::StorageClassUniform:
    case spv::StorageClassPushConstant: return layout(type[1], Addressing::declared);
    case spv::StorageClassWorkgroup: {
      const bool has_blocks =
          module.capabilities.contains(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR);
      return layout(type[1], has_blocks ? Addressing::declared : Addressing::packed);
    }
    case spv::StorageClassImage: return layout(type[1], Addressing::packed);
    default: return shape(type[1]);
  }
}

}  // namespace crosskern::reference
