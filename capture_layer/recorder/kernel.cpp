#include "capture_layer/recorder/kernel.hpp"

#include <algorithm>
#include <cstring>

#include "frontend/shader_state.hpp"
#include "layers/case_writer.hpp"
#include "program/reflect.hpp"
#include "spirv/layout.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/number.hpp"
#include "support/round.hpp"
#include "support/text.hpp"

namespace crosskern::capture {
namespace {

using spirv::Instruction;
using spirv::Module;
using support::fail;

// Vulkan ignores a value whose id the module lacks, and a case would refuse it.
Constants read_constants(const Module& module, const std::vector<Constant>& given) {
  std::map<std::uint32_t, const Instruction*> by_id;
  std::map<std::string, int> uses;
  for (const Instruction& global : module.globals()) {
    const auto id = module.decoration(global.result, spv::DecorationSpecId);
    if (!id) continue;
    const std::string name = module.name_of(global.result);
    if (!by_id.contains(*id) || !name.empty()) by_id[*id] = &global;
    ++uses[name];
  }
  Constants constants;
  for (const auto& [id, bytes] : given) {
    if (!by_id.contains(id)) continue;
    const Instruction& type = module[by_id[id]->type];
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
    const std::string name = module.name_of(by_id[id]->result);
    constants.emplace(name.empty() || uses[name] > 1 ? std::to_string(id) : name,
                      type.op == spv::OpTypeBool
                          ? Value(bits != 0)
                          : support::load_number(spirv::scalar_of(type),
                                                 reinterpret_cast<const std::byte*>(&bits)));
  }
  return constants;
}

std::string source_file(Module& module) {
  for (const spirv::Block& block : module.entry().blocks) {
    for (const Instruction& in : block.code) {
      if (in.place.file != 0) return std::filesystem::path(module.file_of(in.place)).stem();
    }
  }
  return "";
}

}  // namespace

Kernel::Kernel(const Pipeline& pipeline, std::size_t number)
    : name(pipeline.name),
      device(pipeline.device),
      device_subgroup_size(pipeline.device_subgroup_size) {
  try {
    read(pipeline);
  } catch (const Error& error) {
    problem = error.what();
    resources.clear();
  }
  if (name.empty())
    name = pipeline.entry.empty() || pipeline.entry == "main" ? "kernel" : pipeline.entry;
  module.name = support::plain_name(name);
  name = fmt::format("{:03}_{}", number, module.name);
}

void Kernel::read(const Pipeline& pipeline) {
  if (pipeline.words.empty())
    fail(Errc::unsupported, "the program gave its driver no SPIR-V for it");
  const Shader shader = Shader::from_spirv(pipeline.words, {.entry = pipeline.entry}, "its module");
  module = detail::Handles::state(shader)->module;
  if (name.empty() && pipeline.entry == "main") name = source_file(module);
  options = {.constants = read_constants(module, pipeline.constants),
             .subgroup_size = pipeline.required_subgroup_size,
             .full_subgroups = pipeline.full_subgroups};
  const detail::Reflection reflection =
      detail::reflect(detail::specialize(module, options.constants));
  interface = reflection.interface;
  addresses = reflection.addresses;
  addressed = {.name = "addressed", .access = addresses.access, .used = true};
  if (reflection.push_variable != 0)
    push_size = support::round_up(interface.push_constants->size, 4);
  for (std::size_t i = 0; i < interface.resources.size(); ++i) {
    const Resource& resource = interface.resources[i];
    if (!resource.used) continue;
    if (const std::string& kind = reflection.details[i].unbindable; !kind.empty())
      fail(Errc::unsupported, "'{}' is {}, which cases cannot express yet", resource.name, kind);
    resources.push_back(resource);
  }
}

std::vector<Slot> Kernel::slots() const {
  std::vector<Slot> all;
  for (const Resource& each : resources)
    all.push_back({each.set, each.binding.value_or(0), each.count});
  return all;
}

std::string identity_of(const Pipeline& pipeline) {
  std::string identity =
      fmt::format("{} {} ", pipeline.required_subgroup_size, pipeline.full_subgroups);
  for (const std::string_view part :
       {support::as_text(pipeline.words), std::string_view(pipeline.entry),
        std::string_view(pipeline.device)})
    support::append_part(identity, part);
  for (const auto& [id, bytes] : pipeline.constants) {
    support::append_part(identity, std::to_string(id));
    support::append_part(identity, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return identity;
}

}  // namespace crosskern::capture
