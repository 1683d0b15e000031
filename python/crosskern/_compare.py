from collections.abc import Mapping
from dataclasses import dataclass

from ._arrays import Array
from ._device import Groups, Threads, Tolerance, open_device
from ._errors import Finding
from ._shader import Shader


@dataclass(frozen=True)
class Comparison:
    outputs: dict[str, Array]
    """What Vulkan wrote, by keyword."""
    divergences: tuple[Finding, ...]
    """One for each resource in which OpenGL differs."""

    @property
    def agree(self) -> bool:
        return not self.divergences


def compare(
    shader: Shader,
    grid: Groups | Threads,
    tolerance: Tolerance | None = None,
    constants: Mapping[str, object] | Mapping[int, object] | None = None,
    /,
    **arguments: object,
) -> Comparison:
    """Runs a shader on Vulkan and on OpenGL, with the arguments of Device.run(), and compares."""
    device = open_device("both", tolerance=tolerance)
    device._tolerated = "divergence"
    outputs = device.run(device.kernel(shader, constants), grid, **arguments)
    return Comparison(outputs, tuple(each for each in device.findings if each.kind == "divergence"))
