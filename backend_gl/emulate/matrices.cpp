// Element number e of a matrix, counted row by row, is in lane e % width of the subgroup, at index
// e / width of an array. What needs other lanes' elements first broadcasts the whole matrix.
#include <algorithm>

#include "emulate/passes.hpp"
#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/newer.hpp"
#include "spirv/passes/subgroups.hpp"
#include "support/fail.hpp"

namespace crosskern::gl {
namespace {

using namespace spv;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Words;
namespace newer = spirv::newer;

constexpr std::int64_t column_major = 1;
constexpr std::uint32_t saturating = 16;  // After four bits that say which matrices are signed.
// A product is written out in full.
constexpr std::int64_t most_elements = 1024;

struct Shape {
  Id number = 0;
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  std::uint32_t length = 0;  ///< Of a lane's array.
};

[[noreturn]] void refuse(const Module& module, spirv::Place place, std::string_view what) {
  support::fail(Errc::unsupported, "{}: on OpenGL, crosskern lacks cooperative matrices {}",
                module.locate(place), what);
}

class Lowering {
 public:
  Lowering(Module& module, std::uint32_t width) : module_(module), width_(width) {
    for (const Instruction& type : module.globals()) {
      if (type.op != newer::op_type_matrix) continue;
      const auto side = [&](std::size_t i) { return module.integer(type[i]).value_or(0); };
      const std::int64_t count = side(2) * side(3);
      if (side(1) != ScopeSubgroup || count < 1 || count > most_elements || count % width != 0) {
        refuse(module, spirv::first_use(module, type.result),
               fmt::format("but for those of a subgroup, with a multiple of {} elements up to {}",
                           width, most_elements));
      }
      shapes[type.result] = {type[0], static_cast<std::uint32_t>(side(2)),
                             static_cast<std::uint32_t>(side(3)),
                             static_cast<std::uint32_t>(count) / width};
    }
    module.for_each_instruction([&](const Instruction& in) {
      if (spirv::is_access_chain(in.op)) chains_[in.result] = in;
    });
  }

  bool operator()(spirv::Builder& b, const Instruction& in) {
    Math m(module_, b);
    const bool computes =
        (in.op >= OpConvertFToU && in.op <= OpFMod) || in.op == OpMatrixTimesScalar;
    if (in.op == newer::op_matrix_load) {
      load(m, in);
    } else if (in.op == newer::op_matrix_store) {
      store(m, in);
    } else if (in.op == newer::op_matrix_multiply_add) {
      multiply_add(m, in);
    } else if (in.op == newer::op_matrix_length) {
      m.replace(in, module_.splat(in.type, shapes.at(in[0]).length));
    } else if (in.op == OpCompositeConstruct && shapes.contains(in.type)) {
      b.define(in.result, in.op, in.type, Words(shapes.at(in.type).length, in[0]));
    } else if (computes && shapes.contains(in.type)) {
      compute(m, in);
    } else {
      return false;
    }
    return true;
  }

  std::map<Id, Shape> shapes;  // By type.
  spirv::Routines routines;

 private:
  const Shape& shape_of(Id value) const { return shapes.at(module_.type_of(value)); }

  Id own(Math& m, Id matrix, std::uint32_t index) const {
    return m.b.op(OpCompositeExtract, shape_of(matrix).number, {matrix, index});
  }

  // The number of the element that this lane has at that index.
  Id position(Math& m, std::uint32_t index) const {
    return m.with(OpIAdd, m.b.built_in(BuiltInSubgroupLocalInvocationId, 1), index * width_);
  }

  void compute(Math& m, const Instruction& in) {
    const Shape& shape = shapes.at(in.type);
    Op op = in.op;
    if (op == OpMatrixTimesScalar) op = is_real(module_, shape.number) ? OpFMul : OpIMul;
    Words results;
    for (std::uint32_t i = 0; i < shape.length; ++i) {
      Words operands = in.operands;
      for (Id& each : operands) each = shapes.contains(m.type(each)) ? own(m, each, i) : each;
      results.push_back(m.b.op(op, shape.number, operands));
    }
    m.b.define(in.result, OpCompositeConstruct, in.type, results);
  }

  // A variable with all elements, each as `change` makes it.
  Id gather(Math& m, Id matrix, const std::function<Id(Id)>& change) {
    const Shape& shape = shape_of(matrix);
    Id all = 0;
    for (std::uint32_t i = 0; i < shape.length; ++i) {
      const Id mine = change(own(m, matrix, i));
      if (all == 0) {
        const Id count = module_.uint_constant(shape.length * width_);
        all = module_.add_variable(module_.add(OpTypeArray, 0, {m.type(mine), count}),
                                   StorageClassPrivate);
      }
      for (std::uint32_t lane = 0; lane < width_; ++lane) {
        m.b.store(
            element(m, all, module_.uint_constant(i * width_ + lane)),
            m.b.op(OpGroupNonUniformBroadcast, m.type(mine),
                   {module_.uint_constant(ScopeSubgroup), mine, module_.uint_constant(lane)}));
      }
    }
    return all;
  }

  Id element(Math& m, Id all, Id index) {
    const Id number = module_[module_.pointee(all)][0];
    return m.b.op(OpAccessChain, module_.pointer_type(StorageClassPrivate, number), {all, index});
  }

  void multiply_add(Math& outer, const Instruction& in) {
    const std::uint32_t flags = in.operands.size() > 3 ? in[3] : 0;
    if ((flags & saturating) != 0) refuse(module_, in.place, "whose sums saturate");
    const Shape& result = shapes.at(in.type);
    const std::uint32_t depth = shape_of(in[0]).columns;
    const bool real = is_real(module_, result.number);
    const auto body = [&](Math& m, const Words& given) {
      const std::uint32_t bits = std::max(module_[result.number][0], 32U);
      const auto widen = [&](Id value, std::uint32_t operand) {
        return real ? m.resize_real(value, bits)
                    : m.resize(module_.integers_like(result.number, bits, false), value,
                               (flags >> operand & 1U) != 0);
      };
      const Id a = gather(m, given[0], [&](Id value) { return widen(value, 0); });
      const Id b = gather(m, given[1], [&](Id value) { return widen(value, 1); });
      Words sums;
      for (std::uint32_t i = 0; i < result.length; ++i) {
        const Id at = position(m, i);
        const Id row = m.with(OpIMul, m.with(OpUDiv, at, result.columns), depth);
        const Id column = m.with(OpUMod, at, result.columns);
        Id sum = widen(own(m, given[2], i), 2);
        for (std::uint32_t k = 0; k < depth; ++k) {
          const Id left = m.b.load(element(m, a, m.with(OpIAdd, row, k)));
          const Id right = m.b.load(element(m, b, m.with(OpIAdd, column, k * result.columns)));
          sum = m.op(real ? OpFAdd : OpIAdd, sum, m.op(real ? OpFMul : OpIMul, left, right));
        }
        sums.push_back(real ? m.resize_real(sum, module_[result.number][0])
                            : m.resize(result.number, sum, false));
      }
      return m.b.op(OpCompositeConstruct, in.type, sums);
    };
    const std::string name = fmt::format("matrix_product_{}_{}", in.type, flags);
    outer.replace(in, routines.call(outer, name, {in[0], in[1], in[2]}, body));
  }

  // Memory is an array of items, each of which holds `group` elements of a row or of a column.
  struct Memory {
    const Instruction* chain = nullptr;
    Id item = 0;
    std::uint32_t group = 1;
    bool by_columns = false;
    Id stride = 0;
  };

  // `order` is the operand that gives the layout.
  Memory memory_of(Math& m, const Instruction& in, const Shape& shape, std::size_t order) {
    const Id item = module_.pointee(in[0]);
    const std::uint32_t word = module_.width(item);
    const std::uint32_t number = module_[shape.number][0];
    const Memory memory{chains_.contains(in[0]) ? &chains_.at(in[0]) : nullptr, item,
                        (module_[item].op == OpTypeVector ? module_[item][1] : 1) * word / number,
                        module_.integer(in[order]) == column_major,
                        in.operands.size() > order + 1
                            ? m.resize(module_.uint_type(), in[order + 1], false)
                            : module_.uint_constant(0)};
    if (memory.chain == nullptr || word < number || word > 4 * number ||
        (memory.by_columns ? shape.rows : shape.columns) % memory.group != 0) {
      refuse(module_, in.place, "in memory of this type");
    }
    return memory;
  }

  // Item number `item` of a row or column.
  Id point(Math& m, const Memory& memory, Id line, Id item) {
    Words operands = memory.chain->operands;
    operands.back() = m.op(OpIAdd, m.resize(module_.uint_type(), operands.back(), false),
                           m.op(OpIAdd, m.op(OpIMul, line, memory.stride), item));
    return m.b.op(OpAccessChain, memory.chain->type, operands);
  }

  // The type that shows one of an item's words as elements.
  Id word_as_elements(const Memory& memory, const Shape& shape) {
    const std::uint32_t count = module_.width(memory.item) / module_[shape.number][0];
    return count == 1 ? shape.number : module_.intern(OpTypeVector, 0, {shape.number, count});
  }

  // The line of memory that holds this lane's element `i`, and how far along it the element lies.
  std::pair<Id, Id> place_in(Math& m, const Memory& memory, const Shape& shape, std::uint32_t i) {
    const Id at = position(m, i);
    const Id row = m.with(OpUDiv, at, shape.columns);
    const Id column = m.with(OpUMod, at, shape.columns);
    return memory.by_columns ? std::pair{column, row} : std::pair{row, column};
  }

  void load(Math& m, const Instruction& in) {
    const Shape& shape = shapes.at(in.type);
    const Memory memory = memory_of(m, in, shape, 1);
    Words values;
    for (std::uint32_t i = 0; i < shape.length; ++i) {
      const auto [line, along] = place_in(m, memory, shape, i);
      const Id item = m.b.load(point(m, memory, line, m.with(OpUDiv, along, memory.group)));
      const Id wanted = m.with(OpUMod, along, memory.group);
      Id value = 0;
      std::uint32_t index = 0;
      for (const Id word : m.components(item)) {
        for (const Id each : m.components(m.b.cast(word_as_elements(memory, shape), word))) {
          value = index == 0 ? each : m.select(m.test_with(OpIEqual, wanted, index), each, value);
          ++index;
        }
      }
      values.push_back(value);
    }
    m.b.define(in.result, OpCompositeConstruct, in.type, values);
  }

  // Each item is stored whole, and by one lane.
  void store(Math& m, const Instruction& in) {
    const Shape& shape = shape_of(in[1]);
    const Memory memory = memory_of(m, in, shape, 2);
    if (memory.group == 1) {
      for (std::uint32_t i = 0; i < shape.length; ++i) {
        const auto [line, along] = place_in(m, memory, shape, i);
        m.b.store(point(m, memory, line, along), m.b.cast(memory.item, own(m, in[1], i)));
      }
      return;
    }
    const Id all = gather(m, in[1], [](Id value) { return value; });
    const std::uint32_t items = shape.rows * shape.columns / memory.group;
    const std::uint32_t per_line = (memory.by_columns ? shape.rows : shape.columns) / memory.group;
    const Id word = module_.scalar_type(memory.item).result;
    const std::uint32_t per_word = module_[word][0] / module_[shape.number][0];
    for (std::uint32_t i = 0; i * width_ < items; ++i) {
      const Id at = position(m, i);
      m.b.when(m.test_with(OpULessThan, at, items), [&] {
        const Id line = m.with(OpUDiv, at, per_line);
        const Id item = m.with(OpUMod, at, per_line);
        Words words;
        Words parts;
        for (std::uint32_t k = 0; k < memory.group; ++k) {
          Id row = line;
          Id column = m.with(OpIAdd, m.with(OpIMul, item, memory.group), k);
          if (memory.by_columns) std::swap(row, column);
          parts.push_back(
              m.b.load(element(m, all, m.op(OpIAdd, m.with(OpIMul, row, shape.columns), column))));
          if (parts.size() == per_word)
            words.push_back(m.b.cast(word, m.compose(std::exchange(parts, {}))));
        }
        m.b.store(point(m, memory, line, item), m.compose(words));
        return Id{0};
      });
    }
  }

  Module& module_;
  std::uint32_t width_;
  std::map<Id, Instruction> chains_;
};

}  // namespace

void emulate_matrices(Module& module, std::uint32_t subgroup_size) {
  // A driver may start a new subgroup with each row, and leave lanes out.
  const std::uint32_t invocations = spirv::flatten_group(module);
  Lowering lowering(module, subgroup_size);
  if (!lowering.shapes.empty() && invocations % subgroup_size != 0) {
    refuse(module, spirv::first_use(module, lowering.shapes.begin()->first),
           fmt::format("in a work group that is no multiple of {} invocations", subgroup_size));
  }
  spirv::Builder::rewrite(module, std::ref(lowering));
  lowering.routines.add_to(module);
  for (const Instruction& global : module.globals()) {
    if (global.op == OpConstantComposite && lowering.shapes.contains(global.type))
      module.edit(global.result).operands.resize(lowering.shapes.at(global.type).length, global[0]);
  }
  for (const auto& [type, shape] : lowering.shapes) {
    const Id length = module.uint_constant(shape.length);
    module.edit(type) = {OpTypeArray, 0, type, {shape.number, length}};
  }
  module.capabilities.erase(newer::cooperative_matrix);
  module.capabilities.insert({CapabilityGroupNonUniform, CapabilityGroupNonUniformBallot});
  module.extensions.erase("SPV_KHR_cooperative_matrix");
  module.sort_globals();
}

}  // namespace crosskern::gl
