#include <spirv/unified1/GLSL.std.450.h>

#include "frontend/dialect.hpp"
#include "instrument/passes.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;

constexpr std::uint32_t print_words = 1U << 20U;

// Appends a number's words, and returns the type that the host reads them as.
Scalar append_words(Runtime& runtime, Builder& b, Id value, spirv::Words& words,
                    spirv::Place place) {
  spirv::Module& module = runtime.module;
  const Instruction type = module[module.type_of(value)];
  const Id uint = module.uint_type();
  if (type.op == spv::OpTypeBool) {
    words.push_back(b.op(spv::OpSelect, uint, {value, runtime.number(1), runtime.number(0)}));
    return Scalar::u32;
  }
  const bool is_float = type.op == spv::OpTypeFloat;
  if (!is_float && type.op != spv::OpTypeInt) {
    support::fail(Errc::invalid_shader, "{}: debugPrintfEXT takes only numbers and vectors",
                  module.locate(place));
  }
  if (type[0] == 64) {
    const Id pair = module.intern(spv::OpTypeVector, 0, {uint, 2});
    const Id halves = is_float ? b.glsl(GLSLstd450UnpackDouble2x32, pair, {value})
                               : b.op(spv::OpBitcast, pair, {value});
    for (const std::uint32_t i : {0, 1})
      words.push_back(b.op(spv::OpCompositeExtract, uint, {halves, i}));
    return is_float ? Scalar::f64 : type[1] != 0 ? Scalar::i64 : Scalar::u64;
  }
  if (!is_float) {
    words.push_back(runtime.to_uint(b, value));
    return type[1] != 0 ? Scalar::i32 : Scalar::u32;
  }
  if (type[0] == 16)
    value = b.op(spv::OpFConvert, module.intern(spv::OpTypeFloat, 0, {32}), {value});
  words.push_back(b.op(spv::OpBitcast, uint, {value}));
  return Scalar::f32;
}

void log_print(Runtime& runtime, Builder& b, const Instruction& in) {
  spirv::Module& module = runtime.module;
  Site site{.kind = Finding::Kind::print, .text = module.strings.at(in[2])};
  spirv::Words words;
  for (std::size_t at = 3; at < in.operands.size(); ++at) {
    const Instruction type = module[module.type_of(in[at])];
    const bool is_vector = type.op == spv::OpTypeVector;
    PrintedValue& value = site.values.emplace_back(Scalar::u32, is_vector ? type[1] : 1);
    for (std::uint32_t i = 0; i < value.count; ++i) {
      const Id number = is_vector ? b.op(spv::OpCompositeExtract, type[0], {in[at], i}) : in[at];
      value.scalar = append_words(runtime, b, number, words, in.place);
    }
  }
  if (site.text == assert_format && words.size() == 1) {
    runtime.call(
        b, "require",
        {runtime.number(runtime.add_site({.kind = Finding::Kind::assertion}, in.place)), words[0]});
    return;
  }
  runtime.layout.print_size = print_words;
  const auto count = static_cast<std::uint32_t>(words.size());
  const Id line = runtime.call(
      b, "begin_line", {runtime.number(runtime.add_site(site, in.place)), runtime.number(count)});
  for (std::uint32_t i = 0; i < count; ++i)
    runtime.call(b, "put_word", {line, runtime.number(i), words[i]});
}

}  // namespace

void log_prints(Runtime& runtime) {
  const Id set = runtime.module.import_of(spirv::printf_set);
  if (set == 0) return;
  Builder::rewrite(runtime.module, [&](Builder& b, const Instruction& in) {
    if (in.op != spv::OpExtInst || in[0] != set) return false;
    log_print(runtime, b, in);
    return true;
  });
}

}  // namespace crosskern::detail
