// The passes that are SPIRV-Tools' optimizer at work.
#include <algorithm>
#include <spirv-tools/optimizer.hpp>

#include "spirv/builder.hpp"
#include "spirv/flow.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/paths.hpp"
#include "spirv/pipeline.hpp"
#include "spirv/tool_setup.hpp"
#include "support/fail.hpp"
#include "support/guarded.hpp"

namespace crosskern::spirv {
namespace {

using Flags = std::vector<std::string>;

const Flags inlining{"--eliminate-dead-branches", "--merge-return",
                     "--inline-entry-points-exhaustive", "--eliminate-dead-functions"};

// These are part of the optimizer's own list for speed. Drivers do the rest anyway.
const Flags localizing{"--eliminate-dead-code-aggressive", "--private-to-local",
                       "--eliminate-local-single-block",   "--eliminate-local-single-store",
                       "--scalar-replacement=100",         "--convert-local-access-chains"};
const Flags promoting{"--ssa-rewrite", "--eliminate-dead-code-aggressive",
                      "--simplify-instructions", "--loop-unroll"};
const Flags simplifying{"--eliminate-dead-branches", "--redundancy-elimination",
                        "--simplify-instructions",   "--vector-dce",
                        "--eliminate-dead-inserts",  "--if-conversion",
                        "--reduce-load-size",        "--eliminate-dead-code-aggressive"};
const Flags merging{"--merge-blocks", "--simplify-instructions"};

// Merging blocks can move what precedes a `break` out of its loop, to where more invocations are
// active. These operations see that.
bool has_subgroup_operations(const Module& module) {
  return std::ranges::any_of(module.capabilities, [](std::uint32_t each) {
    return (each >= spv::CapabilityGroupNonUniform && each <= spv::CapabilityGroupNonUniformQuad) ||
           each == spv::CapabilityGroupNonUniformRotateKHR ||
           each == spv::CapabilitySubgroupBallotKHR || each == spv::CapabilitySubgroupVoteKHR;
  });
}

std::vector<Id> push_constants(const Module& module) {
  std::vector<Id> variables;
  for (const Instruction& global : module.globals()) {
    if (global.op == spv::OpVariable && global[0] == spv::StorageClassPushConstant)
      variables.push_back(global.result);
  }
  return variables;
}

// A caller may set push constants that are not used, and the optimizer keeps only what is bound.
Module with_bound_push_constants(Module module) {
  for (const Id variable : push_constants(module))
    module.decorate(variable, spv::DecorationBinding, {0});
  return module;
}

// Leaves the module as it is if the optimizer gives up.
void run_optimizer(Module& module, const Flags& flags) {
  const Words before = with_bound_push_constants(module).write();
  Words after;
  support::run_guarded(module.name, [&] {
    spvtools::Optimizer optimizer(environment_for(module.version));
    FirstError error;
    optimizer.SetMessageConsumer(error.consumer());
    if (!optimizer.RegisterPassesFromFlags(flags))
      support::fail_internally(module.name, "{}", error.message);
    spvtools::OptimizerOptions options;
    options.set_run_validator(false);
    options.set_preserve_bindings(true);
    options.set_preserve_spec_constants(true);
    if (!optimizer.Run(before.data(), before.size(), &after, options)) after.clear();
  });
  if (after.empty()) return;
  module = Module::parse(after, module.name);
  for (const Id variable : push_constants(module))
    module.undecorate(variable, spv::DecorationBinding);
}

// Symptom: when --ssa-rewrite finds that a phi is needless, it takes the phi's value for the last
// one in each block that has read it, and forgets what that block has stored since.
void separate_stores_from_loads(Module& module) {
  std::set<std::pair<Id, Id>> loaded;  // Blocks and variables.
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    if (in.op == spv::OpLoad) loaded.emplace(b.label(), in[0]);
    if (in.op == spv::OpStore && loaded.contains({b.label(), in[0]})) b.split();
    return false;
  });
}

bool passes_a_variable_twice(const Module& module) {
  if (module.functions.size() == 1) return false;
  const std::map<Id, Path> paths = find_paths(module);
  return has_instruction(module, [&](const Instruction& in) {
    if (in.op != spv::OpFunctionCall) return false;
    std::set<Id> passed;
    return std::ranges::any_of(std::span(in.operands).subspan(1), [&](Id argument) {
      return module[module.type_of(argument)].op == spv::OpTypePointer &&
             !passed.insert(path_of(paths, argument)[0]).second;
    });
  });
}

bool returns_from_loop(const Function& function) {
  return std::ranges::any_of(function.blocks, [&](const Block& header) {
    return is_loop_header(header) &&
           std::ranges::any_of(find_exits(function, header), is_return, &Instruction::op);
  });
}

}  // namespace

void optimize(Module& module) {
  const auto with = [](const Flags& flags) {
    return [&flags](Module& each) { run_optimizer(each, flags); };
  };
  const std::vector<std::vector<Pass>> stages{
      {{"optimizer_inlining", with(inlining)}},
      {{"optimizer_localizing", with(localizing)}},
      {{"separate_stores_from_loads", separate_stores_from_loads},
       {"optimizer_promoting", with(promoting)}},
      {{"optimizer_simplifying", with(simplifying)},
       {"optimizer_merging", with(merging), !has_subgroup_operations(module)}}};
  for (const std::vector<Pass>& stage : stages) {
    // A stage that makes invalid code is left out: the module is right without it.
    Module trial = module;
    if (!try_passes(trial, stage)) module = std::move(trial);
  }
}

void inline_calls(Module& module) { run_optimizer(module, inlining); }

void inline_uncopied_parameters(Module& module) {
  const auto takes_resource = [&](const Function& function) {
    return std::ranges::any_of(function.parameters, [&](const Instruction& parameter) {
      const Instruction& type = module[parameter.type];
      return type.op == spv::OpTypePointer && type[0] != spv::StorageClassFunction;
    });
  };
  if (std::ranges::any_of(module.functions, takes_resource) || passes_a_variable_twice(module))
    inline_calls(module);
}

void merge_returns_of_arrays(Module& module) {
  const auto is_at_risk = [&](const Function& function) {
    return holds_array_or_matrix(module, function.head.type) && returns_from_loop(function);
  };
  if (std::ranges::any_of(module.functions, is_at_risk))
    run_optimizer(module, {"--eliminate-dead-branches", "--merge-return"});
}

}  // namespace crosskern::spirv
