// The public API of the core library, but for vulkan.hpp and gl.hpp, which only hosts include.
#pragma once

#include <crosskern/arguments.hpp>
#include <crosskern/buffer.hpp>
#include <crosskern/checks.hpp>
#include <crosskern/commands.hpp>
#include <crosskern/device.hpp>
#include <crosskern/device_info.hpp>
#include <crosskern/error.hpp>
#include <crosskern/fields.hpp>
#include <crosskern/format.hpp>
#include <crosskern/image.hpp>
#include <crosskern/interface.hpp>
#include <crosskern/kernel.hpp>
#include <crosskern/readback.hpp>
#include <crosskern/scalar.hpp>
#include <crosskern/shader.hpp>
#include <crosskern/tune.hpp>
#include <crosskern/value.hpp>
