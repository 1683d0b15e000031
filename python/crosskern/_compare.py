from collections.abc import Mapping
from dataclasses import dataclass

from ._arrays import Array
from ._commands import Grid
from ._device import Tolerance, Tolerances, open_device
from ._errors import CheckError, Finding, findings_as_html
from ._shader import Constants, Shader


@dataclass(frozen=True, repr=False)
class Comparison:
    outputs: dict[str, Array]
    """What Vulkan wrote, by keyword."""
    divergences: tuple[Finding, ...]
    """One for each resource in which OpenGL differs."""

    @property
    def agree(self) -> bool:
        return not self.divergences

    def _verdict(self) -> str:
        return f"Vulkan and OpenGL {'agree' if self.agree else 'disagree'}"

    def __repr__(self) -> str:
        messages = "".join(f"\n  {each.message}" for each in self.divergences)
        return f"<Comparison: {self._verdict()}{messages}>"

    def _repr_html_(self) -> str:
        return findings_as_html(self._verdict(), self.divergences)


def compare(
    shader: Shader,
    grid: Grid,
    /,
    tolerance: Tolerances | None = None,
    constants: Constants | None = None,
    **arguments: object,
) -> Comparison:
    """Runs a shader on Vulkan and on OpenGL, with the arguments of Device.run(), and compares.

    Numbers that are given as `tolerance` or `constants` go to the shader, if it has such a name.
    """
    if not isinstance(tolerance, Tolerance | Mapping | None) and shader._takes("tolerance"):
        arguments["tolerance"], tolerance = tolerance, None
    if not isinstance(constants, Mapping | None):
        arguments["constants"], constants = constants, None
    device = open_device("both", tolerance=tolerance)
    commands, bound = device._record(device.kernel(shader, constants), grid, arguments)
    try:
        device.submit(commands).wait()
    except CheckError as error:
        if failures := [each for each in error.findings if each.kind != "divergence"]:
            raise CheckError(failures) from None
        return Comparison(bound.read_outputs(), error.findings)
    return Comparison(bound.read_outputs(), ())
