// Which kinds of number an expression may be made of, as far as its tokens tell.
#pragma once

#include <cstdint>

#include "frontend/tokens.hpp"

namespace crosskern::detail {

/// Scopes are not told apart: a name has every kind that it is declared with.
class Declarations {
 public:
  enum Kind : std::uint8_t {
    odd_signed = 1,  ///< Of 8, 16 or 64 bits.
    unsigned_integer = 2,
    floating = 4,
    variable = 8,
    wide = 16,  ///< Of 64 bits.
  };

  explicit Declarations(const TokenList& tokens);

  [[nodiscard]] unsigned kinds_in(std::size_t first, std::size_t end) const;

 private:
  [[nodiscard]] std::size_t after_length(std::size_t at) const;
  void declare(std::size_t at, unsigned kind, bool is_const);

  const TokenList& tokens_;
  std::map<std::string_view, unsigned> kinds_;
  std::set<std::string_view> constants_;
  std::set<std::string_view> functions_;
};

}  // namespace crosskern::detail
