#include "instrument/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "frontend/glsl.hpp"

namespace crosskern::detail {

const std::map<std::string, std::string>& embedded_files();

namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

const Module& library() {
  static const Module compiled =
      compile_glsl({{embedded_files().at("runtime.glsl"), "<checks>"}}, {});
  return compiled;
}

// glslang adds the parameters to a function's name.
std::string plain_name(Id id) {
  const std::string name = library().name_of(id);
  return name.substr(0, name.find('('));
}

const spirv::Function& find_function(const std::string& name) {
  return *std::ranges::find(library().functions, name,
                            [](const auto& each) { return plain_name(each.head.result); });
}

}  // namespace

// Copies what an id of the library needs into the module, on first use.
Id Runtime::translate(Id theirs) {
  if (const auto found = ours_.find(theirs); found != ours_.end()) return found->second;
  const Module& from = library();
  Id id = 0;
  if (from.imports.contains(theirs)) {
    id = module.require_import(from.imports.at(theirs));
  } else if (const Instruction* original = from.find(theirs)) {
    Instruction global = *original;
    global.result = 0;
    translate(global);
    if (global.op == spv::OpVariable) {
      id = module.add_variable(module[global.type][1], static_cast<spv::StorageClass>(global[0]));
      if (global[0] == spv::StorageClassStorageBuffer) log_ = id;
    } else if (from.decorations.contains(theirs) || global.op == spv::OpTypeStruct) {
      id = module.add(global.op, global.type, global.operands);
    } else {
      id = module.intern(global.op, global.type, global.operands);
    }
    if (from.decorations.contains(theirs)) module.decorations[id] = from.decorations.at(theirs);
  } else {
    id = module.fresh(from.type_of(theirs) == 0 ? 0 : translate(from.type_of(theirs)));
    for (const spirv::Function& function : from.functions) {
      if (function.head.result != theirs) continue;
      wanted_.push_back(&function);
      module.names[{id, spirv::whole}] = "crosskern_" + plain_name(theirs);
    }
  }
  if (!from.name_of(theirs).empty())
    module.names.try_emplace({id, spirv::whole}, from.name_of(theirs));
  for (std::uint32_t i = 0; !from.name_of(theirs, i).empty(); ++i)
    module.names[{id, i}] = from.name_of(theirs, i);
  return ours_[theirs] = id;
}

void Runtime::translate(Instruction& in) {
  if (in.type != 0) in.type = translate(in.type);
  if (in.result != 0) in.result = translate(in.result);
  for (const std::uint16_t at : in.ids) in.operands[at] = translate(in[at]);
  in.place = {};
}

Instruction Runtime::make_call(const std::string& name, spirv::Words arguments) {
  const Instruction& head = find_function(name).head;
  const Id type = translate(head.type);
  arguments.insert(arguments.begin(), translate(head.result));
  return {spv::OpFunctionCall, type, module.fresh(type), std::move(arguments)};
}

Id Runtime::call(Builder& builder, const std::string& name, spirv::Words arguments) {
  Instruction in = make_call(name, std::move(arguments));
  builder.define(in.result, in.op, in.type, std::move(in.operands));
  return in.result;
}

void Runtime::note(Builder& builder, const std::string& name, std::uint32_t site,
                   spirv::Words arguments) {
  Id& variable = pending_[site];
  if (variable == 0) {
    const Id type = translate(find_function(name).head.type);
    variable = module.add_variable(type, spv::StorageClassPrivate,
                                   module.intern(spv::OpConstantNull, type, {}));
  }
  arguments.insert(arguments.begin(), builder.load(variable));
  builder.store(variable, call(builder, name, std::move(arguments)));
}

// A write to the log for each site takes a driver far longer to compile than the shader: minutes
// for 300 sites. So one loop has a single write, and each of its turns picks the next site that has
// findings.
void Runtime::publish_notes(Builder& builder, bool avoid_loop) {
  constexpr std::size_t most_without_loop = 32;
  if (pending_.empty()) return;
  if (avoid_loop && pending_.size() <= most_without_loop) {
    for (const auto& [site, variable] : pending_)
      call(builder, "publish", {number(site), builder.load(variable)});
    return;
  }
  std::map<std::uint32_t, Id> turn_of;
  Id turns = number(0);
  for (const auto& [site, variable] : pending_) {
    turn_of[site] = turns;
    turns = call(builder, "count_site", {turns, builder.load(variable)});
  }
  builder.count(number(0), turns, number(1), [&](Id turn) {
    call(builder, "clear_picked", {});
    for (const auto& [site, variable] : pending_)
      call(builder, "pick", {turn, turn_of[site], number(site), builder.load(variable)});
    call(builder, "publish_picked", {});
  });
}

Id Runtime::link() {
  while (!wanted_.empty()) {
    spirv::Function function = *wanted_.back();
    wanted_.pop_back();
    translate(function.head);
    for (Instruction& parameter : function.parameters) translate(parameter);
    for (spirv::Block& block : function.blocks) {
      block.label = translate(block.label);
      for (Instruction& in : block.code) translate(in);
    }
    module.functions.push_back(std::move(function));
  }
  if (module.capabilities.contains(spv::CapabilityVulkanMemoryModel)) {
    module.capabilities.insert(spv::CapabilityVulkanMemoryModelDeviceScope);
  }
  module.version = std::max(module.version, library().version);
  return log_;
}

std::uint32_t Runtime::add_site(Site site, spirv::Place place) {
  site.file = module.file_of(place);
  site.line = place.line;
  const std::string key =
      fmt::format("{} {} {} {} {} {} {} {}", name(site.kind), site.file, site.line, site.variable,
                  site.text, site.is_signed, site.shared, site.dimensions);
  const auto next = static_cast<std::uint32_t>(layout.sites.size());
  const std::uint32_t found =
      site.kind == Finding::Kind::print ? next : site_numbers_.try_emplace(key, next).first->second;
  if (found == next) layout.sites.push_back(std::move(site));
  return found;
}

std::uint32_t Runtime::add_site_pair(Site site, Finding::Kind second, spirv::Place place) {
  const std::uint32_t first = add_site(site, place);
  site.kind = second;
  add_site(std::move(site), place);
  return first;
}

Id Runtime::to_uint(Builder& b, Id value) {
  const Id uint = module.uint_type();
  const Instruction type = module[module.type_of(value)];
  if (type.result == uint) return value;
  if (type[0] == 32) return b.op(spv::OpBitcast, uint, {value});
  const Id narrow = b.op(type[1] != 0 ? spv::OpSConvert : spv::OpUConvert, uint, {value});
  if (type[0] < 32) return narrow;
  const Id largest = module.intern(spv::OpConstant, type.result, {~0U, 0});
  return b.op(spv::OpSelect, uint,
              {b.op(spv::OpULessThan, module.bool_type(), {value, largest}), narrow, number(~0U)});
}

Id Runtime::to_uvec3(Builder& b, Id value, std::uint32_t rest) {
  const Instruction type = module[module.type_of(value)];
  spirv::Words parts(3, number(rest));
  if (type.op != spv::OpTypeVector) parts[0] = to_uint(b, value);
  for (std::uint32_t i = 0; type.op == spv::OpTypeVector && i < std::min(type[1], 3U); ++i) {
    parts[i] = to_uint(b, b.op(spv::OpCompositeExtract, type[0], {value, i}));
  }
  return b.op(spv::OpCompositeConstruct,
              module.intern(spv::OpTypeVector, 0, {module.uint_type(), 3}), parts);
}

}  // namespace crosskern::detail
