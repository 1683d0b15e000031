import operator
import pathlib
import re
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from . import _core
from ._arrays import plain
from ._errors import ArgumentError
from ._reflection import Reflection, to_reflection

if TYPE_CHECKING:
    from typing_extensions import Unpack

Path = str | PathLike[str]
Constants = Mapping[str, object] | Mapping[int, object]


class Options(TypedDict, total=False):
    defines: Mapping[str, object] | None
    include_dirs: Sequence[Path]
    includes: Mapping[str, str]
    preamble: str
    group_size: int | Sequence[int] | None
    entry: str
    optimize: bool
    cache: bool
    language: Literal["glsl", "hlsl", "slang"] | None


_SPIRV_MAGIC = (0x07230203).to_bytes(4, "little")


def macro_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def constant_values(constants: Constants | None) -> dict[str, object]:
    return {str(key): plain(value, str(key)) for key, value in (constants or {}).items()}


def _group_size(given: int | Sequence[int]) -> list[int]:
    sides = [operator.index(side) for side in np.atleast_1d(given)]
    if not 1 <= len(sides) <= 3 or not all(0 < side < 2**31 for side in sides):
        raise ArgumentError(f"group_size must be one to three positive numbers, not {given}")
    return [*sides, 1, 1][:3]


def _to_core(given: Mapping[str, Any]) -> _core.CompileOptions:
    options = _core.CompileOptions()
    for name, value in given.items():
        if name not in Options.__annotations__:
            raise TypeError(f"'{name}' is none of {', '.join(Options.__annotations__)}")
        if value is None:
            continue
        if name == "language":
            options.set_language(value)
        elif name == "defines":
            options.defines = {macro: macro_text(text) for macro, text in value.items()}
        else:
            setattr(options, name, _group_size(value) if name == "group_size" else value)
    return options


class Shader:
    """A compiled compute shader. It belongs to no device."""

    def __init__(self, units: Path | list[bytes], options: Options) -> None:
        self._units = units
        self._options = options
        if isinstance(units, list):
            self._handle = _core.compile_sources(units, _to_core(options))
        else:
            self._handle = _core.compile_file(units, _to_core(options))

    @staticmethod
    def from_file(path: Path, **options: "Unpack[Options]") -> "Shader":
        """GLSL in either dialect or SPIR-V; or, by the file's extension, HLSL or Slang."""
        return Shader(path, options)

    @staticmethod
    def from_source(glsl: str | Sequence[str], **options: "Unpack[Options]") -> "Shader":
        """One text, or several units to link."""
        return Shader(
            [each.encode() for each in ([glsl] if isinstance(glsl, str) else glsl)], options
        )

    @staticmethod
    def from_spirv(module: bytes, **options: "Unpack[Options]") -> "Shader":
        return Shader([bytes(module)], options)

    @property
    def spirv(self) -> bytes:
        return self._handle.spirv()

    @property
    def includes(self) -> list[str]:
        """The files that `#include` brought in."""
        return self._handle.includes()

    def reflect(self, constants: Constants | None = None) -> Reflection:
        return to_reflection(self._handle.reflect(constant_values(constants)))

    def _takes(self, name: str) -> bool:
        """Whether a resource, or a member of a block, has this name."""
        return self._handle.takes(name)

    def _mentions(self, name: str) -> bool:
        """Whether a macro of this name could change anything."""
        units = self._units if isinstance(self._units, list) else []
        files: list[Any] = [self._units] if units is not self._units else []
        given = self._options.get("includes") or {}
        files += [each for each in self.includes if each not in given]
        texts = [*given.values(), self._options.get("preamble") or ""]
        texts += map(str, (self._options.get("defines") or {}).values())
        sources = [
            *units,
            *(each.encode() for each in texts),
            *(pathlib.Path(each).read_bytes() for each in files),
        ]
        word = re.compile(rb"\b%b\b" % re.escape(name.partition("(")[0].encode()))
        return any(word.search(each) for each in sources if not each.startswith(_SPIRV_MAGIC))

    def _with_defines(self, defines: Mapping[str, str]) -> "Shader":
        if not defines:
            return self
        together = {**(self._options.get("defines") or {}), **defines}
        return Shader(self._units, {**self._options, "defines": together})

    def __repr__(self) -> str:
        found = self.reflect()
        names = ", ".join(each.name for each in found.resources) or "no resources"
        return f"<Shader {self._handle.name()!r}: groups of {found.group_size}, {names}>"
