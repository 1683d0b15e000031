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

  /// Whether this token is the name in a prototype or a definition.
  [[nodiscard]] bool declares(std::size_t at) const { return function_names_.contains(at); }
  /// Whether the shader has its own such function, with a parameter of that kind.
  [[nodiscard]] bool has_function(std::string_view name, std::size_t parameters, Kind kind) const;
  /// Refuses a shader that has one, since the repair of the call at `at` would call it.
  void require_built_in(std::string_view name, std::size_t parameters, Kind kind,
                        std::size_t at) const;
  [[nodiscard]] unsigned kinds_in(std::size_t first, std::size_t end) const;

 private:
  [[nodiscard]] std::size_t after_length(std::size_t at) const;
  void declare(std::size_t at, unsigned kind, bool is_const);

  const TokenList& tokens_;
  std::map<std::string_view, unsigned> kinds_;
  std::set<std::string_view> constants_;
  std::set<std::size_t> function_names_;
  std::multimap<std::string_view, std::size_t> functions_;  // With the places of their names.
};

}  // namespace crosskern::detail
