#include "program/usage.hpp"

#include <unordered_map>

#include "spirv/newer.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

// Where a pointer or an image value may come from.
struct Origin {
  Id variable = 0;
  std::uint32_t member = spirv::whole;
  auto operator<=>(const Origin&) const = default;
};

bool has_depth_test(spv::Op op) {
  return op == spv::OpImageSampleDrefImplicitLod || op == spv::OpImageSampleDrefExplicitLod ||
         op == spv::OpImageSampleProjDrefImplicitLod ||
         op == spv::OpImageSampleProjDrefExplicitLod || op == spv::OpImageDrefGather;
}

bool uses_sampler(spv::Op op) {
  return op >= spv::OpImageSampleImplicitLod && op <= spv::OpImageDrefGather &&
         op != spv::OpImageFetch;
}

class Tracker {
 public:
  explicit Tracker(const Module& module) : module_(module) {
    for (const Instruction& global : module.globals()) {
      if (global.op != spv::OpVariable) continue;
      origins_[global.result] = {{global.result}};
      if (global.operands.size() > 1 && origins_.contains(global[1])) {
        usage[global[1]] = {.access = Access::read_write, .all_members = true};
      }
    }
    for (const spirv::Function& function : module.functions)
      functions_[function.head.result] = &function;
  }

  void visit(const Instruction& in) {
    for (const std::uint16_t at : in.ids) {
      const auto found = origins_.find(in[at]);
      if (found == origins_.end()) continue;
      for (const Origin origin : std::set(found->second)) {
        Usage& use = usage[origin.variable];
        if (use.first.line == 0) use.first = in.place;
        if (in.op == spv::OpFunctionCall) {
          origins_[functions_.at(in[0])->parameters.at(at - 1).result].insert(origin);
        } else if (passes_on(in)) {
          origins_[in.result].insert(narrowed(in, origin));
        } else if (const Access access = effect(in, at); access != Access::none) {
          use.access = use.access | access;
          use.atomic = use.atomic || spirv::is_atomic(in.op);
          if (uses_sampler(in.op))
            (has_depth_test(in.op) ? use.compares : use.samples_plainly) = true;
          use.all_members = use.all_members || origin.member == spirv::whole;
          use.members.insert(origin.member);
        }
      }
    }
  }

  std::map<Id, Usage> usage;

 private:
  bool passes_on(const Instruction& in) const {
    return spirv::is_access_chain(in.op) || in.op == spv::OpCopyObject || in.op == spv::OpImage ||
           in.op == spv::OpSampledImage || in.op == spv::OpImageTexelPointer ||
           (in.op == spv::OpLoad && module_.storage(in[0]) == spv::StorageClassUniformConstant);
  }

  Origin narrowed(const Instruction& in, Origin origin) const {
    if (!spirv::is_access_chain(in.op) || origin.member != spirv::whole) return origin;
    Id type = module_.pointee(in[0]);
    for (std::size_t i = 1; i < in.operands.size(); ++i, type = module_[type][0]) {
      if (module_[type].op == spv::OpTypeStruct) {
        return {origin.variable, static_cast<std::uint32_t>(*module_.integer(in[i]))};
      }
    }
    return origin;
  }

  const Module& module_;
  std::unordered_map<Id, std::set<Origin>> origins_;
  std::unordered_map<Id, const spirv::Function*> functions_;
};

}  // namespace

Access effect(const Instruction& in, std::size_t at) {
  if (in.op == spirv::newer::op_matrix_load || in.op == spirv::newer::op_matrix_load_tensor) {
    return Access::read;
  }
  if (in.op == spirv::newer::op_matrix_store || in.op == spirv::newer::op_matrix_store_tensor) {
    return Access::write;
  }
  if (in.op >= spv::OpImageQueryFormat && in.op <= spv::OpImageQuerySamples) return Access::none;
  if (in.op >= spv::OpImageSampleImplicitLod && in.op <= spv::OpImageRead) return Access::read;
  switch (in.op) {
    case spv::OpLoad:
    case spv::OpAtomicLoad: return Access::read;
    case spv::OpImageWrite:
    case spv::OpAtomicStore: return Access::write;
    case spv::OpStore: return at == 0 ? Access::write : Access::read_write;
    case spv::OpCopyMemory: return at == 0 ? Access::write : Access::read;
    case spv::OpArrayLength:
    case spv::OpPtrEqual:
    case spv::OpPtrNotEqual:
    case spv::OpPtrDiff: return Access::none;
    default: return Access::read_write;
  }
}

std::map<Id, Usage> find_usage(const Module& module) {
  Tracker tracker(module);
  for (const spirv::Function* function : module.reachable()) {
    // A phi may name a pointer that is defined further on, so phis come last.
    for (const bool phis : {false, true}) {
      for (const spirv::Block& block : function->blocks) {
        for (const Instruction& in : block.code) {
          if ((in.op == spv::OpPhi) == phis) tracker.visit(in);
        }
      }
    }
  }
  return std::move(tracker.usage);
}

}  // namespace crosskern::detail
