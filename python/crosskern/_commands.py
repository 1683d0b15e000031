"""Kernels, and lists of work."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import as_bytes, convert
from ._binding import Bound
from ._errors import ArgumentError
from ._interface import Interface
from ._memory import Buffer, Image
from ._reflection import Reflection, to_reflection

if TYPE_CHECKING:
    from ._device import Device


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
class Indirect:
    """Work groups as three uint32 at the start of a buffer."""

    counts: Buffer


Grid = Groups | Threads | Indirect


def _to_core(grid: Grid) -> object:
    if isinstance(grid, Indirect):
        if not isinstance(grid.counts, Buffer) or grid.counts.dtype.str[1:] not in (
            "u4",
            "i4",
            "u1",
        ):
            raise ArgumentError(f"Indirect needs a Buffer of uint32, not {grid.counts!r}")
        return grid.counts._handle
    if not isinstance(grid, Groups | Threads):
        raise ArgumentError(f"the grid must be Groups, Threads or Indirect, not {grid!r}")
    return [int(isinstance(grid, Threads)), *convert(tuple(grid), np.uint64, "grid").tolist()]


class Kernel:
    """A shader made ready for one device. Device.kernel() makes one."""

    def __init__(self, handle: _core.Kernel, name: str) -> None:
        self._handle = handle
        self._name = name
        self._interface = Interface(handle)

    def reflect(self) -> Reflection:
        """With this kernel's constants applied."""
        return to_reflection(self._handle.reflect())

    def __repr__(self) -> str:
        return f"<Kernel {self._name!r}: groups of {self.reflect().group_size}>"


class Dispatch:
    """A recorded dispatch that can change. Commands.changeable_dispatch() makes one."""

    def __init__(
        self, commands: "Commands", kernel: Kernel, grid: Grid, arguments: dict[str, object]
    ) -> None:
        self._commands, self._kernel, self._grid = commands, kernel, grid
        self._arguments = self._kept(arguments)
        bound = commands._bind(kernel, arguments)
        self._handle = commands._handle.changeable_dispatch(
            kernel._handle, _to_core(grid), bound.bindings, bound.values
        )

    def set(self, grid: Grid | None = None, /, **arguments: object) -> None:
        """Holds for the next submissions. What is not named stays as it was."""
        grid = self._grid if grid is None else grid
        named = {self._target(name) for name in arguments}
        arguments = {
            name: each for name, each in self._arguments.items() if self._target(name) not in named
        } | self._kept(arguments)
        bound = self._commands._bind(self._kernel, arguments)
        self._handle.set(_to_core(grid), bound.bindings, bound.values)
        self._grid, self._arguments = grid, arguments

    def _target(self, name: str) -> object:
        """The same for all names of one resource."""
        resource = self._kernel._interface.resource(name)
        return name if resource is None else resource["index"]

    def _kept(self, arguments: dict[str, object]) -> dict[str, object]:
        """Safe from later changes to the caller's arrays and lists."""
        kept = dict(arguments)
        for name, each in arguments.items():
            if self._target(name) == name and not isinstance(each, Buffer | Image):
                kept[name] = copy.deepcopy(each)
            elif isinstance(each, list):
                kept[name] = list(each)
        return kept

    def __repr__(self) -> str:
        return f"<Dispatch of {self._kernel._name!r} on {self._grid}>"


class Commands:
    """A list of work that can be submitted any number of times. Device.commands() makes one."""

    def __init__(self, device: "Device") -> None:
        self._device = device
        self._handle = device._handle.commands()
        self._count = 0

    def dispatch(self, kernel: Kernel, grid: Grid, /, **arguments: object) -> "Commands":
        """Takes the arguments of Device.run(), except for arrays as resources."""
        return self._add(kernel, grid, self._bind(kernel, arguments))

    def changeable_dispatch(self, kernel: Kernel, grid: Grid, /, **arguments: object) -> Dispatch:
        dispatch = Dispatch(self, kernel, grid, arguments)
        self._counted()
        return dispatch

    def copy(self, source: Buffer | Image, target: Buffer | Image) -> "Commands":
        """Both hold as many numbers of one type. An image counts with all its levels."""
        if not isinstance(source, Buffer | Image) or not isinstance(target, Buffer | Image):
            raise ArgumentError("a copy is between buffers and images")
        if source.dtype != target.dtype and np.uint8 not in (source.dtype, target.dtype):
            raise ArgumentError(f"cannot copy {source!r} to {target!r}: nothing is converted")
        self._handle.copy(source._handle, target._handle)
        return self._counted()

    def fill(self, target: Buffer | Image, value: ArrayLike) -> "Commands":
        """One number, or numbers that repeat, such as a texel's."""
        if not isinstance(target, Buffer | Image):
            raise ArgumentError("only a buffer or image can be filled")
        is_zero = isinstance(value, int | float) and value == 0
        if target.dtype.names and is_zero:
            value = np.zeros(1, target.dtype)
        self._handle.fill(target._handle, as_bytes(convert(value, target.dtype, "value")))
        return self._counted()

    def timestamp(self) -> "Commands":
        """See Submission.timestamps()."""
        self._handle.timestamp()
        return self._counted()

    def label(self, text: str) -> "Commands":
        """Names the commands that follow, in findings and captures."""
        self._handle.label(text)
        return self

    def _bind(
        self, kernel: Kernel, arguments: Mapping[str, object], uploads: bool = False
    ) -> Bound:
        if not isinstance(kernel, Kernel):
            raise ArgumentError("recorded work needs a Kernel, which Device.kernel() makes")
        return Bound(kernel._interface, arguments, self._device, uploads)

    def _add(self, kernel: Kernel, grid: Grid, bound: Bound) -> "Commands":
        self._handle.dispatch(kernel._handle, _to_core(grid), bound.bindings, bound.values)
        return self._counted()

    def _counted(self) -> "Commands":
        self._count += 1
        return self

    def __repr__(self) -> str:
        return f"<Commands: {self._count} for {self._device.info.backend}>"


class Submission:
    """Work that a device has been given. Dropping it neither waits nor cancels."""

    def __init__(self, handle: _core.Submission) -> None:
        self._handle = handle

    def wait(self, timeout: float | None = None) -> bool:
        """False if the work has not ended after `timeout` seconds. Zero polls."""
        if timeout is not None:
            return self._handle.wait_for(timeout)
        self._handle.wait()
        return True

    def timestamps(self) -> list[float]:
        """Waits, and gives the seconds from the list's first timestamp to each one."""
        return self._handle.timestamps()

    def __repr__(self) -> str:
        return "<Submission>"
