import math
import numbers
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arrays import Array, as_bytes, convert, to_array, to_dtype, to_scalar
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._device import Device

CPU, CUDA = 1, 2  # As DLPack numbers them.


class Readback:
    """Contents on their way to the host. It may outlive what it was read from."""

    def __init__(
        self, handle: _core.Readback, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._handle = handle
        self.shape = shape
        self.dtype = dtype

    def ready(self) -> bool:
        return self._handle.ready()

    def get(self) -> Array:
        """Waits until it is ready, and returns a new array."""
        array = np.empty(self.shape, self.dtype)
        self._handle.get(as_bytes(array))
        return array

    def __repr__(self) -> str:
        return f"<Readback {self.dtype}{list(self.shape)}>"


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

    @property
    def label(self) -> str:
        return self._handle.label()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def read(self) -> Array:
        """Waits for earlier work, and returns a new array."""
        array = np.empty(self.shape, self.dtype)
        self._handle.read(as_bytes(array))
        return array

    def read_async(self) -> Readback:
        return Readback(self._handle.read_async(), self.shape, self.dtype)

    def write(self, data: ArrayLike) -> None:
        array = to_array(data, "data")
        if array.shape != self.shape:
            raise ArgumentError(f"cannot write an array of shape {array.shape} to {self.shape}")
        self._handle.write(as_bytes(convert(data, self.dtype, "data")))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ArgumentError(f"'{self.label}' is not mapped, so an array of it is a copy")
        return np.asarray(self.read(), dtype)


class Buffer(_Memory):
    """An array in a device's memory. Device.buffer() and Device.zeros() make one."""

    _handle: _core.Buffer
    # These are set for memory that other libraries can have.
    _kind: Literal["", "mapped", "shareable"] = ""
    _device: "Device"
    _cuda: _core.CudaMemory | None = None

    def _part(self, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> "Buffer":
        part = Buffer(self._handle.slice(offset, math.prod(shape) * dtype.itemsize), shape, dtype)
        if self._kind:
            part._kind, part._device, part._cuda = self._kind, self._device, self._cuda
        return part

    @property
    def address(self) -> int:
        """For a shader's `buffer_reference`. It is valid while the buffer lives."""
        return self._handle.address()

    def view(self, dtype: DTypeLike) -> "Buffer":
        """The same bytes as a row of another type."""
        other = np.dtype(dtype)
        is_plain = other.isnative and not other.hasobject and (to_scalar(other) or other.names)
        if not is_plain or self.nbytes % other.itemsize:
            raise ArgumentError(f"{self!r} cannot be seen as a row of {other}")
        return self._part(0, (self.nbytes // other.itemsize,), other)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a buffer of one number has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return self.nbytes > 0

    def __getitem__(self, rows: slice) -> "Buffer":
        """Some rows of the same memory."""
        if not isinstance(rows, slice) or rows.step not in (None, 1) or not self.shape:
            raise TypeError("a Buffer takes only a slice of its first axis; np.asarray() reads it")
        taken = range(len(self))[rows]
        row = math.prod(self.shape[1:]) * self.dtype.itemsize
        return self._part(taken.start * row, (len(taken), *self.shape[1:]), self.dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self._kind != "mapped":
            return super().__array__(dtype, copy)
        self._device.wait()
        view = self._handle.mapped(self).view(self.dtype).reshape(self.shape)
        if copy is False and dtype is not None and np.dtype(dtype) != self.dtype:
            raise ArgumentError(f"'{self.label}' holds {self.dtype}, so another type is a copy")
        self._device._lent.add(self)
        return np.array(view, dtype) if copy else np.asarray(view, dtype)

    def _in_cuda(self) -> _core.CudaMemory:
        if self._cuda is None:
            self._cuda = _core.CudaMemory.of(self._handle)
        return self._cuda

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CUDA, self._in_cuda().ordinal) if self._kind == "shareable" else (CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Our work on it has ended when this returns, so it is ready on every stream."""
        target = self.__dlpack_device__() if dl_device is None else tuple(dl_device)
        if target == (CPU, 0) and (copy or self._kind == "mapped"):
            array = self.__array__(copy=copy)
            if np.lib.NumpyVersion(np.__version__) < "2.1.0":
                return array.__dlpack__()
            return array.__dlpack__(max_version=max_version)
        if self._kind != "shareable" or copy or target != self.__dlpack_device__():
            raise BufferError(
                f"'{self.label}' cannot get there without a copy. Make it with mapped=True for the"
                " CPU or with shareable=True for CUDA, or copy it with np.asarray()"
            )
        if self.dtype.names:
            raise BufferError(f"DLPack has no type for the records of '{self.label}'")
        self._device._lent.add(self)
        return self._in_cuda().capsule(self._handle, self.shape, to_scalar(self.dtype), self)

    def __repr__(self) -> str:
        return f"<Buffer {self.label!r}: {self.dtype}{list(self.shape)} {self._kind}".strip() + ">"


class Image(_Memory):
    """Its shape is [layer][face][depth][height][width][channels], without the axes that it lacks.

    That shape, and what is read and written, are those of its first level.
    """

    _handle: _core.Image

    def __init__(self, handle: _core.Image) -> None:
        self.format = handle.format()
        self.levels, self.layers, self.is_cube = handle.levels(), handle.layers(), handle.is_cube()
        stored, _ = _core.describe_format(self.format)
        super().__init__(handle, tuple(handle.shape()), to_dtype(stored))

    def level(self, index: int) -> "Image":
        return Image(self._handle.level(_index(index)))

    def layer(self, index: int) -> "Image":
        return Image(self._handle.layer(_index(index)))

    def face(self, index: int) -> "Image":
        return Image(self._handle.face(_index(index)))

    def __repr__(self) -> str:
        levels = f" with {self.levels} levels" if self.levels > 1 else ""
        return f"<Image {self.label!r}: {self.format}{list(self.shape)}{levels}>"


def _index(number: int) -> int:
    return int(convert(number, np.uint32, "index"))


Filter = Literal["nearest", "linear"]
Address = Literal["clamp_to_edge", "clamp_to_border", "repeat", "mirrored_repeat"]


@dataclass(frozen=True)
class Sampler:
    """The fields are those of C++."""

    filter: Filter = "nearest"
    address: Address = "clamp_to_edge"
    _: KW_ONLY
    min_filter: Filter | None = None
    level_filter: Filter = "nearest"
    address_y: Address | None = None
    address_z: Address | None = None
    border: str = "transparent_black"
    min_level: float = 0.0
    max_level: float = 1000.0
    compare: str | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_level = name in ("min_level", "max_level")
            may_lack = getattr(Sampler, name) is None
            if not isinstance(value, numbers.Real if is_level else str) and not (
                may_lack and value is None
            ):
                wanted = "number" if is_level else "name"
                raise ArgumentError(f"a sampler's '{name}' is a {wanted}, not {value!r}")


@dataclass(frozen=True)
class Sampled:
    """An image and the way to sample it."""

    image: Image
    sampler: Sampler = Sampler()

    def __post_init__(self) -> None:
        if not isinstance(self.image, Image):
            raise ArgumentError("Sampled needs an Image, which Device.image() makes")
        if not isinstance(self.sampler, Sampler):
            raise ArgumentError(f"Sampled needs a Sampler, not {self.sampler!r}")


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
