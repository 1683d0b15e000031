from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, as_bytes, convert, to_array
from ._errors import ArgumentError


class _Memory:
    def __init__(
        self,
        handle: _core.Buffer | _core.Image,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> None:
        self._handle = handle
        self.shape = shape
        self.dtype = dtype

    def read(self) -> Array:
        """Waits for earlier work, and returns a new array."""
        array = np.empty(self.shape, self.dtype)
        self._handle.read(as_bytes(array))
        return array

    def write(self, data: ArrayLike) -> None:
        array = to_array(data, "data")
        if array.shape != self.shape:
            raise ArgumentError(f"cannot write an array of shape {array.shape} to {self.shape}")
        self._handle.write(as_bytes(convert(data, self.dtype, "data")))


class Buffer(_Memory):
    """An array in device memory. Device.buffer() and Device.zeros() make one."""

    _handle: _core.Buffer


class Image(_Memory):
    """Its shape is [depth][height][width][channels], without the axes that it lacks."""

    _handle: _core.Image


@dataclass(frozen=True)
class Sampler:
    filter: Literal["nearest", "linear"] = "nearest"
    address: Literal["clamp_to_edge", "clamp_to_border", "repeat", "mirrored_repeat"] = (
        "clamp_to_edge"
    )


@dataclass(frozen=True)
class Sampled:
    """An image and the way to sample it."""

    image: Image
    sampler: Sampler = Sampler()

    def __post_init__(self) -> None:
        if not isinstance(self.image, Image):
            raise ArgumentError("Sampled needs an Image, which Device.image() makes")


@dataclass(frozen=True)
class Texels:
    """A buffer as a row of texels, for `imageBuffer` and `samplerBuffer`."""

    buffer: Buffer
    format: str

    def __post_init__(self) -> None:
        if not isinstance(self.buffer, Buffer):
            raise ArgumentError("Texels needs a Buffer, which Device.buffer() makes")


def guess_format(array: Array, dimensions: int, sampled: str, name: str) -> str:
    """The format that holds the array as it is, for a shader that sees `sampled` values."""
    channels = {(): "r", (1,): "r", (2,): "rg", (4,): "rgba"}.get(array.shape[dimensions:])
    if channels is None or array.ndim < dimensions:
        raise ArgumentError(
            f"'{name}' is a {dimensions}D image of 1, 2 or 4 channels, not of shape {array.shape}"
        )
    bits = min(array.dtype.itemsize * 8, 32)
    if sampled != "f32":
        return f"{channels}32{'ui' if sampled == 'u32' else 'i'}"
    if array.dtype.kind == "u" and bits < 32:
        return f"{channels}{bits}"
    return f"{channels}{16 if array.dtype.type is np.float16 else 32}f"
