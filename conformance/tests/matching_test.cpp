// The matching of elements in any order, against the textbook's search for augmenting paths.
#include "conformance/judge/matching.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace crosskern::conformance {
namespace {

struct Problem {
  std::size_t width = 1;
  std::vector<Interval> wanted;
  std::vector<std::uint64_t> found;

  [[nodiscard]] bool fits(std::size_t w, std::size_t f) const {
    for (std::size_t axis = 0; axis < width; ++axis) {
      if (!wanted[w * width + axis].holds(found[f * width + axis])) return false;
    }
    return true;
  }

  bool augment(std::size_t w, std::vector<std::size_t>& owners, std::vector<bool>& seen) const {
    for (std::size_t f = 0; f < owners.size(); ++f) {
      if (seen[f] || !fits(w, f)) continue;
      seen[f] = true;
      if (owners[f] != unmatched && !augment(owners[f], owners, seen)) continue;
      owners[f] = w;
      return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t largest_matching() const {
    std::vector<std::size_t> owners(found.size() / width, unmatched);
    std::size_t size = 0;
    for (std::size_t w = 0; w < wanted.size() / width; ++w) {
      std::vector<bool> seen(owners.size());
      size += augment(w, owners, seen) ? 1 : 0;
    }
    return size;
  }
};

/// Crowded enough that most elements fit several others. Some numbers are left open.
Problem random_problem(std::mt19937& random) {
  Problem problem{.width = 1 + random() % 3};
  const std::uint64_t span = 2 + random() % 30;
  const std::size_t count = random() % 90;
  for (std::size_t i = 0; i < count * problem.width; ++i) {
    const std::uint64_t middle = 10 + random() % span;
    problem.wanted.push_back(random() % 20 == 0
                                 ? Interval{}
                                 : Interval{middle - random() % 4, middle, middle + random() % 4});
  }
  problem.found.resize((random() % 2 == 0 ? count : random() % 90) * problem.width);
  for (std::uint64_t& number : problem.found) number = 10 + random() % span;
  return problem;
}

TEST(Matching, IsAsLargeAsAny) {
  std::mt19937 random(1);
  for (int round = 0; round < 600; ++round) {
    SCOPED_TRACE(round);
    const Problem problem = random_problem(random);
    const std::vector<std::size_t> partners =
        match_elements(problem.width, problem.wanted, problem.found);
    std::set<std::size_t> taken;
    for (std::size_t w = 0; w < partners.size(); ++w) {
      if (partners[w] == unmatched) continue;
      ASSERT_TRUE(problem.fits(w, partners[w]));
      ASSERT_TRUE(taken.insert(partners[w]).second);
    }
    ASSERT_EQ(taken.size(), problem.largest_matching());
  }
}

}  // namespace
}  // namespace crosskern::conformance
