// The functions of GLSL.std.450, each with the precision that Vulkan demands of it.
//
// Outside its domain a function gives an undecided result. The caller says that it is undefined.
#pragma once

#include <span>

#include "backend_reference/numbers/real.hpp"

namespace crosskern::reference {

/// For floor and the like, which never decrease and need no rounding.
Real stepwise(const Real& x, double (*function)(double));
Real floor(const Real& x);
Real trunc(const Real& x);
Real fract(const Real& x);
/// The sign is the divisor's.
Real modulo(const Real& x, const Real& y);
/// The sign is the dividend's.
Real remainder(const Real& x, const Real& y);
Real fma(const Real& a, const Real& b, const Real& c);
Real mix(const Real& x, const Real& y, const Real& a);
Real smoothstep(const Real& edge0, const Real& edge1, const Real& x);
Real ldexp(const Real& x, std::int64_t exponent);

Real sqrt(const Real& x);
Real inverse_sqrt(const Real& x);
Real exp(const Real& x);
Real exp2(const Real& x);
Real log(const Real& x);
Real log2(const Real& x);
Real pow(const Real& x, const Real& y);

Real radians(const Real& x);
Real degrees(const Real& x);
Real sin(const Real& x);
Real cos(const Real& x);
Real tan(const Real& x);
Real asin(const Real& x);
Real acos(const Real& x);
Real atan(const Real& x);
Real atan2(const Real& y, const Real& x);
Real sinh(const Real& x);
Real cosh(const Real& x);
Real tanh(const Real& x);
Real asinh(const Real& x);
Real acosh(const Real& x);
Real atanh(const Real& x);

Real dot(std::span<const Real> a, std::span<const Real> b);
Real squared_length(std::span<const Real> vector);
/// Of a square matrix of up to four columns.
Real determinant(std::span<const Real> matrix, std::uint32_t side);
/// The determinant without one row and one column, with its sign.
Real cofactor(std::span<const Real> matrix, std::uint32_t side, std::uint32_t column,
              std::uint32_t row);

}  // namespace crosskern::reference
