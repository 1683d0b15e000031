// The tool's way to a device's judge.
#include "support/judging.hpp"

#include "frontend/shader_state.hpp"
#include "frontend/waivers.hpp"
#include "layers/device_state.hpp"
#include "layers/judge/judge.hpp"
#include "support/handles.hpp"

namespace crosskern::detail {

void begin_judging(const Device& device, JudgeOptions options) {
  Handles::state(device)->judge->begin_case(std::move(options));
}

void stand_in(const Device& device, std::shared_ptr<const StandIn> results) {
  Handles::state(device)->judge->stand_in(std::move(results));
}

const Tally& tally_of(const Device& device) { return Handles::state(device)->judge->tally(); }

std::shared_ptr<const Knowledge> knowledge_of(const AnyBuffer& buffer) {
  return Handles::state(buffer)->region.storage->knowledge;
}

std::shared_ptr<const Knowledge> knowledge_of(const Image& image) {
  return Handles::state(image)->region.storage->knowledge;
}

Shader with_source_file(const Shader& shader, const std::string& path) {
  ShaderState state = *Handles::state(shader);
  const auto rename = [&](spirv::Module& module) {
    module.for_each_instruction([&](const spirv::Instruction& in) {
      if (in.place.file != 0) module.strings[in.place.file] = path;
    });
  };
  rename(state.module);
  if (state.unoptimized) rename(*state.unoptimized);
  state.words = state.module.write();
  return Handles::make<Shader>(std::make_shared<const ShaderState>(std::move(state)));
}

Shader with_waivers(const Shader& shader, const std::set<Finding::Kind>& kinds) {
  ShaderState state = *Handles::state(shader);
  for (const Finding::Kind kind : kinds) waive_everywhere(state.module, kind);
  return Handles::make<Shader>(std::make_shared<const ShaderState>(std::move(state)));
}

}  // namespace crosskern::detail
