import operator
from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np

from . import _core

Path = str | PathLike[str]


def _options(
    defines: Mapping[str, object] | None,
    include_dirs: Sequence[Path],
    preamble: str,
    group_size: int | Sequence[int] | None,
    entry: str,
    optimize: bool,
) -> _core.CompileOptions:
    options = _core.CompileOptions()
    options.defines = {
        name: str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
        for name, value in (defines or {}).items()
    }
    options.include_dirs = include_dirs
    options.preamble = preamble
    options.entry = entry
    options.optimize = optimize
    if group_size is not None:
        sides = [operator.index(side) for side in np.atleast_1d(group_size)]
        if not 1 <= len(sides) <= 3 or not all(0 < side < 2**31 for side in sides):
            raise ValueError(f"group_size must be one to three positive numbers, not {group_size}")
        options.group_size = [*sides, 1, 1][:3]
    return options


class Shader:
    """A compiled compute shader. It belongs to no device."""

    def __init__(self, handle: _core.Shader) -> None:
        self._handle = handle

    @staticmethod
    def from_file(
        path: Path,
        *,
        defines: Mapping[str, object] | None = None,
        include_dirs: Sequence[Path] = (),
        preamble: str = "",
        group_size: int | Sequence[int] | None = None,
        entry: str = "main",
        optimize: bool = False,
    ) -> "Shader":
        """GLSL in either dialect or SPIR-V; or, by the file's extension, HLSL or Slang."""
        options = _options(defines, include_dirs, preamble, group_size, entry, optimize)
        return Shader(_core.compile_file(path, options))

    @staticmethod
    def from_source(
        glsl: str,
        *,
        defines: Mapping[str, object] | None = None,
        include_dirs: Sequence[Path] = (),
        preamble: str = "",
        group_size: int | Sequence[int] | None = None,
        entry: str = "main",
        optimize: bool = False,
    ) -> "Shader":
        options = _options(defines, include_dirs, preamble, group_size, entry, optimize)
        return Shader(_core.compile_source(glsl, options))
