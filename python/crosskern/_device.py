import contextlib
import math
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arrays import Array, convert, to_array, to_dtype, to_scalar
from ._binding import Bound
from ._commands import Commands, Grid, Kernel, Submission
from ._display import html_table
from ._errors import ArgumentError, Finding, Findings, UnsupportedError
from ._memory import Buffer, Image
from ._shader import Constants, Path, Shader, constant_values
from ._tensors import from_dlpack


@dataclass(frozen=True)
class Tolerance:
    """Two floats agree if they are within any one of these."""

    ulp: int = 0
    abs: float = 0.0
    rel: float = 0.0

    def _to_core(self) -> _core.Tolerance:
        if not all(0 <= each < 2**63 for each in astuple(self)):
            raise ArgumentError("a tolerance needs numbers from 0 up")
        return _core.Tolerance(int(self.ulp), float(self.abs), float(self.rel))


@dataclass(frozen=True)
class DeviceInfo:
    """The fields are those of C++."""

    backend: str
    index: int
    name: str
    driver: str
    software: bool
    features: set[str] = field(repr=False)
    emulated: set[str] = field(repr=False)
    quirks: set[str] = field(repr=False)
    api_version: str = field(repr=False)
    uuid: str = field(repr=False)
    compute_units: int = field(repr=False)
    subgroup_size: int = field(repr=False)
    min_subgroup_size: int = field(repr=False)
    max_subgroup_size: int = field(repr=False)
    extensions: set[str] = field(repr=False)
    matrix_shapes: list[tuple[int, int, int]] = field(repr=False)
    limits: dict[str, Any] = field(repr=False)

    def _repr_html_(self) -> str:
        lists = {"features": self.features, "emulated": self.emulated, "quirks": self.quirks}
        rows = {name: ", ".join(sorted(each)) for name, each in lists.items()} | self.limits
        return html_table(f"{self.name} ({self.backend}), {self.driver}", [], rows.items())


class Device:
    """One GPU through one API. open_device() makes one, and any thread may use it."""

    def __init__(self, handle: _core.Device, inbox: _core.Inbox) -> None:
        self._handle = handle
        self._inbox = inbox
        self._context = _core.Context(handle)
        self._findings = Findings()
        self._findings_lock = threading.RLock()
        self._lent: weakref.WeakSet[Buffer] = weakref.WeakSet()  # To other libraries.
        self.info = DeviceInfo(**handle.info())

    def __repr__(self) -> str:
        return f"<Device {self.info.name} ({self.info.backend})>"

    @property
    def findings(self) -> list[Finding]:
        """All that checks have found and shaders have printed, up to the last wait or read."""
        with self._findings_lock:
            self._findings += [Finding(**fields) for fields in self._inbox.take()]
        return self._findings

    @property
    def memory_in_use(self) -> int:
        """Bytes in this device's live buffers and images."""
        return self._handle.memory_in_use()

    def buffer(
        self,
        data: ArrayLike,
        dtype: DTypeLike | None = None,
        *,
        label: str = "",
        mapped: bool = False,
        shareable: bool = False,
    ) -> Buffer:
        """A copy of the array, with its shape. The options are those of zeros()."""
        array = to_array(data, label or "data")
        stored = array.dtype if dtype is None else dtype
        buffer = self.zeros(array.shape, stored, label=label, mapped=mapped, shareable=shareable)
        buffer.write(data if isinstance(data, list | tuple) else array)
        return buffer

    def zeros(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike = np.float32,
        *,
        label: str = "",
        mapped: bool = False,
        shareable: bool = False,
    ) -> Buffer:
        """A `mapped` buffer lies in the host's memory. Other devices can have a `shareable` one."""
        sizes = tuple(convert(shape, np.uint64, "shape").reshape(-1).tolist())
        stored = np.dtype(dtype).newbyteorder("=")
        if stored.kind == "b":
            stored = np.dtype(np.uint32)  # As in GLSL.
        if stored.hasobject or not (to_scalar(stored) or stored.names):
            raise ArgumentError(f"a buffer cannot hold {stored}")
        size = min(math.prod(sizes) * stored.itemsize, 2**64 - 1)
        buffer = Buffer(self._handle.buffer(size, label, shareable, mapped), sizes, stored)
        if mapped or shareable:
            buffer._kind, buffer._device = "mapped" if mapped else "shareable", self
        return buffer

    def import_buffer(self, shareable: Buffer) -> Buffer:
        """Another device's buffer on the same GPU, without a copy."""
        if not isinstance(shareable, Buffer):
            raise ArgumentError(f"only a Buffer can be imported, not a {type(shareable).__name__}")
        return Buffer(
            self._handle.import_buffer(shareable._handle), shareable.shape, shareable.dtype
        )

    def from_dlpack(self, tensor: object, *, copy: bool = False, label: str = "") -> Buffer:
        """The buffer that a tensor lies in, or with `copy` a new one."""
        return from_dlpack(self, tensor, copy, label)

    def image(
        self,
        data: ArrayLike,
        format: str,
        *,
        label: str = "",
        levels: int | Literal["all"] = 1,
        layered: bool = False,
        cube: bool = False,
    ) -> Image:
        """`data` holds the stored values of level 0: for "rgba8", numbers from 0 to 255.

        If it is `layered`, its first axis counts layers. A `cube` then has an axis of six faces.
        """
        scalar, channels = _core.describe_format(format)
        array = convert(data, to_dtype(scalar), label or "data")
        leading = layered + cube
        sides = array.shape[leading : -1 if channels > 1 else None]
        if (
            not 1 <= len(sides) <= 3
            or (channels > 1 and array.shape[-1] != channels)
            or (cube and array.shape[leading - 1] != 6)
            or (layered and not array.shape[0])
        ):
            kind = ("cube" if cube else "image") + (" array" if layered else "")
            raise ArgumentError(f"an array of shape {array.shape} is not a {format} {kind}")
        count = 2**32 - 1 if levels == "all" else int(convert(levels, np.uint16, "levels"))
        layers = array.shape[0] if layered else 0
        image = Image(self._handle.image(format, sides[::-1], label, count, layers, cube))
        image.write(array)
        return image

    def kernel(
        self,
        shader: Shader,
        constants: Constants | None = None,
        *,
        subgroup_size: int = 0,
        full_subgroups: bool = False,
    ) -> Kernel:
        """`constants` sets specialization constants by name or id."""
        values = constant_values(constants)
        handle = self._handle.kernel(shader._handle, values, subgroup_size, full_subgroups)
        kernel = Kernel(handle, shader._handle.name())
        kernel._interface.check_constants(values)
        return kernel

    def translate(self, shader: Shader, constants: Constants | None = None) -> str:
        """What the driver would get: GLSL for OpenGL, SPIR-V assembly for Vulkan."""
        return self._handle.translate(shader._handle, constant_values(constants))

    def run(self, kernel: Kernel | Shader, grid: Grid, /, **arguments: object) -> dict[str, Array]:
        """Runs one dispatch to its end.

        Each keyword names a resource, a push constant or a uniform. An array that is given for a
        resource is copied to the device. If the shader writes it, the result has its new contents.
        """
        commands, bound = self._record(kernel, grid, arguments)
        self.submit(commands).wait()
        return bound.read_outputs()

    def _record(
        self, kernel: Kernel | Shader, grid: Grid, arguments: Mapping[str, object]
    ) -> tuple[Commands, Bound]:
        if isinstance(kernel, Shader):
            kernel = self.kernel(kernel)
        commands = self.commands()
        bound = commands._bind(kernel, arguments, uploads=True)
        return commands._add(kernel, grid, bound), bound

    def commands(self) -> Commands:
        return Commands(self)

    def submit(self, commands: Commands) -> Submission:
        return Submission(self._handle.submit(commands._handle))

    def wait(self) -> None:
        """Waits for all submitted work. Like a read, it raises CheckError for new failures."""
        self._handle.wait()


Tolerances = Tolerance | Mapping[str, Tolerance | None]


def _to_compare_options(tolerance: Tolerances) -> _core.CompareOptions:
    options = _core.CompareOptions()
    if isinstance(tolerance, Tolerance):
        options.tolerance = tolerance._to_core()
    elif isinstance(tolerance, Mapping):
        options.by_label = {
            name: None if each is None else each._to_core() for name, each in tolerance.items()
        }
    else:
        raise ArgumentError(f"a tolerance is a Tolerance, such as Tolerance(abs={tolerance!r})")
    return options


def open_device(
    backend: str | None = None,
    device: int | str = "",
    *,
    against: str | tuple[str, int | str] | None = None,
    check: bool | str | Iterable[str] = False,
    validate: bool = False,
    timeout: float | None = None,
    tolerance: Tolerances | None = None,
    robust: bool = True,
    cache: bool = True,
    capture: Path = "",
    loop_budget: int | None = None,
    reference_budget: int | None = None,
) -> Device:
    """Opens a device, by index or part of its name.

    "both" runs all work on Vulkan and OpenGL, and compares within `tolerance`: one for all floats,
    or one for each label. `against` compares with any backend, or backend and device.
    `check=True` turns on every check but "non_finite".
    """
    if isinstance(check, bool):
        checks = ["1"] if check else []
    else:
        checks = [check] if isinstance(check, str) else list(check)
    options = _core.DeviceOptions()
    options.device, options.capture = str(device), capture
    options.validate, options.robust, options.cache = validate, robust, cache
    options.set_budgets(loop_budget, reference_budget)
    inbox = _core.Inbox()
    how = None if tolerance is None else _to_compare_options(tolerance)
    if isinstance(against, str):
        against = against, ""
    second = None if against is None else (against[0], str(against[1]))
    return Device(_core.open(options, backend or "", second, checks, timeout, how, inbox), inbox)


def list_devices() -> list[DeviceInfo]:
    """The usable devices of both APIs."""
    found: list[DeviceInfo] = []
    for backend in _core.apis():
        with contextlib.suppress(UnsupportedError):
            found += (DeviceInfo(**fields) for fields in _core.list_devices(backend))
    return found
