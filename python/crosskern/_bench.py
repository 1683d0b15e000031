from dataclasses import dataclass, field

from . import _core
from ._commands import Commands, Grid, Kernel
from ._device import Device
from ._display import duration, html_table, text_table
from ._errors import ArgumentError
from ._memory import Buffer
from ._shader import Shader


@dataclass(frozen=True)
class Series:
    """Seconds. From `low` to `high` is a 95% interval for the median."""

    median: float
    low: float
    high: float
    samples: tuple[float, ...] = field(repr=False)


@dataclass(frozen=True, repr=False)
class Timing:
    device: str
    gpu: Series | None
    """Between timestamps, where the device has them."""
    wall: Series
    """From submitting until the wait returns."""

    @property
    def seconds(self) -> float:
        """The median on the better clock."""
        return (self.gpu or self.wall).median

    def _rows(self) -> list[list[str]]:
        return [
            [
                clock,
                duration(s.median),
                f"{duration(s.low)} to {duration(s.high)}",
                f"{len(s.samples)} samples",
            ]
            for clock, s in (("GPU", self.gpu), ("wall", self.wall))
            if s
        ]

    def __repr__(self) -> str:
        return text_table(f"Timing on {self.device}", self._rows())

    def _repr_html_(self) -> str:
        head = ["Clock", "Median", "95% interval", ""]
        return html_table(f"Timing on {self.device}", head, self._rows())


def bench(
    device: Device,
    work: Commands | Kernel | Shader,
    grid: Grid | None = None,
    /,
    *,
    seconds: float = 2.0,
    cold_cache: bool = False,
    **arguments: object,
) -> Timing:
    """Times a list, or one dispatch with the arguments of Device.run(), as `crosskern bench` does.

    Arrays that the shader writes get their first contents back before each sample.
    """
    if not 0 < seconds < float("inf"):
        raise ArgumentError(f"'seconds' must be a length of time, not {seconds}")
    restore = device.commands()
    if isinstance(work, Commands):
        if grid is not None or arguments:
            raise ArgumentError("a list of commands takes no grid or arguments")
    elif grid is None:
        raise ArgumentError("a kernel needs a grid")
    else:
        work, bound = device._record(work, grid, arguments)
        for memory in bound.written.values():
            original: Buffer = device.zeros(memory.shape, memory.dtype)
            device.submit(device.commands().copy(memory, original))
            restore.copy(original, memory)
    gpu, wall = _core.bench(device._handle, work._handle, restore._handle, seconds, cold_cache)
    label = f"{device.info.name} ({device.info.backend})"
    return Timing(label, None if gpu is None else Series(*gpu), Series(*wall))
