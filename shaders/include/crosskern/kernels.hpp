// The kernel library. Link crosskern::kernels.
//
// A launcher is made once for a shape, which compiles its kernels, and then records its work into
// a Commands any number of times. Copies share their state. A buffer holds exactly its tensor, and
// an output overlaps no input; anything else is Errc::invalid_argument.
#pragma once

#include <crosskern/crosskern.hpp>
#include <crosskern/kernels/broadcast.hpp>
#include <crosskern/kernels/context.hpp>
#include <crosskern/kernels/conv2d.hpp>
#include <crosskern/kernels/gemm.hpp>
#include <crosskern/kernels/image_conv2d.hpp>
#include <crosskern/kernels/luminance.hpp>
#include <crosskern/kernels/pool2d.hpp>
#include <crosskern/kernels/reduce.hpp>
#include <crosskern/kernels/ssdo.hpp>
#include <crosskern/kernels/tensor.hpp>
