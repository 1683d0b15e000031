// Where a shader's declarations put numbers in a buffer, and what types those have.
#pragma once

#include <crosskern/interface.hpp>
#include <cstdint>
#include <memory>
#include <vector>

#include "support/blocks.hpp"

namespace crosskern::conformance {

using support::for_each_number;
using support::scalars_in;
using support::unsized_array;

/// A block that holds nothing but an unsized array of `scalar`.
Member array_block(Scalar scalar);

/// Whether two blocks put the same numbers in the same places, and no name in two places. The
/// lengths of their element arrays may differ.
bool same_layout(const Member& a, const Member& b);

/// Which parts of one resource were last written as which blocks.
class WrittenTypes {
 public:
  /// One number of the resource. Bytes that no block declares are numbers of the stored type.
  struct Number {
    std::uint64_t offset = 0;
    Scalar scalar = Scalar::u8;
    bool is_padding = false;   ///< It lies in a block, between the members.
    bool was_integer = false;  ///< A float whose bytes an earlier block declared as an integer.
  };

  /// The bytes from `begin` to `end` now hold `block`.
  void write(std::uint64_t begin, std::uint64_t end, std::shared_ptr<const Member> block);
  /// They now hold what `source` has from its byte `from` on.
  void copy(std::uint64_t begin, std::uint64_t end, const WrittenTypes& source, std::uint64_t from);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  /// Whether a block that was written declares such a number.
  [[nodiscard]] bool has_floats() const { return declares(true); }
  [[nodiscard]] bool has_integers() const { return declares(false); }

  /// Calls `visit(Number)` for the `size` bytes of the resource, in order.
  template <class Visit>
  void for_each(std::uint64_t size, Scalar stored, const Visit& visit) const {
    const std::vector<std::uint8_t> marks = mark(size);
    for (std::uint64_t at = 0; at < size;) {
      const Number number = number_at(marks, at, size, stored);
      visit(number);
      at += size_of(number.scalar);
    }
  }

 private:
  struct Part {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t skipped = 0;  ///< Bytes of the block that lie before `begin`.
    std::shared_ptr<const Member> block;
  };

  [[nodiscard]] bool declares(bool floats) const;
  void erase(std::uint64_t begin, std::uint64_t end);
  [[nodiscard]] std::vector<std::uint8_t> mark(std::uint64_t size) const;
  static Number number_at(const std::vector<std::uint8_t>& marks, std::uint64_t at,
                          std::uint64_t size, Scalar stored);

  std::vector<Part> parts_;  ///< A later one wins where it declares a number.
};

}  // namespace crosskern::conformance
