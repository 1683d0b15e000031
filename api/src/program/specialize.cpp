#include "program/specialize.hpp"

#include <algorithm>
#include <cstring>

#include "frontend/repairs/repairs.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/suggest.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using support::fail;

bool is_bool(const Module& module, const Instruction& constant) {
  return module[constant.type].op == spv::OpTypeBool;
}

Value value_of(const Module& module, const Instruction& constant) {
  if (is_bool(module, constant)) return constant.op == spv::OpConstantTrue;
  return support::load_number(spirv::scalar_of(module[constant.type]),
                              reinterpret_cast<const std::byte*>(constant.operands.data()));
}

void set_value(const Module& module, Instruction& constant, const std::string& key,
               const Value& value) {
  const Scalar scalar = spirv::scalar_of(module[constant.type]);
  std::uint64_t bits = 0;
  if (!support::store_number(value, scalar, reinterpret_cast<std::byte*>(&bits)) ||
      (is_bool(module, constant) && bits > 1)) {
    fail(Errc::invalid_argument, "{}: constant '{}' is a {}, which cannot hold {}", module.name,
         key, spirv::type_name(module, constant.type), to_string(value));
  }
  if (is_bool(module, constant)) {
    constant.op = bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse;
    return;
  }
  if (scalar == Scalar::i8) bits = static_cast<std::uint64_t>(static_cast<std::int8_t>(bits));
  if (scalar == Scalar::i16) bits = static_cast<std::uint64_t>(static_cast<std::int16_t>(bits));
  std::memcpy(constant.operands.data(), &bits, constant.operands.size() * 4);
}

std::vector<SpecializationConstant> freeze(Module& module, const Constants& constants) {
  std::map<std::uint32_t, std::vector<Id>> by_id;  // Several constants may share an id.
  std::map<std::string, std::uint32_t> ids;
  for (const Instruction& global : module.globals()) {
    if (global.op < spv::OpSpecConstantTrue || global.op > spv::OpSpecConstant) continue;
    module.edit(global.result).op =
        static_cast<spv::Op>(global.op - spv::OpSpecConstantTrue + spv::OpConstantTrue);
    if (const auto id = module.decoration(global.result, spv::DecorationSpecId)) {
      by_id[*id].push_back(global.result);
      ids[module.name_of(global.result)] = ids[std::to_string(*id)] = *id;
      module.undecorate(global.result, spv::DecorationSpecId);
    }
  }
  ids.erase("");

  std::map<std::uint32_t, std::string> given;
  for (const auto& [key, value] : constants) {
    if (!ids.contains(key)) {
      std::vector<std::string> known;
      for (const auto& each : ids) known.push_back(each.first);
      fail(Errc::invalid_argument, "{}: no specialization constant '{}'{}", module.name, key,
           support::suggest(key, known));
    }
    const std::string& first = given.try_emplace(ids[key], key).first->second;
    if (to_string(constants.at(first)) != to_string(value)) {
      fail(Errc::invalid_argument, "{}: '{}' and '{}' are one constant, but have different values",
           module.name, first, key);
    }
    for (const Id id : by_id[ids[key]]) set_value(module, module.edit(id), key, value);
  }

  std::vector<SpecializationConstant> list;
  for (const auto& [number, sharers] : by_id) {
    const Id id = std::ranges::max(sharers, {}, [&](Id each) { return module.name_of(each); });
    list.push_back({number, module.name_of(id), spirv::type_name(module, module[id].type),
                    value_of(module, module[id])});
  }
  return list;
}

Module frozen(Module module, const Constants& constants,
              std::vector<SpecializationConstant>* list = nullptr) {
  const auto freeze_constants = [&](Module& m) {
    auto found = freeze(m, constants);
    if (list != nullptr) *list = std::move(found);
  };
  // A size that the constants make invalid gets a better message further on.
  apply_passes(module, {{"freeze_constants", freeze_constants},
                        {"use_truncated_remainder", spirv::use_truncated_remainder},
                        {"fold_constants", spirv::fold_constants}});
  return module;
}

std::array<std::uint32_t, 3> settle_group_size(Module& module) {
  std::array<std::int64_t, 3> size{1, 1, 1};
  const auto evaluate = [&](const Instruction& in, std::size_t first) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      size[axis] = module.integer(in[first + axis]).value_or(0);
    }
  };
  for (const Instruction& mode : module.modes) {
    if (mode[1] == spv::ExecutionModeLocalSize) size = {mode[2], mode[3], mode[4]};
    if (mode[1] == spv::ExecutionModeLocalSizeId) evaluate(mode, 2);
  }
  for (const Instruction& global : module.globals()) {
    if (module.decoration(global.result, spv::DecorationBuiltIn) != spv::BuiltInWorkgroupSize ||
        global.operands.size() != 3) {
      continue;
    }
    evaluate(global, 0);
    module.undecorate(global.result, spv::DecorationBuiltIn);
    module.names.erase({global.result, spirv::whole});
  }
  if (std::ranges::min(size) < 1) {
    fail(Errc::invalid_argument, "{}: the work-group size is {} x {} x {}; each must be at least 1",
         module.name, size[0], size[1], size[2]);
  }
  std::erase_if(module.modes, [](const Instruction& mode) {
    return mode[1] == spv::ExecutionModeLocalSize || mode[1] == spv::ExecutionModeLocalSizeId;
  });
  std::array<std::uint32_t, 3> sides{};
  std::ranges::copy(size, sides.begin());
  module.modes.push_back({spv::OpExecutionMode,
                          0,
                          0,
                          {module.entry_points[0].function, spv::ExecutionModeLocalSize, sides[0],
                           sides[1], sides[2]}});
  return sides;
}

// Offsets and strides were fixed for the constants' defaults. So a constant may resize an array
// only where nothing follows it. Returns whether this type's size has changed.
bool require_same_layout(const Member& before, const Member& after, const std::string& place) {
  bool resized = before.count != after.count;
  for (std::size_t i = 0; i < before.members.size(); ++i) {
    const Member& part = after.members[i];
    if (!require_same_layout(before.members[i], part, place)) continue;
    if (after.shape == Member::Shape::array || i + 1 < before.members.size()) {
      fail(Errc::unsupported,
           "{}: a specialization constant resizes '{}' ({}), but SPIR-V fixes the offsets of what "
           "follows it; make it the block's last member, or size it with a macro",
           place, part.name.empty() ? after.name : part.name, part.type);
    }
    resized = true;
  }
  return resized;
}

void refuse_shifted_members(const Module& original, const Module& module) {
  const auto has_variable_length = [&](const Instruction& type) {
    return type.op == spv::OpTypeArray && original[type[1]].op != spv::OpConstant &&
           original.decoration(type.result, spv::DecorationArrayStride);
  };
  if (std::ranges::none_of(original.globals(), has_variable_length)) return;
  const Module defaults = frozen(original, {});
  for (const Instruction& type : module.globals()) {
    if (module.decoration(type.result, spv::DecorationBlock) ||
        module.decoration(type.result, spv::DecorationBufferBlock)) {
      require_same_layout(spirv::describe_type(defaults, type.result),
                          spirv::describe_type(module, type.result),
                          module.locate(spirv::first_use(module, type.result)));
    }
  }
}

void refuse_fixed_copies(const Module& original, const Module& module) {
  for (const FixedCopy& copy : find_fixed_copies(original)) {
    const std::uint32_t length = spirv::array_length(module, copy.array);
    if (length == copy.length) continue;
    fail(
        Errc::unsupported,
        "{}: a specialization constant gives this array {} elements, but glslang has compiled its "
        "copy for {}, and crosskern cannot repair that; size it with a macro, or copy it in a loop",
        original.locate(copy.place), length, copy.length);
  }
}

}  // namespace

Specialized specialize(const Module& module, const Constants& constants) {
  Specialized result;
  result.module = frozen(module, constants, &result.constants);
  result.group_size = settle_group_size(result.module);
  if (constants.empty()) return result;
  for (const Instruction& type : result.module.globals()) {
    if (type.op == spv::OpTypeArray && result.module.integer(type[1])) {
      spirv::array_length(result.module, type.result);  // Refuses a length below 1.
    }
  }
  refuse_shifted_members(module, result.module);
  refuse_fixed_copies(module, result.module);
  return result;
}

}  // namespace crosskern::detail
