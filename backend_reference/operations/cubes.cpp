#include "backend_reference/operations/cubes.hpp"

namespace crosskern::reference {
namespace {

struct Axis {
  std::size_t index;
  double sign;
};

// For each face, the directions in which its x and y grow.
constexpr std::array<std::array<Axis, 2>, 6> face_axes{{{{{2, -1}, {1, -1}}},
                                                        {{{2, 1}, {1, -1}}},
                                                        {{{0, 1}, {2, 1}}},
                                                        {{{0, 1}, {2, -1}}},
                                                        {{{0, 1}, {1, -1}}},
                                                        {{{0, -1}, {1, -1}}}}};

std::size_t face_of(const std::array<double, 3>& direction) {
  std::size_t major = 2;
  for (const std::size_t axis : {1, 0}) {
    if (std::abs(direction[axis]) > std::abs(direction[major])) major = axis;
  }
  return 2 * major + (direction[major] < 0 ? 1 : 0);
}

}  // namespace

FacePoint project_on_cube(const std::vector<Real>& direction, const Rules& rules) {
  const std::size_t face = face_of({direction[0].value, direction[1].value, direction[2].value});
  const Real& major = direction[face / 2];
  const double least = face % 2 == 0 ? major.low : -major.high;
  FacePoint point{static_cast<std::int64_t>(face)};
  for (const auto [index, sign] : face_axes[face]) {
    const Real& minor = direction[index];
    point.is_sure = point.is_sure && minor.size() * (1 + 4 * rules.epsilon) < least;
    const auto across = [sign = sign](double x, double length) {
      return (sign * x / length + 1) / 2;
    };
    const auto [low, high] =
        std::minmax({across(minor.low, least), across(minor.high, least),
                     across(minor.low, major.size()), across(minor.high, major.size())});
    point.at.push_back(bounded(across(minor.value, std::abs(major.value)), low, high,
                               4 * rules.epsilon, 0, rules));
  }
  return point;
}

bool cross_cube_edge(Position& position, std::int64_t side) {
  const auto is_outside = [&](std::size_t axis) {
    return position[axis] < 0 || position[axis] >= side;
  };
  if (is_outside(0) == is_outside(1)) return !is_outside(0);
  // The texel's centre, on a cube whose edges are at plus and minus `side`. It is folded over the
  // edge.
  const auto face = static_cast<std::size_t>(position[2] % support::cube_faces);
  const auto length = static_cast<double>(side);
  std::array<double, 3> centre{};
  centre[face / 2] = (face % 2 == 0 ? 1 : -1) * (length - 1);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto [index, sign] = face_axes[face][axis];
    centre[index] =
        sign * std::clamp(2 * static_cast<double>(position[axis]) + 1 - length, -length, length);
  }
  const std::size_t next = face_of(centre);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto [index, sign] = face_axes[next][axis];
    position[axis] = static_cast<std::int64_t>((sign * centre[index] + length - 1) / 2);
  }
  position[2] += static_cast<std::int64_t>(next) - static_cast<std::int64_t>(face);
  return true;
}

}  // namespace crosskern::reference
