#include "spirv/module.hpp"

#include <algorithm>

#include "spirv/layout.hpp"
#include "support/fail.hpp"

namespace crosskern::spirv {
namespace {

Words intern_key(spv::Op op, Id type, const Words& operands) {
  Words key{op, type};
  key.insert(key.end(), operands.begin(), operands.end());
  return key;
}

}  // namespace

const Instruction* Module::find(Id id) const {
  const auto found = global_index_.find(id);
  return found == global_index_.end() ? nullptr : &globals_[found->second];
}

const Instruction& Module::operator[](Id id) const {
  const Instruction* found = find(id);
  if (found == nullptr) {
    support::fail(Errc::invalid_shader, "{}: %{} is not a type, constant or variable", name, id);
  }
  return *found;
}

Instruction& Module::edit(Id id) { return globals_[global_index_.at(id)]; }

void Module::insert(Instruction global) {
  if (global.result != 0) {
    global_index_[global.result] = globals_.size();
    interned_.try_emplace(intern_key(global.op, global.type, global.operands), global.result);
  }
  globals_.push_back(std::move(global));
}

Id Module::add(spv::Op op, Id type, Words operands) {
  const Id id = fresh(type);
  insert({op, type, id, std::move(operands)});
  return id;
}

Id Module::intern(spv::Op op, Id type, Words operands) {
  const Words key = intern_key(op, type, operands);
  if (const auto found = interned_.find(key); found != interned_.end()) {
    const Instruction* global = find(found->second);  // It may have been edited or removed.
    if (global != nullptr && global->op == op && global->operands == operands) return found->second;
  }
  return interned_[key] = add(op, type, std::move(operands));
}

Id Module::add_variable(Id type, spv::StorageClass storage, Id initializer) {
  Words operands{storage};
  if (initializer != 0) operands.push_back(initializer);
  const Id id = add(spv::OpVariable, pointer_type(storage, type), operands);
  if (storage == spv::StorageClassInput || version >= version_1_4) {
    entry_points.at(0).interface.push_back(id);
  }
  return id;
}

Id Module::add_block(Id array, std::uint32_t stride) {
  decorate(array, spv::DecorationArrayStride, {stride});
  const Id block = add(spv::OpTypeStruct, 0, {array});
  decorate(block, spv::DecorationBlock);
  decorate(block, spv::DecorationOffset, {0}, 0);
  return block;
}

Id Module::add_local(Function& function, Id type) {
  const Id pointer = pointer_type(spv::StorageClassFunction, type);
  const Id id = fresh(pointer);
  std::vector<Instruction>& start = function.blocks[0].code;
  start.insert(start.begin(), {spv::OpVariable, pointer, id, {spv::StorageClassFunction}});
  return id;
}

Id Module::input(spv::BuiltIn which, Id type) {
  for (const Id id : entry_points.at(0).interface) {
    if (decoration(id, spv::DecorationBuiltIn) == which) return id;
  }
  const Id id = add_variable(type, spv::StorageClassInput);
  decorate(id, spv::DecorationBuiltIn, {which});
  return id;
}

void Module::move_to_end(Instruction global) {
  if (find(global.result) != nullptr) {
    const std::vector<EntryPoint> unchanged = entry_points;
    remove_globals({global.result});
    entry_points = unchanged;
  }
  types_[global.result] = global.type;
  insert(std::move(global));
}

void Module::sort_globals() {
  renew_ids();
  std::deque<Instruction> sorted;
  std::set<Id> placed;
  std::set<Id> announced;  // Other types may name such a pointer before it is declared.
  for (const Instruction& global : globals_) {
    if (global.op != spv::OpTypeForwardPointer) continue;
    sorted.push_back(global);
    announced.insert(global[0]);
  }
  const auto place = [&](const auto& self, const Instruction* global) -> void {
    if (global == nullptr || global->result == 0 || !placed.insert(global->result).second) return;
    self(self, find(global->type));
    for (const std::uint16_t at : global->ids) {
      if (!announced.contains((*global)[at])) self(self, find((*global)[at]));
    }
    sorted.push_back(*global);
  };
  for (const Instruction& global : globals_) place(place, &global);
  globals_ = std::move(sorted);
  remove_globals({});  // Renews the index.
}

void Module::remove_globals(const std::set<Id>& ids) {
  std::erase_if(globals_, [&](const Instruction& global) { return ids.contains(global.result); });
  global_index_.clear();
  for (std::size_t i = 0; i < globals_.size(); ++i) global_index_[globals_[i].result] = i;
  global_index_.erase(0);
  for (EntryPoint& point : entry_points) {
    std::erase_if(point.interface, [&](Id id) { return ids.contains(id); });
  }
}

Id Module::splat(Id type, std::int64_t value) {
  const Instruction& scalar = scalar_type(type);
  Words bits{static_cast<std::uint32_t>(value)};
  if (scalar[0] == 64) bits.push_back(static_cast<std::uint32_t>(value >> 32));
  if (scalar[0] < 32 && (scalar.op != spv::OpTypeInt || scalar[1] == 0))
    bits[0] &= (1U << scalar[0]) - 1;
  const Id one = intern(spv::OpConstant, scalar.result, bits);
  if ((*this)[type].op != spv::OpTypeVector) return one;
  return intern(spv::OpConstantComposite, type, Words((*this)[type][1], one));
}

Id Module::shaped_like(Id type, Id scalar) {
  if ((*this)[type].op != spv::OpTypeVector) return scalar;
  return intern(spv::OpTypeVector, 0, {scalar, (*this)[type][1]});
}

std::optional<std::int64_t> Module::integer(Id id) const {
  const Instruction* constant = find(id);
  if (constant == nullptr || constant->type == 0) return std::nullopt;
  const Instruction& type = (*this)[constant->type];
  if (type.op != spv::OpTypeInt) return std::nullopt;
  if (constant->op == spv::OpConstantNull) return 0;
  if (constant->op != spv::OpConstant) return std::nullopt;
  const std::uint32_t low = (*constant)[0];
  if (type[0] == 64) return static_cast<std::int64_t>(std::uint64_t{(*constant)[1]} << 32U | low);
  return type[1] != 0 ? std::int64_t{static_cast<std::int32_t>(low)} : std::int64_t{low};
}

Id Module::fresh(Id type) {
  if (type != 0) types_[bound_] = type;
  return bound_++;
}

Id Module::type_of(Id value) const {
  const auto found = types_.find(value);
  return found == types_.end() ? 0 : found->second;
}

Id Module::without_arrays(Id type) const {
  while (is_array((*this)[type].op)) type = (*this)[type][0];
  return type;
}

bool Module::is_plain_data(Id type) const {
  const spv::Op op = (*this)[without_arrays(type)].op;
  return op != spv::OpTypeVoid && op != spv::OpTypePointer && op != spv::OpTypeImage &&
         op != spv::OpTypeSampler && op != spv::OpTypeSampledImage;
}

bool Module::is_storage_only(Id type) const {
  const Instruction& number = scalar_type(type);
  if ((number.op != spv::OpTypeFloat && number.op != spv::OpTypeInt) || number[0] >= 32)
    return false;
  return !capabilities.contains(capability_for(number));
}

const Instruction& Module::scalar_type(Id type) const {
  const Instruction& outer = (*this)[type];
  const bool has_parts = outer.op == spv::OpTypeVector || outer.op == spv::OpTypeMatrix;
  return has_parts ? scalar_type(outer[0]) : outer;
}

std::uint32_t Module::width(Id type) const {
  const Instruction& scalar = scalar_type(type);
  return scalar.op == spv::OpTypeInt || scalar.op == spv::OpTypeFloat ? scalar[0] : 0;
}

std::optional<std::uint32_t> Module::decoration(Id id, spv::Decoration kind,
                                                std::uint32_t member) const {
  const auto found = decorations.find(id);
  if (found == decorations.end()) return std::nullopt;
  for (const Decoration& each : found->second) {
    if (each.kind == kind && each.member == member) return each.values.empty() ? 0 : each.values[0];
  }
  return std::nullopt;
}

bool Module::has_decoration(Id id, spv::Decoration kind) const {
  const auto found = decorations.find(id);
  return found != decorations.end() &&
         std::ranges::count(found->second, kind, &Decoration::kind) > 0;
}

void Module::decorate(Id id, spv::Decoration kind, Words values, std::uint32_t member) {
  std::erase_if(decorations[id],
                [&](const Decoration& each) { return each.kind == kind && each.member == member; });
  decorations[id].push_back({member, kind, std::move(values)});
}

void Module::undecorate(Id id, spv::Decoration kind) {
  if (const auto found = decorations.find(id); found != decorations.end()) {
    std::erase_if(found->second, [&](const Decoration& each) { return each.kind == kind; });
  }
}

std::string Module::name_of(Id id, std::uint32_t member) const {
  const auto found = names.find({id, member});
  return found == names.end() ? "" : found->second;
}

std::string Module::file_of(Place place) const {
  const auto found = strings.find(place.file);
  return found == strings.end() || found->second.empty() ? name : found->second;
}

std::string Module::locate(Place place) const {
  return place.line == 0 ? name : fmt::format("{}:{}", file_of(place), place.line);
}

Function& Module::entry() {
  return *std::ranges::find(functions, entry_points.at(0).function,
                            [](const Function& function) { return function.head.result; });
}

std::vector<const Function*> Module::reachable() const {
  std::unordered_map<Id, const Function*> unvisited;
  for (const Function& function : functions) unvisited[function.head.result] = &function;
  std::vector<const Function*> order;
  const auto visit = [&](const auto& self, Id id) -> void {
    const auto node = unvisited.extract(id);
    if (node.empty()) return;
    for (const Block& block : node.mapped()->blocks) {
      for (const Instruction& instruction : block.code) {
        // Beside calls, cooperative-matrix instructions take functions as operands.
        for (const std::uint16_t at : instruction.ids) self(self, instruction[at]);
        if (instruction.op == spv::OpFunctionCall) self(self, instruction[0]);
      }
    }
    order.push_back(node.mapped());
  };
  visit(visit, entry_points.at(0).function);
  std::ranges::reverse(order);
  return order;
}

Id Module::import_of(std::string_view set) const {
  for (const auto& [id, each] : imports) {
    if (each == set) return id;
  }
  return 0;
}

Id Module::require_import(std::string_view set) {
  if (const Id id = import_of(set)) return id;
  return imports.emplace(fresh(), set).first->first;
}

}  // namespace crosskern::spirv
