#include "conformance/shrink/amber_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "conformance/case/formats.hpp"
#include "conformance/import/amber/format_names.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/round.hpp"
#include "support/sampler.hpp"
#include "support/text.hpp"

namespace crosskern::conformance::shrink::amber {
namespace {

constexpr std::size_t most_expectations = 8;

/// Amber's reader knows a float by its point.
std::string number(Scalar scalar, const std::byte* stored) {
  if (!is_float(scalar)) return support::format_number(scalar, stored);
  const double value = support::load_double(scalar, stored);
  if (!std::isfinite(value)) cannot("an infinity or a NaN in an image or an expectation");
  return fmt::format("{:#.{}g}", value, scalar == Scalar::f64 ? 17 : 9);
}

void add_numbers(const Value& value, std::vector<Value>& numbers) {
  const auto* list = std::get_if<Value::List>(&value.get());
  if (list == nullptr) return numbers.push_back(value);
  for (const Value& item : *list) add_numbers(item, numbers);
}

/// For a float in a buffer of integers. Floats of one sign have the order of their bits.
std::string bounds(const std::string& head, const Expected& expected, support::Number wrong,
                   Scalar type) {
  if (size_of(type) != size_of(wrong.scalar))
    cannot("a tolerance for a float in a buffer of another width");
  const std::byte* right = &expected.bytes[wrong.offset];
  const double value = support::load_double(wrong.scalar, right);
  const double reach = std::max(expected.tolerance.abs, expected.tolerance.rel * std::abs(value));
  if (reach >= std::abs(value))
    cannot("a tolerance around zero for a float in a buffer of integers");
  std::array<std::array<std::byte, 8>, 2> ends{};
  for (const bool is_upper : {false, true}) {
    std::byte* end = ends[is_upper ? 1 : 0].data();
    (void)support::store_number(is_upper ? value + reach : value - reach, wrong.scalar, end);
    const std::uint64_t rank = support::rank(wrong.scalar, end);
    support::store_rank(is_upper ? rank + expected.tolerance.ulp : rank - expected.tolerance.ulp,
                        wrong.scalar, end);
  }
  if (std::is_gt(support::order(type, ends[0].data(), ends[1].data()))) std::swap(ends[0], ends[1]);
  return fmt::format("# The bits of a float near {0}.\n{1} GE {2}\n{1} LE {3}\n", value, head,
                     number(type, ends[0].data()), number(type, ends[1].data()));
}

}  // namespace

[[noreturn]] void cannot(std::string_view what) {
  support::fail(Errc::unsupported, "AmberScript cannot express {}", what);
}

std::string vulkan_name(Format format) {
  const auto* const special =
      std::ranges::find(irregular_format_names, format, &FormatName::format);
  if (special != irregular_format_names.end()) return std::string(special->name);
  const FormatInfo& info = describe(format);
  std::string text;
  for (std::uint32_t i = 0; i < info.channels; ++i)
    text += fmt::format("{}{}", "RGBA"[i], 8 * size_of(info.stored));
  if (is_float(info.stored)) return text + "_SFLOAT";
  return text + (name(info.stored)[0] == 'i' ? "_S" : "_U") +
         (info.sampled == Scalar::f32 ? "NORM" : "INT");
}

std::string sampler_words(const Sampler& sampler, Scalar sampled) {
  const auto [u, v, w] = support::addresses(sampler);
  std::string text = fmt::format(
      "MAG_FILTER {} MIN_FILTER {} ADDRESS_MODE_U {} ADDRESS_MODE_V {} ADDRESS_MODE_W {} "
      "BORDER_COLOR {}_{} MIN_LOD {:#.9g} MAX_LOD {:#.9g}",
      name(sampler.filter), name(support::min_filter(sampler)), name(u), name(v), name(w),
      is_float(sampled) ? "float" : "int", name(sampler.border), sampler.min_level,
      sampler.max_level);
  if (!sampler.compare) return text;
  std::string test(name(*sampler.compare));
  if (*sampler.compare != DepthTest::not_equal) support::replace_all(test, "_equal", "_or_equal");
  return fmt::format("{} COMPARE on COMPARE_OP {}", text, test);
}

Scalar unsigned_like(Scalar scalar) {
  const std::size_t size = size_of(scalar);
  return size == 1 ? Scalar::u8 : size == 2 ? Scalar::u16 : size == 4 ? Scalar::u32 : Scalar::u64;
}

std::string type_name(Scalar scalar) {
  if (is_float(scalar)) return scalar == Scalar::f32 ? "float" : "double";
  return fmt::format("{}int{}", name(scalar)[0] == 'u' ? "u" : "", 8 * size_of(scalar));
}

std::string data(Scalar scalar, const Bytes& bytes) {
  std::string text = "DATA";
  for (std::size_t i = 0; i < bytes.size() / size_of(scalar); ++i)
    text += (i % 8 == 0 ? "\n  " : " ") + number(scalar, &bytes[i * size_of(scalar)]);
  return text + "\nEND\n";
}

Bytes packed(const Member& block, std::vector<std::string> names, const Dispatch& dispatch) {
  Bytes bytes(support::round_up(block.size, 4));
  std::vector<std::pair<std::string, Value>> params;
  for (const Member& member : block.members) {
    if (member.initializer) params.emplace_back(member.name, *member.initializer);
  }
  params.insert(params.end(), dispatch.params.begin(), dispatch.params.end());
  names.push_back(block.name);
  for (auto [path, value] : params) {
    const std::size_t dot = path.find('.');
    path = std::ranges::count(names, path.substr(0, dot)) != 0 && dot != std::string::npos
               ? path.substr(dot)
               : "." + path;
    std::vector<Value> numbers;
    add_numbers(value, numbers);
    auto next = numbers.begin();
    for_each_number(
        block, 0, block.size, [&, &wanted = path](const Member& leaf, std::uint64_t offset) {
          const std::string own = support::number_at(block, offset)->path + '.';
          const bool is_inside = own.starts_with(wanted + '.') || own.starts_with(wanted + '[');
          if (is_inside && next != numbers.end())
            (void)support::store_number(*next++, leaf.scalar, &bytes[offset]);
        });
  }
  return bytes;
}

std::string expectations(const Expected& expected, const Storage& storage, std::string_view buffer,
                         Scalar type) {
  const std::size_t size = size_of(type);
  const auto [ulp, abs, rel] = expected.tolerance;
  const bool is_exact = ulp == 0 && abs == 0 && rel == 0;
  // Amber compares from the start of a texel.
  const std::size_t unit = storage.extent ? describe(*storage.format).size : size;
  std::set<std::uint64_t> done;
  std::string lines;
  for (const auto [offset, scalar] : expected.wrong) {
    const std::uint64_t start = offset / unit * unit;
    if (done.size() == most_expectations || !done.insert(start).second) continue;
    const std::string head = fmt::format("EXPECT {} IDX {}", buffer, start);
    std::string values;
    double largest = 0;
    for (std::uint64_t at = start; at < std::max(start + unit, offset + size_of(scalar));
         at += size) {
      values += " " + number(type, &expected.bytes[at]);
      largest = std::max(largest, std::abs(support::load_double(type, &expected.bytes[at])));
    }
    if (is_exact || (!is_float(scalar) && !storage.extent)) {
      lines += fmt::format("{} EQ{}\n", head, values);
    } else if (scalar == type) {
      const double step = !is_float(type) ? 1
                                          : largest * (type == Scalar::f16   ? 0x1p-10
                                                       : type == Scalar::f32 ? 0x1p-23
                                                                             : 0x1p-52);
      lines += fmt::format("{} TOLERANCE {:#.9g} EQ{}\n", head,
                           std::max({abs, rel * largest, static_cast<double>(ulp) * step}), values);
    } else {
      lines += bounds(head, expected, {offset, scalar}, type);
    }
  }
  return lines;
}

}  // namespace crosskern::conformance::shrink::amber
