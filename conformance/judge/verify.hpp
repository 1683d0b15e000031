// Holds results against expectations and against each other. No device is involved.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "conformance/case/case.hpp"
#include "conformance/case/data/layout.hpp"
#include "conformance/judge/elements.hpp"
#include "support/judging.hpp"

namespace crosskern::conformance {

/// Gives the contents of one of the case's resources.
using ContentsOf = std::function<const Bytes&(std::size_t storage)>;

/// Nothing if the expectation holds, and otherwise what is wrong. Throws Errc::invalid_argument if
/// it does not fit its resource. `types` are that resource's. `where` gets the offset of the first
/// wrong value in a list of values.
std::optional<std::string> verify(const Case& test, const Expectation& expectation,
                                  const ContentsOf& contents, const WrittenTypes& types,
                                  std::optional<std::uint64_t>* where = nullptr);

/// A resource's contents, and how many of its elements count.
Listed read_listed(const Case& test, std::size_t storage, const Listing& listing,
                   const ContentsOf& contents);

/// A resource's contents after a step or at the end, to hold against another backend's.
struct Snapshot {
  std::size_t storage = 0;
  std::optional<std::size_t> step;
  std::optional<Tolerance> tolerance;   ///< As the case states it.
  std::optional<Listing> listing;       ///< Likewise.
  const Expectation* stated = nullptr;  ///< What the case says of it, if anything.
  std::optional<std::string> outdated;  ///< How it fails the expectation that it is to replace.
  std::uint64_t count = 0;              ///< The elements of `listing` that count.
  Bytes bytes;
  WrittenTypes types;
  std::shared_ptr<const detail::Knowledge> knowledge;  ///< The reference's.
  bool computed = false;  ///< It is a shader's result, or its case has no shader.
  bool consumed = false;  ///< A later step read it, as it does scratch memory.
};

/// Nothing if the two agree in every number, read as the shaders declared it, or differ only as the
/// reference allows. The names say whose they are.
std::optional<std::string> disagreement(const Storage& storage, std::string_view a_name,
                                        const Snapshot& a, std::string_view b_name,
                                        const Snapshot& b);

/// Whether it holds a number that is not NaN, so that agreement on it shows something.
bool holds_a_number(const Storage& storage, const Snapshot& snapshot);

}  // namespace crosskern::conformance
