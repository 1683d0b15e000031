import contextlib
import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arrays import Array, convert, to_array, to_dtype
from ._binding import Bound, plain
from ._errors import ArgumentError, Finding, UnsupportedError
from ._interface import Interface
from ._memory import Buffer, Image
from ._shader import Shader

Check = Literal["bounds", "loops", "races", "non_finite", "print", "reference"]


class Groups(NamedTuple):
    """Work groups along each axis."""

    x: int = 1
    y: int = 1
    z: int = 1


class Threads(NamedTuple):
    """Invocations along each axis, rounded up to whole work groups."""

    x: int = 1
    y: int = 1
    z: int = 1


@dataclass(frozen=True)
class Tolerance:
    """Two floats agree if they are within any one of these."""

    ulp: int = 0
    abs: float = 0.0
    rel: float = 0.0


@dataclass(frozen=True)
class DeviceInfo:
    backend: str
    index: int
    name: str
    driver: str
    software: bool
    features: set[str]
    emulated: set[str]
    quirks: set[str]


class Kernel:
    """A shader made ready for one device. Device.kernel() makes one."""

    def __init__(self, handle: _core.Kernel) -> None:
        self._handle = handle
        self._interface = Interface(handle)


class Commands:
    """A list of work that can be submitted any number of times. Device.commands() makes one."""

    def __init__(self, handle: _core.Commands) -> None:
        self._handle = handle

    def dispatch(
        self, kernel: Kernel, grid: Groups | Threads, /, **arguments: object
    ) -> "Commands":
        """Takes the arguments of Device.run(), except for arrays as resources."""
        if not isinstance(kernel, Kernel):
            raise ArgumentError("recorded work needs a Kernel, which Device.kernel() makes")
        self._add(kernel, grid, Bound(kernel._interface, arguments, None))
        return self

    def _add(self, kernel: Kernel, grid: Groups | Threads, bound: Bound) -> None:
        if not isinstance(grid, Groups | Threads):
            raise ArgumentError(f"the grid must be Groups or Threads, not {grid!r}")
        counts = convert(tuple(grid), np.uint64, "grid").tolist()
        self._handle.dispatch(
            kernel._handle, isinstance(grid, Threads), counts, bound.bindings, bound.values
        )


class Device:
    """One GPU through one API. open_device() makes one, and any thread may use it."""

    def __init__(self, handle: _core.Device, inbox: _core.Inbox) -> None:
        self._handle = handle
        self._inbox = inbox
        self._context = _core.Context(handle)
        self._findings: list[Finding] = []
        self._findings_lock = threading.RLock()
        self.info = DeviceInfo(**handle.info())

    @property
    def findings(self) -> list[Finding]:
        """All that checks have found and shaders have printed, up to the last wait or read."""
        with self._findings_lock:
            self._findings += [Finding(**fields) for fields in self._inbox.take()]
        return self._findings

    def buffer(self, data: ArrayLike, dtype: DTypeLike | None = None, *, label: str = "") -> Buffer:
        """A copy of the array, with its shape."""
        array = to_array(data, label or "data")
        buffer = self.zeros(array.shape, array.dtype if dtype is None else dtype, label=label)
        buffer.write(data)
        return buffer

    def zeros(
        self, shape: int | Sequence[int], dtype: DTypeLike = np.float32, *, label: str = ""
    ) -> Buffer:
        sizes = tuple(convert(shape, np.uint64, "shape").reshape(-1).tolist())
        stored = np.dtype(dtype).newbyteorder("=")
        if stored.kind == "b":
            stored = np.dtype(np.uint32)  # As in GLSL.
        if stored.hasobject or (stored.kind not in "iuf" and not stored.names):
            raise ArgumentError(f"a buffer cannot hold {stored}")
        size = min(math.prod(sizes) * stored.itemsize, 2**64 - 1)
        return Buffer(self._handle.buffer(size, label), sizes, stored)

    def image(self, data: ArrayLike, format: str, *, label: str = "") -> Image:
        """`data` holds the stored values: for "rgba8", numbers from 0 to 255."""
        scalar, channels = _core.describe_format(format)
        array = convert(data, to_dtype(scalar), label or "data")
        sides = array.shape[:-1] if channels > 1 else array.shape
        if not 1 <= len(sides) <= 3 or (channels > 1 and array.shape[-1] != channels):
            raise ArgumentError(f"an array of shape {array.shape} is not a {format} image")
        handle = self._handle.image(format, sides[::-1], label)
        image = Image(handle, array.shape, array.dtype)
        image.write(array)
        return image

    def kernel(
        self, shader: Shader, constants: Mapping[str, object] | Mapping[int, object] | None = None
    ) -> Kernel:
        """`constants` sets specialization constants by name or id."""
        values = {str(key): plain(value, str(key)) for key, value in (constants or {}).items()}
        kernel = Kernel(self._handle.kernel(shader._handle, values))
        kernel._interface.check_constants(values)
        return kernel

    def run(
        self, kernel: Kernel | Shader, grid: Groups | Threads, /, **arguments: object
    ) -> dict[str, Array]:
        """Runs one dispatch to its end.

        Each keyword names a resource, a push constant or a uniform. An array that is given for a
        resource is copied to the device. If the shader writes it, the result has its new contents.
        """
        if isinstance(kernel, Shader):
            kernel = self.kernel(kernel)
        commands, bound = self._record(kernel, grid, arguments)
        self._handle.run(commands._handle)
        return bound.read_outputs()

    def _record(
        self, kernel: Kernel, grid: Groups | Threads, arguments: dict[str, object]
    ) -> tuple[Commands, Bound]:
        bound = Bound(kernel._interface, arguments, self)
        commands = self.commands()
        commands._add(kernel, grid, bound)
        return commands, bound

    def commands(self) -> Commands:
        return Commands(self._handle.commands())

    def submit(self, commands: Commands) -> None:
        self._handle.submit(commands._handle)

    def wait(self) -> None:
        """Waits for all submitted work. Like a read, it raises CheckError for new failures."""
        self._handle.wait()


def open_device(
    backend: str | None = None,
    device: int | str = "",
    *,
    check: bool | Check | Iterable[Check] = False,
    validate: bool = False,
    timeout: float | None = None,
    tolerance: Tolerance | None = None,
) -> Device:
    """Opens a device, by index or part of its name.

    "both" runs all work on Vulkan and OpenGL, and compares floats within `tolerance`. `check=True`
    turns on every check but "non_finite".
    """
    if isinstance(check, bool):
        checks = ["1"] if check else []
    else:
        checks = [check] if isinstance(check, str) else list(check)
    if tolerance is not None and not all(0 <= x < 2**63 for x in astuple(tolerance)):
        raise ArgumentError("a tolerance needs numbers from 0 up")
    inbox = _core.Inbox()
    limits = None if tolerance is None else astuple(tolerance)
    return Device(_core.open(backend, str(device), checks, validate, timeout, limits, inbox), inbox)


def list_devices() -> list[DeviceInfo]:
    """The usable devices of both APIs."""
    found: list[DeviceInfo] = []
    for backend in _core.apis():
        with contextlib.suppress(UnsupportedError):
            found += (DeviceInfo(**fields) for fields in _core.list_devices(backend))
    return found
