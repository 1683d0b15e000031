from collections.abc import Mapping
from dataclasses import dataclass

from ._arrays import Array
from ._device import Groups, Threads, Tolerance, open_device
from ._errors import CheckError, Finding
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
    commands, bound = device._record(device.kernel(shader, constants), grid, arguments)
    try:
        device._handle.run(commands._handle)
    except CheckError as error:
        if failures := [each for each in error.findings if each.kind != "divergence"]:
            raise CheckError(failures) from None
        return Comparison(bound.read_outputs(), error.findings)
    return Comparison(bound.read_outputs(), ())
