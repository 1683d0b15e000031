#include "conformance/case/toml/expression.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <crosskern/error.hpp>

#include "conformance/case/limits.hpp"
#include "support/glsl_tokens.hpp"

namespace crosskern::conformance {
namespace {

using Real = long double;  // Holds every 64-bit integer.

Real to_real(const Value& value) {
  return std::visit(
      [](const auto& number) -> Real {
        if constexpr (std::is_same_v<decltype(number), const Value::List&>) {
          return NAN;
        } else {
          return number;
        }
      },
      value.get());
}

class Parser {
 public:
  Parser(std::string_view text, const std::function<Value(std::string_view)>& variable)
      : text_(text), rest_(text), variable_(variable) {}

  Real whole() {
    const Real result = sum(0);
    if (!take('\0')) fail();
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view cause = "is not a number or an expression") const {
    throw Error(Errc::invalid_argument, fmt::format("\"{:.60}\" {}", text_, cause));
  }

  /// '\0' stands for the end.
  bool take(char symbol) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (symbol == '\0') return rest_.empty();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Real sum(std::size_t depth) {
    for (Real result = product(depth);;) {
      if (take('+')) {
        result += product(depth);
      } else if (take('-')) {
        result -= product(depth);
      } else {
        return result;
      }
    }
  }

  Real product(std::size_t depth) {
    for (Real result = factor(depth);;) {
      if (take('*')) {
        result *= factor(depth);
      } else if (take('/')) {
        result /= divisor(depth);
      } else if (take('%')) {
        result = std::fmod(result, divisor(depth));
      } else {
        return result;
      }
    }
  }

  Real divisor(std::size_t depth) {
    const Real result = factor(depth);
    if (result == 0) fail("divides by zero");
    return result;
  }

  Real factor(std::size_t depth) {
    if (depth > limits::nesting) fail("is nested more than 64 deep");
    if (take('-')) return -factor(depth + 1);
    if (take('(')) {
      const Real result = sum(depth + 1);
      if (!take(')')) fail();
      return result;
    }
    const std::string_view word = next_word();
    if (word == "ceil") return std::ceil(factor(depth + 1));
    if (word == "floor") return std::floor(factor(depth + 1));
    if (const auto number = parse_number(word)) return to_real(*number);
    if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0) fail();
    return to_real(variable_(word));
  }

  std::string_view next_word() {
    const bool has_one =
        !rest_.empty() && (support::is_word(rest_[0]) || support::starts_with_number(rest_));
    std::size_t end = has_one ? support::token_length(rest_) : 0;
    // A swept name may be a block's member, such as `Params.count`.
    while (end < rest_.size() && (rest_[end] == '.' || support::is_word(rest_[end]))) ++end;
    const std::string_view word = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return word;
  }

  std::string_view text_;
  std::string_view rest_;
  const std::function<Value(std::string_view)>& variable_;
};

}  // namespace

std::optional<Value> parse_number(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  if (text.empty() || text[0] == '-') return std::nullopt;
  const char* end = text.data() + text.size();

  std::uint64_t whole = 0;
  auto parsed = std::from_chars(text.data(), end, whole, hex ? 16 : 10);
  if (parsed.ec == std::errc{} && parsed.ptr == end) {
    if (!negative) return Value(whole);
    if (whole != 0 && whole <= std::uint64_t{1} << 63U) {
      return Value(static_cast<std::int64_t>(0 - whole));
    }
  }
  double real = 0;
  parsed = std::from_chars(text.data(), end, real,
                           hex ? std::chars_format::hex : std::chars_format::general);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return Value(negative ? -real : real);
}

Value evaluate(std::string_view text, const std::function<Value(std::string_view)>& variable) {
  if (const auto number = parse_number(text)) return *number;
  const Real result = Parser(text, variable).whole();
  if (result == std::floor(result) && result >= -0x1p63L && result < 0x1p64L) {
    if (result < 0) return static_cast<std::int64_t>(result);
    return static_cast<std::uint64_t>(result);
  }
  return static_cast<double>(result);
}

double to_double(const Value& value) { return static_cast<double>(to_real(value)); }

}  // namespace crosskern::conformance
