"""crosskern's own kernels, from arrays to arrays.

Tensors are channels-last: [batch][height][width][channels]. An input of float16 selects the
half-precision path, which sums in float32; anything else is converted to float32.
"""

import math
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arrays import Array, convert, to_array
from ._device import Device
from ._errors import ArgumentError
from ._memory import Buffer, guess_format

__all__ = ["broadcast", "conv2d", "gemm", "luminance", "pool2d", "reduce", "ssdo_masks"]

Pair = int | tuple[int, int]
Algorithm = Literal["automatic", "direct", "tiled", "cooperative", "winograd2", "winograd4"]
Precision = Literal["exact", "reduced", "split"]


def _tensor(
    data: ArrayLike, name: str, axes: int | None = None, dtype: DTypeLike | None = None
) -> Array:
    array = to_array(data, name)
    if axes is not None and array.ndim != axes:
        raise ArgumentError(f"'{name}' needs {axes} axes, but has shape {array.shape}")
    if dtype is None:
        dtype = np.float16 if array.dtype.type is np.float16 else np.float32
    return convert(data, dtype, name)


def _bias(bias: ArrayLike | None) -> Array:
    return _tensor(() if bias is None else bias, "bias", 1, np.float32)


def _window(**pairs: Pair) -> list[list[int]]:
    sizes = {name: convert(pair, np.uint32, name) for name, pair in pairs.items()}
    for name, size in sizes.items():
        if size.shape not in ((), (2,)):
            raise ArgumentError(f"'{name}' is one number, or two for y and x")
    return [np.broadcast_to(size, 2).tolist() for size in sizes.values()]


def _read(result: tuple[_core.Buffer, list[int]], dtype: Any) -> Array:
    return Buffer(result[0], tuple(result[1]), np.dtype(dtype)).read()


def _context(device: Device, tune: bool, tuning_file: str | PathLike[str] | None) -> _core.Context:
    if tune or tuning_file is not None:
        return _core.Context(device._handle, tune, tuning_file)
    return device._context


def _residual(device: Device, residual: ArrayLike | None, like: Array) -> Buffer | None:
    if residual is None:
        return None
    return device.buffer(_tensor(residual, "residual", like.ndim, like.dtype))


def _read_product(
    result: tuple[_core.Buffer, list[int]], dtype: Any, residual: Buffer | None
) -> Array:
    if residual is not None and residual.shape != tuple(result[1]):
        raise ArgumentError(
            f"'residual' has shape {residual.shape}, but the output {tuple(result[1])}"
        )
    return _read(result, dtype)


def conv2d(
    device: Device,
    input: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
    residual: ArrayLike | None = None,
    clamp: tuple[float, float] = (-math.inf, math.inf),
    algorithm: Algorithm = "automatic",
    precision: Precision = "exact",
    tune: bool = False,
    tuning_file: str | PathLike[str] | None = None,
) -> Array:
    """`weights` are [out_channels][in_channels / groups][y][x], as PyTorch has them.

    With `tune`, the plans for this shape are measured, unless the tuning file already has one.
    """
    x, w = _tensor(input, "input", 4), _tensor(weights, "weights", 4, np.float32)
    if w.shape[1] * groups != x.shape[3]:
        raise ArgumentError(
            f"weights of shape {w.shape} in {groups} groups do not fit {x.shape[3]} channels"
        )
    window = _window(
        size=(w.shape[2], w.shape[3]), stride=stride, padding=padding, dilation=dilation
    )
    added = _residual(device, residual, x)
    launch = _core.conv2d_float16 if x.dtype == np.float16 else _core.conv2d_float32
    result = launch(
        _context(device, tune, tuning_file),
        device.buffer(x)._handle,
        x.shape,
        w,
        _bias(bias),
        window,
        groups,
        clamp,
        (algorithm, precision),
        None if added is None else added._handle,
    )
    return _read_product(result, x.dtype, added)


def gemm(
    device: Device,
    a: ArrayLike,
    b: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    residual: ArrayLike | None = None,
    clamp: tuple[float, float] = (-math.inf, math.inf),
    algorithm: Algorithm = "automatic",
    precision: Precision = "exact",
    tune: bool = False,
    tuning_file: str | PathLike[str] | None = None,
) -> Array:
    """a @ b + bias + residual, clamped. The options are those of conv2d()."""
    left = _tensor(a, "a", 2)
    right = _tensor(b, "b", 2, left.dtype)
    if left.shape[1] != right.shape[0]:
        raise ArgumentError(f"cannot multiply matrices of shapes {left.shape} and {right.shape}")
    launch = _core.gemm_float16 if left.dtype == np.float16 else _core.gemm_float32
    sizes = (left.shape[0], right.shape[1], left.shape[1])
    added = _residual(device, residual, left)
    result = launch(
        _context(device, tune, tuning_file),
        device.buffer(left)._handle,
        device.buffer(right)._handle,
        sizes,
        _bias(bias),
        clamp,
        (algorithm, precision),
        None if added is None else added._handle,
    )
    return _read_product(result, left.dtype, added)


def pool2d(
    device: Device,
    pooling: Literal["max", "average"],
    input: ArrayLike,
    size: Pair,
    *,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
) -> Array:
    x = _tensor(input, "input", 4)
    launch = _core.pool2d_float16 if x.dtype == np.float16 else _core.pool2d_float32
    window = _window(size=size, stride=stride, padding=padding, dilation=dilation)
    return _read(
        launch(device._context, pooling, device.buffer(x)._handle, x.shape, window), x.dtype
    )


def reduce(
    device: Device,
    reduction: Literal["sum", "mean", "min", "max"],
    input: ArrayLike,
    axis: int | None = None,
) -> Array:
    """Over one axis, or over all."""
    x = _tensor(input, "input")
    if axis is None:
        x, axis = x.reshape(-1), 0
    if not -x.ndim <= axis < x.ndim:
        raise ArgumentError(f"an array of shape {x.shape} has no axis {axis}")
    outer, inner = x.shape[: axis % x.ndim], x.shape[axis % x.ndim + 1 :]
    launch = _core.reduce_float16 if x.dtype == np.float16 else _core.reduce_float32
    sizes = (math.prod(outer), x.shape[axis], math.prod(inner))
    result = launch(device._context, reduction, device.buffer(x)._handle, sizes)
    return _read(result, x.dtype).reshape(outer + inner)


def broadcast(
    device: Device,
    op: Literal["add", "sub", "mul", "div", "min", "max"],
    a: ArrayLike,
    b: ArrayLike,
) -> Array:
    """In float32, over up to six axes, by NumPy's rules."""
    x, y = device.buffer(a, np.float32, label="a"), device.buffer(b, np.float32, label="b")
    return _read(
        _core.broadcast(device._context, op, x._handle, x.shape, y._handle, y.shape),
        np.float32,
    )


def _picture(device: Device, data: ArrayLike, name: str) -> _core.Image:
    array = to_array(data, name)
    if array.shape[2:] == (3,):
        array = np.pad(array, ((0, 0), (0, 0), (0, 1)))
    format = guess_format(array, 2, "f32", name)
    return device.image(array[..., 0] if array.shape[2:] == (1,) else array, format)._handle


def luminance(
    device: Device,
    image: ArrayLike,
    *,
    form: Literal["shared_memory", "one_invocation"] = "shared_memory",
) -> tuple[Array, float]:
    """The sum over each 8x8 tile of an RGB or RGBA image, and its mean. uint8 counts 255 as 1."""
    image = to_array(image, "image")
    if image.shape[2:] not in ((3,), (4,)):
        raise ArgumentError(f"'image' needs 3 or 4 channels, but has shape {image.shape}")
    sums, mean = _core.luminance(device._context, _picture(device, image, "image"), form)
    return _read(sums, np.float32), float(_read(mean, np.float32))


def ssdo_masks(device: Device, depth: ArrayLike) -> Array:
    """Four bytes for each 4x4 pixels: one a row, with two bits a pixel."""
    return _read(_core.ssdo_masks(device._context, _picture(device, depth, "depth")), np.uint8)
