// Which kinds of number an expression may be made of, as far as its tokens tell.
#pragma once

#include <cstdint>

#include "frontend/tokens.hpp"

namespace crosskern::detail {

/// Scopes are not told apart: a name has every kind that it is declared with.
class Declarations {
 public:
  enum Kind : std::uint8_t {
    odd_signed = 1,  ///< An integer of 8, 16 or 64 bits.
    wide = 2,        ///< Of 64 bits.
  };

  explicit Declarations(const TokenList& tokens);

  [[nodiscard]] unsigned kinds_in(std::size_t first, std::size_t end) const;

 private:
  void declare(std::size_t at, unsigned kind);

  const TokenList& tokens_;
  std::map<std::string_view, unsigned> kinds_;
};

}  // namespace crosskern::detail
