from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np

from . import _core

Path = str | PathLike[str]


def _macros(defines: Mapping[str, object] | None) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
        for name, value in (defines or {}).items()
    }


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
        entry: str = "main",
        optimize: bool = False,
    ) -> "Shader":
        """GLSL in either dialect or SPIR-V; or, by the file's extension, HLSL or Slang."""
        return Shader(_core.compile_file(path, _macros(defines), include_dirs, entry, optimize))

    @staticmethod
    def from_source(
        glsl: str,
        *,
        defines: Mapping[str, object] | None = None,
        include_dirs: Sequence[Path] = (),
        entry: str = "main",
        optimize: bool = False,
    ) -> "Shader":
        return Shader(_core.compile_source(glsl, _macros(defines), include_dirs, entry, optimize))
