#include <algorithm>

#include "instrument/passes.hpp"
#include "spirv/layout.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using Shape = Member::Shape;

// As in runtime.glsl.
constexpr std::size_t most_accesses = 1024;
constexpr std::uint32_t reads = 1;
constexpr std::uint32_t writes = 2;
constexpr std::uint32_t copies = 4;

bool is_access(spv::Op op) {
  return op == spv::OpLoad || op == spv::OpStore || spirv::is_atomic(op);
}

class RaceChecker {
 public:
  RaceChecker(Runtime& runtime, const spirv::Values& values)
      : runtime_(runtime), module_(runtime.module), layout_(runtime.layout), values_(values) {
    for (const Instruction& global : module_.globals()) {
      if (global.op != spv::OpVariable || global[0] != spv::StorageClassWorkgroup) continue;
      const Id type = module_.pointee(global.result);
      // Blocks overlap each other, and other uses of a pointer touch an unknown range.
      if (module_.decoration(type, spv::DecorationBlock) || !values.stays_in_sight(global.result))
        continue;
      const Shadowed shared{spirv::describe_type(module_, type), layout_.cells,
                            splits_vectors(global.result)};
      layout_.cells += count_cells(shared.type, shared.by_component);
      shadowed_[global.result] = layout_.shared.size();
      layout_.shared.push_back(shared);
    }
  }

  bool operator()(Builder& b, const Instruction& in) {
    if (layout_.cells == 0) return false;
    if (in.op == spv::OpControlBarrier && module_.integer(in[0]) == spv::ScopeSubgroup) {
      layout_.actors_are_subgroups = true;
    } else if (in.op == spv::OpControlBarrier) {
      const auto [x, y, z] = layout_.group_size;
      b.keep(in);
      runtime_.call(b, "after_barrier",
                    {runtime_.number(layout_.cells), runtime_.number(x * y * z)});
      return true;
    } else if (is_access(in.op) && shadowed_.contains(values_.path(in[0]).root)) {
      follow(b, in);
    }
    return false;
  }

 private:
  // The components of a loaded vector that the code goes on to use. glslang loads all four for a
  // swizzle of two.
  std::vector<std::uint32_t> used_components(const Instruction& in) const {
    if (in.op != spv::OpLoad || module_[in.type].op != spv::OpTypeVector) return {};
    const std::uint32_t size = module_[in.type][1];
    std::set<std::uint32_t> used;
    for (const Instruction* user : values_.users(in.result)) {
      if (user->op == spv::OpCompositeExtract) {
        used.insert((*user)[1]);
      } else if (user->op == spv::OpVectorShuffle && (*user)[0] == (*user)[1]) {
        for (std::size_t i = 2; i < user->operands.size(); ++i) used.insert((*user)[i] % size);
      } else {
        return {};
      }
    }
    return used.size() == size ? std::vector<std::uint32_t>{}
                               : std::vector(used.begin(), used.end());
  }

  bool splits_vectors(Id pointer) const {
    return std::ranges::any_of(values_.users(pointer), [&](const Instruction* user) {
      if (!spirv::is_access_chain(user->op)) return !used_components(*user).empty();
      Id type = module_.pointee(pointer);
      for (std::size_t i = 1; i < user->operands.size();
           type = element_type(module_, type, (*user)[i++])) {
        if (module_[type].op == spv::OpTypeVector) return true;
      }
      return splits_vectors(user->result);
    });
  }

  std::uint32_t access_number(std::uint32_t site, bool atomic) {
    std::vector<std::uint32_t>& sites = layout_.access_sites;
    const auto index = static_cast<std::uint32_t>(std::ranges::find(sites, site) - sites.begin());
    if (index == most_accesses) {
      support::fail(Errc::limit_exceeded,
                    "{}: the race check follows at most {} lines that use shared memory",
                    module_.name, most_accesses);
    }
    if (index == sites.size()) sites.push_back(site);
    return index * 2 + (atomic ? 1 : 0);
  }

  void follow(Builder& b, const Instruction& in) {
    const spirv::Values::Path path = values_.path(in[0]);
    const std::size_t variable = shadowed_.at(path.root);
    const Shadowed& shared = layout_.shared[variable];
    const Id uint = module_.uint_type();
    const Id flag = module_.bool_type();
    const Member* type = &shared.type;
    Id cell = runtime_.number(shared.first_cell);
    Id inside = module_.intern(spv::OpConstantTrue, flag, {});
    for (const Id index : path.indices) {
      const Member* part = type->members.data();
      Id offset = 0;
      if (type->shape == Shape::structure) {
        std::uint32_t before = 0;
        for (auto i = *module_.integer(index); i > 0; --i)
          before += count_cells(*part++, shared.by_component);
        offset = runtime_.number(before);
      } else {
        const Id at = runtime_.to_uint(b, index);
        inside = b.op(spv::OpLogicalAnd, flag,
                      {inside, b.op(spv::OpULessThan, flag, {at, runtime_.number(type->count)})});
        offset =
            b.op(spv::OpIMul, uint, {at, runtime_.number(count_cells(*part, shared.by_component))});
      }
      cell = b.op(spv::OpIAdd, uint, {cell, offset});
      type = part;
    }

    const bool atomic = spirv::is_atomic(in.op);
    const std::uint32_t how =
        in.op == spv::OpLoad || in.op == spv::OpAtomicLoad ? reads
        : in.op == spv::OpStore || in.op == spv::OpAtomicStore || in.op == spv::OpAtomicExchange
            ? writes
            : reads | writes;
    const std::uint32_t site = runtime_.add_site_pair({.kind = Finding::Kind::race,
                                                       .variable = values_.name(path, 0),
                                                       .text = atomic         ? "atomic"
                                                               : how == reads ? "read"
                                                                              : "write",
                                                       .shared = variable},
                                                      Finding::Kind::uninitialized_read, in.place);
    const auto touch = [&](Id first, std::uint32_t count) {
      spirv::Words arguments{
          runtime_.number(access_number(site, atomic)),
          runtime_.number(
              how | (type->shape == Shape::structure || type->shape == Shape::array ? copies : 0)),
          first, runtime_.number(count)};
      const Id fault = runtime_.call(b, "touch_cells", arguments);
      runtime_.note(b, "note_race", site, {fault});
      if ((how & reads) != 0) runtime_.note(b, "note_unwritten", site + 1, {fault});
    };
    b.when(inside, [&] {
      const std::vector<std::uint32_t> components = used_components(in);
      for (const std::uint32_t i : components)
        touch(b.op(spv::OpIAdd, uint, {cell, runtime_.number(i)}), 1);
      if (components.empty()) touch(cell, count_cells(*type, shared.by_component));
      return 0;
    });
  }

  Runtime& runtime_;
  spirv::Module& module_;
  LogLayout& layout_;
  const spirv::Values& values_;
  std::map<Id, std::size_t> shadowed_;
};

}  // namespace

void check_races(Runtime& runtime, const spirv::Values& values) {
  Builder::rewrite(runtime.module, RaceChecker(runtime, values));
}

}  // namespace crosskern::detail
