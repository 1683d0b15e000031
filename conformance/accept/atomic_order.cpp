#include "conformance/accept/atomic_order.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "spirv/module.hpp"
#include "support/resources.hpp"

namespace crosskern::conformance {
namespace {

using spirv::Id;
using spirv::Instruction;

// What a value depends on. A pointer has the marks of its indices.
constexpr unsigned slot = 1;      // What an atomic returned.
constexpr unsigned item = 2;      // An element of a list in atomic order.
constexpr unsigned group = 4;     // The work group's id.
constexpr unsigned lane = 8;      // The invocation's id in its group.
constexpr unsigned indexed = 16;  // Only of a pointer: an index of it is no constant.

/// Spreads the marks through one module, whatever the order of its instructions.
class Tracer {
 public:
  /// `lists` are the variables that are in atomic order already.
  Tracer(const spirv::Module& module, std::set<Id> lists)
      : module_(module), lists_(std::move(lists)) {
    for (const Instruction& global : module.globals()) {
      const auto built_in = module.decoration(global.result, spv::DecorationBuiltIn);
      if (global.op != spv::OpVariable || !built_in) continue;
      if (built_in == spv::BuiltInWorkgroupId || built_in == spv::BuiltInGlobalInvocationId)
        held_[global.result] = group;
      if (built_in == spv::BuiltInLocalInvocationId || built_in == spv::BuiltInLocalInvocationIndex)
        held_[global.result] = lane;
    }
    for (const spirv::Function& function : module.functions)
      functions_[function.head.result] = &function;
  }

  /// The variables that are in atomic order afterwards.
  std::set<Id> run() {
    while (std::exchange(changed_, false)) {
      for (const spirv::Function& function : module_.functions) {
        for (const spirv::Block& block : function.blocks) {
          for (const Instruction& in : block.code) visit(in, function.head.result);
        }
      }
    }
    // Whether a value lacks a mark is known only now.
    const std::size_t before = lists_.size();
    module_.for_each_instruction([&](const Instruction& in) {
      if (in.op == spv::OpStore && makes_list(marks_[in[0]], marks_[in[1]]))
        lists_.insert(root(in[0]));
    });
    changed_ = lists_.size() != before;
    return changed_ ? run() : lists_;
  }

 private:
  static bool makes_list(unsigned index, unsigned value) {
    // A slot that picks the work as well as the place, as in a work queue, leaves all in order.
    if ((index & slot) != 0) return (value & (group | item)) != 0 || (value & ~index & lane) != 0;
    return (index & (indexed | item)) == indexed && (value & (slot | item)) != 0;
  }

  Id root(Id pointer) { return roots_.contains(pointer) ? roots_[pointer] : pointer; }

  void add(unsigned& marks, unsigned more) {
    changed_ = changed_ || (more & ~marks) != 0;
    marks |= more;
  }

  void call(const Instruction& in) {
    add(marks_[in.result], marks_[in[0]]);
    const std::vector<Instruction>& parameters = functions_.at(in[0])->parameters;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const Id inner = parameters[i].result;
      add(marks_[inner], marks_[in[i + 1]]);
      add(held_[inner], held_[root(in[i + 1])]);
      add(held_[root(in[i + 1])], held_[inner]);
    }
  }

  void visit(const Instruction& in, Id function) {
    if (spirv::is_access_chain(in.op)) {
      roots_[in.result] = root(in[0]);
      for (std::size_t i = 0; i < in.operands.size(); ++i)
        add(marks_[in.result], marks_[in[i]] | (i != 0 && !module_.integer(in[i]) ? indexed : 0));
    } else if (in.op == spv::OpLoad) {
      const bool is_item = (marks_[in[0]] & indexed) != 0 && lists_.contains(root(in[0]));
      add(marks_[in.result],
          (marks_[in[0]] & ~indexed) | held_[root(in[0])] | (is_item ? item : 0));
    } else if (in.op == spv::OpStore) {
      const bool is_buffer = module_.decoration(root(in[0]), spv::DecorationBinding).has_value();
      if (!is_buffer) add(held_[root(in[0])], marks_[in[1]]);
    } else if (in.op == spv::OpFunctionCall) {
      call(in);
    } else if (in.op == spv::OpReturnValue) {
      add(marks_[function], marks_[in[0]]);
    } else if (spirv::is_atomic(in.op)) {
      if (in.result != 0 && in.op != spv::OpAtomicLoad) add(marks_[in.result], slot);
    } else if (in.result != 0) {
      for (const std::uint16_t operand : in.ids) add(marks_[in.result], marks_[in[operand]]);
    }
  }

  const spirv::Module& module_;
  std::set<Id> lists_;
  std::map<Id, const spirv::Function*> functions_;
  std::map<Id, unsigned> marks_;  ///< Of values, and of what functions return.
  std::map<Id, unsigned> held_;   ///< Of what variables hold.
  std::map<Id, Id> roots_;        ///< The variable that a pointer points into.
  bool changed_ = true;
};

/// A program's module, and what is known of it so far.
class Traced {
 public:
  explicit Traced(const Program& program)
      : module_(spirv::Module::parse(program.shader.spirv(), program.shader.name())),
        interface_(program.shader.reflect(program.options.constants)) {
    for (const Instruction& global : module_.globals()) {
      const auto binding = module_.decoration(global.result, spv::DecorationBinding);
      if (global.op != spv::OpVariable || !binding) continue;
      const std::uint32_t set =
          module_.decoration(global.result, spv::DecorationDescriptorSet).value_or(0);
      const std::string block =
          module_.name_of(module_.without_arrays(module_.pointee(global.result)));
      for (const std::string& name :
           {module_.name_of(global.result), block, fmt::format("{}.{}", set, *binding)}) {
        if (const Resource* resource =
                name.empty() ? nullptr : support::find_resource(interface_, name))
          resources_.try_emplace(global.result, resource);
      }
    }
  }

  void apply(const Dispatch& dispatch, std::vector<bool>& is_list) {
    std::multimap<Id, std::size_t> bound;
    for (const Bind& bind : dispatch.binds) {
      const Resource* named = support::find_resource(interface_, bind.name);
      for (const auto& [variable, resource] : resources_) {
        for (const Bound& element : bind.elements) {
          if (resource == named && element.range) bound.emplace(variable, element.range->storage);
        }
      }
    }
    std::set<Id> before;
    for (const auto& [variable, storage] : bound) {
      if (is_list[storage]) before.insert(variable);
    }
    if (!after_.contains(before)) after_[before] = Tracer(module_, before).run();
    for (const auto& [variable, storage] : bound) {
      if (after_[before].contains(variable)) is_list[storage] = true;
    }
  }

 private:
  spirv::Module module_;
  Interface interface_;
  std::map<Id, const Resource*> resources_;  ///< By variable.
  std::map<std::set<Id>, std::set<Id>> after_;
};

}  // namespace

std::vector<bool> in_atomic_order(const Case& test, std::size_t steps) {
  std::vector<bool> is_list(test.storage.size());
  std::map<std::size_t, Traced> programs;
  for (const Step& step : std::span(test.steps).first(steps)) {
    if (const auto* dispatch = std::get_if<Dispatch>(&step.action)) {
      programs.try_emplace(dispatch->program, test.programs[dispatch->program])
          .first->second.apply(*dispatch, is_list);
    } else if (const auto* copy = std::get_if<Copy>(&step.action)) {
      const bool replaces_all = copy->to.offset == 0 && !copy->to.size;
      is_list[copy->to.storage] =
          is_list[copy->from.storage] || (!replaces_all && is_list[copy->to.storage]);
    } else if (const auto* fill = std::get_if<Fill>(&step.action)) {
      if (fill->target.offset == 0 && !fill->target.size) is_list[fill->target.storage] = false;
    }
  }
  return is_list;
}

}  // namespace crosskern::conformance
