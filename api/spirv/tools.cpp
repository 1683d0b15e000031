#include "spirv/tools.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>
#include <spirv-tools/libspirv.hpp>
#include <spirv-tools/optimizer.hpp>

#include "support/fail.hpp"

namespace crosskern::spirv {
namespace {

spv_target_env environment_for(std::uint32_t version) {
  if (version <= version_1_3) return SPV_ENV_VULKAN_1_1;
  if (version == version_1_4) return SPV_ENV_VULKAN_1_1_SPIRV_1_4;
  return version == version_1_5 ? SPV_ENV_VULKAN_1_2 : SPV_ENV_VULKAN_1_3;
}

// Keeps the first error that a tool reports.
struct FirstError {
  spvtools::MessageConsumer consumer() {
    return
        [this](spv_message_level_t level, const char*, const spv_position_t& at, const char* text) {
          if (level > SPV_MSG_ERROR || !message.empty()) return;
          message = text;
          message.erase(message.find_last_not_of(" \n") + 1);
          position = at;
        };
  }
  std::string message;
  spv_position_t position{};
};

template <class Register>
Module run_passes(const Module& module, const Register& register_passes) {
  spvtools::Optimizer optimizer(environment_for(module.version));
  FirstError error;
  optimizer.SetMessageConsumer(error.consumer());
  register_passes(optimizer);
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  options.set_preserve_bindings(true);
  options.set_preserve_spec_constants(true);
  const Words before = module.write();
  Words after;
  if (!optimizer.Run(before.data(), before.size(), &after, options)) {
    support::fail(Errc::invalid_shader, "{}: the SPIR-V optimizer failed: {}", module.name,
                  error.message);
  }
  return Module::parse(after, module.name);
}

}  // namespace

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
  if (in.op == spv::OpExtInst) {
    return in[0] == module.import_of("GLSL.std.450") &&
           (in[1] == GLSLstd450Modf || in[1] == GLSLstd450Frexp) && is_resource(in[3]);
  }
  if (in.op == spv::OpStore || in.op == spv::OpCopyMemory || is_atomic(in.op))
    return is_resource(in[0]);
  return in.op == spv::OpImageWrite;
}

std::optional<Violation> find_violation(const Module& module) {
  std::vector<const Instruction*> origins;
  const Words words = module.write(false, &origins);
  spvtools::SpirvTools tools(environment_for(module.version));
  FirstError error;
  tools.SetMessageConsumer(error.consumer());
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  options.SetWorkgroupScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  if (tools.Validate(words.data(), words.size(), options)) return std::nullopt;

  Violation violation{error.message};
  const std::size_t count = error.position.index;  // Of instructions, up to the one at fault.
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

Module optimize(const Module& module) {
  return run_passes(module, [](auto& optimizer) { optimizer.RegisterPerformancePasses(); });
}

void inline_image_parameters(Module& module) {
  const auto takes_image = [&](const Function& function) {
    return std::ranges::any_of(function.parameters, [&](const Instruction& parameter) {
      const Instruction& type = module[parameter.type];
      return type.op == spv::OpTypePointer && type[0] == spv::StorageClassUniformConstant;
    });
  };
  if (std::ranges::none_of(module.functions, takes_image)) return;
  module = run_passes(module, [](auto& optimizer) {
    optimizer.RegisterPass(spvtools::CreateDeadBranchElimPass())
        .RegisterPass(spvtools::CreateMergeReturnPass())
        .RegisterPass(spvtools::CreateInlineExhaustivePass())
        .RegisterPass(spvtools::CreateEliminateDeadFunctionsPass());
  });
}

Module fold_constants(const Module& module) {
  Module folded = run_passes(module, [](auto& optimizer) {
    optimizer.RegisterPass(spvtools::CreateFoldSpecConstantOpAndCompositePass());
  });
  // The pass builds vectors from constants that may be declared further on.
  if (!folded.capabilities.contains(spv::CapabilityPhysicalStorageBufferAddresses))
    folded.sort_globals();
  return folded;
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
