#include "spirv/math.hpp"

#include <bit>

namespace crosskern::spirv {

Id Math::real(Id of_type, double value) {
  return module.splat(of_type, module.width(of_type) == 64
                                   ? std::bit_cast<std::int64_t>(value)
                                   : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

Id Math::resize(Id to, Id value, bool is_signed) {
  const std::uint32_t to_width = module.width(to);
  if (to_width == width(value)) return b.cast(to, value);
  return b.cast(to, b.op(is_signed ? spv::OpSConvert : spv::OpUConvert,
                         module.integers_like(to, to_width, is_signed), {value}));
}

Id Math::resize_real(Id value, std::uint32_t to_width) {
  if (width(value) == to_width) return value;
  if (to_width == 64) module.capabilities.insert(spv::CapabilityFloat64);
  return b.op(spv::OpFConvert, reals_like(type(value), to_width), {value});
}

Words Math::components(Id value) {
  const Instruction& whole = module[type(value)];
  if (whole.op != spv::OpTypeVector && whole.op != spv::OpTypeMatrix) return {value};
  Words parts;
  for (std::uint32_t i = 0; i < whole[1]; ++i)
    parts.push_back(b.op(spv::OpCompositeExtract, whole[0], {value, i}));
  return parts;
}

Id Math::compose(const Words& parts) {
  if (parts.size() == 1) return parts[0];
  const Id part = type(parts[0]);
  const spv::Op kind = module[part].op == spv::OpTypeVector ? spv::OpTypeMatrix : spv::OpTypeVector;
  return b.op(spv::OpCompositeConstruct,
              module.intern(kind, 0, {part, static_cast<std::uint32_t>(parts.size())}), parts);
}

Id Math::map(Id value, const std::function<Id(Id)>& change) {
  Words parts = components(value);
  for (Id& part : parts) part = change(part);
  return compose(parts);
}

Id Math::map_pairs(Id value, const std::function<Id(Id)>& change) {
  Words parts = components(value);
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    const std::size_t next = std::min(i + 1, parts.size() - 1);
    const Words changed = components(change(compose({parts[i], parts[next]})));
    parts[next] = changed[1];
    parts[i] = changed[0];
  }
  return compose(parts);
}

Id Math::map_words(Id halves, const std::function<Id(Id)>& change) {
  return map_pairs(halves, [&](Id pair) {
    return b.cast(type(pair), change(b.cast(module.uint_type(), pair)));
  });
}

bool is_narrow(const Module& module, Id type) {
  if (type == 0) return false;
  const Instruction& number = module.scalar_type(type);
  return (number.op == spv::OpTypeInt || number.op == spv::OpTypeFloat) && number[0] < 32;
}

bool is_real(const Module& module, Id type) {
  return type != 0 && module.scalar_type(type).op == spv::OpTypeFloat;
}

bool is_signed(const Module& module, Id type) {
  const Instruction& number = module.scalar_type(type);
  return number.op == spv::OpTypeInt && number[1] != 0;
}

Function make_function(Module& module, Words types, const FunctionBody& body) {
  Function function;
  Words parameters;
  for (const Id type : types) {
    parameters.push_back(module.fresh(type));
    function.parameters.push_back({spv::OpFunctionParameter, type, parameters.back()});
  }
  function.blocks.push_back({module.fresh(), {{spv::OpUnreachable}}});
  Builder::rewrite(module, function, [&](Builder& b, const Instruction&) {
    Math inside(module, b);
    const Id result = body(inside, parameters);
    b.op(spv::OpReturnValue, 0, {result});
    types.insert(types.begin(), inside.type(result));
    return true;
  });
  function.head = {spv::OpFunction,
                   types[0],
                   module.fresh(types[0]),
                   {spv::FunctionControlMaskNone, module.intern(spv::OpTypeFunction, 0, types)}};
  return function;
}

Id Routines::call(Math& math, const std::string& name, const Words& arguments,
                  const FunctionBody& body) {
  Words types;
  for (const Id argument : arguments) types.push_back(math.type(argument));
  const auto [entry, is_new] = made_.try_emplace({name, types});
  Function& function = entry->second;
  if (is_new) {
    function = make_function(math.module, types, body);
    math.module.names[{function.head.result, whole}] = name;
  }
  Words operands{function.head.result};
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  return math.b.op(spv::OpFunctionCall, function.head.type, operands);
}

void Routines::add_to(Module& module) {
  for (auto& [key, function] : made_) module.functions.push_back(std::move(function));
  made_.clear();
}

}  // namespace crosskern::spirv
