#include "spirv/tools.hpp"

#include <algorithm>

#include "spirv/origins.hpp"
#include "spirv/tool_setup.hpp"
#include "support/fail.hpp"

namespace crosskern::spirv {

Place first_use(const Module& module, Id global) {
  std::set<Id> tainted{global};
  const auto uses = [&](const Instruction& in) {
    return tainted.contains(in.type) ||
           std::ranges::any_of(in.ids, [&](std::uint16_t at) { return tainted.contains(in[at]); });
  };
  for (const Instruction& each : module.globals()) {
    if (uses(each)) tainted.insert(each.result);
  }
  Place first;
  module.for_each_instruction([&](const Instruction& in) {
    if (first.line == 0 && in.op != spv::OpVariable && uses(in)) first = in.place;
  });
  return first;
}

bool writes_resource(const Module& module, const Instruction& in) {
  const auto is_resource = [&](Id pointer) {
    const spv::StorageClass storage = module.storage(pointer);
    return storage == spv::StorageClassStorageBuffer || storage == spv::StorageClassUniform ||
           storage == spv::StorageClassImage;
  };
  if (stores_second_result(module, in)) return is_resource(in[3]);
  if (in.op == spv::OpStore || in.op == spv::OpCopyMemory || is_atomic(in.op))
    return is_resource(in[0]);
  return in.op == spv::OpImageWrite;
}

std::optional<Violation> find_violation(const Module& module, Rules rules) {
  std::vector<const Instruction*> origins;
  const Words words = module.write(false, &origins);
  spvtools::SpirvTools tools(rules == Rules::vulkan ? environment_for(module.version)
                                                    : SPV_ENV_UNIVERSAL_1_6);
  FirstError error;
  tools.SetMessageConsumer(error.consumer());
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  options.SetWorkgroupScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  if (tools.Validate(words.data(), words.size(), options)) return std::nullopt;

  const std::size_t count = error.position.index;
  Violation violation{.message = error.message, .position = count};
  if (count > 0 && count <= origins.size() && origins[count - 1] != nullptr) {
    const Instruction& origin = *origins[count - 1];
    const Place use =
        module.find(origin.result) != nullptr ? first_use(module, origin.result) : Place{};
    violation.place = use.line != 0 ? use : origin.place;
  }
  return violation;
}

void validate(const Module& module) {
  if (const auto violation = find_violation(module)) {
    support::fail(Errc::invalid_shader, "{}: not valid SPIR-V for Vulkan: {}",
                  module.locate(violation->place), violation->message);
  }
}

Words assemble(const std::string& text, std::string_view name, std::uint32_t first_line) {
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  FirstError error;
  tools.SetMessageConsumer(error.consumer());
  Words words;
  if (!tools.Assemble(text, &words)) {
    support::fail(Errc::invalid_shader, "{}:{}: {}", name, first_line + error.position.line,
                  error.message);
  }
  return words;
}

std::string disassemble(const Words& words) {
  std::string text;
  spvtools::SpirvTools(SPV_ENV_UNIVERSAL_1_6)
      .Disassemble(words, &text,
                   SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT);
  return text;
}

std::string capability_name(std::uint32_t capability) {
  const std::string text = disassemble(
      {spv::MagicNumber, version_1_6, 0, 1, 0, 2U << 16U | spv::OpCapability, capability});
  const std::size_t start = text.rfind(' ');
  if (start == std::string::npos) return std::to_string(capability);
  return text.substr(start + 1, text.find('\n', start) - start - 1);
}

}  // namespace crosskern::spirv
